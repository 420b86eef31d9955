"""The pods that a namespace's ResourceQuotas and LimitRanges refuse."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import cache
from itertools import chain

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
        listed = analysis.after.in_namespace(namespace, kinds.QUOTA)
        own = set(fresh.get(namespace, ()))
        demanding = list(grouped(listed, lambda q: (_scope(q), *quotas.bounds_of(q))).values())
        for new in fresh.get(namespace, ()):
            yield from ((new, obstacle) for obstacle in _refusals(new, demanding, analysis))
        for alike in grouped(listed, _scope).values():
            usage = _Usage(alike[0], analysis)
            for quota in alike:
                yield from _Ledger(quota, usage, analysis).overdrawn(own)


def _scope(quota: Resource) -> str:
    """Quotas with the same one count the same pods."""
    return repr([quota.spec.get("scopes"), quota.spec.get("scopeSelector")])


def _ranges(namespace: str, objects: Inventory) -> list[Resource]:
    return objects.in_namespace(namespace, kinds.LIMIT_RANGE)


def _refusals(
    new: Resource, demanding: list[list[Resource]], analysis: Analysis
) -> Iterator[Obstacle]:
    """If the old pods would be refused for the same, something unseen lets them in.

    The quotas in each list of `demanding` ask the same of a pod.
    """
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
    unmet = (alike for alike in demanding if any(quotas.left_out(spec, alike[0], has)))
    for quota in chain.from_iterable(unmet):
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


class _Usage:
    """What the pods in one quota's scope take, before and after."""

    def __init__(self, quota: Resource, analysis: Analysis) -> None:
        self._quota, self._analysis = quota, analysis
        self.pod = cache(self._pod)
        old, new = (
            side.in_namespace(quota.id.namespace, *pods.WORKLOAD_KINDS)
            for side in (analysis.before, analysis.after)
        )
        self.before = self.total(filter(_is_counted, old), is_new=False)
        self.after = self.total(filter(_is_counted, new), is_new=True)
        self.largest_pod: Amounts = {}
        for name, amount in (pair for one in new for pair in self.pod(one, True).items()):
            self.largest_pod[name] = max(amount, self.largest_pod.get(name, amount))

    def _pod(self, workload: Resource, is_new: bool) -> Amounts:
        objects = self._analysis.after if is_new else self._analysis.before
        spec, ranges = pods.pod_spec(workload), _ranges(workload.id.namespace, objects)
        return quotas.of_pod_spec(spec, ranges) if quotas.counts(self._quota, spec, ranges) else {}

    def total(self, workloads: Iterable[Resource], is_new: bool) -> Amounts:
        total: Amounts = defaultdict(Decimal)
        for workload in workloads:
            for name, amount in self.pod(workload, is_new).items():
                total[name] += amount * self._analysis.pod_count(workload)
        return dict(total)


class _Ledger:
    """One quota: what is used of it today, and what the sync adds."""

    def __init__(self, quota: Resource, usage: _Usage, analysis: Analysis) -> None:
        self._quota, self._usage, self._analysis = quota, usage, analysis
        self._hard, live = quotas.bounds_of(quota), analysis.live.get(quota.id)
        self._used = usage.before | (quotas.bounds_of(live, "status.used") if live else {})

    def _at_the_end(self, name: str) -> Decimal:
        usage, zero = self._usage, Decimal(0)
        return (
            self._used.get(name, zero) - usage.before.get(name, zero) + usage.after.get(name, zero)
        )

    def overdrawn(self, fresh: set[Resource]) -> Iterator[tuple[Resource, Obstacle]]:
        analysis, usage, zero = self._analysis, self._usage, Decimal(0)
        if all(
            self._at_the_end(name) + usage.largest_pod.get(name, zero) <= hard
            for name, hard in self._hard.items()
        ):
            return
        for new in analysis.desired.in_namespace(self._quota.id.namespace, *pods.WORKLOAD_KINDS):
            old, pod = analysis.old_object(new.id), usage.pod(new, True)
            had = usage.total([old] if old and _is_counted(old) else [], is_new=False)
            has = usage.total([new], is_new=True)
            for name, hard in self._hard.items():
                if not pod.get(name) or not pods.starts_pods(new):
                    continue
                used, end = self._used.get(name, zero), self._at_the_end(name)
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
        wanted = used + self._usage.pod(old, False).get(name, 0)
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
