"""Workloads with volumes, ports and policies, and a short way to read one rule's findings."""

from tests.support import objects as o
from tests.support.cli import short
from tests.support.objects import changed

DATA = {"name": "data", "mountPath": "/data"}
CLAIMED = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}
TEMPLATE_LABELS = "spec__template__metadata__labels"


def found(plan, rule):
    """{Kind/name: severity}"""
    return {short(f["resource"]): f["severity"] for f in plan["findings"] if f["rule"] == rule}


def database(image, name="db", container=None, **spec):
    """A StatefulSet that mounts its claim template."""
    main = {"image": image, "volumeMounts": [DATA], **(container or {})}
    return changed(o.stateful_set(name), spec__template__spec=o.pod_spec(main, **spec))


def server(name="web", port=8080, image="app:1", container=None, **spec):
    ports = [{"name": "http", "containerPort": port}]
    return o.deployment(name, {"image": image, "ports": ports, **(container or {})}, **spec)


def front(name="web", target="http", **spec):
    return o.service(name, ports=[{"name": "http", "port": 80, "targetPort": target}], **spec)


def env(**variables):
    return {"env": [{"name": name, "value": value} for name, value in variables.items()]}


def policy(name="web", app="web", **spec):
    selector = {"matchLabels": {"app": app}} if app else {}
    body = {"podSelector": selector, **spec}
    return o.thing("networking.k8s.io/v1", "NetworkPolicy", name, spec=body)


def pods_of(app):
    return {"podSelector": {"matchLabels": {"app": app}}}


def labelled(body, **labels):
    return changed(body, metadata__labels=labels)


def enforcing(level, **more):
    labels = {"pod-security.kubernetes.io/enforce": level, **more}
    return changed(o.namespace("demo"), metadata__labels=labels)


def nodes(number, **labels):
    return [labelled(o.thing("v1", "Node", f"node-{n}"), **labels) for n in range(number)]


def quota(used=None, **hard):
    """`requests_cpu` stands for `requests.cpu`."""

    def named(amounts):
        return {name.replace("_", "."): amount for name, amount in amounts.items()}

    status = {"status": {"used": named(used)}} if used else {}
    return o.thing("v1", "ResourceQuota", "compute", spec={"hard": named(hard)}, **status)


def limit_range(**entry):
    return o.thing("v1", "LimitRange", "sizes", spec={"limits": [{"type": "Container", **entry}]})
