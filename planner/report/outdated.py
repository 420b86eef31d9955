"""The rows of `planner outdated` as text, Markdown and JSON."""

from collections.abc import Sequence
from typing import Any

from planner.common.text import code
from planner.model.not_checked import NotChecked
from planner.report.as_json import FORMAT_VERSION
from planner.report.markup import inline
from planner.report.terminal import plain
from planner.workflows.outdated import Row

_UNMAPPED = "For the versions of an operator, map its catalog under `catalogs` in planner.yaml."
_NOTHING = "No Application has a chart, a tag or a dependency with a version."


def _table(rows: Sequence[Row], plans: bool) -> list[list[str]]:
    head = ["Application", "Name", "Current", "Newest", "Verdict", "Safe to"]
    body = [
        [
            row.application,
            row.name or "-",
            row.current or "-",
            "up to date" if row.latest and not row.is_outdated else row.latest or "?",
            row.verdict or "-",
            row.safe_to or "-",
        ]
        for row in rows
    ]
    return [cells[: 6 if plans else 4] for cells in (head, *body)]


def _notes(rows: Sequence[Row], notes: Sequence[NotChecked]) -> list[str]:
    errors = (f"{code(row.application)}: {code(row.error)}" for row in rows if row.error)
    unmapped = any(row.latest is None and not row.error for row in rows)
    return [*errors, *[_UNMAPPED] * unmapped, *(note.message for note in notes)]


def as_text(rows: Sequence[Row], notes: Sequence[NotChecked], plans: bool) -> str:
    table = [list(map(plain, cells)) for cells in _table(rows, plans)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join(map(str.ljust, cells, widths)).rstrip() for cells in table]
    blocks = [lines if rows else [_NOTHING], list(map(plain, _notes(rows, notes)))]
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def as_markdown(rows: Sequence[Row], notes: Sequence[NotChecked], plans: bool) -> str:
    head, *body = _table(rows, plans)
    table = [head, ["---"] * len(head), *([inline(code(c), True) for c in cells] for cells in body)]
    lines = [f"| {' | '.join(cells)} |" for cells in table]
    blocks = [lines if rows else [_NOTHING], [f"- {inline(n)}" for n in _notes(rows, notes)]]
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def as_data(rows: Sequence[Row], notes: Sequence[NotChecked], plans: bool) -> dict[str, Any]:
    keys = ["application", "name", "current", "latest", *["verdict", "safe_to"] * plans, "error"]
    return {
        "format_version": FORMAT_VERSION,
        "applications": [{key: getattr(row, key) for key in keys} for row in rows],
        "not_checked": [note.message for note in notes],
    }
