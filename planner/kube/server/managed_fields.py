"""The fields that a manager owns in a live object, as `metadata.managedFields` has them.

In `fieldsV1`, `f:NAME` leads to a field, and `k:KEYS` to the item of a list that has those keys.
"""

import json
from collections.abc import Iterator
from contextlib import suppress

from planner.yamlio.fields import Body, FieldPath, Json, get, mapping, mappings, sequence


def entries(live: Body) -> list[Body]:
    """One for each manager and way of writing. The status is not applied, so it is left out."""
    found = mappings(live, "metadata", "managedFields")
    return [entry for entry in found if entry.get("subresource") != "status"]


def paths(fields: Json, value: Json, at: FieldPath = ()) -> Iterator[FieldPath]:
    if not fields:
        yield at
    for key, inner in mapping(fields).items():
        if (step := _step(key, value)) is not None:
            yield from paths(inner, get(value, step), (*at, step))


def with_owned(result: Json, live: Json, fields: Json) -> Json:
    """Puts back each of these fields that `result` lacks, as the live object has it."""
    if not fields:
        return live if result is None else result
    for key, inner in mapping(fields).items():
        if (step := _step(key, live)) is None or (had := get(live, step)) is None:
            continue
        if isinstance(step, str):
            result = {**mapping(result), step: with_owned(get(result, step), had, inner)}
        elif (place := _step(key, result)) is None:
            result = [*sequence(result), with_owned(_keys(key), had, inner)]
        else:
            own = with_owned(result[place], had, inner)
            result = [own if number == place else item for number, item in enumerate(result)]
    return result


def _keys(key: str) -> Body:
    with suppress(ValueError):
        return mapping(json.loads(key[2:]))
    return {}


def _step(key: str, value: Json) -> str | int | None:
    if key.startswith("f:"):
        return key[2:]
    wanted = _keys(key).items() if key.startswith("k:") else None
    items = enumerate({"protocol": "TCP", **mapping(item)} for item in sequence(value))
    return next(
        (n for n, item in items if wanted and all(item.get(k) == v for k, v in wanted)), None
    )
