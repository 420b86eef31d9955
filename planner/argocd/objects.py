"""Documents made into objects, with their namespaces and scopes as Argo CD resolves them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from planner.argocd.annotations import HELM_WEIGHT, SYNC_WAVE, TRACKING_ID
from planner.common.errors import PlannerError
from planner.kube import crds, kinds, manifests
from planner.kube.inventory import Inventory
from planner.kube.kinds import Kind
from planner.kube.references import SHAPES
from planner.kube.resource import Resource, ResourceId
from planner.kube.server.size import LAST_APPLIED
from planner.yamlio.fields import Body, FieldPath, get, mapping, string, without
from planner.yamlio.reader import Document

Scopes = Mapping[Kind, bool]
# What `kubectl get` adds to a manifest.
_SERVER_METADATA = set(
    "creationTimestamp generation managedFields resourceVersion selfLink uid".split()
)
_SERVER_ANNOTATIONS = {LAST_APPLIED, TRACKING_ID, "deployment.kubernetes.io/revision"}
_VOLUME_ANNOTATIONS = (
    "pv.kubernetes.io/",
    "volume.kubernetes.io/",
    "volume.beta.kubernetes.io/storage-prov",
)


def scopes(documents: Iterable[Document]) -> dict[Kind, bool]:
    """Whether each kind that a CRD among them defines is namespaced."""
    return {
        crds.defined_kind(document.value): string(document.value, "spec", "scope") != "Cluster"
        for document in documents
        if document.value["kind"] == kinds.CRD[1]
    }


def rendered(documents: list[Document], namespace: str, known: Scopes) -> Inventory:
    _check_count(documents)
    found, generated = [], Counter[ResourceId]()
    for document in documents:
        key, body = identify(document, namespace, known), as_manifest(document.value)
        if not get(body, "metadata", "name"):
            # Objects of one `generateName` are no duplicates: each gets a name of its own.
            generated[key] += 1
            key = key._replace(name=f"{key.name}{generated[key]}") if generated[key] > 1 else key
        for name in (SYNC_WAVE, HELM_WEIGHT):
            if type(value := get(body, "metadata", "annotations", name)) in (int, float):
                raise PlannerError(
                    f"{document.origin}: {key.label}: `{name}: {value}` is not quoted, "
                    f'so Argo CD cannot render it. Write "{value}"'
                )
        found.append(Resource(key, body, document.origin))
    return Inventory(found)


def live(documents: list[Document], namespace: str, known: Scopes) -> Inventory:
    """With their status and managers, and with the copy of the last manifest set aside."""
    _check_count(documents)
    found = []
    for document in documents:
        key = identify(document, namespace, known)
        body = _without_metadata(document.value, set(), {LAST_APPLIED})
        sent = string(document.value, "metadata", "annotations", LAST_APPLIED)
        is_custom = key.group not in kinds.BUILTIN_GROUPS
        found.append(Resource(key, body, document.origin, sent if is_custom else ""))
    return Inventory(found)


def identify(document: Document, namespace: str, known: Scopes) -> ResourceId:
    body = document.value
    kind = (body["apiVersion"].rpartition("/")[0], body["kind"])
    name = get(body, "metadata", "name") or get(body, "metadata", "generateName")
    own = get(body, "metadata", "namespace")
    if not name or isinstance(name, dict | list) or isinstance(own, dict | list):
        raise PlannerError(
            f"{document.origin}: this {body['kind']} has no usable `metadata.name` or namespace"
        )
    is_unknown = kind[0] not in kinds.BUILTIN_GROUPS and kind not in SHAPES
    guessed = is_unknown and kind[1].startswith("Cluster")
    namespaced = known.get(kind, kinds.is_namespaced(kind) or (guessed and bool(own)))
    return ResourceId(*kind, str(own or namespace) if namespaced else "", str(name))


def _check_count(documents: list[Document]) -> None:
    manifests.check_count(len(documents), documents[-1].file if documents else "")


def as_manifest(body: Body) -> Body:
    """Without what the cluster added, if it came from `kubectl get`."""
    if "status" in body:
        body = without(body, ("status",))
    if "uid" in body["metadata"] or "resourceVersion" in body["metadata"]:
        for path in _assigned(body):
            body = without(body, path)
    return _without_metadata(body, _SERVER_METADATA, _SERVER_ANNOTATIONS)


def _assigned(body: Body) -> Iterator[FieldPath]:
    kind, spec = body["kind"], mapping(body, "spec")
    notes = mapping(body, "metadata", "annotations")
    for key in notes:
        if key.startswith(_VOLUME_ANNOTATIONS):
            yield "metadata", "annotations", key
    if kind == kinds.JOB[1] and not spec.get("manualSelector"):
        yield "spec", "selector"
        for parent in (("metadata",), ("spec", "template", "metadata")):
            labels = mapping(body, *parent, "labels")
            added = [key for key in labels if key.endswith(("controller-uid", "job-name"))]
            if len(added) == len(labels):
                only = mapping(body, *parent).keys() <= {"labels", "creationTimestamp"}
                yield parent if only else (*parent, "labels")
            yield from ((*parent, "labels", key) for key in added)
    elif kind == kinds.SERVICE[1] and "clusterIPs" in spec:
        fields = ("clusterIPs", "ipFamilies", "ipFamilyPolicy", "internalTrafficPolicy")
        yield from (("spec", key) for key in fields)
        if spec.get("clusterIP") != "None":
            yield "spec", "clusterIP"
    elif kind == kinds.CLAIM[1] and "pv.kubernetes.io/bound-by-controller" in notes:
        yield from (("spec", "volumeName"), ("metadata", "finalizers"))
        if LAST_APPLIED in notes and "storageClassName" not in str(notes[LAST_APPLIED]):
            yield "spec", "storageClassName"


def _without_metadata(body: Body, fields: set[str], annotations: set[str]) -> Body:
    metadata, notes = body["metadata"], mapping(body, "metadata", "annotations")
    if fields.isdisjoint(metadata) and annotations.isdisjoint(notes):
        return body
    metadata = {key: value for key, value in metadata.items() if key not in fields}
    if not annotations.isdisjoint(notes):
        metadata["annotations"] = {key: v for key, v in notes.items() if key not in annotations}
    return {**body, "metadata": metadata}
