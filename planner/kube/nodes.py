"""The nodes that a pod can be scheduled on, by its selectors and tolerations."""

from planner.kube import quotas
from planner.kube.quantity import quantity
from planner.kube.resource import Resource
from planner.kube.selectors import selects
from planner.yamlio.fields import Body, get, mapping, mappings, string, strings

HOSTNAME = "kubernetes.io/hostname"

_ARCH, _OS = "kubernetes.io/arch", "kubernetes.io/os"


def _terms(spec: Body) -> list[Body]:
    required = "requiredDuringSchedulingIgnoredDuringExecution"
    return mappings(spec, "affinity", "nodeAffinity", required, "nodeSelectorTerms")


def is_pinned(spec: Body) -> bool:
    """To one node, by its name."""
    names = [
        strings(demand, "values")
        for term in _terms(spec)
        for demand in mappings(term, "matchExpressions")
        if (demand.get("key"), demand.get("operator")) == (HOSTNAME, "In")
    ]
    is_by_affinity = len(_terms(spec)) == 1 and any(len(listed) == 1 for listed in names)
    return bool(spec.get("nodeName")) or HOSTNAME in mapping(spec, "nodeSelector") or is_by_affinity


class Nodes:
    """Those that were seen. Pods that ask the same of a node share each answer."""

    def __init__(self, known: list[Resource]) -> None:
        self._known = known
        self._eligible: dict[str, list[Resource]] = {}
        self._values: dict[tuple[int, str], set[str]] = {}

    def __bool__(self) -> bool:
        return bool(self._known)

    def eligible(self, spec: Body) -> list[Resource]:
        asked = repr([_terms(spec), *map(spec.get, ("nodeName", "nodeSelector", "tolerations"))])
        if asked not in self._eligible:
            self._eligible[asked] = [node for node in self._known if _fits(spec, node)]
        return self._eligible[asked]

    def domains(self, spec: Body, key: str) -> int | None:
        """How many values of a node label it can choose from. None if that is not known."""
        fitting = self.eligible(spec)
        if (id(fitting), key) not in self._values:
            found = {n.id.name if key == HOSTNAME else string(n.labels, key) for n in fitting}
            self._values[id(fitting), key] = found
        if (values := self._values[id(fitting), key]) and "" not in values:
            return len(values)
        return 1 if is_pinned(spec) else None

    def platforms(self, spec: Body) -> set[str]:
        """Such as `linux/arm64`: of the nodes that the pods may use, or that they ask for."""
        if found := [node.labels for node in self.eligible(spec) if _ARCH in node.labels]:
            return {f"{labels.get(_OS, 'linux')}/{labels[_ARCH]}" for labels in found}
        selector = mapping(spec, "nodeSelector")
        demands = (one for term in _terms(spec) for one in mappings(term, "matchExpressions"))
        on_arch = (d for d in demands if (d.get("key"), d.get("operator")) == (_ARCH, "In"))
        listed = [name for demand in on_arch for name in strings(demand, "values")]
        # A list of several says what is allowed, and not what the cluster has.
        asked = selector.get(_ARCH) or (listed[0] if len(listed) == 1 else "")
        return {f"{selector.get(_OS, 'linux')}/{asked}"} if asked else set()


def _fits(spec: Body, node: Resource) -> bool:
    labels = {HOSTNAME: node.id.name, **node.labels}
    return (
        not node.spec.get("unschedulable")
        and spec.get("nodeName") in (None, "", node.id.name)
        and selects({"matchLabels": spec.get("nodeSelector")}, labels)
        and any(selects(term, labels) for term in _terms(spec) or [{}])
        and all(_tolerates(spec, taint) for taint in mappings(node.spec, "taints"))
    )


def _tolerates(spec: Body, taint: Body) -> bool:
    return taint.get("effect") == "PreferNoSchedule" or any(
        string(own, "key") in ("", taint.get("key"))
        and string(own, "effect") in ("", taint.get("effect"))
        and (own.get("operator") == "Exists" or string(own, "value") == string(taint, "value"))
        for own in mappings(spec, "tolerations")
    )


def is_large_enough(node: Resource, spec: Body) -> bool:
    """For this pod alone. What else runs there is not known."""
    wanted = quotas.of_pod_spec(spec, [])
    sizes = {n: quantity(get(node.body, "status", "allocatable", n)) for n in ("cpu", "memory")}
    return all(size is None or wanted.get(f"requests.{n}", 0) <= size for n, size in sizes.items())
