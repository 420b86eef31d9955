"""A Review as Markdown that fits a forge's limit."""

import html
import sys
from collections.abc import Iterator
from dataclasses import replace
from enum import IntEnum
from pathlib import PurePath

from planner.common.text import code, count, one_line, shorten
from planner.model.plan import Plan
from planner.model.review import Review
from planner.report import markdown, summary
from planner.report.document import Document
from planner.report.markdown import LEFT_OUT, MARKS, Detail
from planner.report.markup import folded, inline, table
from planner.report.review import mended, rollouts
from planner.report.review.groups import alike, shared_plan
from planner.report.review.overview import overview
from planner.report.review.titles import (
    Group,
    caveats,
    messages,
    remarks,
    shard_suffix,
    title_of_group,
    title_of_review,
    true_of_all,
    when_empty,
    without_notes,
)

_MARKS = {**MARKS, "not planned": "❓"}
#: Room for the sentence on what was left out.
_RESERVE = 400
_NEWLY_ACCEPTED = "**Newly accepted by this pull request**"


class _Rank(IntEnum):
    """When even the shortest form is too long, the lines with the lowest rank stay."""

    HEADING = 0
    BLOCKER = 1
    NOT_PLANNED = 2
    BLOCKED = 3
    OTHER = 4
    CAVEAT = 5


def _line(group: Group) -> str:
    entry = group[0]
    detail = code(entry.error)
    if entry.plan:
        # The section of one that needs attention has the rest.
        is_routine = Document(entry.plan, entry.gate).is_routine
        detail = summary.in_one_line(entry.plan) if is_routine else summary.headline(entry.plan)
    if entry.status == "present" and entry.plan and not entry.plan.changes:
        detail = ""
    return f"{_MARKS[entry.verdict]} {inline(f'{title_of_group(group)}. {detail}'.strip())}"


def _caveats(group: Group) -> list[str]:
    """Only for a safe one, whose line may be all that is read of it."""
    found = caveats(group[0]) if group[0].verdict == "safe" else []
    return [f"- {inline(caveat)}" for caveat in found]


def _item(group: Group) -> str:
    return "\n  ".join([f"- {_line(group)}", *_caveats(group)])


def _heading(group: Group) -> str:
    return f"### {_MARKS[group[0].verdict]} {inline(title_of_group(group))}"


def _section(group: Group, plan: Plan, detail: Detail) -> list[str]:
    accepted = group[0].newly_accepted
    rest = replace(plan, findings=tuple(f for f in plan.findings if f not in accepted))
    blocks = list(markdown.body(Document(shared_plan(group, rest), group[0].gate), detail))
    if accepted:
        causes = Document(plan).causes(accepted.__contains__)
        blocks[:0] = [_NEWLY_ACCEPTED, markdown.hazards(causes, min(detail, Detail.NO_STEPS))]
    return [block for block in blocks if block]


def _is_one_line(review: Review, groups: list[Group]) -> bool:
    is_single = len(groups) == 1 and groups[0][0].is_one_line
    return is_single and review.verdict == "safe" and not review.is_of_checkout


def _head(review: Review, groups: list[Group]) -> str:
    if not groups:
        return f"{_MARKS['not planned' if messages(review) else 'safe']} {when_empty(review)}"
    if _is_one_line(review, groups):
        return _line(groups[0]) + shard_suffix(review)
    return f"## {_MARKS[review.verdict]} {title_of_review(review)}"


def _notes(review: Review) -> list[str]:
    marked = (f"- {_MARKS['not planned']} {inline(message)}" for message in messages(review))
    return [*marked, *(f"- {inline(remark)}" for remark in remarks(review))]


def _overview(groups: list[Group]) -> Iterator[str]:
    if found := overview(groups):
        lines = [f"- {MARKS[severity]} {inline(message)}" for severity, message in found.causes]
        yield "\n".join([*lines, *([f"- {found.left_out}"] if found.left_out else [])])
        yield from markdown.next_blocks(found.next)
        yield "**Applications**"


