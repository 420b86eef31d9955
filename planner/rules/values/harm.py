"""Whether a lost value takes something down, or opens it to others."""

import re
from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.common.text import code, listing
from planner.kube import kinds, pods
from planner.kube.entrances import hosts, is_entrance, is_outside
from planner.kube.resource import Resource, ResourceId
from planner.model.values import BrokenValue

#: Of a load balancer or an Ingress: who may connect.
_GUARD = re.compile("(?i)internal|(white|allow)list|source-ranges?|auth-(url|type)|middlewares")


def harm(value: BrokenValue, analysis: Analysis) -> tuple[ResourceId, str] | None:
    """The object, and what follows its name. It goes by the two renders, so it is certain."""
    for field in value.fields:
        if key := analysis.object_named(field.kind, field.name):
            old, new = analysis.old.get(key), analysis.desired.get(analysis.new_id(key))
            if old and new:
                found = next(_of_field(field.path, old, new), "")
            else:
                found = _if_gone(old) if old and key in analysis.pruned else _if_new(new)
            if found:
                return analysis.new_id(key), found
    return None


def _if_gone(old: Resource) -> str:
    if old.type == kinds.NETWORK_POLICY:
        return "will be deleted, and no longer keep traffic out"
    if is_entrance(old):
        return "will be deleted, and no longer take requests from outside"
    return "will be deleted, and its pods will stop" if pods.keeps_running(old) else ""


def _if_new(new: Resource | None) -> str:
    return "will be created, and take requests from outside" if new and is_entrance(new) else ""


def _of_field(path: tuple[str, ...], old: Resource, new: Resource) -> Iterator[str]:
    name = path[1] if path[:1] == ("spec",) and path[1:] else ""
    is_gone = bool(old.spec.get(name)) and not new.spec.get(name)
    if name == "type" and is_outside(old) != is_outside(new):
        yield f"will {'no longer ' if is_outside(old) else ''}be reachable from outside the cluster"
    if name == "replicas" and is_gone and name in new.spec:
        yield "will have no pods"
    if is_entrance(new):
        yield from _of_entrance(path, name if is_gone else "", old, new)


def _of_entrance(path: tuple[str, ...], gone: str, old: Resource, new: Resource) -> Iterator[str]:
    """`gone` is the field of its spec that it no longer has."""
    if gone == "loadBalancerSourceRanges":
        yield "will be open to every address"
    if gone == "tls":
        yield "will no longer be served over TLS"
    if "host" in "".join(path[-1:]) and (lost := sorted(hosts(old) - hosts(new))):
        yield f"will no longer serve {listing(map(code, lost), 3)}"
    guard = path[2] if path[:2] == ("metadata", "annotations") and path[2:] else ""
    if guard not in new.annotations and _GUARD.search(f"{guard} {old.annotations.get(guard)}"):
        yield f"will lose {code(guard)}, which limits who can connect"
