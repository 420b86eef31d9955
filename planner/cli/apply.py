"""`planner apply`"""

from typing import TYPE_CHECKING, Any

import click

from planner.cli import ending, options
from planner.cli.output import showing_progress

if TYPE_CHECKING:
    from planner.model.findings import Severity


@click.command("apply")
@options.upgrade
@options.children
@options.also
@click.option("--dry-run", is_flag=True, help="Print the diff, and write nothing.")
@options.wrap
@options.report_on_edits
def command(
    also: tuple[str, ...],
    dry_run: bool,
    wrap: str | None,
    form: str,
    output: str | None,
    fail_on: "Severity | None",
    **flags: Any,
) -> None:
    """Write a plan's patches into your files, and list the steps that are still manual.

    With --to -, the patched stream goes to standard output, and the report to standard error.
    Formats other than text report the plan.
    """
    from planner.workflows.apply import apply

    with showing_progress():
        edits = apply(flags, also, wrap, dry_run)
    ending.write(edits, dry_run, form, output)
    ending.on_plans(edits.plans, fail_on)
