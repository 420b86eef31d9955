"""A Review as Markdown that fits a forge's limit, and as text and JSON."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from planner.grouping import grouped
from planner.model.plan import FORMAT_VERSION, Plan
from planner.pr.review import Entry, Review
from planner.report import as_json, markdown, summary, terminal
from planner.report.markdown import LEFT_OUT, MARKS, Detail
from planner.report.markup import folded, inline
from planner.text import code, count, listing

_VERDICTS = ("not planned", "blocked", "review", "safe")
_MARKS = {**MARKS, "not planned": "❓"}
#: Room for the sentence on what was left out.
_RESERVE = 400
_MOST_COMMANDS = 50


def verdict(entry: Entry) -> str:
    """As a reviewer meets it: a standing warning does not stop this pull request."""
    if entry.plan is None:
        return "not planned"
    return replace(entry.plan, findings=tuple(f for f in entry.plan.findings if f.counts)).verdict


def _alike(review: Review) -> list[list[Entry]]:
    """Entries whose plans differ in nothing but the Application's name, the worst first."""

    def content(entry: Entry) -> str:
        plan = entry.plan
        if plan is None:
            return repr(entry.error)
        if _is_one_line(entry):
            return repr(
                (
                    entry.status,
                    plan.from_,
                    plan.to,
                    summary.overview(plan),
                    len(plan.findings),
                )
            )
        steps = [step for step in plan.steps if step.manual]
        told = (
            entry.status,
            plan.from_,
            plan.to,
            plan.changes,
            plan.findings,
            steps,
            plan.patches,
            plan.application_edits,
        )
        return re.sub(rf"Application[ /][\w-]*/{re.escape(plan.name)}\b", "", repr(told))

    groups = grouped(review.entries, content).values()
    return sorted(groups, key=lambda group: _VERDICTS.index(verdict(group[0])))


def _is_one_line(entry: Entry) -> bool:
    return (
        verdict(entry) == "safe"
        and not entry.newly_accepted
        and not (entry.plan and entry.plan.findings)
        and not (entry.plan and entry.plan.patches)
    )


def _accepted(entries: Sequence[Entry]) -> str:
    number = sum(len(entry.newly_accepted) for entry in entries)
    return f"{count(number, 'finding')} newly accepted" if number else ""


def _title(group: list[Entry]) -> str:
    entry, plan = group[0], group[0].plan
    names = listing((code(member.label) for member in group), 8)
    if plan is None:
        return f"{names}: not planned"
    what = {"removed": "removed", "added": f"added at {code(plan.to)}"}.get(entry.status)
    what = what or ("" if plan.from_ == plan.to else summary.versions(plan))
    found = summary.tally(finding for finding in plan.findings if finding.counts)
    found = ", ".join(filter(None, [found, _accepted(group[:1])]))
    renamed = ", renamed" * (entry.status == "renamed")
    return (
        f"{names} {what}".rstrip()
        + f"{renamed}: {verdict(entry)}"
        + (f" ({found})" if found else "")
    )


def _line(group: list[Entry]) -> str:
    entry = group[0]
    detail = summary.overview(entry.plan) if entry.plan else code(entry.error)
    return f"{_MARKS[verdict(entry)]} {inline(f'{_title(group)}. {detail}')}"


def _section(group: list[Entry], plan: Plan, detail: Detail) -> list[str]:
    accepted = group[0].newly_accepted
    rest = replace(plan, findings=tuple(f for f in plan.findings if f not in accepted))
    # One plan stands for several Applications, but each has its own `planner apply`.
    plans = [entry.plan for entry in group[:_MOST_COMMANDS] if entry.plan]
    commands = tuple(
        c for own in plans for step in own.steps for c in step.commands if c.startswith("planner ")
    )
    steps = (
        replace(s, commands=commands) if commands[:1] == s.commands != () else s for s in plan.steps
    )
    blocks = list(markdown.body(replace(rest, steps=tuple(steps)), detail))
    if accepted:
        blocks[:0] = [
            "**Newly accepted by this pull request**",
            markdown.hazards(accepted, min(detail, Detail.NO_STEPS)),
        ]
    return [block for block in blocks if block]


