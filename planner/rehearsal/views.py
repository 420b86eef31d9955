"""A Rehearsal as text, Markdown and JSON."""

from collections.abc import Iterator
from typing import Any

from click import style

from planner.grouping import grouped
from planner.model.plan import FORMAT_VERSION
from planner.rehearsal.outcome import Observation, Rehearsal
from planner.report import as_json, summary, terminal
from planner.report.markup import inline
from planner.text import code, count, listing

_TITLES = {
    "confirmed": "Confirmed",
    "cured": "Cured by the patches",
    "not confirmed": "Not confirmed",
    "cannot show": "Cannot be shown here, for want of containers, operators or history",
}


def _title(rehearsal: Rehearsal) -> str:
    plan, found = rehearsal.plan, rehearsal.observed
    result = f"{count(len(found), 'fault')} observed" if found else "no fault observed"
    return (
        f"{code(plan.name)} {summary.versions(plan)}, "
        f"rehearsed{' with the patches' * rehearsal.patched} on Kubernetes "
        f"{rehearsal.server_version}: {result}"
    )


def _headline(seen: Observation) -> str:
    return summary.shown(seen.resource) + (
        "" if seen.predicted else " (the plan did not predict this)"
    )


def _lists(rehearsal: Rehearsal) -> Iterator[tuple[str, list[str]]]:
    for status, title in _TITLES.items():
        by_rule = grouped((f for f in rehearsal.findings if f.status == status), lambda f: f.rule)
        yield (
            title,
            [
                f"{code(rule)}: {listing((summary.shown(f.resource) for f in found), 6)}"
                for rule, found in by_rule.items()
            ],
        )
    yield "Stand-in CRDs", [", ".join(map(code, rehearsal.stand_ins))] * bool(rehearsal.stand_ins)
    yield "Limits", list(rehearsal.not_checked)


def as_text(rehearsal: Rehearsal) -> str:
    blocks = [[terminal.plain(_title(rehearsal))]]
    for seen in rehearsal.observed:
        label = style(f"{seen.outcome:<10}", fg="red", bold=True)
        blocks.append(
            terminal.wrapped(_headline(seen), label, 10)
            + terminal.wrapped(seen.message, " " * 10, 10)
        )
    blocks += [
        terminal.section(
            title, (line for item in items for line in terminal.wrapped(item, "  - ", 4))
        )
        for title, items in _lists(rehearsal)
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def as_markdown(rehearsal: Rehearsal) -> str:
    observed = [f"{seen.outcome}: {_headline(seen)}. {seen.message}" for seen in rehearsal.observed]
    blocks = [f"## {inline(_title(rehearsal))}"]
    for title, items in [("Observed", observed), *_lists(rehearsal)]:
        blocks += [f"**{title}**", "\n".join(f"- {inline(item)}" for item in items)] * bool(items)
    return "\n\n".join(blocks) + "\n"


def as_data(rehearsal: Rehearsal) -> dict[str, Any]:
    rest = {key: value for key, value in vars(rehearsal).items() if key != "plan"}
    return {"format_version": FORMAT_VERSION, **rest, "plan": as_json.plan_data(rehearsal.plan)}
