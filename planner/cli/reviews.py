"""How `pr` and `check` print their result, and end."""

import sys
from typing import TYPE_CHECKING

from planner.cli.output import emit
from planner.common.errors import PlannerError

if TYPE_CHECKING:
    from planner.model.findings import Severity
    from planner.model.review import Review


def emit_review(
    result: "Review",
    form: str,
    output: str | None,
    limit: int = sys.maxsize,
    page: str | None = None,
) -> None:
    """`limit` is for the Markdown, in bytes. `page` is a file that gets the HTML as well."""
    from planner.report.as_json import dumps
    from planner.report.review import views
    from planner.report.review.comment import as_markdown

    if form == "json":
        emit(dumps(views.as_data(result)), output)
    elif form == "markdown":
        emit(as_markdown(result, limit, page), output)
    else:
        emit(views.as_page(result) if form == "html" else views.as_text(result), output)
    if page:
        emit(views.as_page(result), page)


def conclude(result: "Review", fail_on: "Severity | None") -> None:
    if result.incomplete:
        names = ", ".join(entry.application for entry in result.entries if entry.error)
        raise PlannerError(f"not planned, or not rendered: {names}")
    if fail_on and result.fails(fail_on):
        sys.exit(1)
