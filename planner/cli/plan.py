"""`planner plan`"""

from typing import TYPE_CHECKING, Any

import click

from planner.cli import options
from planner.cli.output import emit, showing_progress
from planner.cli.plans import exit_on, formatted
from planner.common.errors import PlannerError

if TYPE_CHECKING:
    from planner.model.findings import Severity


@click.command("plan")
@options.upgrade
@options.children
@options.report("text", "markdown", "json", "dot", "html")
@click.option("--verbose", "-v", is_flag=True, help="In the text, show every object and field.")
def command(
    form: str, output: str | None, fail_on: "Severity | None", verbose: bool, **given: Any
) -> None:
    """Plan an upgrade: what breaks, the steps in order, and the patches."""
    from planner.load.options import Options
    from planner.system.workspace import Workspace
    from planner.workflows.plan import planned

    with showing_progress(), Workspace() as workspace:
        made = planned(Options(**given), workspace, despite_failure=True)
    emit(formatted(made.plan, form, verbose), output)
    if made.loaded.failure:
        raise PlannerError(made.loaded.failure)
    exit_on(fail_on, made.plan)
