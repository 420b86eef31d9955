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
@options.also
@click.option("--dry-run", is_flag=True, help="Print the diff, and write nothing.")
@click.option(
    "--wrap",
    metavar="DIR",
    help="Wrap a chart in a kustomization there, if it has no value for a patch.",
)
@options.report("text", "markdown", "json", "dot")
def command(
    also: tuple[str, ...],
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
    from planner.load.options import Options
    from planner.report import applied as applied_report
    from planner.report.document import Document
    from planner.system import files
    from planner.system.workspace import Workspace
    from planner.workflows.edits import applied

    with showing_progress(), Workspace() as workspace:
        prepared, stream = applied(Options(**given), also, wrap, workspace)
    changes, diff, plans, notes, has_application = prepared
    emit("", output)  # A report that cannot be written stops it before any file changes.
    if dry_run:
        emit(diff)
    else:
        changes.write()
        if stream is not None:
            click.echo(stream, nl=False)
    if form == "text":
        names = [files.shown(path) for path in sorted(changes.after)]
        if stream is not None and plans[0].patches:
            names.append("the stream")
        report = applied_report.text(Document(plans[0]), names, notes, dry_run, has_application)
    else:
        report = formatted(plans[0], form)
    emit(report, output, err=dry_run or stream is not None)
    for plan in plans:
        exit_on(fail_on, plan)
