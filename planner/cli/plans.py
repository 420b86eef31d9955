"""How `plan`, `migrate` and `apply` print a plan, and end."""

import sys
from typing import TYPE_CHECKING

from planner.common import trace

if TYPE_CHECKING:
    from planner.model.findings import Severity
    from planner.model.plan import Plan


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
