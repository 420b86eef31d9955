"""Plans as one HTML file that loads nothing."""

import base64
import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2
from markupsafe import Markup, escape

from planner.common.groups import grouped
from planner.common.text import one_line
from planner.model.dependency import Order
from planner.model.plan import FieldChange
from planner.model.values import key_name
from planner.report import changes, graphs, summary, values_table
from planner.report.document import Document, Edge
from planner.yamlio.fields import Json
from planner.yamlio.writer import as_yaml

_HOME = Path(__file__).with_name("page")


class Section(NamedTuple):
    """One plan, which may stand for several Applications."""

    title: str
    verdict: str
    document: Document | None
    error: str | None = None
    applications: Sequence[str] = ()


def _inline(message: str) -> Markup:
    """Backticks mark input text."""
    parts = (escape(part) for part in one_line(message).split("`"))
    return Markup("").join(
        Markup("<code>{}</code>").format(p) if n % 2 else p for n, p in enumerate(parts)
    )


def _text(value: Json) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return as_yaml(value).rstrip("\n") if isinstance(value, dict | list) else json.dumps(value)


def _sides(field: FieldChange) -> Iterator[tuple[str, str]]:
    """The old and the new side. Of a file, each run of lines that differ is a row."""
    if not changes.is_file(field):
        yield _text(field.old), _text(field.new)
        return
    for gone, come in changes.changed_lines(field):
        yield "\n".join(gone).rstrip("\n"), "\n".join(come).rstrip("\n")


def _needs(document: Document) -> dict[object, list[Edge]]:
    edges = sorted(document.edges, key=lambda edge: edge.order is Order.NONE)
    return grouped(edges, lambda edge: edge.resource)


def _allowed(text: str) -> str:
    """What allows this inline text in a Content-Security-Policy."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def page(
    title: str,
    verdict: str,
    sections: Sequence[Section],
    notes: Sequence[str] = (),
    tables: Mapping[str, Sequence[Sequence[str]]] | None = None,
) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HOME),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"inline": _inline, "sides": _sides, "key_name": key_name}
    style, script = ((_HOME / name).read_text("utf-8") for name in ("page.css", "page.js"))
    return environment.get_template("page.html").render(
        title=title,
        verdict=verdict,
        sections=sections,
        notes=notes,
        tables=tables or {},
        style=Markup(style),
        script=Markup(script),
        policy=f"default-src 'none'; style-src {_allowed(style)}; script-src {_allowed(script)}",
        changes=changes,
        summary=summary,
        values_table=values_table,
        needs_of=_needs,
        wave_title=graphs.wave_title,
    )


def of_plan(document: Document) -> str:
    plan = document.plan
    title = f"`{plan.name.replace('`', '')}` {document.versions}"
    return page(title, plan.verdict, [Section(title, plan.verdict, document)])
