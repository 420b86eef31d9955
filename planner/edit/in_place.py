"""Annotations written into plain YAML or JSON."""

from collections.abc import Callable, Mapping

from planner.kube.resource import ResourceId
from planner.model.plan import Patch
from planner.yamlio.edit import edit_documents
from planner.yamlio.fields import Body, Json, mapping, merge_patch, put, string, without

Identify = Callable[[Body], ResourceId]
_ANNOTATIONS = ("metadata", "annotations")


def annotate(text: str, file: str, patches: Mapping[ResourceId, Patch], identify: Identify) -> str:
    """Every copy of an object is patched, inside a `List` too."""

    def change(value: Json) -> Json:
        if isinstance(value, list):
            return [change(item) for item in value]
        if isinstance(mapping(value).get("items"), list):
            return {**value, "items": change(value["items"])}
        if not string(value, "kind") or (patch := patches.get(identify(value))) is None:
            return value
        notes = merge_patch(mapping(value, *_ANNOTATIONS), dict(patch.annotations))
        return put(value, _ANNOTATIONS, notes) if notes else without(value, _ANNOTATIONS)

    return edit_documents(text, change, file)
