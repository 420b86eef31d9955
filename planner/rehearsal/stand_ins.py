"""What replaces the things that cannot work without a container: CRDs and their calls."""

from collections.abc import Iterable

from planner.common.groups import grouped
from planner.kube import crds, kinds
from planner.kube.inventory import Inventory
from planner.kube.kinds import Kind
from planner.kube.resource import Resource, ResourceId
from planner.rehearsal.applier import sendable
from planner.yamlio.fields import Body, put, string

_CALLING = ("service", "caBundle", "insecureSkipTLSVerify")
_ANYTHING = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}


def stand_in(
    kind: Kind, plural: str, namespaced: bool, versions: Iterable[str], storage: str = ""
) -> Resource:
    """A CRD that accepts any object of the kind."""
    names, key = sorted(set(versions)), ResourceId(*kinds.CRD, "", f"{plural}.{kind[0]}")
    stored = storage or names[0]
    body = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": key.kind,
        "metadata": {
            "name": key.name,
            "annotations": {"api-approved.kubernetes.io": "unapproved, a stand-in"},
        },
        "spec": {
            "group": kind[0],
            "scope": "Namespaced" if namespaced else "Cluster",
            "names": {"kind": kind[1], "plural": plural},
            "versions": [
                {"name": v, "served": True, "storage": v == stored, "schema": _ANYTHING}
                for v in names
            ],
        },
    }
    return Resource(key, body)


def for_undefined(sides: list[Inventory]) -> list[Resource]:
    defined = {kind for side in sides for kind in side.crds}
    undefined = (r for side in sides for r in side if r.type not in defined)
    custom = (r for r in undefined if r.id.group not in kinds.BUILTIN_GROUPS)
    return [
        stand_in(kind, kinds.plural(kind), bool(found[0].id.namespace), (r.version for r in found))
        for kind, found in grouped(custom, lambda resource: resource.type).items()
    ]


def for_refused(crd: Resource) -> Resource:
    plural, namespaced = string(crd.spec, "names", "plural"), crd.spec.get("scope") != "Cluster"
    kind, versions = crds.defined_kind(crd.body), crds.versions(crd) or ["v1"]
    return stand_in(kind, plural, namespaced, versions, crds.storage_version(crd))


def calls_out(resource: Resource) -> bool:
    """Stored as it is, it would break discovery or conversion: nothing can answer it."""
    return resource.type == kinds.API_SERVICE or (
        resource.type == kinds.CRD and bool(crds.conversion_client(resource))
    )


def harmless(resource: Resource) -> Body:
    """Without its conversion webhook, or the Service that an APIService stands for."""
    if not calls_out(resource):
        return resource.body
    if resource.type == kinds.CRD:
        return dict(put(resource.body, ("spec", "conversion"), {"strategy": "None"}))
    kept = {key: value for key, value in resource.spec.items() if key not in _CALLING}
    return {**resource.body, "spec": kept}


def defused(resource: Resource) -> Body:
    return sendable(Resource(resource.id, harmless(resource)))