def _nothing(review: Review) -> str:
    if review.shard:
        return f"No affected Application falls to shard {review.shard}."
    return (
        "This pull request affects no "
        f"Application{' that could be read' * bool(review.not_checked)}."
    )


def _blocks(review: Review, detail: Detail, safe_lines: bool = True) -> list[str]:
    groups = _alike(review)
    tally = Counter(map(verdict, review.entries))
    shard = f" (shard {review.shard})" if review.shard else ""
    notes = "\n".join(f"- {_MARKS['not planned']} {inline(note)}" for note in review.not_checked)
    if not groups:
        mark = _MARKS["not planned" if notes else "safe"]
        return [f"{mark} {_nothing(review)}", notes]
    if len(groups) == 1 and _is_one_line(groups[0][0]):
        return [_line(groups[0]) + shard, notes]
    counted = ", ".join(f"{tally[name]} {name}" for name in _VERDICTS if tally[name])
    counted = ", ".join(filter(None, [counted, _accepted(review.entries)]))
    lines = [f"- {_line(group)}" for group in groups if safe_lines or verdict(group[0]) != "safe"]
    blocks = [
        f"## {_MARKS[verdict(groups[0][0])]} Upgrade plan{shard}: {counted}",
        "\n".join(lines),
        notes,
    ]
    for group in groups:
        plan = group[0].plan
        if plan is None or _is_one_line(group[0]) or not (body := _section(group, plan, detail)):
            continue
        heading = f"### {_MARKS[verdict(group[0])]} {inline(_title(group))}"
        if verdict(group[0]) != "safe" or group[0].newly_accepted:
            blocks += [heading, *body]
        elif detail < Detail.NO_FOLDS:
            blocks.append(
                folded(f"Standing warnings and notes ({len(plan.findings)})", [heading, *body])
            )
    return blocks


def _joined(blocks: list[str]) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def as_markdown(review: Review, limit: int) -> str:
    """Detail goes before any hazard does. At the last level there is no fence or fold to cut."""

    def closing(left_out: list[str]) -> str:
        return (
            f"_Left out to fit: {'; '.join(left_out)}. `planner pr --format text` prints it all._"
            if left_out
            else ""
        )

    for detail in Detail:
        left_out = [what for level, what in LEFT_OUT.items() if level <= detail]
        if _size(text := _joined([*_blocks(review, detail), closing(left_out)])) <= limit:
            return text
    lines = _joined(_blocks(review, Detail.NO_EVIDENCE, safe_lines=False)).split("\n")
    # Headings first, then blockers, verdicts and warnings; each is one line.
    marks = ("#", f"- {MARKS['blocker']} **", f"- {_MARKS['not planned']}", f"- {MARKS['blocked']}")
    ranked = sorted(
        range(len(lines)),
        key=lambda n: next((r for r, mark in enumerate(marks) if lines[n].startswith(mark)), 9),
    )
    room, kept = limit - _RESERVE, set()
    for number in (n for n in ranked if lines[n]):
        if (room := room - _size(lines[number]) - 3) < 0:
            break
        kept.add(number)
    left_out += [
        "the lines of safe Applications",
        count(sum(map(bool, lines)) - len(kept), "more line"),
    ]
    body = "\n".join(f"\n{lines[n]}\n" if lines[n][0] in "#*" else lines[n] for n in sorted(kept))
    return _joined([body.strip(), closing(left_out)])


def as_text(review: Review) -> str:
    blocks = []
    for group in _alike(review):
        plan, names = group[0].plan, ", ".join(entry.application for entry in group)
        failure = terminal.plain(f"{names}: not planned. {group[0].error}") + "\n"
        blocks.append(terminal.text(replace(plan, name=names)) if plan else failure)
    return "\n".join(
        [
            *(blocks or [f"{_nothing(review)}\n"]),
            *(terminal.plain(note) + "\n" for note in review.not_checked),
        ]
    )


def as_data(review: Review) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "verdict": min(map(verdict, review.entries), key=_VERDICTS.index, default="safe"),
        "shard": review.shard,
        "applications": [
            {
                **{k: v for k, v in vars(entry).items() if k != "has_namesake"},
                "verdict": verdict(entry),
                "plan": as_json.plan_data(entry.plan) if entry.plan else None,
            }
            for entry in review.entries
        ],
        "not_checked": review.not_checked,
    }
