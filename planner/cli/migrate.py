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
@options.also
@click.option("--dry-run", is_flag=True, help="Print the diff, and write nothing.")
@click.option(
    "--keep-defaults", is_flag=True, help="Also set each changed default to its old value."
)
@options.report("text", "markdown", "json", "dot")
def command(
    also: tuple[str, ...],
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
    from planner.system import files
    from planner.system.workspace import Workspace
    from planner.workflows.edits import migrated

    with showing_progress(), Workspace() as workspace:
        prepared, result, arguments = migrated(Options(**given), also, keep_defaults, workspace)
    changes, diff, plans, notes, _ = prepared
    emit("", output)  # A report that cannot be written stops it before any file changes.
    if dry_run:
        emit(diff)
    else:
        changes.write()
    summary = migration.Summary(
        [files.shown(path) for path in sorted(changes.after)],
        result.version,
        result.written,
        result.kept_defaults,
        notes,
        arguments,
        dry_run,
        also,
    )
    document = Document(plans[0])
    report = migration.text(summary, document) if form == "text" else formatted(plans[0], form)
    emit(report, output, err=dry_run)
    for plan in plans:
        exit_on(fail_on, plan)
