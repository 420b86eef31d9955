"""Finds the way through a CRD's schema, beside an object."""

from collections.abc import Iterator
from typing import Any

from planner.yamlio.fields import Body, Json, get, mapping, sequence, strings

KEEPS_UNKNOWN = "x-kubernetes-preserve-unknown-fields"
CEL_RULES = "x-kubernetes-validations"
ENVELOPE = ("apiVersion", "kind", "metadata")


def item_schema(schema: Body) -> Body:
    """A list that keeps unknown fields keeps those of its items."""
    items = mapping(schema, "items")
    return {**items, KEEPS_UNKNOWN: True} if items and schema.get(KEEPS_UNKNOWN) else items


def child_schema(schema: Body, key: str | int) -> Body | None:
    """None for a field that the schema does not declare."""
    if isinstance(key, int):
        return item_schema(schema)
    found = get(schema, "properties", key)
    if found is None:
        found = schema.get("additionalProperties")
    return None if found in (None, False) else mapping(found)


def children(value: Json) -> Iterator[tuple[Any, Json]]:
    if isinstance(value, dict):
        yield from value.items()
    elif isinstance(value, list):
        yield from enumerate(value)


def counterpart(schema: Body, old: Json, key: str | int, item: Json) -> Json:
    """What the old value has for this child. An item has one only in a list with keys."""
    if isinstance(key, str):
        return get(old, key)
    keys = strings(schema, "x-kubernetes-list-map-keys")
    same = (one for one in sequence(old) if all(get(one, k) == get(item, k) for k in keys))
    return next(same, None) if keys else None
