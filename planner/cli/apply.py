"""`planner apply`"""

from typing import TYPE_CHECKING, Any

import click

from planner.cli import options
from planner.cli.output import emit, showing_progress
from planner.cli.plan import exit_on, formatted

if TYPE_CHECKING:
    from planner.model.plan import Severity


@click.command("apply")
@options.upgrade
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
    from planner.patch.applying import prepare
    from planner.planning.api import planned
    from planner.planning.options import Options
    from planner.report import terminal
    from planner.sources import files
    from planner.sources.workspace import Workspace

    with showing_progress(), Workspace() as workspace:
        made, subject = planned(Options(**given), workspace)
        outcome = prepare(made, subject, wrap)
    emit("", output)  # A report that cannot be written stops it before any file changes.
    if dry_run:
        emit(outcome.diff)
    else:
        outcome.changes.write()
    if outcome.stream is not None and not dry_run:
        click.echo(outcome.stream, nl=False)
    names = [files.shown(path) for path in sorted(outcome.changes.after)]
    names += ["the stream"] * bool(outcome.stream is not None and made.plan.patches)
    report = terminal.applied(
        made.plan, names, outcome.notes, dry_run, subject.application is not None
    )
    emit(
        report if form == "text" else formatted(made.plan, form),
        output,
        err=dry_run or outcome.stream is not None,
    )
    exit_on(fail_on, made.plan)
