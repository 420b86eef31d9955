"""Reaching into parsed manifests. Any field may be absent or of the wrong type; nothing raises.

Parsed values are shared between objects and never changed in place.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

from jsonpointer import JsonPointer, JsonPointerException

Json = Any
Body = dict[str, Any]
FieldPath = tuple[str | int, ...]


def get(value: Json, *path: str | int) -> Json:
    for step in path:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and isinstance(step, int) and step < len(value):
            value = value[step]
        else:
            return None
    return value


def has(value: Json, path: FieldPath) -> bool:
    """Whether the field is written at all, even as null."""
    parent, last = get(value, *path[:-1]), path[-1]
    if isinstance(parent, list):
        return isinstance(last, int) and last < len(parent)
    return isinstance(parent, dict) and last in parent


def mapping(value: Json, *path: str | int) -> Body:
    found = get(value, *path)
    return found if isinstance(found, dict) else {}


def sequence(value: Json, *path: str | int) -> list[Json]:
    found = get(value, *path)
    return found if isinstance(found, list) else []


def mappings(value: Json, *path: str | int) -> list[Body]:
    return [item for item in sequence(value, *path) if isinstance(item, dict)]


def string(value: Json, *path: str | int) -> str:
    found = get(value, *path)
    return found if isinstance(found, str) else ""


def strings(value: Json, *path: str | int) -> list[str]:
    return [item for item in sequence(value, *path) if isinstance(item, str)]


def integer(value: Json, *path: str | int) -> int | None:
    found = get(value, *path)
    return found if type(found) is int else None


@cache
def _steps(pattern: str) -> tuple[str, ...]:
    return tuple(filter(None, pattern.replace("[]", ".[]").split(".")))


def select(value: Json, pattern: str) -> list[tuple[FieldPath, Json]]:
    """The non-null values at a dotted pattern: `[]` is every item, and `*` every key."""
    found: list[tuple[FieldPath, Json]] = [((), value)]
    for step in _steps(pattern):
        if step == "[]":
            found = [((*at, n), v) for at, item in found for n, v in enumerate(sequence(item))]
        elif step == "*":
            found = [((*at, key), v) for at, item in found for key, v in mapping(item).items()]
        else:
            found = [
                ((*at, step), item[step])
                for at, item in found
                if isinstance(item, dict) and item.get(step) is not None
            ]
        if not found:
            break
    return found


def leaves(value: Json, at: FieldPath = ()) -> Iterator[tuple[FieldPath, Json]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, (*at, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from leaves(item, (*at, index))
    else:
        yield at, value


def dotted(path: FieldPath, body: Json = None) -> str:
    """`spec.containers[web].image`: an item goes by its name in `body`, or else by its index."""
    shown = ""
    for step in path:
        body = get(body, step)
        shown += f"[{string(body, 'name') or step}]" if isinstance(step, int) else f".{step}"
    return shown.removeprefix(".")


def pointer(path: FieldPath) -> str:
    return str(JsonPointer.from_parts(path).path)


def from_pointer(text: str, body: Json) -> FieldPath:
    """A number is an index where `body` has a list. Empty if it is no JSON pointer."""
    try:
        parts = JsonPointer(text).parts
    except JsonPointerException:
        return ()
    path: list[str | int] = []
    for part in parts:
        path.append(int(part) if isinstance(body, list) and part.isdecimal() else part)
        body = get(body, path[-1])
    return tuple(path)


def within(path: FieldPath, outer: FieldPath) -> bool:
    return path[: len(outer)] == outer


def put(value: Json, path: FieldPath, item: Json) -> Json:
    """A copy of `value` with `item` at `path`."""
    if not path:
        return item
    step = path[0]
    if isinstance(value, list) and isinstance(step, int) and step < len(value):
        return [*value[:step], put(value[step], path[1:], item), *value[step + 1 :]]
    return {**mapping(value), step: put(get(value, step), path[1:], item)}


def without(value: Json, path: FieldPath) -> Json:
    """A copy of `value` that lacks the key at `path`."""
    parent = get(value, *path[:-1])
    if not isinstance(parent, dict) or path[-1] not in parent:
        return value
    return put(value, path[:-1], {key: v for key, v in parent.items() if key != path[-1]})


def merge_patch(target: Json, patch: Json) -> Json:
    """RFC 7386: maps merge, null removes, and anything else replaces."""
    if not isinstance(patch, dict):
        return patch
    merged = dict(mapping(target))
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = merge_patch(merged.get(key), value)
    return merged


def overlay(base: Json, over: Json) -> Json:
    """Maps merge. Unlike in a merge patch a null stays, since it removes the chart's default."""
    if isinstance(base, dict) and isinstance(over, dict):
        return {**base, **{key: overlay(base.get(key), value) for key, value in over.items()}}
    return over
