"""A plan as Markdown, at several levels of detail."""

from collections.abc import Iterable, Iterator
from enum import IntEnum
from itertools import groupby

from planner.common.text import code, count, with_block
from planner.model.steps import Stage
from planner.report import changes, graphs, summary, values_table
from planner.report.causes import Cause, at_a_glance
from planner.report.document import Document
from planner.report.markup import fenced, folded, inline, table
from planner.report.next_step import Next, next_step

_MOST_CHANGES = 200
MARKS = {
    "blocked": "🛑",
    "blocker": "🛑",
    "review": "⚠️",
    "warning": "⚠️",
    "safe": "✅",
    "note": "💬",
}


class Detail(IntEnum):
    """Each level leaves out what its name says, and all that the levels before it leave out."""

    ALL = 0
    NO_FIELD_DIFFS = 1
    NO_FOLDS = 2
    NO_STEPS = 3
    NO_EVIDENCE = 4


LEFT_OUT = {
    Detail.NO_FIELD_DIFFS: "field diffs",
    Detail.NO_FOLDS: "wave pictures, standing warnings and notes",
    Detail.NO_STEPS: "steps and patches",
    Detail.NO_EVIDENCE: "evidence and fixes",
}


def markdown(document: Document) -> str:
    plan = document.plan
    title = f"{code(plan.name)} {document.versions}: {plan.verdict}{document.tally}"
    blocks = [f"## {MARKS[plan.verdict]} {inline(title)}", summary_of(document)]
    return "\n\n".join(filter(None, [*blocks, *body(document)])) + "\n"


def summary_of(document: Document) -> str:
    if document.is_routine:
        return f"{inline(document.overview)}."
    topics = summary.topics(document.plan, 3).items()
    lines = (f"- **{topic.capitalize()}:** {inline(sentence)}" for topic, sentence in topics)
    blocks = [
        _at_a_glance(document),
        *next_blocks(next_step(document)),
        f"{inline(summary.headline(document.plan))}.",
    ]
    return "\n\n".join(filter(None, [*blocks, "\n".join(lines)]))


def _at_a_glance(document: Document) -> str:
    found, left_out = at_a_glance(document.counting, 16)
    lines = [
        f"{'  -' if follows else f'- {MARKS[cause.first.severity]}'} {inline(cause.headline)}"
        for cause, follows in found
    ]
    more = [f"- and {count(left_out, 'more cause')}"] if left_out else []
    return "\n".join([*lines, *more]) if len(lines) > 1 else ""


def next_blocks(found: Next | None) -> Iterator[str]:
    if found:
        yield f"**Next:** {inline(found.words)}".strip()
        yield fenced([found.command], "sh") if found.command else ""
        yield inline(found.then)


def changes_of(document: Document, title: str = "Changes") -> str:
    """`title` is our own text, or HTML."""
    listed = document.plan.changes
    lines = changes.diff(listed, _MOST_CHANGES, 12)
    return folded(f"{title} ({changes.tally(listed)})", [fenced(lines, "diff") if lines else ""])


def body(document: Document, detail: Detail = Detail.ALL) -> Iterator[str]:
    """Whole blocks, any of which may be empty."""
    plan = document.plan
    if document.route:
        yield inline(f"Route: {document.route}")
    if document.counting and detail < Detail.NO_STEPS:
        yield "**Findings**"
    yield hazards(document.counting, detail)
    if (rows := values_table.rows(plan)) and detail < Detail.NO_EVIDENCE:
        yield from ("**Values**", table(values_table.HEAD, rows), inline(values_table.footer(plan)))
    if detail < Detail.NO_STEPS and not document.is_routine:
        yield from _steps(document, detail)
        if document.values_lines:
            yield folded("What is written to the values", [fenced(document.values_lines, "diff")])
        yield from _patches(document)
    if detail < Detail.NO_STEPS and document.rollback:
        yield "**If you revert**"
        yield hazards(document.rollback, detail)
    if detail < Detail.NO_FOLDS:
        quiet = document.quiet
        yield folded(f"Standing warnings and notes ({len(quiet)})", [hazards(quiet, detail)])
        if picture := graphs.mermaid(document):
            yield folded("Waves", [fenced(picture.lines, "mermaid"), inline(picture.left_out)])
    if detail < Detail.NO_FIELD_DIFFS and plan.changes:
        yield changes_of(document)
    if detail < Detail.NO_FOLDS:
        notes = (f"- {inline(note.message)}" for note in plan.not_checked)
        yield folded("Not checked", ["\n".join(notes)])


def headline(cause: Cause) -> str:
    severity, tags = cause.first.severity, ", ".join([code(cause.first.rule), *cause.tags])
    return (
        f"- {MARKS[severity]} **{severity.capitalize()}:** {inline(f'{cause.headline} ({tags})')}"
    )


def hazards(causes: Iterable[Cause], detail: Detail) -> str:
    lines = []
    for cause, indent in ((one, "" if one is own else "  ") for own in causes for one in own.parts):
        lines.append(indent + headline(cause))
        if detail < Detail.NO_EVIDENCE and not cause.is_in_table:
            for words, block in map(with_block, cause.details(6)):
                lines.append(f"{indent}  - {inline(words)}")
                lines += [fenced(block, "text", len(indent) + 4)] if block else []
            lead = "" if cause.first.accepted else "**Fix:** "
            lines += [f"{indent}  - {lead}{inline(cause.remedy)}"] if cause.remedy else []
    return "\n".join(lines)


def _steps(document: Document, detail: Detail) -> Iterator[str]:
    """One checklist, in which what the sync does by itself is a single line."""
    lines: list[str] = []
    waves: list[str] = []
    in_sync = (Stage.WAVE, Stage.PRUNE)
    for is_sync, run in groupby(document.shown_steps, lambda one: one.step.stage in in_sync):
        steps = list(run)
        is_folded = is_sync and len(steps) > 1
        if is_folded:
            lines.append(f"- **{steps[0].number} to {steps[-1].number}. sync:** Argo CD does these")
        for number, step, commands in steps:
            box = "[ ] " if step.manual or step.stage is Stage.COMMIT else ""
            own = waves if is_folded else lines
            own.append(f"- {box}**{number}. {step.label}:** {inline(step.title)}")
            if commands:
                own.append(fenced(commands, "sh", 2))
    if lines:
        yield "**Steps**"
        yield "\n".join(lines)
    if detail < Detail.NO_FOLDS:
        yield folded("The sync, step by step", ["\n".join(waves)])


def _patches(document: Document) -> Iterator[str]:
    if document.patch_lines:
        yield "**Patches**"
        yield fenced(document.patch_lines, "yaml")
