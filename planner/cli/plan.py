"""`planner plan`"""

import sys
from typing import TYPE_CHECKING, Any

import click

from planner.cli import options
from planner.cli.output import emit, showing_progress

if TYPE_CHECKING:
    from planner.model.plan import Plan, Severity


@click.command("plan")
@options.upgrade
@options.report("text", "markdown", "json", "dot")
@click.option("--verbose", "-v", is_flag=True, help="In the text, show every object and field.")
def command(
    form: str, output: str | None, fail_on: "Severity | None", verbose: bool, **given: Any
) -> None:
    """Plan an upgrade: what breaks, the steps in order, and the patches."""
    from planner.planning.api import plan

    with showing_progress():
        made = plan(**given)
    emit(formatted(made, form, verbose), output)
    exit_on(fail_on, made)


def formatted(plan: "Plan", form: str, verbose: bool = False) -> str:
    from planner.report import as_json, graphs, markdown, terminal

    if form == "json":
        return as_json.dumps(as_json.plan_data(plan))
    if form == "text":
        return terminal.text(plan, verbose)
    return markdown.markdown(plan) if form == "markdown" else graphs.dot(plan)


def exit_on(fail_on: "Severity | None", plan: "Plan") -> None:
    from planner.model.plan import reaches

    if fail_on and any(reaches(finding.severity, fail_on) for finding in plan.findings):
        sys.exit(1)
