"""The pods that a namespace's ResourceQuotas and LimitRanges refuse."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal

from planner.analysis.analysis import Analysis
from planner.analysis.workloads.obstacles import Obstacle, container_or_pod
from planner.common.groups import grouped
from planner.common.text import code, listing
from planner.kube import kinds, pods, quotas, updates
from planner.kube.inventory import Inventory
from planner.kube.quantity import shown
from planner.kube.quotas import Amounts
from planner.kube.resource import Resource


def quota_obstacles(analysis: Analysis) -> Iterator[tuple[Resource, Obstacle]]:
    bounded = {r.id.namespace for r in analysis.after.of_kind(kinds.QUOTA, kinds.LIMIT_RANGE)}
    fresh = grouped(analysis.fresh_workloads if bounded else (), lambda w: w.id.namespace)
    for namespace in sorted(bounded):
        for new in fresh.get(namespace, ()):
            yield from ((new, obstacle) for obstacle in _refusals(new, analysis))
        for quota in analysis.after.in_namespace(namespace, kinds.QUOTA):
            yield from _Ledger(quota, analysis).overdrawn(set(fresh.get(namespace, ())))


def _ranges(namespace: str, objects: Inventory) -> list[Resource]:
    return objects.in_namespace(namespace, kinds.LIMIT_RANGE)


def _refusals(new: Resource, analysis: Analysis) -> Iterator[Obstacle]:
    """If the old pods would be refused for the same, something unseen lets them in."""
    namespace, spec = new.id.namespace, pods.pod_spec(new)
    old = analysis.old_object(new.id)
    had, has = (_ranges(namespace, side) for side in (analysis.before, analysis.after))
    standing = {r.what for r in quotas.out_of_range(pods.pod_spec(old), had)} if old else set()
    for container, what in quotas.out_of_range(spec, has):
        is_new = what not in standing
        fix = "Change the container's resources, or the LimitRange."
        evidence = f"{container_or_pod(container)} {what}."
        yield Obstacle(container, evidence, fix, is_new, is_new, is_refusal=True)
    are_seen = analysis.cluster.shows_all(kinds.LIMIT_RANGE, namespace)
    for quota in analysis.after.in_namespace(namespace, kinds.QUOTA):
        earlier = analysis.before.get(quota.id)
        lacked = quotas.left_out(pods.pod_spec(old), earlier, had) if old and earlier else ()
        standing = {refusal.what for refusal in lacked}
        lacking = [
            r for r in quotas.left_out(spec, quota, has) if are_seen or r.what not in standing
        ]
        for container, own in grouped(lacking, lambda refusal: refusal.container).items():
            is_new = any(refusal.what not in standing for refusal in own)
            amounts = listing(code(refusal.what) for refusal in own)
            evidence = (
                f"{container_or_pod(container)} lacks {amounts}, which {quota.id.shown} demands."
            )
            if not are_seen:
                evidence += " A LimitRange could fill that in; `--context` reads them."
            fix = "Give the container those amounts, or add a LimitRange with defaults."
            yield Obstacle(container, evidence, fix, are_seen, is_new, is_refusal=True)


class _Ledger:
    """One quota: what is used of it today, and what the sync adds."""

    def __init__(self, quota: Resource, analysis: Analysis) -> None:
        self._quota, self._analysis = quota, analysis
        self._hard = quotas.bounds_of(quota)
        namespace = quota.id.namespace
        self._old, self._new = (
            [w for w in side.in_namespace(namespace, *pods.WORKLOAD_KINDS) if _is_counted(w)]
            for side in (analysis.before, analysis.after)
        )
        live = analysis.live.get(quota.id)
        self._known = self._total(self._old, analysis.before)
        self._used = self._known | (quotas.bounds_of(live, "status.used") if live else {})

    def _pod(self, workload: Resource, objects: Inventory) -> Amounts:
        spec, ranges = pods.pod_spec(workload), _ranges(workload.id.namespace, objects)
        return quotas.of_pod_spec(spec, ranges) if quotas.counts(self._quota, spec, ranges) else {}

    def _total(self, workloads: Iterable[Resource], objects: Inventory) -> Amounts:
        total: Amounts = defaultdict(Decimal)
        for workload in workloads:
            for name, amount in self._pod(workload, objects).items():
                total[name] += amount * self._analysis.pod_count(workload)
        return dict(total)

    def overdrawn(self, fresh: set[Resource]) -> Iterator[tuple[Resource, Obstacle]]:
        analysis, zero = self._analysis, Decimal(0)
        final = self._total(self._new, analysis.after)
        for new in analysis.desired.in_namespace(self._quota.id.namespace, *pods.WORKLOAD_KINDS):
            old = analysis.old_object(new.id)
            pod = self._pod(new, analysis.after)
            had = self._total([old] if old and _is_counted(old) else [], analysis.before)
            has = self._total([new], analysis.after)
            for name, hard in self._hard.items():
                if not pod.get(name) or not pods.starts_pods(new):
                    continue
                used = self._used.get(name, zero)
                end = used - self._known.get(name, zero) + final.get(name, zero)
                if _is_counted(new) and end > hard and has[name] > had.get(name, zero):
                    need = f"The namespace will need {shown(end, name)}"
                    yield new, self._obstacle(name, need, is_new=True)
                    break
                is_full = min(used, end) + pod[name] > hard
                if new in fresh and is_full and _adds_first(new, old, analysis):
                    is_new = not old or self._fitted(old, name, used)
                    wanted, taken = shown(pod[name], name), shown(used, name)
                    need = f"A new pod needs {wanted} beside the {taken} in use"
                    yield new, self._obstacle(name, need, is_new)
                    break

    def _fitted(self, old: Resource, name: str, used: Decimal) -> bool:
        """Whether the old version could start a new pod of its own."""
        earlier = self._analysis.before.get(self._quota.id)
        hard = quotas.bounds_of(earlier).get(name) if earlier else None
        wanted = used + self._pod(old, self._analysis.before).get(name, 0)
        return hard is None or wanted <= hard or not _adds_first(old, old, self._analysis)

    def _obstacle(self, name: str, need: str, is_new: bool) -> Obstacle:
        allowed = code(f"{name}: {shown(self._hard[name], name)}")
        evidence = f"{need}, and {self._quota.id.shown} allows {allowed}."
        fix = "Raise the quota, or ask for less. `maxUnavailable: 1` spares the extra pod."
        return Obstacle(name, evidence, fix, is_new=is_new)


def _is_counted(workload: Resource) -> bool:
    return pods.keeps_running(workload) and not pods.is_made_by_workload(workload)


def _adds_first(new: Resource, old: Resource | None, analysis: Analysis) -> bool:
    """It needs room for one more pod than it ends with."""
    if pods.runs_once(new):
        return True
    is_update = old is not None and old.id == new.id
    return is_update and not updates.pace(new, analysis.pod_count(new)).unavailable
