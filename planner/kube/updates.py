"""How a workload replaces its pods: how many it adds, and how many it takes away first."""

import math
import re
from typing import NamedTuple

from planner.kube.resource import Resource
from planner.yamlio.fields import Json, get, integer, mapping


class Pace(NamedTuple):
    #: Pods beyond the wanted number.
    surge: int
    #: Old pods that may go before a new one is ready.
    unavailable: int


def replicas(workload: Resource) -> int:
    """For a Job, the pods that run at once. For a DaemonSet, those of one node."""
    spec = mapping(workload.spec, "jobTemplate", "spec") or workload.spec
    found = integer(spec, "parallelism" if workload.id.group == "batch" else "replicas")
    return 1 if found is None else found


def _scaled(value: Json, total: int, up: bool) -> int:
    if isinstance(value, str) and re.fullmatch("[0-9]{1,9}%", value):
        return (math.ceil if up else math.floor)(int(value[:-1]) * total / 100)
    return integer(value) or 0


def pace(workload: Resource, wanted: int | None = None) -> Pace:
    """`wanted` is the number of pods, where an autoscaler and not the manifest decides it."""
    total, kind = replicas(workload) if wanted is None else wanted, workload.id.kind
    strategy = mapping(workload.spec, "updateStrategy" if kind == "DaemonSet" else "strategy")
    if get(strategy, "blueGreen") is not None:
        return Pace(total, 0)
    if kind not in ("Deployment", "DaemonSet", "Rollout") or strategy.get("type") == "OnDelete":
        return Pace(0, 1)
    if strategy.get("type") == "Recreate":
        return Pace(0, total)
    given = mapping(strategy, "rollingUpdate") or mapping(strategy, "canary")
    surge, unavailable = given.get("maxSurge"), given.get("maxUnavailable")
    if surge is None:
        surge = 0 if kind == "DaemonSet" else "25%"
    if unavailable is None:
        unavailable = 1 if kind == "DaemonSet" else "25%"
    found = Pace(_scaled(surge, total, True), _scaled(unavailable, total, kind == "DaemonSet"))
    return found if any(found) else Pace(0, 1)


def stops_all(workload: Resource) -> bool:
    """Whether an update leaves it without a ready pod."""
    return workload.id.kind != "DaemonSet" and pace(workload).unavailable >= replicas(workload)
