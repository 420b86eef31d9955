"""The fields that an update may not change. Both sides are objects as the server stores them."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from planner.kube import kinds
from planner.kube.builtin import has_feature
from planner.kube.kinds import Kind
from planner.kube.quantity import quantity
from planner.kube.server.refusal import Refusal
from planner.yamlio.fields import Body, Json, get, mapping, mappings, put, string, strings, without

#: Stands for an address or a volume that the cluster chose, and that no manifest shows.
ASSIGNED = "(assigned)"


class Update(NamedTuple):
    live: Body
    new: Body
    minor: int

    def changed(self, field: str) -> bool:
        path = field.split(".")
        return bool(get(self.live, *path) != get(self.new, *path))


def _frozen(field: str, unless: str = "") -> Refusal:
    return Refusal(field, "cannot be changed", immutable=True, unless=unless)


_SELECTOR = "spec.selector"
_FROZEN: dict[Kind, str] = {
    ("apps", "DaemonSet"): _SELECTOR,
    ("apps", "Deployment"): _SELECTOR,
    ("apps", "ReplicaSet"): _SELECTOR,
    ("discovery.k8s.io", "EndpointSlice"): "addressType",
    ("node.k8s.io", "RuntimeClass"): "handler",
    ("storage.k8s.io", "CSIDriver"): "spec.attachRequired spec.volumeLifecycleModes",
    ("storage.k8s.io", "VolumeAttributesClass"): "driverName parameters",
    kinds.CRD: "spec.scope spec.names.kind spec.names.plural spec.group",
    kinds.INGRESS_CLASS: "spec.controller",
    kinds.JOB: (
        "spec.selector spec.completionMode spec.podFailurePolicy spec.successPolicy "
        "spec.backoffLimitPerIndex spec.managedBy"
    ),
    kinds.PRIORITY_CLASS: "value preemptionPolicy",
    kinds.SECRET: "type",
    kinds.STATEFUL_SET: (
        "spec.selector spec.serviceName spec.podManagementPolicy spec.volumeClaimTemplates"
    ),
    kinds.STORAGE_CLASS: "provisioner parameters reclaimPolicy volumeBindingMode",
    kinds.VOLUME: "spec.volumeMode",
    **dict.fromkeys(kinds.BINDINGS, "roleRef"),
}
#: Fields that became mutable, and the first minor version that accepts the change.
_THAWED: dict[Kind, dict[str, int]] = {
    kinds.VOLUME: {"spec.volumeAttributesClassName": 31},
    kinds.STATEFUL_SET: {"spec.revisionHistoryLimit": 33},
    ("storage.k8s.io", "CSIDriver"): {"spec.fsGroupPolicy": 30, "spec.podInfoOnMount": 30},
}
_MUTABLE_IN_VOLUME = set(
    "accessModes capacity claimRef mountOptions nodeAffinity persistentVolumeReclaimPolicy "
    "storageClassName volumeAttributesClassName volumeMode".split()
)


def _job(update: Update) -> Iterator[Refusal]:
    before, after = mapping(update.live, "spec"), mapping(update.new, "spec")
    is_indexed = after.get("completionMode") == "Indexed"
    elastic = is_indexed and has_feature("ElasticIndexedJob", update.minor)
    is_scaled = elastic and after.get("completions") == after.get("parallelism")
    if update.changed("spec.completions") and not is_scaled:
        yield _frozen("spec.completions")

    def fixed_part(template: Json) -> Json:
        """A suspended Job that never started may still be steered to other nodes."""
        spec = mapping(template, "spec")
        if not before.get("suspend"):
            return {**mapping(template), "spec": spec}
        affinity = without(mapping(spec, "affinity"), ("nodeAffinity",))
        loose = ("nodeSelector", "tolerations", "schedulingGates")
        return {key: v for key, v in {**spec, "affinity": affinity}.items() if key not in loose}

    if fixed_part(before.get("template")) != fixed_part(after.get("template")):
        gone = "the Job has been removed after its `ttlSecondsAfterFinished`"
        yield _frozen("spec.template", gone if "ttlSecondsAfterFinished" in before else "")


def _pod(update: Update) -> Iterator[Refusal]:
    def fixed_part(pod: Body) -> Body:
        spec = mapping(pod, "spec")
        for field in ("containers", "initContainers"):
            spec = put(spec, (field,), [without(c, ("image",)) for c in mappings(spec, field)])
        loose = ("activeDeadlineSeconds", "tolerations", "schedulingGates")
        return {key: value for key, value in spec.items() if key not in loose}

    before, after = fixed_part(update.live), fixed_part(update.new)
    for key in sorted(before.keys() | after.keys()):
        if before.get(key) != after.get(key):
            yield _frozen(f"spec.{key}")
    had, has = (
        [without(t, ("tolerationSeconds",)) for t in mappings(pod, "spec", "tolerations")]
        for pod in (update.live, update.new)
    )
    if any(toleration not in has for toleration in had):
        yield Refusal("spec.tolerations", "can only be added to", immutable=True)
    limit, wanted = (get(pod, "spec", "activeDeadlineSeconds") for pod in (update.live, update.new))
    if isinstance(limit, int) and (wanted is None or wanted > limit):
        yield Refusal("spec.activeDeadlineSeconds", "can only be lowered", immutable=True)


def _service(update: Update) -> Iterator[Refusal]:
    before, after = mapping(update.live, "spec"), mapping(update.new, "spec")
    if "ExternalName" in (before.get("type"), after.get("type")):
        return
    if update.changed("spec.clusterIP"):
        guessed = before.get("clusterIP") == ASSIGNED and after.get("clusterIP") != "None"
        yield _frozen("spec.clusterIP", "it already has that very address" if guessed else "")
    had, has = strings(before, "ipFamilies")[:1], strings(after, "ipFamilies")[:1]
    if after.get("clusterIP") != "None" and has and has != (had or ["IPv4"]):
        yield _frozen("spec.ipFamilies", "" if had else "the cluster's first family is IPv6")
    if before.get("type") == after.get("type") == "LoadBalancer":
        if update.changed("spec.loadBalancerClass"):
            yield _frozen("spec.loadBalancerClass")
        ports = {before.get("healthCheckNodePort"), after.get("healthCheckNodePort")}
        if len(ports) == 2 and None not in ports:
            yield _frozen("spec.healthCheckNodePort")


def _claim(update: Update) -> Iterator[Refusal]:
    before, after = mapping(update.live, "spec"), mapping(update.new, "spec")
    for key in ("accessModes", "selector", "volumeMode", "dataSource", "dataSourceRef"):
        if before.get(key) != after.get(key):
            yield _frozen(f"spec.{key}")
    if before.get("volumeName") != after.get("volumeName"):
        if before.get("volumeName") != ASSIGNED:
            yield _frozen("spec.volumeName")
        elif "volumeName" not in after:
            yield Refusal("spec.volumeName", "cannot be dropped", True, "the claim is not bound")
    if before.get("storageClassName") != after.get("storageClassName"):
        if "storageClassName" in before:
            yield _frozen("spec.storageClassName")
        else:
            is_settable = has_feature("RetroactiveDefaultStorageClass", update.minor)
            first = "the claim has no class yet, or " if is_settable else ""
            yield _frozen("spec.storageClassName", f"{first}that is the default class that it got")
    had, has = (quantity(get(spec, "resources", "requests", "storage")) for spec in (before, after))
    if had and has and has < had:
        yield Refusal("spec.resources.requests.storage", "cannot shrink", immutable=True)


def _volume(update: Update) -> Iterator[Refusal]:
    before, after = mapping(update.live, "spec"), mapping(update.new, "spec")
    fixed = (before.keys() | after.keys()) - _MUTABLE_IN_VOLUME | before.keys() & {"nodeAffinity"}
    yield from (_frozen(f"spec.{key}") for key in sorted(fixed) if update.changed(f"spec.{key}"))


def _data(update: Update) -> Iterator[Refusal]:
    if update.live.get("immutable") is True:
        for field in filter(update.changed, ("immutable", "data", "binaryData")):
            yield Refusal(field, "cannot be changed while `immutable` is set", immutable=True)


def _quota(update: Update) -> Iterator[Refusal]:
    if set(strings(update.live, "spec", "scopes")) != set(strings(update.new, "spec", "scopes")):
        yield _frozen("spec.scopes")


_SPECIAL: dict[Kind, Callable[[Update], Iterator[Refusal]]] = {
    ("", "ResourceQuota"): _quota,
    kinds.CLAIM: _claim,
    kinds.CONFIG_MAP: _data,
    kinds.JOB: _job,
    kinds.POD: _pod,
    kinds.SECRET: _data,
    kinds.SERVICE: _service,
    kinds.VOLUME: _volume,
}


def refusals(kind: Kind, update: Update) -> Iterator[Refusal]:
    fields = _FROZEN.get(kind, "").split()
    fields += [field for field, since in _THAWED.get(kind, {}).items() if update.minor < since]
    yield from map(_frozen, filter(update.changed, fields))
    if special := _SPECIAL.get(kind):
        yield from special(update)


def as_created(kind: Kind, body: Body) -> Body:
    """Add what the cluster fills in when an object is made, where an update can collide with it."""
    spec = mapping(body, "spec")
    if kind == kinds.JOB and not spec.get("manualSelector") and "selector" not in spec:
        body = put(body, ("spec", "selector"), {"matchLabels": {"controller-uid": "generated"}})
        body = put(body, ("spec", "template", "metadata", "labels", "controller-uid"), "generated")
    elif kind == kinds.SERVICE and string(spec, "type") != "ExternalName":
        body = put(body, ("spec", "clusterIP"), spec.get("clusterIP", ASSIGNED))
    elif kind == kinds.CLAIM:
        body = put(body, ("spec", "volumeName"), spec.get("volumeName", ASSIGNED))
    return body


def as_updated(kind: Kind, live: Body, new: Body) -> Body:
    """A Service keeps its address if the update omits it, and sheds what its new type lacks."""
    if kind != kinds.SERVICE:
        return new
    before, spec = mapping(live, "spec"), dict(mapping(new, "spec"))
    if "clusterIP" in before and "clusterIP" not in spec:
        spec["clusterIP"] = before["clusterIP"]
    shed = []
    if spec.get("type") != before.get("type"):
        shed += ["loadBalancerClass", "allocateLoadBalancerNodePorts"]
        shed += ["clusterIP"] if spec.get("type") == "ExternalName" else []
        if spec.get("type") in ("ClusterIP", "ExternalName"):
            shed += ["externalTrafficPolicy"]
            ports = mappings(spec, "ports")
            had = [port.get("nodePort") for port in mappings(before, "ports")]
            if ports and all(port.get("nodePort") in (None, *had) for port in ports):
                spec["ports"] = [without(port, ("nodePort",)) for port in ports]
    if (spec.get("type"), spec.get("externalTrafficPolicy")) != ("LoadBalancer", "Local"):
        shed += ["healthCheckNodePort"]
    kept = {key: v for key, v in spec.items() if key not in shed or v != before.get(key)}
    return {**new, "spec": kept}
