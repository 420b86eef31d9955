"""`planner migrate`"""

from typing import TYPE_CHECKING, Any

import click

from planner.cli import options
from planner.cli.output import emit, showing_progress
from planner.cli.plans import exit_on, formatted

if TYPE_CHECKING:
    from planner.model.findings import Severity


@click.command("migrate")
@options.upgrade
@click.option("--dry-run", is_flag=True, help="Print the diff, and write nothing.")
@click.option(
    "--keep-defaults", is_flag=True, help="Also set each changed default to its old value."
)
@options.report("text", "markdown", "json", "dot")
def command(
    dry_run: bool,
    keep_defaults: bool,
    form: str,
    output: str | None,
    fail_on: "Severity | None",
    **given: Any,
) -> None:
    """Set the new version, and rewrite your Helm values for it.

    It writes only what a render proves, and lists the rest. Formats other than text report the plan
    with the values migrated.
    """
    from planner.load.options import Options
    from planner.report import migration
    from planner.report.document import Document
    from planner.sources import files
    from planner.sources.workspace import Workspace
    from planner.workflows import migrated

    with showing_progress(), Workspace() as workspace:
        result, plan, arguments = migrated(Options(**given), keep_defaults, workspace)
    emit("", output)  # A report that cannot be written stops it before any file changes.
    if dry_run:
        emit(result.diff)
    else:
        result.changes.write()
    summary = migration.Summary(
        [files.shown(path) for path in sorted(result.changes.after)],
        result.version,
        result.written,
        result.kept_defaults,
        result.notes,
        arguments,
        dry_run,
    )
    report = migration.text(summary, Document(plan)) if form == "text" else formatted(plan, form)
    emit(report, output, err=dry_run)
    exit_on(fail_on, plan)
