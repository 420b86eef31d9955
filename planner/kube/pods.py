"""Workloads: the kinds that run pods, and what their pod template says."""

import re
from itertools import product

from planner.kube import kinds
from planner.kube.images import Image
from planner.kube.resource import Resource, ResourceId, per_resource
from planner.yamlio.fields import Body, FieldPath, get, mapping, mappings, string, strings

_CONTROLLERS = ("Deployment", "DaemonSet", "ReplicaSet", "StatefulSet")
_TEMPLATE: FieldPath = ("spec", "template")
_TEMPLATES: dict[kinds.Kind, FieldPath] = {
    **dict.fromkeys(product(("apps", "extensions"), _CONTROLLERS), _TEMPLATE),
    ("", "ReplicationController"): _TEMPLATE,
    ("argoproj.io", "Rollout"): _TEMPLATE,
    ("batch", "CronJob"): ("spec", "jobTemplate", "spec", "template"),
    kinds.JOB: _TEMPLATE,
    kinds.POD: (),
}
WORKLOAD_KINDS = tuple(_TEMPLATES)
_NAME = re.compile(r"[a-z0-9](?:[-a-z0-9.]*[a-z0-9])?")


def is_workload(resource: Resource) -> bool:
    return resource.type in _TEMPLATES


def runs_once(resource: Resource) -> bool:
    if resource.type == kinds.POD:
        return resource.spec.get("restartPolicy") in ("Never", "OnFailure")
    return resource.type == kinds.JOB


def keeps_running(resource: Resource) -> bool:
    return is_workload(resource) and not runs_once(resource) and resource.id.kind != "CronJob"


def starts_pods(resource: Resource) -> bool:
    """Whether applying it makes pods now, which a CronJob or a workload at zero does not."""
    return runs_once(resource) or (keeps_running(resource) and resource.spec.get("replicas") != 0)


def is_made_by_workload(resource: Resource) -> bool:
    """A live Pod, ReplicaSet or Job, for which its owner stands."""
    return resource.id.kind in ("Pod", "ReplicaSet", "Job") and bool(resource.owners)


def template_path(resource: Resource) -> FieldPath:
    return _TEMPLATES[resource.type]


def template(resource: Resource) -> Body:
    return mapping(resource.body, *template_path(resource)) if is_workload(resource) else {}


@per_resource
def pod_spec(resource: Resource) -> Body:
    return mapping(template(resource), "spec")


def pod_labels(resource: Resource) -> Body:
    return mapping(template(resource), "metadata", "labels")


def containers(spec: Body) -> list[Body]:
    return mappings(spec, "initContainers") + mappings(spec, "containers")


def named_account(resource: Resource) -> str:
    spec = pod_spec(resource)
    return string(spec, "serviceAccountName") or string(spec, "serviceAccount")


def account(resource: Resource) -> ResourceId:
    name = named_account(resource) or "default"
    return ResourceId(*kinds.SERVICE_ACCOUNT, resource.id.namespace, name)


@per_resource
def settings(resource: Resource) -> list[tuple[str, str]]:
    """What the containers are told: (variable, value), and ("", the command line)."""
    found = []
    for container in containers(pod_spec(resource)):
        found.append(("", " ".join(strings(container, "command") + strings(container, "args"))))
        found += [(string(v, "name"), string(v, "value")) for v in mappings(container, "env")]
    return [(name, value) for name, value in found if value]


@per_resource
def mentioned_names(resource: Resource) -> frozenset[str]:
    """Every word of the settings that could be an object's name."""
    return names_in(" ".join(value for _, value in settings(resource)))


def names_in(text: str) -> frozenset[str]:
    return frozenset(_NAME.findall(text))


def host_ports(resource: Resource) -> set[tuple[int, str]]:
    spec, found = pod_spec(resource), set()
    for container in mappings(spec, "containers"):
        for port in mappings(container, "ports"):
            number = get(port, "containerPort" if spec.get("hostNetwork") else "hostPort")
            if type(number) is int and number:
                found.add((number, string(port, "protocol") or "TCP"))
    return found


def images(resource: Resource) -> dict[str, Image]:
    """By the name of each container and init container."""
    listed = containers(pod_spec(resource))
    return {string(c, "name"): Image.parse(string(c, "image")) for c in listed}


@per_resource
def image_names(resource: Resource) -> frozenset[str]:
    """Of its containers, without the init containers."""
    listed = mappings(pod_spec(resource), "containers")
    return frozenset(Image.parse(string(container, "image")).name for container in listed)
