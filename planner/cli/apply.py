"""`planner apply`"""

from typing import TYPE_CHECKING, Any

import click

from planner.cli import options
from planner.cli.output import emit, showing_progress
from planner.cli.plans import exit_on, formatted

if TYPE_CHECKING:
    from planner.model.findings import Severity


@click.command("apply")
@options.upgrade
@options.children
@click.option("--dry-run", is_flag=True, help="Print the diff, and write nothing.")
@click.option(
    "--wrap",
    metavar="DIR",
    help="Wrap a chart in a kustomization there, if it has no value for a patch.",
)
@options.report("text", "markdown", "json", "dot")
def command(
    dry_run: bool,
    wrap: str | None,
    form: str,
    output: str | None,
    fail_on: "Severity | None",
    **given: Any,
) -> None:
    """Write a plan's patches into your files, and list the steps that are still manual.

    With --to -, the patched stream goes to standard output, and the report to standard error.
    Formats other than text report the plan.
    """
    from planner.edit.applying import prepare
    from planner.load.options import Options
    from planner.report import applied
    from planner.report.document import Document
    from planner.sources import files
    from planner.sources.workspace import Workspace
    from planner.workflows import planned

    with showing_progress(), Workspace() as workspace:
        made = planned(Options(**given), workspace)
        edits = prepare(made, wrap)
    emit("", output)  # A report that cannot be written stops it before any file changes.
    if dry_run:
        emit(edits.diff)
    else:
        edits.changes.write()
        if edits.stream is not None:
            click.echo(edits.stream, nl=False)
    if form == "text":
        names = [files.shown(path) for path in sorted(edits.changes.after)]
        if edits.stream is not None and made.plan.patches:
            names.append("the stream")
        has_application = made.loaded.context.application is not None
        report = applied.text(Document(made.plan), names, edits.notes, dry_run, has_application)
    else:
        report = formatted(made.plan, form)
    emit(report, output, err=dry_run or edits.stream is not None)
    exit_on(fail_on, made.plan)
