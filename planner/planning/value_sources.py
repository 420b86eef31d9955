"""Says which of the user's Helm values stands in a field that changes."""

from collections.abc import Iterable
from dataclasses import replace

from planner.common.passwords import HIDDEN
from planner.kube.resource import ResourceId
from planner.model.plan import Change, FieldChange
from planner.planning.inputs import PlanInput
from planner.yamlio.fields import FieldPath, Json, leaves
from planner.yamlio.writer import as_text


def with_sources(changes: list[Change], given: PlanInput) -> list[Change]:
    """The map costs a render, so it is asked only where a text of the user's comes or goes."""
    old, new = _texts(given.old_values), _texts(given.new_values)
    if not old and not new:
        return changes

    def source(resource: ResourceId, field: FieldChange, is_new: bool) -> FieldPath:
        own, other = (field.new, field.old) if is_new else (field.old, field.new)
        if own is None or own == HIDDEN or isinstance(own, dict | list):
            return ()
        text = as_text(own)
        # An image is put together from parts, and an argument has its flag in front.
        parts = {text, *(part for sign in ":=" for part in text.rpartition(sign)[::2])}
        parts = {
            part
            for part in parts & (new if is_new else old)
            if part == text or part not in as_text(other)
        }
        keys = (
            given.lookups.value_keys(resource, str(field.path[-1]), parts, is_new) if parts else []
        )
        return keys[0] if len(keys) == 1 else ()

    def traced(change: Change, field: FieldChange) -> FieldChange:
        key = source(change.resource, field, True) or source(
            change.previous or change.resource, field, False
        )
        return replace(field, value_key=key) if key else field

    return [replace(c, fields=tuple(traced(c, field) for field in c.fields)) for c in changes]


def _texts(given: Iterable[Json]) -> set[str]:
    found = (value for values in given for _, value in leaves(values))
    return {as_text(value) for value in found if not isinstance(value, bool)} - {""}
