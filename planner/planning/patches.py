"""Turns the rules' remedies into patches, and keeps those that a replay shows harmless."""

from collections.abc import Iterable
from dataclasses import field, replace

from planner.analysis.analysis import Analysis
from planner.analysis.graph import placement
from planner.analysis.graph.replay import Replay
from planner.analysis.states import States
from planner.analysis.workloads.migrations import Preparations
from planner.argocd.policy import ApplicationEdits, SyncPolicy
from planner.argocd.schedule import Schedule
from planner.common.groups import grouped
from planner.common.records import record
from planner.kube import pods
from planner.kube.inventory import Inventory
from planner.model.dependency import Order
from planner.model.plan import Patch, Patches, PlanPolicy
from planner.model.release import Upgrade
from planner.planning.run_rules import Results, run_rules

#: One patch can call for another: an object that is no longer replaced may be too large to apply.
_ROUNDS = 5
_ALWAYS = "--always-waves"


@record
class Patched:
    #: Of the upgrade with the patches.
    results: Results
    patches: Patches = field(default_factory=dict)
    edits: ApplicationEdits = field(default_factory=ApplicationEdits)

    @property
    def upgrade(self) -> Upgrade:
        return self.results.analysis.upgrade


def find_patches(first: Results, policy: PlanPolicy) -> Patched:
    """All remedies together if that adds no finding; otherwise as many rules' as add none."""
    if first.analysis.by_olm:
        return Patched(first)
    whole = _settle(first, policy, set())
    if not _harms(first, whole.results):
        return whole
    names = list(dict.fromkeys(f.rule for f in first.warnings_and_blockers if f.hazard.has_patch))
    if policy.always_waves:
        names.append(_ALWAYS)
    best, left_out = Patched(first), set(names)
    for name in names:
        tried = _settle(first, policy, left_out - {name})
        if not _harms(first, tried.results):
            best, left_out = tried, left_out - {name}
    return best


def _with_patches(upgrade: Upgrade, patches: Patches, edits: ApplicationEdits) -> Upgrade:
    def annotated(objects: Inventory) -> Inventory:
        if not patches:
            return objects
        return Inventory(
            r.annotated(patches[r.id].annotations) if r.id in patches else r
            for r in objects.copies()
        )

    new = upgrade.new
    again = None if new.second_render is None else annotated(new.second_render)
    new = replace(
        new, objects=annotated(new.objects), second_render=again, policy=new.policy.edited(edits)
    )
    return replace(upgrade, new=new)


def _harms(first: Results, last: Results) -> bool:
    if last is first:
        return False
    blockers = {
        key for f in first.warnings_and_blockers if f.severity == "blocker" for key in f.keys
    }
    for finding in last.warnings_and_blockers:
        if not finding.keys <= (blockers if finding.severity == "blocker" else first.alarm_keys):
            return True
    return _delays_a_job(first.analysis, last.analysis.schedule)


def _delays_a_job(original: Analysis, patched: Schedule) -> bool:
    """Whether one no longer runs ahead of the workloads that it prepares."""
    jobs = filter(pods.runs_once, original.desired.workloads)
    preparations = Preparations(original.desired, original.schedule)
    for workloads, own in grouped(jobs, preparations.of).items():
        latest = max(patched.first(job.id) for job in own)
        if any(patched.first(workload.id) <= latest for workload in workloads):
            return True
    return False


def _settle(first: Results, policy: PlanPolicy, left_out: set[str]) -> Patched:
    original, state = first.analysis, Patched(first)
    for number in range(_ROUNDS):
        wanted = [
            f
            for f in state.results.warnings_and_blockers
            if f.rule not in left_out and f.hazard.has_patch
        ]
        patches = dict(state.patches)
        for finding in wanted:
            if notes := finding.hazard.annotations:
                reason = f"{finding.hazard.fix} (`{finding.rule}`)"
                _add(patches, Patch(finding.resource, notes, reason), original.new)
        edits = _merged([state.edits, *(f.hazard.application for f in wanted)], original.policy)
        forced = policy.always_waves and not number and _ALWAYS not in left_out
        if forced or any(finding.hazard.reorder for finding in wanted):
            so_far = States(_with_patches(original.upgrade, patches, edits))
            for patch in _placed(so_far, state.results.analysis.desired, forced):
                _add(patches, patch, original.new)
        if (patches, edits) == (state.patches, state.edits):
            break
        analysis = Analysis(_with_patches(original.upgrade, patches, edits), original.renames)
        state = Patched(run_rules(analysis, policy), patches, edits)
    return state


def _placed(states: States, unpatched: Inventory, forced: bool) -> Iterable[Patch]:
    replay = Replay(states)
    if forced and all(dependency.order is Order.NONE for dependency in replay.dependencies):
        return []
    authors = {resource.id: placement.declared(resource) for resource in unpatched}
    return placement.place(replay, authors).values()


def _add(patches: Patches, more: Patch, original: Inventory) -> None:
    key = more.resource
    earlier, present = patches.get(key), original[key].annotations
    merged = {**(earlier.annotations if earlier else {}), **more.annotations}
    changes = {name: value for name, value in sorted(merged.items()) if present.get(name) != value}
    if earlier and changes == earlier.annotations:
        return
    reasons = dict.fromkeys([earlier.reason if earlier else "", more.reason])
    patches.pop(key, None)
    if changes:
        patches[key] = Patch(key, changes, " ".join(reasons).strip())


def _merged(edits: list[ApplicationEdits], policy: SyncPolicy) -> ApplicationEdits:
    ignores = {repr(entry): entry for edit in edits for entry in edit.add_ignores}
    added = dict.fromkeys(option for edit in edits for option in edit.add_options)
    removed = dict.fromkeys(option for edit in edits for option in edit.remove_options)
    return ApplicationEdits(
        tuple(option for option in added if option not in policy.options),
        tuple(option for option in removed if option in policy.options),
        tuple(entry for entry in ignores.values() if entry not in policy.ignores),
    )
