"""Says which of the user's Helm values stands in a field that changes."""

from collections.abc import Iterable
from dataclasses import replace

from planner.common.groups import grouped
from planner.common.passwords import HIDDEN
from planner.model.plan import Change, FieldChange
from planner.planning.inputs import PlanInput
from planner.yamlio.fields import FieldPath, Json, leaves
from planner.yamlio.writer import as_text

#: A shorter value may be in a field by chance, so the key must be named like the field too.
_DISTINCT = 4


def with_sources(changes: list[Change], given: PlanInput) -> list[Change]:
    """By the value alone, with no render; so only where one key has it."""
    old, new = _keys_by_value(given.old_values), _keys_by_value(given.new_values)
    if not old and not new:
        return changes

    def traced(field: FieldChange) -> FieldChange:
        key = _source(field, field.new, new) or _source(field, field.old, old)
        return replace(field, value_key=key) if key else field

    return [replace(change, fields=tuple(map(traced, change.fields))) for change in changes]


def _keys_by_value(given: Iterable[Json]) -> dict[str, list[FieldPath]]:
    found = grouped(
        (leaf for values in given for leaf in leaves(values)), lambda leaf: as_text(leaf[1])
    )
    return {text: [path for path, _ in alike] for text, alike in found.items() if text}


def _source(field: FieldChange, value: Json, known: dict[str, list[FieldPath]]) -> FieldPath:
    if value is None or value == HIDDEN or isinstance(value, dict | list):
        return ()
    text, name = as_text(value), str(field.path[-1]).lower()
    # An image is put together from parts, and an argument has its flag in front.
    texts = [text, *(text.rpartition(sign)[2] for sign in ":=" if sign in text)]
    for own in texts:
        keys = known.get(own, [])
        named = [key for key in keys if str(key[-1]).lower()[:7] == name[:7]]
        is_distinct = len(own) >= _DISTINCT and own not in ("true", "false")
        if len(fitting := named or (keys if is_distinct else [])) == 1:
            return fitting[0]
    return ()
