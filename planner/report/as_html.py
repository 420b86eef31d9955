"""Plans as one HTML file that loads nothing."""

import base64
import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import jinja2
from markupsafe import Markup, escape

from planner.common.groups import grouped
from planner.common.passwords import HIDDEN
from planner.common.text import code, count, one_line, with_block
from planner.model.dependency import Order
from planner.model.plan import FieldChange
from planner.model.review import VERDICTS
from planner.model.values import key_name
from planner.report import changes, graphs, summary, values_table
from planner.report.document import Document, Edge
from planner.report.next_step import Next, next_step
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


def _text(value: Json, is_quoted: bool) -> str:
    if isinstance(value, dict | list):
        return as_yaml(value).rstrip("\n")
    if isinstance(value, str) and value and value == value.strip() and not is_quoted:
        return value
    return "" if value is None else json.dumps(value, ensure_ascii=is_quoted)


def _sides(field: FieldChange) -> Iterator[tuple[str, str]]:
    """The old and the new side. Of a file, each run of lines that differ is a row."""
    if changes.is_file(field) and field.old != field.new:
        for gone, come in changes.changed_lines(field):
            yield "\n".join(gone), "\n".join(come)
    elif field.old == field.new:
        yield HIDDEN, HIDDEN
    else:
        # In quotes, a text differs from a number, and shows its white space.
        old, new = field.old, field.new
        is_faint = None not in (old, new) and (
            type(old) is not type(new) or str(old).split() == str(new).split()
        )
        yield _text(old, is_faint), _text(new, is_faint)


def _anchor(*parts: object) -> str:
    """One for each, that an address can hold as it is."""
    words = "/".join(str(part).strip("/") for part in parts if part)
    return quote(words, safe="/@:", errors="replace").replace("%", "~")


def _reason(section: Section) -> str:
    """What the table says of an Application."""
    if section.error or not section.document:
        return code(section.error)
    causes = section.document.counting
    more = f", and {count(len(causes) - 1, 'more cause')}" if causes[1:] else ""
    return causes[0].headline + more if causes else section.document.overview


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
    why: str = "",
    notes: Sequence[str] = (),
    tables: Mapping[str, Sequence[Sequence[str]]] | None = None,
    limits: Sequence[str] = (),
    first: Next | None = None,
) -> str:
    """`first` is what to do next, of all the plans."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HOME),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"inline": _inline, "sides": _sides, "key_name": key_name}
    environment.filters |= {"yaml": as_yaml, "reason": _reason, "with_block": with_block}
    style, script = ((_HOME / name).read_text("utf-8") for name in ("page.css", "page.js"))
    return environment.get_template("page.html").render(
        title=title,
        verdict=verdict,
        sections=sections,
        why=why,
        notes=notes,
        limits=limits,
        first=first,
        anchor=_anchor,
        next_step=next_step,
        left_out=graphs.left_out,
        verdicts=VERDICTS,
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
