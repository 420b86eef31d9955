"""`planner plan`"""

import sys
from typing import TYPE_CHECKING, Any

import click

from planner import trace
from planner.cli import options
from planner.cli.output import emit, showing_progress
from planner.errors import PlannerError

if TYPE_CHECKING:
    from planner.model.findings import Severity
    from planner.model.plan import Plan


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
    from planner.sources.workspace import Workspace
    from planner.workflows import planned

    with showing_progress(), Workspace() as workspace:
        made = planned(Options(**given), workspace, despite_failure=True)
    emit(formatted(made.plan, form, verbose), output)
    if made.loaded.failure:
        raise PlannerError(made.loaded.failure)
    exit_on(fail_on, made.plan)


def formatted(plan: "Plan", form: str, verbose: bool = False) -> str:
    from planner.report.document import Document

    with trace.timed("report"):
        document = Document(plan)
        if form == "text":
            from planner.report import terminal

            return terminal.text(document, verbose)
        from planner.report import as_json, graphs, markdown

        if form == "json":
            return as_json.dumps(as_json.plan_data(document))
        if form == "html":
            from planner.report import as_html

            return as_html.of_plan(document)
        return markdown.markdown(document) if form == "markdown" else graphs.dot(document)


def exit_on(fail_on: "Severity | None", plan: "Plan") -> None:
    from planner.model.findings import reaches

    if fail_on and any(reaches(finding.severity, fail_on) for finding in plan.findings):
        sys.exit(1)
