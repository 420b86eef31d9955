"""The rows of `planner outdated` as text, Markdown and JSON."""

from planner.common.text import code
from planner.model.outdated import Outdated
from planner.report.as_json import dumps
from planner.report.markup import inline
from planner.report.terminal import plain

_UNMAPPED = "For the versions of an operator, map its catalog under `catalogs` in planner.yaml."
_NOTHING = "No Application has a chart, a tag or a dependency with a version."


def _table(found: Outdated) -> list[list[str]]:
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
        for row in found.rows
    ]
    return [cells[: 6 if found.is_planned else 4] for cells in (head, *body)]


def _notes(found: Outdated) -> list[str]:
    errors = (f"{code(row.application)}: {code(row.error)}" for row in found.rows if row.error)
    unmapped = any(row.latest is None and not row.error for row in found.rows)
    return [*errors, *[_UNMAPPED] * unmapped, *(note.message for note in found.not_checked)]


def as_text(found: Outdated) -> str:
    table = [list(map(plain, cells)) for cells in _table(found)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join(map(str.ljust, cells, widths)).rstrip() for cells in table]
    blocks = [lines if found.rows else [_NOTHING], list(map(plain, _notes(found)))]
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def as_markdown(found: Outdated) -> str:
    head, *body = _table(found)
    table = [head, ["---"] * len(head), *([inline(code(c), True) for c in cells] for cells in body)]
    lines = [f"| {' | '.join(cells)} |" for cells in table]
    blocks = [lines if found.rows else [_NOTHING], [f"- {inline(n)}" for n in _notes(found)]]
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def as_json(found: Outdated) -> str:
    planned = ["verdict", "safe_to"] if found.is_planned else []
    keys = ["application", "name", "current", "latest", *planned, "error"]
    return dumps(
        applications=[{key: getattr(row, key) for key in keys} for row in found.rows],
        not_checked=[note.message for note in found.not_checked],
    )
