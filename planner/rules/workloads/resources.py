"""The rule on memory limits and large requests."""

from collections.abc import Iterator
from decimal import Decimal

from planner.analysis.analysis import Analysis
from planner.analysis.diff.workload_updates import WorkloadUpdate
from planner.common.text import code, listing
from planner.kube import kinds, pods, quotas
from planner.kube.quantity import shown
from planner.kube.resource import Resource
from planner.model.findings import Hazard
from planner.rules.registry import rule

_LIMIT = "limits.memory"
#: The least growth of one pod's request that is worth a warning.
_LARGE = {"requests.memory": Decimal(2**30), "requests.cpu": Decimal(1)}


@rule("resources-changed", rank=305, forward_only=True)
def resources_changed(analysis: Analysis) -> Iterator[Hazard]:
    """A container gets a memory limit or a lower one, or a pod asks for far more than before.

    A container that passes its limit is killed. A LimitRange's default counts as a limit. A request
    is far larger if it at least doubles, and grows by 1 GiB or one CPU; for a workload that the
    upgrade adds, from 2 GiB or two CPUs. A first install is not judged.

    Fix: compare with what the pods use today (`kubectl top pods`), and set the amounts yourself.
    """
    if not analysis.old:
        return
    for new in analysis.fresh_workloads:
        pair = analysis.workload_updates.get(new.id)
        if pair and (lower := dict(_lower_limits(pair, analysis))):
            yield Hazard(
                "warning",
                new.id,
                "may be killed for passing a new memory limit",
                " ".join(list(lower.values())[-3:]),
                "Compare the limit with what it uses today, and set your own if that is too near.",
                subjects=tuple(lower),
            )
        if larger := dict(_larger_requests(pair.old if pair else None, new)):
            yield Hazard(
                "warning",
                new.id,
                "may find no node with room for the new pods",
                f"{'Each pod' if pair else 'It is new, and each pod'} asks for "
                f"{listing(larger.values())}.",
                "See that the nodes have room, or set a smaller request.",
                subjects=tuple(larger),
            )


def _lower_limits(pair: WorkloadUpdate, analysis: Analysis) -> Iterator[tuple[str, str]]:
    had = analysis.before.in_namespace(pair.old.id.namespace, kinds.LIMIT_RANGE)
    has = analysis.after.in_namespace(pair.new.id.namespace, kinds.LIMIT_RANGE)
    for old, new in pair.containers:
        if old.body.get("resources") == new.body.get("resources") and had == has:
            continue
        was, now = (quotas.of_container(c, r).get(_LIMIT) for c, r in ((old, had), (new, has)))
        if now and (not was or now < was):
            earlier = f"down from {shown(was, _LIMIT)}" if was else "and had none"
            limit = shown(now, _LIMIT)
            yield new.name, f"Container {code(new.name)} gets a limit of {limit}, {earlier}."


def _larger_requests(old: Resource | None, new: Resource) -> Iterator[tuple[str, str]]:
    if new.spec.get("replicas") == 0:
        return
    has = quotas.of_pod_spec(pods.pod_spec(new), [])
    for name, large in _LARGE.items():
        if (now := has.get(name, Decimal(0))) < large:
            continue
        was = quotas.of_pod_spec(pods.pod_spec(old), []).get(name, Decimal(0)) if old else large
        if now >= 2 * was and now - was >= large:
            unit = "of memory" if name.endswith("memory") else "CPUs"
            earlier = f" (today {shown(was, name) if was else 'none'})" if old else ""
            yield name, f"{shown(now, name)} {unit}{earlier}"
