"""The rows of `planner outdated` as text, Markdown and JSON."""

from planner.common.groups import grouped
from planner.common.text import code, listing
from planner.model.outdated import Outdated, Row
from planner.model.review import VERDICTS
from planner.report import markup, terminal
from planner.report.as_json import dumps
from planner.report.review import gaps

_HEAD = ("Application", "Name", "Current", "Newest", "Verdict", "Safe to")
_UNMAPPED = "For the versions of an operator, map its catalog under `catalogs` in planner.yaml."


def _nothing(found: Outdated) -> str:
    which = "that could be read " if found.gaps else ""
    return f"No Application {which}has a chart, a tag or a dependency with a version."


def _cells(alike: list[Row]) -> list[str]:
    """For the Applications that run one version: the worst verdict, and what is safe for all."""
    row, safe = alike[0], [one.safe_to for one in alike]
    newest = "up to date" if row.latest and not row.is_outdated else row.latest or "?"
    verdict = min(filter(None, (one.verdict for one in alike)), key=VERDICTS.index, default="-")
    safe_to = row.safe_to or "-"
    if len(set(safe)) > 1:
        by_version = grouped(alike, lambda one: one.safe_to or "none").items()
        safe_to = "; ".join(
            f"{v} for {listing((one.label for one in own), 2)}" for v, own in by_version
        )
    names = listing((one.label for one in alike), 3)
    return [names, row.name or "-", row.current or "-", newest, verdict, safe_to]


def _table(found: Outdated) -> tuple[tuple[str, ...], list[list[str]]]:
    size = 6 if found.is_planned else 4
    alike = grouped(found.rows, lambda row: (row.name, row.current, row.latest))
    return _HEAD[:size], [_cells(rows)[:size] for rows in alike.values()]


def _notes(found: Outdated) -> list[str]:
    failed = grouped((row for row in found.rows if row.error), lambda row: row.error).items()
    notes = [f"{listing(code(row.label) for row in rows)}: {code(error)}" for error, rows in failed]
    if any(row.latest is None and not row.error for row in found.rows):
        notes.append(_UNMAPPED)
    return [*notes, *gaps.messages(found.gaps, ())]


def as_text(found: Outdated) -> str:
    table = terminal.table(*_table(found)) if found.rows else [_nothing(found)]
    return terminal.joined([table, list(map(terminal.plain, _notes(found)))])


def as_markdown(found: Outdated) -> str:
    head, rows = _table(found)
    table = (
        markup.table(head, ([code(cell) for cell in row] for row in rows))
        if rows
        else _nothing(found)
    )
    return terminal.joined([[table], [f"- {markup.inline(note)}" for note in _notes(found)]])


def as_json(found: Outdated) -> str:
    planned = ["verdict", "safe_to"] if found.is_planned else []
    keys = ["application", "name", "current", "latest", *planned, "error"]
    rows = [
        {**{key: getattr(row, key) for key in keys}, "environment": row.environment or None}
        for row in found.rows
    ]
    return dumps(applications=rows, not_checked=list(gaps.messages(found.gaps, ())))
