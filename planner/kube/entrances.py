"""The objects that take requests from outside the cluster."""

from planner.kube import kinds
from planner.kube.resource import Resource
from planner.yamlio.fields import select

#: Where each kind names its hosts.
_HOSTS = {
    "Ingress": "rules[].host",
    "Route": "host",
    "Gateway": "listeners[].hostname",
    **dict.fromkeys(("HTTPRoute", "GRPCRoute", "TLSRoute", "TCPRoute"), "hostnames[]"),
}


def is_outside(resource: Resource) -> bool:
    """A Service with an address or a port outside the cluster."""
    is_service = resource.type == kinds.SERVICE
    return is_service and resource.spec.get("type") in ("LoadBalancer", "NodePort")


def is_route(resource: Resource) -> bool:
    return resource.id.kind in _HOSTS


def is_entrance(resource: Resource) -> bool:
    return is_outside(resource) or is_route(resource)


def hosts(resource: Resource) -> set[str]:
    found = select(resource.spec, _HOSTS[resource.id.kind]) if is_route(resource) else ()
    return {host for _, host in found if isinstance(host, str)}
