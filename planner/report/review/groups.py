"""Which entries of a review are told as one."""

from collections.abc import Hashable, Iterable
from dataclasses import replace

from planner.common.text import code
from planner.kube import kinds
from planner.kube.resource import ResourceId
from planner.model.actions import Action, KubectlAction, MergePatch
from planner.model.plan import Plan
from planner.model.review import VERDICTS, Entry
from planner.model.steps import Step
from planner.report.causes import outline
from planner.report.document import Document
from planner.report.review.titles import caveats
from planner.yamlio.fields import Json

_MOST_COMMANDS = 5
_THE_APPLICATION = "each Application"


def alike(entries: Iterable[Entry], in_full: bool = False) -> list[list[Entry]]:
    """Entries whose plans differ in nothing but the Application or its cluster, the worst first.

    `in_full` is for a report that also shows what stays as it is, and new objects whole.
    """
    groups: list[list[Entry]] = []
    seen: dict[Hashable, list[tuple[object, list[Entry]]]] = {}
    for entry in entries:
        plan, content = entry.plan, _content(entry)
        objects = tuple(change.resource for change in plan.changes) if plan else ()
        waves = plan.waves if plan and in_full else ()
        if plan and in_full:
            content = content, [change.whole for change in plan.changes]
        candidates = seen.setdefault((_outline(entry), objects, waves), [])
        group = next((group for other, group in candidates if other == content), None)
        if group is None:
            groups.append(group := [])
            candidates.append((content, group))
        group.append(entry)
    return sorted(groups, key=lambda group: VERDICTS.index(group[0].verdict))


def _outline(entry: Entry) -> Hashable:
    if entry.plan is None:
        return entry.error
    plan = entry.plan
    return entry.status, plan.from_, plan.to, Document(plan).overview, tuple(caveats(entry))


def _content(entry: Entry) -> object:
    """What is shown beyond the outline."""
    plan = entry.plan
    if plan is None:
        return None

    def unnamed(key: ResourceId) -> ResourceId | None:
        return None if (key.type, key.name) == (kinds.APPLICATION, plan.name) else key

    found = [
        (
            unnamed(f.resource),
            outline(entry.gate, f),
            f.hazard.whole_evidence,
            f.hazard.fix,
            f.steps,
        )
        for f in plan.findings
    ]
    steps = [(step.label, _without_name(step.title, plan.name)) for step in plan.steps]
    return plan.changes, found, plan.values, steps, plan.patches, plan.application_edits


def _without_name(title: str, application: str) -> str:
    return title.replace(f"Application {code(application)}", code(application)).replace(
        code(application), _THE_APPLICATION
    )


def shared_plan(group: list[Entry], plan: Plan, most: int = _MOST_COMMANDS) -> Plan:
    """One plan stands for several Applications, with the commands of the first `most`."""
    if len(group) == 1:
        return plan
    plans = [entry.plan for entry in group[:most] if entry.plan]
    limit = f" (for the first {len(plans)} of {len(group)})" if len(group) > len(plans) else ""

    def for_all(alike: tuple[Step, ...]) -> Step:
        first, every = alike[0], _combined(action for step in alike for action in step.actions)
        if every == first.actions:
            is_on_cluster = first.actions and all(isinstance(a, KubectlAction) for a in every)
            return (
                replace(first, title=f"{first.title} (on each cluster)") if is_on_cluster else first
            )
        return replace(first, title=_without_name(first.title, plan.name) + limit, actions=every)

    return replace(plan, steps=tuple(map(for_all, zip(*(own.steps for own in plans), strict=True))))


def _combined(found: Iterable[Action]) -> tuple[Action, ...]:
    """A merge patch replaces a list, so those of one object must become one patch."""
    kept: dict[object, Action] = {}
    for action in found:
        if isinstance(action, MergePatch):
            earlier = kept.get(action.target)
            change = (
                _united(earlier.change, action.change)
                if isinstance(earlier, MergePatch)
                else action.change
            )
            kept[action.target] = replace(action, change=change)
        else:
            kept[repr(action)] = action
    return tuple(kept.values())


def _united(one: Json, other: Json) -> Json:
    if isinstance(one, dict) and isinstance(other, dict):
        return one | {key: _united(one.get(key), value) for key, value in other.items()}
    if isinstance(one, list) and isinstance(other, list):
        return one + [item for item in other if item not in one]
    return other
