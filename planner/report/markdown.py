"""A plan as Markdown, at several levels of detail."""

from collections.abc import Iterable, Iterator
from enum import IntEnum

from planner.grouping import grouped
from planner.model.plan import Finding, Plan
from planner.report import graphs, summary
from planner.report.markup import fenced, folded, inline
from planner.text import code, count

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


def markdown(plan: Plan) -> str:
    found = f" ({summary.tally(plan.findings)})" if plan.findings else ""
    title = f"{code(plan.name)} {summary.versions(plan)}: {plan.verdict}{found}"
    return (
        "\n\n".join(
            filter(
                None,
                [
                    f"## {MARKS[plan.verdict]} {inline(title)}",
                    inline(summary.overview(plan)) + ".",
                    *body(plan),
                ],
            )
        )
        + "\n"
    )


def body(plan: Plan, detail: Detail = Detail.ALL) -> Iterator[str]:
    """Whole blocks, any of which may be empty."""
    if plan.hops:
        yield inline(f"Hops: {', '.join(map(code, plan.hops))}")
    yield hazards((f for f in plan.findings if f.counts), detail)
    if detail < Detail.NO_STEPS and not summary.is_routine(plan):
        yield from _steps(plan, detail)
        yield from _patches(plan)
    if detail < Detail.NO_FOLDS:
        quiet = [finding for finding in plan.findings if not finding.counts]
        yield folded(f"Standing warnings and notes ({len(quiet)})", [hazards(quiet, detail)])
        picture = graphs.mermaid(plan)
        yield folded("Waves", [fenced(picture, "mermaid") if picture else ""])
    if detail < Detail.NO_FIELD_DIFFS and plan.changes:
        lines = [line for change in plan.changes[:200] for line in summary.change_lines(change, 12)]
        lines += [f"  and {count(len(plan.changes) - 200, 'more object')}"] * (
            len(plan.changes) > 200
        )
        yield folded(f"Changes ({summary.change_tally(plan)})", [fenced(lines, "diff")])
    if detail < Detail.NO_FOLDS:
        yield folded("Not checked", ["\n".join(f"- {inline(note)}" for note in plan.not_checked)])


def hazards(findings: Iterable[Finding], detail: Detail) -> str:
    lines = []
    for cause in summary.causes(findings):
        first = cause.first
        tags = ", ".join([code(first.rule), *cause.tags])
        lines.append(
            f"- {MARKS[first.severity]} **{first.severity.capitalize()}:** "
            f"{inline(f'{cause.headline} ({tags})')}"
        )
        if detail < Detail.NO_EVIDENCE:
            lines += [f"  - {inline(line)}" for line in cause.details(6)]
            lines.append(f"  - {'' if first.accepted else '**Fix:** '}{inline(cause.remedy)}")
    return "\n".join(lines)


def _steps(plan: Plan, detail: Detail) -> Iterator[str]:
    """What a person does is a checklist; what the sync does by itself is folded."""
    own: list[str] = []
    automatic: list[str] = []
    for number, step in enumerate(plan.steps, 1):
        by_hand = step.manual or step.stage == "before"
        item = [f"- {'[ ] ' * by_hand}**{number}. {step.stage}:** {inline(step.title)}"]
        if step.commands:
            item.append(fenced(step.commands, "sh", 2))
        (own if by_hand else automatic).extend(item)
    if own:
        yield "**Steps**"
        yield "\n".join(own)
    if detail < Detail.NO_FOLDS:
        yield folded("The sync, step by step", ["\n".join(automatic)])


def _patches(plan: Plan) -> Iterator[str]:
    lines = []
    for changes, alike in grouped(
        plan.patches, lambda patch: tuple(summary.patch_lines(patch))
    ).items():
        lines += [f"# {summary.shown(patch.resource).strip('`')}" for patch in alike] + [
            *changes,
            "",
        ]
    if application := summary.application_lines(plan.application_edits):
        lines += ["# The Application", *application, ""]
    if lines:
        yield "**Patches**"
        yield fenced(lines[:-1], "yaml")
