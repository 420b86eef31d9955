"""A plan as text for a terminal. Colour is always added; the printer strips it where unwanted."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence

from click import style

from planner.common.text import count, listing, one_line, with_block
from planner.model.not_checked import NotChecked, Reason
from planner.model.plan import Plan
from planner.report import changes, summary, values_table
from planner.report.causes import Cause, at_a_glance
from planner.report.document import Document, NumberedStep, PatchGroup
from planner.report.next_step import Next, next_step

COLOURS = {
    "blocker": "red",
    "blocked": "red",
    "warning": "yellow",
    "review": "yellow",
    "note": "blue",
    "safe": "green",
}
_WIDTH = 100
_MOST = 6
#: So many lines of causes leave room in the first 25 for the verdict and the next command.
_FIRST_SCREEN = 16
_LONGEST_LINE = 190
_ALL = 10**9
#: True of nearly every plan, so a routine one only counts them.
_USUAL = (Reason.CLUSTER_NOT_READ, Reason.NO_CRD, Reason.NOT_LOOKED_UP)


def plain(message: str) -> str:
    return one_line(message).replace("`", "")


def wrapped(message: str, first: str, rest: int) -> list[str]:
    """Names are never broken, so that they can be copied."""
    lines = textwrap.wrap(
        plain(message), _WIDTH - rest, break_long_words=False, break_on_hyphens=False
    )
    return [(" " * rest if number else first) + line for number, line in enumerate(lines)]


def headline(document: Document) -> str:
    plan = document.plan
    verdict = style(document.verdict, fg=COLOURS[document.verdict], bold=True)
    name = style(plain(plan.name), bold=True)
    return f"{name} {plain(document.versions)}: {verdict}{document.tally}"


def text(document: Document, verbose: bool = False, for_more: str = "--verbose") -> str:
    """`for_more` is the option of the running command that shows what a short text leaves out."""
    plan, most = document.plan, _ALL if verbose else _MOST
    back = (line for cause in document.rollback for line in cause_lines(cause, most))
    if document.is_routine and not verbose:
        head = [headline(document), plain(document.overview), *_route(document)]
        findings = (cause_lines(cause) for cause in document.causes())
        limits = _limits_in_short(plan.not_checked, for_more)
        return joined([[*head, *limits], *findings, section("If you revert", back)])
    topics = summary.topics(plan, _ALL if verbose else 3).items()
    causes = document.causes()
    notes = [c for c in causes if c.first.severity == "note" and not c.first.accepted]
    notes = notes if document.counting and not verbose else []
    return joined(
        [
            [headline(document), plain(summary.headline(plan)), *_route(document)],
            [*_at_a_glance(document.counting), *next_lines(next_step(document))],
            [line for topic, words in topics for line in wrapped(words, f"  {topic:<14}", 16)],
            *(cause_lines(cause, most) for cause in causes if cause not in notes),
            section("Values", value_lines(plan)),
            section("Steps", step_lines(document.shown_steps)),
            section("What migrate writes", indented(document.values_lines if verbose else ())),
            section("Patches", _patches(document.patches, most)),
            section("Application", indented(document.application_lines)),
            section("If you revert", back),
            section(f"Notes, which {for_more} shows in full", bullets(map(_with_rule, notes))),
            section("Changes", indented(changes.diff(plan.changes if verbose else (), most, most))),
            section("Not checked", bullets(note.message for note in plan.not_checked)),
        ]
    )


def _route(document: Document) -> list[str]:
    return [plain(f"Route: {document.route}")] if document.route else []


def _with_rule(cause: Cause) -> str:
    return f"{cause.headline} [{cause.first.rule}]"


def _severity(severity: str) -> str:
    return style(f"{severity:<9}", fg=COLOURS[severity], bold=True)


def in_one_line(severity: str, message: str) -> str:
    """Without a severity, it follows from the line above."""
    words = textwrap.shorten(plain(message), _LONGEST_LINE, placeholder=" …")
    return _severity(severity) + words if severity else f"{'':<9}└ {words}"


def _at_a_glance(causes: list[Cause]) -> Iterator[str]:
    lines, left_out = at_a_glance(causes, _FIRST_SCREEN)
    for cause, follows in lines:
        yield in_one_line("" if follows else cause.first.severity, cause.headline)
    if left_out:
        yield f"{'':<9}and {count(left_out, 'more cause')}, below"


def next_lines(found: Next | None) -> Iterator[str]:
    if found:
        lead, command = (
            style("Next:", bold=True) + " " * 4,
            style(one_line(found.command), fg="cyan"),
        )
        yield from wrapped(found.words, lead, 9)
        if found.command:
            yield (" " * 9 if found.words else lead) + command
        yield from wrapped(found.then, " " * 9, 9)


def joined(blocks: Iterable[list[str]]) -> str:
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def section(title: str, lines: Iterable[str]) -> list[str]:
    body = list(lines)
    return [style(title, bold=True), *body] if body else []


def bullets(messages: Iterable[str]) -> list[str]:
    return [line for message in messages for line in wrapped(message, "  - ", 4)]


def indented(lines: Iterable[str]) -> list[str]:
    return [f"  {one_line(line)}" for line in lines]


def _limits_in_short(notes: Sequence[NotChecked], for_more: str) -> Iterator[str]:
    stale = [note for note in notes if note.reason is Reason.UNUSED_ACCEPTANCE]
    limits = [note for note in notes if note not in stale]
    unusual = [note for note in limits[1:] if note.reason not in _USUAL]
    if limits:
        left_out = len(limits) - 1 - len(unusual)
        more = f" See {for_more} for {count(left_out, 'more limit')}." if left_out else ""
        yield style(plain(limits[0].message) + more, dim=True)
    yield from (plain(note.message) for note in (*unusual, *stale))


def cause_lines(cause: Cause, most: int = _MOST) -> list[str]:
    lines = _one_cause(cause, _severity(cause.first.severity), 9, most)
    for one in cause.follows:
        lines += _one_cause(one, f"{'':<9}└ ", 11, most)
    return lines


def _one_cause(cause: Cause, lead: str, depth: int, most: int) -> list[str]:
    lines, indent = wrapped(cause.headline, lead, depth), " " * depth
    lines[-1] += "  " + style(plain(f"[{', '.join([cause.first.rule, *cause.tags])}]"), dim=True)
    if cause.is_in_table:
        return lines
    for detail in (details := cause.details(most)):
        words, block = with_block(detail)
        lines += wrapped(words, indent, depth + 2 * (len(details) > 1))
        lines += (f"{indent}  │ {line}".rstrip() for line in block)
    fix = cause.remedy and ("" if cause.first.accepted else "Fix: ") + cause.remedy
    return lines + wrapped(fix, indent, depth)


def value_lines(plan: Plan) -> list[str]:
    """As columns if they fit, and else each row on a few lines."""
    if not (rows := values_table.rows(plan)):
        return []
    lines = indented(table([title.upper() for title in values_table.HEAD], rows))
    if max(map(len, lines)) > _WIDTH:
        lines = []
        for key, where, fate, advice in rows:
            lines += wrapped(f"{key} ({where}) {fate}" if where else f"{key} {fate}", "  ", 4)
            lines += wrapped(advice, "    → ", 6)
    return [*lines, *wrapped(values_table.footer(plan), "  ", 2)]


def step_lines(steps: list[NumberedStep]) -> Iterator[str]:
    width = max((len(step.label) for _, step, _ in steps), default=0) + 2
    for number, step, commands in steps:
        yield from wrapped(step.title, f"{number:>3}  {step.label:<{width}}", width + 5)
        yield from (" " * (width + 7) + style(one_line(line), fg="cyan") for line in commands)


def _patches(groups: list[PatchGroup], most: int) -> Iterator[str]:
    for group in groups:
        yield from wrapped(listing((key.shown for key in group.resources), 4 * most), "  ", 2)
        yield from (f"    {style(one_line(line), fg='green')}" for line in group.lines)
        for reason in group.reasons[: 2 if most == _MOST else most]:
            yield from (style(line, dim=True) for line in wrapped(reason, "    ", 4))


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    cells = [list(map(plain, row)) for row in (head, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
