"""The limit on annotations, which client-side apply fills with a copy of the object."""

import json

from planner.kube.resource import Resource, per_resource
from planner.yamlio.fields import Json

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
ANNOTATION_BYTES = 262_144


def annotation_bytes(annotations: dict[str, object]) -> int:
    return sum(len(f"{key}{value or ''}".encode()) for key, value in annotations.items())


def client_side_bytes(resource: Resource, marks: dict[str, dict[str, str]]) -> int:
    """`marks` are the `annotations` and `labels` that Argo CD adds to track the object."""
    annotations = {**resource.annotations, **marks.get("annotations", {})}
    metadata = {**resource.body["metadata"], "annotations": annotations}
    if labels := marks.get("labels"):
        metadata["labels"] = {**resource.labels, **labels}
    metadata.pop("namespace", None)
    if resource.id.namespace:
        metadata["namespace"] = resource.id.namespace
    copy = _bytes_beside_metadata(resource) + _json_bytes(metadata) + len("\n")
    return len(LAST_APPLIED) + copy + annotation_bytes(annotations)


@per_resource
def _bytes_beside_metadata(resource: Resource) -> int:
    return _json_bytes({**resource.body, "metadata": {}}) - len("{}")


def _json_bytes(value: Json) -> int:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    # Go writes these as six-byte escapes.
    escapes = 5 * sum(map(text.count, "<>&")) + 3 * sum(map(text.count, "\u2028\u2029"))
    return len(text.encode()) + escapes
