"""Whether automated sync starts after the merge, and the step for when it does not."""

from collections.abc import Iterator

from planner.analysis.states import States
from planner.argocd import annotations, ignore
from planner.argocd.diff import deltas
from planner.argocd.field_owners import ownerships
from planner.common.text import code, listing
from planner.kube.resource import Resource
from planner.kube.server.merge import Mode, Ownership, applied
from planner.model.findings import Outcome
from planner.model.steps import Stage, Step
from planner.model.summary import Start
from planner.planning.run_rules import Results
from planner.planning.runbook import Runbook
from planner.yamlio.fields import Body, string

_BY_HAND = {
    Start.ONLY_HOOKS_CHANGE: "only hooks change, so it stays Synced and they do not run",
    Start.ONLY_DROPS: "fields are only dropped, and Argo CD has no record that it once set them",
    Start.HAS_FAILED: "its last sync was of this very version, and Argo CD does not try that again",
}


def start_of(results: Results) -> Start:
    states, policy = results.analysis, results.analysis.policy
    if not policy.automated:
        return Start.BY_HAND
    stopping = {f.hazard.severity for f in results.findings if f.hazard.outcome is Outcome.NO_SYNC}
    if stopping:
        return Start.REFUSED if "blocker" in stopping else Start.MAY_BE_REFUSED
    if states.upgrade.new.has_failed:
        return Start.HAS_FAILED
    is_never_synced = any(f.hazard.outcome is Outcome.OUT_OF_SYNC for f in results.findings)
    if not is_never_synced and (idle := _why_idle(states)):
        return idle
    return Start.IN_A_WINDOW if _windows(states) else Start.ON_MERGE


def steps(start: Start, states: States, runbook: Runbook) -> Iterator[Step]:
    if start in _BY_HAND:
        yield runbook.start_by_hand(f"After the merge, sync it by hand: {_BY_HAND[start]}")
    if start in (Start.IN_A_WINDOW, Start.BY_HAND, *_BY_HAND) and (windows := _windows(states)):
        named = listing(map(_window, windows))
        if not all(window.get("manualSync") for window in windows):
            yield Step(Stage.START, f"Wait until its project's sync windows allow a sync: {named}")
        elif start is Start.IN_A_WINDOW:
            title = f"Wait until its project's sync windows allow a sync, or sync by hand: {named}"
            yield Step(Stage.START, title)


def _window(window: Body) -> str:
    kind, schedule, duration = (code(string(window, k)) for k in ("kind", "schedule", "duration"))
    return f"{kind} at {schedule} for {duration}"


def _windows(states: States) -> list[Body]:
    policy = states.policy
    if policy.project is None:
        return []
    return policy.project.windows_for(policy.application, policy.address, states.namespace)


def _why_idle(states: States) -> Start | None:
    """Automated sync starts only for an Application that is OutOfSync, and hooks do not count."""
    metadata = (states.upgrade.old.policy.namespace_metadata, states.policy.namespace_metadata)
    if states.adds_or_removes or states.departure or metadata[1] not in (None, metadata[0]):
        return None
    changed = [new for new in states.desired if _differs(states.old.get(new.id), new, states)]
    # Until the next sync, a former hook goes by the annotation of the live object.
    compared = [
        new
        for new in changed
        if not annotations.is_hook(new)
        and not annotations.is_hook(states.before.get(new.id) or new)
    ]
    if any(_is_seen(new, states) for new in compared):
        return None
    if changed:
        return Start.ONLY_DROPS if compared else Start.ONLY_HOOKS_CHANGE
    return Start.NO_DIFFERENCE


def _differs(old: Resource | None, new: Resource, states: States) -> bool:
    if old is None:
        return True
    keys = (key for key in annotations.PATCHED_KEYS if old.annotation(key) != new.annotation(key))
    paths = [*(d.path for d in deltas(old, new)), *(("metadata", "annotations", k) for k in keys)]
    paths += (("metadata", "labels", key) for key in new.labels.keys() - old.labels.keys())
    ignored = (
        []
        if annotations.is_hook(new)
        else [*states.ignored(new), *ignore.ignored_paths(old, states.policy)]
    )
    return not all(ignore.covers(ignored, path) for path in paths)


def _is_seen(new: Resource, states: States) -> bool:
    """The diff shows a dropped field only if it would remove that field itself."""
    old, policy = states.before.get(new.id), states.policy
    if old is None or new.id not in states.old:
        return True
    is_server_side = policy.server_side_diff or policy.compares_by_schema(new)
    mode, was = Mode.SERVER if is_server_side else Mode.CLIENT, states.upgrade.old.policy.mode(old)
    # The server turns `stringData` into `data`, which nobody then owns.
    is_unowned = is_server_side and "stringData" in old.body
    if ownerships(old, states.live.get(new.id), was, mode, policy)[0].own and not is_unowned:
        return True
    kept = applied(old.body, new.body, new.field_type, mode, Ownership(None))
    return _differs(old, Resource(new.id, kept), states)
