"""`planner plan`"""

from typing import TYPE_CHECKING, Any

import click

from planner.cli import ending, options
from planner.cli.output import emit, showing_progress
from planner.common.errors import PlannerError
from planner.report import formats

if TYPE_CHECKING:
    from planner.model.findings import Severity


@click.command("plan")
@options.upgrade
@options.children
@options.report(formats.PLAN)
@click.option("--verbose", "-v", is_flag=True, help="In the text, show every object and field.")
def command(
    form: str, output: str | None, fail_on: "Severity | None", verbose: bool, **flags: Any
) -> None:
    """Plan an upgrade: what breaks, the steps in order, and the patches."""
    from planner.report.document import Document
    from planner.workflows.plan import plan

    with showing_progress():
        made, failure = plan(flags)
    emit(formats.written(Document(made), formats.PLAN, form, text={"verbose": verbose}), output)
    if failure:
        raise PlannerError(failure)
    ending.on_plans([made], fail_on)
