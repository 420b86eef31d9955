"""Rules that relate several fields of a workload or a pod, by the name of their struct."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from planner.common.text import code
from planner.kube import pods
from planner.kube.quantity import is_standard, quantity
from planner.kube.selectors import keys_of, selects
from planner.kube.server.field_rules import Problem
from planner.yamlio.fields import Body, Json, get, mapping, mappings, string

_PROBES = ("livenessProbe", "readinessProbe", "startupProbe")
_CRON_FIELD = re.compile(r"(?:(?:[*?]|\w+(?:-\w+)?)(?:/[0-9]+)?(?:,|$))+")
_CRON_BOUNDS = ((0, 59), (0, 23), (1, 31), (1, 12), (0, 6))


def repeats(field: str, values: Iterable[Json]) -> Iterator[Problem]:
    for value, times in Counter(values).items():
        if value and times > 1:
            yield field, f"has {code(value)} more than once"


def _controller(spec: Body) -> Iterator[Problem]:
    if "selector" in spec and not keys_of(spec["selector"]):
        yield "selector", "may not be empty"
    elif not selects(spec.get("selector"), mapping(spec, "template", "metadata", "labels")):
        yield "template.metadata.labels", "does not match the selector"
    pod = mapping(spec, "template", "spec")
    if pod.get("restartPolicy", "Always") != "Always":
        yield "template.spec.restartPolicy", "must be Always"
    if "activeDeadlineSeconds" in pod:
        yield "template.spec.activeDeadlineSeconds", "is not supported in this kind"
    if spec.get("progressDeadlineSeconds", 2**63) <= spec.get("minReadySeconds", 0):
        yield "progressDeadlineSeconds", "must be greater than `minReadySeconds`"
    claims = [string(claim, "metadata", "name") for claim in mappings(spec, "volumeClaimTemplates")]
    yield from _mounts(pod, "template.spec.", claims)


def _mounts(pod: Body, prefix: str = "", claims: Iterable[str] = ()) -> Iterator[Problem]:
    volumes = {*claims, *(volume.get("name") for volume in mappings(pod, "volumes"))}
    for container in pods.containers(pod):
        for mount in mappings(container, "volumeMounts"):
            if (name := mount.get("name")) not in volumes:
                yield f"{prefix}volumes", f"lacks {code(name)}, which a container mounts"


def _job(spec: Body) -> Iterator[Problem]:
    pod = mapping(spec, "template", "spec")
    if pod.get("restartPolicy") == "Always":
        yield "template.spec.restartPolicy", "must be OnFailure or Never"
    elif "podFailurePolicy" in spec and pod.get("restartPolicy") != "Never":
        yield "template.spec.restartPolicy", "must be Never with a `podFailurePolicy`"
    indexed = spec.get("completionMode") == "Indexed"
    if indexed and "completions" not in spec:
        yield "completions", "is required in an Indexed Job"
    if "successPolicy" in spec and not indexed:
        yield "successPolicy", "needs an Indexed Job"
    yield from _mounts(pod, "template.spec.")


def _cron(spec: Body) -> Iterator[Problem]:
    schedule = string(spec, "schedule")
    if not schedule or schedule.startswith("@") or "TZ=" in schedule:
        return
    parts = schedule.split()
    if (
        len(parts) != len(_CRON_BOUNDS)
        or not all(map(_CRON_FIELD.fullmatch, parts))
        or any(
            not low <= int(number) <= high
            for part, (low, high) in zip(parts, _CRON_BOUNDS, strict=True)
            for number in re.findall(r"(?<![/0-9])[0-9]{1,9}", part)
        )
    ):
        yield "schedule", "is not a cron schedule of five fields"


def _pod(spec: Body) -> Iterator[Problem]:
    yield from repeats("containers", (c.get("name") for c in pods.containers(spec)))
    yield from repeats("volumes", (volume.get("name") for volume in mappings(spec, "volumes")))
    if spec.get("dnsPolicy") == "None" and not get(spec, "dnsConfig", "nameservers"):
        yield "dnsConfig", "needs name servers when `dnsPolicy` is None"
    ports = [port for c in mappings(spec, "containers") for port in mappings(c, "ports")]
    remapped = (port.get("hostPort") not in (None, port.get("containerPort")) for port in ports)
    if spec.get("hostNetwork") and any(remapped):
        yield "containers", "must have each `hostPort` equal to its port on the host network"
    taken = [port for port in ports if "hostPort" in port]
    addresses = (f"{p.get('hostIP', '')}:{p['hostPort']}/{p['protocol']}" for p in taken)
    yield from repeats("containers", addresses)
    for container in mappings(spec, "initContainers"):
        if "restartPolicy" not in container and container.keys() & {*_PROBES, "lifecycle"}:
            yield "initContainers", "may have no probe or lifecycle hook, unless it is a sidecar"


def _container(container: Body) -> Iterator[Problem]:
    yield from repeats("ports", (port.get("name") for port in mappings(container, "ports")))
    mounts = mappings(container, "volumeMounts")
    yield from repeats("volumeMounts", (mount.get("mountPath") for mount in mounts))
    for probe in ("livenessProbe", "startupProbe"):
        if get(container, probe, "successThreshold") not in (None, 1):
            yield f"{probe}.successThreshold", "must be 1"
    if "terminationGracePeriodSeconds" in mapping(container, "readinessProbe"):
        yield "readinessProbe.terminationGracePeriodSeconds", "may not be set"
    security = mapping(container, "securityContext")
    if security.get("privileged") and security.get("allowPrivilegeEscalation") is False:
        yield "securityContext", "cannot be privileged and forbid privilege escalation"


def _resources(resources: Body) -> Iterator[Problem]:
    limits, requests = (
        {name: quantity(amount) or 0 for name, amount in mapping(resources, side).items()}
        for side in ("limits", "requests")
    )
    for name, amount in requests.items():
        if amount > limits.get(name, amount):
            yield f"requests.{name}", "may not exceed its limit"
    for side, amounts in (("limits", limits), ("requests", requests)):
        for name, amount in amounts.items():
            if amount < 0:
                yield f"{side}.{name}", "may not be negative"
            elif not is_standard(name) and "/" not in name:
                yield f"{side}.{name}", "is not a resource of containers"


def _volume(volume: Body) -> Iterator[Problem]:
    if len(sources := sorted(volume.keys() - {"name"})) > 1:
        yield "", f"may have only one source, and has {' and '.join(sources)}"


def _strategy(strategy: Body) -> Iterator[Problem]:
    if strategy["type"] != "RollingUpdate" and "rollingUpdate" in strategy:
        yield "rollingUpdate", f"may not be set when the type is {code(strategy['type'])}"


def budget(limits: Body) -> Iterator[Problem]:
    for key in ("maxUnavailable", "maxSurge", "minAvailable"):
        value = limits.get(key, 0)
        if not re.fullmatch(r"[0-9]{1,9}%" if isinstance(value, str) else r"[0-9]+", str(value)):
            yield key, "must be a count or a percentage"
        elif isinstance(value, str) and key != "maxSurge" and int(value[:-1]) > 100:
            yield key, "may not exceed 100%"


def _rolling_update(limits: Body) -> Iterator[Problem]:
    yield from budget(limits)
    if limits.get("maxUnavailable") in (0, "0%") and limits.get("maxSurge") in (0, "0%"):
        yield "maxUnavailable", "may not be 0 when `maxSurge` is 0"


def _daemon_strategy(strategy: Body) -> Iterator[Problem]:
    if strategy["type"] == "RollingUpdate":
        limits = strategy["rollingUpdate"]
        yield from _rolling_update(limits)
        if not {limits["maxUnavailable"], limits["maxSurge"]} & {0, "0%"}:
            yield "rollingUpdate.maxSurge", "may not be set unless `maxUnavailable` is 0"


def _toleration(toleration: Body) -> Iterator[Problem]:
    if toleration.get("operator") == "Exists" and "value" in toleration:
        yield "value", "must be empty when the operator is Exists"
    if "key" not in toleration and toleration.get("operator") != "Exists":
        yield "operator", "must be Exists when the key is empty"
    if "tolerationSeconds" in toleration and toleration.get("effect") != "NoExecute":
        yield "effect", "must be NoExecute when `tolerationSeconds` is set"


def _requirement(term: Body) -> Iterator[Problem]:
    if term.get("operator") in ("In", "NotIn") and "values" not in term:
        yield "values", "is required with this operator"
    if term.get("operator") in ("Exists", "DoesNotExist") and "values" in term:
        yield "values", "may not be set with this operator"


CHECKS: dict[str, Callable[[Body], Iterator[Problem]]] = {
    "Container": _container,
    "CronJobSpec": _cron,
    "DaemonSetSpec": _controller,
    "DaemonSetUpdateStrategy": _daemon_strategy,
    "DeploymentSpec": _controller,
    "DeploymentStrategy": _strategy,
    "JobSpec": _job,
    "LabelSelectorRequirement": _requirement,
    "NodeSelectorRequirement": _requirement,
    "Pod": lambda pod: _mounts(mapping(pod, "spec"), "spec."),
    "PodSpec": _pod,
    "ReplicaSetSpec": _controller,
    "ResourceRequirements": _resources,
    "RollingUpdateDeployment": _rolling_update,
    "StatefulSetSpec": _controller,
    "StatefulSetUpdateStrategy": _strategy,
    "Toleration": _toleration,
    "Volume": _volume,
}
