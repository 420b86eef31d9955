"""What a pod asks for, and what LimitRanges and ResourceQuotas make of that."""

from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from planner.common.text import code
from planner.kube.containers import Container, of_pod
from planner.kube.quantity import is_standard, quantity, shown
from planner.kube.resource import Resource
from planner.kube.selectors import selects
from planner.yamlio.fields import Body, get, mapping, mappings, string, strings

_SIDES = ("requests", "limits")
_COMPUTE = ("cpu", "memory")

#: By the name that a quota has for each, such as `requests.cpu`.
Amounts = dict[str, Decimal]


class Refusal(NamedTuple):
    #: Empty for the pod as a whole.
    container: str
    #: Completes a sentence that starts with the pod or the container.
    what: str


def _entries(ranges: list[Resource], kind: str) -> Iterator[tuple[Resource, Body]]:
    for limit_range in ranges:
        for entry in mappings(limit_range.spec, "limits"):
            if entry.get("type") == kind:
                yield limit_range, entry


def _amounts(side: str, written: Body) -> Amounts:
    found = {f"{side}.{name}": quantity(value) for name, value in written.items()}
    return {name: amount for name, amount in found.items() if amount is not None}


def of_container(container: Container, ranges: list[Resource]) -> Amounts:
    """With the defaults of the LimitRanges, which in turn default to their own bounds."""
    found: Amounts = {}
    for _, entry in _entries(ranges, "Container"):
        limits = mapping(entry, "max") | mapping(entry, "default")
        requests = mapping(entry, "min") | limits | mapping(entry, "defaultRequest")
        found = _amounts("limits", limits) | _amounts("requests", requests) | found
    limits, requests = (mapping(container.body, "resources", side) for side in reversed(_SIDES))
    return found | _amounts("limits", limits) | _amounts("requests", limits | requests)


def of_pod_spec(spec: Body, ranges: list[Resource]) -> Amounts:
    """Init containers run one at a time, beside the sidecars that were started before them."""
    running: Amounts = {}
    peak: Amounts = {}
    for container in of_pod(spec):
        for name, amount in of_container(container, ranges).items():
            total = running.get(name, Decimal(0)) + amount
            peak[name] = max(peak.get(name, total), total)
            if not container.is_init:
                running[name] = total
    for side in _SIDES:
        peak |= _amounts(side, mapping(spec, "resources", side))
    return peak | {"pods": Decimal(1)}


def out_of_range(spec: Body, ranges: list[Resource]) -> Iterator[Refusal]:
    if not ranges:
        return
    for container in of_pod(spec):
        amounts = of_container(container, ranges)
        for name in _COMPUTE:
            request, limit = (amounts.get(f"{side}.{name}") for side in _SIDES)
            is_default = container.amount("limits", name) is None
            if request is not None and limit is not None and request > limit and is_default:
                message = f"requests more {name} than the default limit of {shown(limit, name)}"
                yield Refusal(container.name, f"{message}, which a LimitRange gives it")
        for owner, entry in _entries(ranges, "Container"):
            yield from (Refusal(container.name, what) for what in _bounds(amounts, entry, owner))
    for owner, entry in _entries(ranges, "Pod"):
        yield from (Refusal("", what) for what in _bounds(of_pod_spec(spec, ranges), entry, owner))


def _bounds(amounts: Amounts, entry: Body, owner: Resource) -> Iterator[str]:
    for bound in ("min", "max", "maxLimitRequestRatio"):
        for name, written in mapping(entry, bound).items():
            edge = quantity(written) or Decimal(0)
            request, limit = (amounts.get(f"{side}.{name}") for side in _SIDES)
            given = [amount for amount in (request, limit) if amount is not None]
            if bound == "min":
                fits = request is not None and min(given) >= edge
            elif bound == "max":
                fits = limit is not None and max(given) <= edge
            else:
                fits = bool(request and limit and limit <= request * edge)
            if not fits:
                yield f"breaks {code(f'{bound}.{name}: {written}')} of {owner.id.shown}"


def bounds_of(quota: Resource, part: str = "spec.hard") -> Amounts:
    """Those on pods. `part` may also be `status.used`."""
    found = {}
    for name, written in mapping(quota.body, *part.split(".")).items():
        name = {"count/pods": "pods"}.get(name, name)
        name = f"requests.{name}" if is_standard(name) else name
        # Of an extended resource, only requests count.
        is_limit = name.startswith("limits.") and is_standard(name.removeprefix("limits."))
        is_of_pods = is_limit or (
            name.startswith(("requests", "pods")) and name != "requests.storage"
        )
        if is_of_pods and (amount := quantity(written)) is not None:
            found[name] = amount
    return found


def counts(quota: Resource, spec: Body, ranges: list[Resource]) -> bool:
    """Whether the quota's scopes take in this pod."""
    amounts = of_pod_spec(spec, ranges)
    is_best_effort = not any(amounts.get(f"{side}.{n}") for side in _SIDES for n in _COMPUTE)
    scopes = {
        "BestEffort" if is_best_effort else "NotBestEffort": "",
        "NotTerminating" if spec.get("activeDeadlineSeconds") is None else "Terminating": "",
    }
    if priority := string(spec, "priorityClassName"):
        scopes["PriorityClass"] = priority
    terms = [{"key": scope, "operator": "Exists"} for scope in strings(quota.spec, "scopes")]
    for term in mappings(quota.spec, "scopeSelector", "matchExpressions"):
        terms.append({**term, "key": string(term, "scopeName")})
    return selects({"matchExpressions": terms}, scopes)


def left_out(spec: Body, quota: Resource, ranges: list[Resource]) -> Iterator[Refusal]:
    """A quota on CPU or memory wants that amount from every container."""
    wanted = [name for name in bounds_of(quota) if name.partition(".")[2] in _COMPUTE]
    if wanted and counts(quota, spec, ranges) and not get(spec, "resources"):
        for container in of_pod(spec):
            amounts = of_container(container, ranges)
            yield from (Refusal(container.name, name) for name in wanted if name not in amounts)
