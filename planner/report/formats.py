"""The formats of each report, each as `module:function`. Only the one that is used is imported."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from planner.common import trace

#: Of a `Document`.
PLAN = {
    "text": "terminal:text",
    "markdown": "markdown:markdown",
    "json": "as_json:of_plan",
    "dot": "graphs:dot",
    "html": "as_html:of_plan",
}
REVIEW = {
    "text": "review.views:as_text",
    "markdown": "review.comment:as_markdown",
    "json": "review.views:as_json",
    "html": "review.views:as_page",
    "sarif": "review.on_lines:as_sarif",
}
OUTDATED = {name: f"outdated:as_{name}" for name in ("text", "markdown", "json")}
REHEARSAL = {name: f"rehearsal:as_{name}" for name in ("text", "markdown", "json")}


def written(value: object, table: Mapping[str, str], name: str, **options: dict[str, Any]) -> str:
    """`options` are the further arguments of a format, under its name."""
    module, function = table[name].split(":")
    with trace.timed("report"):
        write = getattr(import_module(f"{__package__}.{module}"), function)
        return str(write(value, **options.get(name, {})))
