"""A plan as Markdown, at several levels of detail."""

from collections.abc import Iterable, Iterator
from enum import IntEnum

from planner.model.steps import Stage
from planner.report import changes, graphs
from planner.report.document import Cause, Document
from planner.report.markup import fenced, folded, inline
from planner.text import code, count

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
    blocks = [f"## {MARKS[plan.verdict]} {inline(title)}", inline(document.overview) + "."]
    return "\n\n".join(filter(None, [*blocks, *body(document)])) + "\n"


def body(document: Document, detail: Detail = Detail.ALL) -> Iterator[str]:
    """Whole blocks, any of which may be empty."""
    plan = document.plan
    if plan.hops:
        yield inline(f"Hops: {', '.join(map(code, plan.hops))}")
    yield hazards(document.causes(lambda finding: finding.counts), detail)
    if detail < Detail.NO_STEPS and not document.is_routine:
        yield from _steps(document, detail)
        if document.values_lines:
            yield "**Values**"
            yield fenced(document.values_lines, "diff")
        yield from _patches(document)
    if detail < Detail.NO_FOLDS:
        quiet = document.causes(lambda finding: not finding.counts)
        number = sum(len(cause.findings) for cause in quiet)
        yield folded(f"Standing warnings and notes ({number})", [hazards(quiet, detail)])
        picture = graphs.mermaid(document)
        yield folded("Waves", [fenced(picture, "mermaid") if picture else ""])
    if detail < Detail.NO_FIELD_DIFFS and plan.changes:
        lines = [
            line for change in plan.changes[:_MOST_CHANGES] for line in changes.lines(change, 12)
        ]
        if len(plan.changes) > _MOST_CHANGES:
            lines.append(f"  and {count(len(plan.changes) - _MOST_CHANGES, 'more object')}")
        yield folded(f"Changes ({changes.tally(plan.changes)})", [fenced(lines, "diff")])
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
    for cause in causes:
        lines.append(headline(cause))
        if detail < Detail.NO_EVIDENCE:
            lines += [f"  - {inline(line)}" for line in cause.details(6)]
            lines.append(f"  - {'' if cause.first.accepted else '**Fix:** '}{inline(cause.remedy)}")
    return "\n".join(lines)


def _steps(document: Document, detail: Detail) -> Iterator[str]:
    """What a person does is a checklist; what the sync does by itself is folded."""
    own: list[str] = []
    automatic: list[str] = []
    for number, step, commands in document.steps:
        lines, box = (own, "[ ] ") if step.manual or step.stage is Stage.COMMIT else (automatic, "")
        lines.append(f"- {box}**{number}. {step.label}:** {inline(step.title)}")
        if commands:
            lines.append(fenced(commands, "sh", 2))
    if own:
        yield "**Steps**"
        yield "\n".join(own)
    if detail < Detail.NO_FOLDS:
        yield folded("The sync, step by step", ["\n".join(automatic)])


def _patches(document: Document) -> Iterator[str]:
    lines = []
    for group in document.patches:
        lines += [*(f"# {key.shown.strip('`')}" for key in group.resources), *group.lines, ""]
    if document.application_lines:
        lines += ["# The Application", *document.application_lines, ""]
    if lines:
        yield "**Patches**"
        yield fenced(lines[:-1], "yaml")