def _blocks(review: Review, groups: list[Group], detail: Detail) -> list[str]:
    if _is_one_line(review, groups):
        lines = _caveats(groups[0])
    else:
        lines = [_item(group) for group in groups]
    blocks = [_head(review, groups), *_overview(groups), "\n".join(lines)]
    blocks.append("\n".join(_notes(review)))
    if review.mended:
        blocks += mended.as_markdown(review.mended, detail < Detail.NO_STEPS)
    for rollout in review.rollouts if detail < Detail.NO_STEPS else ():
        blocks += [
            f"**{inline(rollouts.title(rollout))}**",
            table(rollouts.HEAD, rollouts.rows(rollout, review)),
        ]
    for group in groups:
        entry, plan = group[0], group[0].plan
        if plan is None:
            continue
        document, body = Document(plan, group[0].gate), _section(group, plan, detail)
        if entry.verdict != "safe" or entry.newly_accepted:
            blocks += [
                _heading(group),
                ""
                if document.is_routine or detail >= Detail.NO_STEPS
                else markdown.summary_of(document),
                *body,
            ]
        elif not entry.is_one_line or document.rollback:
            what = (
                f"Standing warnings and notes ({len(document.causes())})"
                if plan.findings
                else "Details"
            )
            if detail < Detail.NO_FOLDS:
                blocks.append(folded(what, [_heading(group), *body]))
        elif detail < Detail.NO_FIELD_DIFFS:
            name = f"Changes of <code>{html.escape(one_line(entry.label))}</code>"
            blocks.append(markdown.changes_of(document, name if len(groups) > 1 else "Changes"))
    return blocks


def _shortest(review: Review, groups: list[Group]) -> Iterator[tuple[_Rank, str]]:
    """Lines and items, with no fence or fold that leaving one out could break."""
    yield _Rank.HEADING, f"{_head(review, groups)}\n"
    ranks = {"not planned": _Rank.NOT_PLANNED, "blocked": _Rank.BLOCKED, "review": _Rank.OTHER}
    for group in (group for group in groups if group[0].verdict in ranks):
        yield ranks[group[0].verdict], f"- {_line(group)}"
    yield from ((_Rank.CAVEAT, _item(group)) for group in groups if _caveats(group))
    yield from ((_Rank.NOT_PLANNED, line) for line in _notes(review))
    if review.mended and review.mended.files:
        yield _Rank.OTHER, f"- {inline(mended.headline(review.mended))}"
    for group in groups:
        plan, accepted = group[0].plan, group[0].newly_accepted
        if plan is None or (group[0].verdict == "safe" and not accepted):
            continue
        yield _Rank.HEADING, f"\n{_heading(group)}\n"
        for cause in (one for own in Document(plan, group[0].gate).counting for one in own.parts):
            rank = _Rank.BLOCKER if cause.first.severity == "blocker" else _Rank.OTHER
            yield rank, markdown.headline(cause)
        if accepted:
            yield _Rank.OTHER, f"\n{_NEWLY_ACCEPTED}\n"
        for cause in Document(plan).causes(accepted.__contains__):
            yield _Rank.OTHER, markdown.headline(cause)


def _joined(blocks: list[str], left_out: list[str], whole: str) -> str:
    if left_out:
        what = "; ".join(left_out)
        blocks = [*blocks, f"_Left out to fit: {what}. {whole}_"]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def as_markdown(review: Review, limit: int = sys.maxsize, page: str | None = None) -> str:
    """Detail goes before any hazard does. `page` is the file that has the HTML report."""
    whole = "`planner pr --format html` has it all."
    if page:
        whole = inline(
            f"{code(shorten(PurePath(page).name, 60))}, among the job's artifacts, has it all."
        )
    groups = alike(review.entries)
    # A comment whose lines say it all has no "Not checked".
    shared = [] if all(group[0].is_one_line for group in groups) else true_of_all(review)
    groups = alike(without_notes(review, shared).entries) if shared else groups
    end = folded(
        "Not checked, in every plan", ["\n".join(f"- {inline(n.message)}" for n in shared)]
    )
    for detail in Detail:
        left_out = [what for level, what in LEFT_OUT.items() if level <= detail]
        blocks = [*_blocks(review, groups, detail), end * (detail < Detail.NO_FOLDS)]
        if _size(text := _joined(blocks, left_out, whole)) <= limit:
            return text
    lines = list(_shortest(review, groups))
    room, kept = limit - _RESERVE, []
    for number in sorted(range(len(lines)), key=lambda number: lines[number][0]):
        if (room := room - _size(lines[number][1]) - 1) < 0:
            break
        kept.append(number)
    left_out += ["the lines of safe Applications", count(len(lines) - len(kept), "more line")]
    return _joined(
        ["\n".join(lines[number][1] for number in sorted(kept)).strip()], left_out, whole
    )
