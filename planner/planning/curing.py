"""Turns the rules' remedies into patches, and keeps those that a replay shows harmless."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

from planner.argocd.policy import SyncPolicy
from planner.graph.migrations import prepared_by
from planner.graph.need import Order
from planner.graph.replay import Replay
from planner.kube import pods
from planner.kube.inventory import Inventory
from planner.kube.resource import ResourceId
from planner.model.plan import ApplicationEdits, Patch, reaches
from planner.model.upgrade import Upgrade
from planner.planning.judging import Judged, Judgement, judge
from planner.sources.config import Acceptance

#: One cure can call for another: an object that is no longer replaced may be too large to apply.
_ROUNDS = 5
_ALWAYS = "--always-waves"


@dataclass(frozen=True)
class Cure:
    #: Of the upgrade with the patches.
    judgement: Judgement
    patches: dict[ResourceId, Patch] = field(default_factory=dict)
    edits: ApplicationEdits = field(default_factory=ApplicationEdits)


def cure(first: Judgement, accept: Collection[Acceptance], always_waves: bool) -> Cure:
    """All remedies together if that adds no finding; otherwise as many rules' as add none."""
    whole = _settle(first, accept, always_waves, set())
    if not _harms(first, whole.judgement):
        return whole
    names = [
        *dict.fromkeys(j.rule.id for j in first.alarms if _has_remedy(j)),
        *[_ALWAYS] * always_waves,
    ]
    best, left_out = Cure(first), set(names)
    for name in names:
        tried = _settle(first, accept, always_waves, left_out - {name})
        if not _harms(first, tried.judgement):
            best, left_out = tried, left_out - {name}
    return best


def patched(
    upgrade: Upgrade, patches: Mapping[ResourceId, Patch], edits: ApplicationEdits
) -> Upgrade:
    def annotated(side: Inventory) -> Inventory:
        if not patches:
            return side
        return Inventory(
            r.annotated(patches[r.id].annotations) if r.id in patches else r for r in side.copies()
        )

    again = None if upgrade.again is None else annotated(upgrade.again)
    return replace(
        upgrade, new=annotated(upgrade.new), again=again, policy=edited(upgrade.policy, edits)
    )


def edited(policy: SyncPolicy, edits: ApplicationEdits) -> SyncPolicy:
    """An option replaces one of the same name, as `PruneLast=true` does `PruneLast=false`."""
    names = {option.partition("=")[0] for option in edits.add_options}
    kept = [
        o
        for o in policy.options
        if o not in edits.remove_options
        and (o in edits.add_options or o.partition("=")[0] not in names)
    ]
    ignores = (
        *policy.ignores,
        *(dict(entry) for entry in edits.add_ignores if entry not in policy.ignores),
    )
    return replace(
        policy, options=tuple(dict.fromkeys([*kept, *edits.add_options])), ignores=ignores
    )


def _has_remedy(judged: Judged) -> bool:
    return bool(judged.hazard.annotations or judged.hazard.application or judged.hazard.reorder)


def _harms(first: Judgement, last: Judgement) -> bool:
    had = {
        j.key: j.severity
        for j in sorted(first.found, key=lambda j: j.severity == "blocker")
        if j.severity != "note"
    }
    worse = any(j.key not in had or not reaches(had[j.key], j.severity) for j in last.alarms)
    return worse or (last is not first and _delays_a_migration(first, last))


def _delays_a_migration(first: Judgement, last: Judgement) -> bool:
    desired = first.evidence.upgrade.desired
    was, now = (side.evidence.replay.schedule for side in (first, last))
    return any(
        now.first(job.id) >= now.first(workload.id)
        for job in filter(pods.runs_once, desired.workloads)
        for workload in prepared_by(job, desired, was)
    )


def _settle(
    first: Judgement, accept: Collection[Acceptance], always_waves: bool, left_out: set[str]
) -> Cure:
    original, state = first.evidence.upgrade, Cure(first)
    for number in range(_ROUNDS):
        wanted = [j for j in state.judgement.alarms if j.rule.id not in left_out and _has_remedy(j)]
        current = state.judgement.evidence.upgrade
        patches = dict(state.patches)
        for rule, hazard, _ in wanted:
            if hazard.annotations and not current.new[hazard.resource].by_olm:
                reason = f"{hazard.fix} (`{rule.id}`)"
                _add(patches, Patch(str(hazard.resource), hazard.annotations, reason), original)
        edits = _merged([state.edits, *(j.hazard.application for j in wanted)], original.policy)
        forced = always_waves and not number and _ALWAYS not in left_out
        if forced or any(j.hazard.reorder for j in wanted):
            for patch in _placed(patched(original, patches, edits), current, forced):
                _add(patches, patch, original)
        if (patches, edits) == (state.patches, state.edits):
            break
        state = Cure(
            judge(patched(original, patches, edits), first.evidence.renames, accept), patches, edits
        )
    return state


def _placed(upgrade: Upgrade, unpatched: Upgrade, forced: bool) -> Iterable[Patch]:
    replay = Replay(upgrade)
    if forced and all(need.order is Order.NONE for need in replay.needs):
        return []
    from planner.graph import placement

    authors = {resource.id: placement.declared(resource) for resource in unpatched.desired}
    return placement.place(replay, authors).values()


def _add(patches: dict[ResourceId, Patch], more: Patch, original: Upgrade) -> None:
    key = ResourceId.parse(more.resource)
    earlier, present = patches.get(key), original.new[key].annotations
    merged = {**(earlier.annotations if earlier else {}), **more.annotations}
    changes = {name: value for name, value in sorted(merged.items()) if present.get(name) != value}
    if earlier and changes == earlier.annotations:
        return
    reasons = dict.fromkeys([earlier.reason if earlier else "", more.reason])
    patches.pop(key, None)
    if changes:
        patches[key] = Patch(more.resource, changes, " ".join(reasons).strip())


def _merged(edits: list[ApplicationEdits], policy: SyncPolicy) -> ApplicationEdits:
    ignores = {repr(entry): entry for edit in edits for entry in edit.add_ignores}
    added = dict.fromkeys(option for edit in edits for option in edit.add_options)
    removed = dict.fromkeys(option for edit in edits for option in edit.remove_options)
    return ApplicationEdits(
        tuple(option for option in added if option not in policy.options),
        tuple(option for option in removed if option in policy.options),
        tuple(entry for entry in ignores.values() if entry not in policy.ignores),
    )
