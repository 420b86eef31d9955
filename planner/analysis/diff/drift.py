"""Finds the fields that something in the cluster writes, and that a sync would overwrite."""

from collections.abc import Iterator
from typing import NamedTuple

from planner.analysis.controllers import asks_for_injection, is_blank
from planner.analysis.states import States
from planner.argocd import annotations
from planner.common import globs
from planner.common.text import code, listing
from planner.kube import kinds, secrets, webhooks
from planner.kube.resource import Resource
from planner.kube.server.merge import Mode
from planner.model.guide import WrittenFact
from planner.yamlio.fields import FieldPath, from_pointer, get, has, mapping

_AUTOSCALERS = (("autoscaling", "HorizontalPodAutoscaler"), ("keda.sh", "ScaledObject"))
DATA: FieldPath = ("data",)
REPLICAS: FieldPath = ("spec", "replicas")


class Written(NamedTuple):
    paths: list[FieldPath]
    #: A sentence on who writes them.
    writer: str


def written_fields(resource: Resource, states: States) -> Iterator[Written]:
    if annotations.is_hook(resource):
        return
    finders = (_ca_bundles, _filled_data, _replicas, _of_control_plane)
    found = [written for find in finders if (written := find(resource, states))]
    yield from found
    known = [path for written in found for path in written.paths]
    for fact in (fact for fact in states.facts if isinstance(fact, WrittenFact)):
        if fact.kind == resource.type and globs.matches(resource.id.name, fact.name):
            paths = [from_pointer(pointer, resource.body) for pointer in fact.pointers]
            # Data that the user supplies on purpose is not the controller's.
            paths = [p for p in paths if p not in known and (p != DATA or is_blank(resource))]
            if paths:
                yield Written(paths, fact.why)


def how_overwritten(resource: Resource, path: FieldPath, states: States) -> str:
    """Why a sync would overwrite or remove the field; empty if it leaves it alone."""
    old = states.old.get(resource.id)
    mode = states.policy.mode(resource, old)
    if mode is Mode.REPLACE:
        return "`Replace=true` writes the whole rendered object over it"
    if path == DATA and resource.type in kinds.DATA:
        if secrets.entries(resource):
            return "the manifest declares its keys empty"
        if get(resource.body, *path) == {} or mode is Mode.SERVER:
            return ""
    if has(resource.body, path):
        return f"the manifest declares it{' as null' if get(resource.body, *path) is None else ''}"
    dropped = old and has(old.body, path) and (path != REPLICAS or get(old.body, *path) != 1)
    if dropped and (mode is Mode.CLIENT or path == REPLICAS):
        return "the old manifest declared it and the new one does not, so the sync removes it once"
    return ""


def _ca_bundles(resource: Resource, states: States) -> Written | None:
    paths = [(*client, "caBundle") for client in webhooks.clients(resource)]
    if not paths:
        return None
    if asks_for_injection(resource):
        return Written(paths, "Its annotation has a CA injector write `caBundle`.")
    if injectors := states.controllers.injectors(resource):
        return Written(paths, f"{listing(i.id.shown for i in injectors)} can inject `caBundle`.")
    live = states.live.get(resource.id)
    unrendered = [p for p in paths if live and get(live.body, *p) and not get(resource.body, *p)]
    old = states.old.get(resource.id)
    if unrendered and not (old and any(get(old.body, *path) for path in paths)):
        return Written(unrendered, "The live object has a `caBundle` that no manifest gave it.")
    return None


def _filled_data(resource: Resource, states: States) -> Written | None:
    if resource.type not in kinds.DATA or not is_blank(resource):
        return None
    if maker := states.after.makers.get(resource.id):
        return Written([DATA], f"{maker.id.shown} fills it.")
    if resource.body.get("type") == "kubernetes.io/service-account-token":
        return Written([DATA], "Kubernetes fills it with a token.")
    if fillers := states.controllers.fillers(resource):
        names = listing((filler.id.shown for filler in fillers), 2)
        return Written([DATA], f"It is rendered empty for {names} to fill.")
    live, old = states.live.get(resource.id), states.old.get(resource.id)
    if live and not is_blank(live) and (old is None or is_blank(old)):
        keys = listing(map(code, secrets.entries(live)))
        return Written([DATA], f"The live object has values that no manifest gave it: {keys}.")
    return None


def _replicas(resource: Resource, states: States) -> Written | None:
    for scaler, _ in states.after.referrers.get(resource.id, ()):
        if scaler.type in _AUTOSCALERS:
            low, high = scaler.spec.get("minReplicas", 1), scaler.spec.get("maxReplicas")
            if not low == high == resource.spec.get("replicas"):
                return Written([REPLICAS], f"{scaler.id.shown} sets `spec.replicas`.")
    return None


def _of_control_plane(resource: Resource, states: States) -> Written | None:
    """Even an empty list counts: each sync writes it, and Kubernetes fills it again."""
    if resource.id.kind == "ClusterRole" and mapping(resource.body, "aggregationRule"):
        path, what = ("rules",), "the rules of an aggregated role"
    elif resource.type == ("", "Endpoints") and _has_selector(resource, states):
        path, what = ("subsets",), "the Endpoints of a Service that has a selector"
    else:
        return None
    return Written([path], f"Kubernetes writes {what}.") if has(resource.body, path) else None


def _has_selector(endpoints: Resource, states: States) -> bool:
    service = states.after.get(endpoints.id._replace(kind="Service"))
    return bool(service and service.spec.get("selector"))
