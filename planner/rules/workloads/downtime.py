"""The rule on Services that have no ready pod for a time."""

from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.analysis.diff.workload_updates import WorkloadUpdate
from planner.argocd.prune import Removal
from planner.common.text import code, listing
from planner.kube import kinds, pods, services, updates
from planner.kube.containers import ports_of
from planner.kube.resource import Resource
from planner.model.findings import Hazard
from planner.rules.registry import rule
from planner.yamlio.fields import mapping, mappings

#: The evidence and the fix.
_Gap = tuple[str, str]


@rule("downtime", rank=211)
def downtime(analysis: Analysis) -> Iterator[Hazard]:
    """A Service has no ready pod for a time during the upgrade.

    A Service changes at once, and pods change slowly. So there is a gap if its new selector matches
    no running pod, or its new `targetPort` is one that they lack. There is one too if its workload
    is renamed and the old one pruned before the new one is ready, if the strategy turns to stopping
    all pods first, or if the replicas go to zero. A workload that always restarts with a gap, as a
    StatefulSet of one pod does, is no finding.

    Fix: upgrade at a quiet time, or in two syncs: first pods that suit both Services, then the
    Service.
    """
    for new in analysis.desired.of_kind(kinds.SERVICE):
        old, coming = analysis.old.get(new.id), analysis.after.backends(new.id)
        backends = analysis.before.backends(new.id)
        if not old or not coming or not any(map(pods.starts_pods, backends)):
            continue
        is_same = all(old.spec.get(key) == new.spec.get(key) for key in ("selector", "ports"))
        gap = None if is_same else _unmatched(old, new, _serving(backends), coming, analysis)
        gap = gap or _all_stop(backends, analysis)
        if gap:
            yield Hazard(
                "warning", new.id, "will have no ready pod for a time", *gap, origins=(new.id,)
            )


def _serving(backends: list[Resource]) -> list[Resource]:
    return list(filter(pods.starts_pods, backends))


def _unmatched(
    old: Resource,
    new: Resource,
    serving: list[Resource],
    coming: list[Resource],
    analysis: Analysis,
) -> _Gap | None:
    """The new Service, beside the pods that run today."""
    selector = mapping(new.spec, "selector")
    running = [
        w for w in analysis.before.selected(new.id.namespace, selector) if pods.keeps_running(w)
    ]
    if not running:
        labels = pods.pod_labels(serving[0])
        lacking = (code(f"{key}={v}") for key, v in selector.items() if labels.get(key) != v)
        return (
            f"Its selector wants {listing(lacking)}, which no running pod has.",
            "Select only on labels that stay the same, or upgrade at a quiet time.",
        )
    for entry in mappings(new.spec, "ports"):
        earlier = services.same_entry(entry, new, old)
        if earlier is None or not any(_listens(earlier, workload) for workload in serving):
            continue
        if not any(_listens(entry, w) for w in running) and any(_listens(entry, w) for w in coming):
            wanted = code(entry.get("targetPort") or entry.get("port"))
            return (
                f"It will send traffic to port {wanted}, on which only the new pods listen.",
                "Use a `targetPort` name that old and new pods share, or upgrade at a quiet time.",
            )
    return None


def _listens(entry: dict[str, object], workload: Resource) -> bool:
    return services.target(entry, workload) in ports_of(workload)


def _all_stop(backends: list[Resource], analysis: Analysis) -> _Gap | None:
    """The gap of the first workload, if each has one."""
    serving = (w for w in backends if pods.starts_pods(w) and not pods.is_made_by_workload(w))
    gaps = (_stops_serving(workload, analysis) for workload in serving)
    first = next(gaps, None)
    return first if first and all(gaps) else None


def _stops_serving(old: Resource, analysis: Analysis) -> _Gap | None:
    successor = analysis.new_object(old.id)
    pair = analysis.workload_updates.get(successor.id) if successor else None
    if successor is None or successor.id != old.id:
        return _pruned_early(old, pair, analysis)
    if pair and not pods.starts_pods(successor):
        return f"{successor.id.shown} goes to 0 replicas.", "Set the number of replicas."
    if pair and pair.pods_change and updates.stops_all(successor) and not updates.stops_all(old):
        return (
            f"{successor.id.shown} now stops all of its pods before it starts new ones.",
            "Keep the rolling update, or upgrade at a quiet time.",
        )
    return None


def _pruned_early(old: Resource, pair: WorkloadUpdate | None, analysis: Analysis) -> _Gap | None:
    schedule = analysis.schedule
    if pair is None or analysis.pruned.get(old.id) is not Removal.PRUNED or analysis.by_olm:
        return None
    if schedule.pruned_after(old.id, schedule.first(pair.new.id)):
        return None
    return (
        f"{old.id.shown} is pruned before {pair.new.id.shown} is ready.",
        "Upgrade at a quiet time, or set `PruneLast=true` if the two can run side by side.",
    )
