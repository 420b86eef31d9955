"""What each way of applying leaves of the live object."""

from enum import Enum
from typing import NamedTuple

from planner.kube.builtin import FieldType
from planner.kube.server import managed_fields
from planner.yamlio.fields import Body, Json, get, mapping, sequence


class Mode(Enum):
    CLIENT = "client-side apply"
    SERVER = "server-side apply"
    REPLACE = "Replace=true"


class Ownership(NamedTuple):
    """What an apply may remove from the live object, if the new manifest lacks it."""

    #: The fields that it knows as its own, as a manifest.
    own: Body | None
    #: By manager, the fields that stay all the same, as `fieldsV1`.
    others: tuple[tuple[str, Body], ...] = ()


def applied(live: Body, new: Body, field_type: FieldType, mode: Mode, owners: Ownership) -> Body:
    result = merged(live, owners.own, new, field_type, mode)
    for _, fields in owners.others:
        result = managed_fields.with_owned(result, live, fields)
    return mapping(result)


# When client-side apply changes one of these, it clears every key that the manifest lacks.
_RETAIN_KEYS = frozenset({"DeploymentStrategy", "Volume", "PodResourceClaim"})


def merged(live: Json, old: Json, new: Json, field_type: FieldType, mode: Mode) -> Json:
    """What the old manifest set and the new one does not is removed; the rest of `live` stays."""
    if mode is Mode.REPLACE:
        return new
    if isinstance(new, dict) and isinstance(live, dict):
        return _merged_map(live, mapping(old), new, field_type, mode)
    if isinstance(new, list) and isinstance(live, list) and field_type.merge_key:
        before = {item_key(item, field_type, mode): item for item in sequence(old)}
        present = {item_key(item, field_type, mode): item for item in live}
        keys = [item_key(item, field_type, mode) for item in new]
        own = [
            merged(present.get(key), before.get(key), item, field_type.child(), mode)
            for key, item in zip(keys, new, strict=True)
        ]
        if mode is Mode.CLIENT and len(present) == len(live) and len(set(keys)) < len(keys):
            # Several items with the key of a live one are all patched into that one.
            first = {key: keys.index(key) for key in keys if key in present}
            own = [own[n] for n, key in enumerate(keys) if first.get(key, n) == n]
        named = {*keys, *before}
        return own + [item for key, item in present.items() if key not in named]
    return new


def item_key(item: Json, list_type: FieldType, mode: Mode) -> tuple[str, ...]:
    names = list_type.keys if mode is Mode.SERVER else (list_type.merge_key,)
    return tuple(str(get(item, name) or ("TCP" if name == "protocol" else "")) for name in names)


def _merged_map(live: Body, old: Body, new: Body, field_type: FieldType, mode: Mode) -> Body:
    clears = mode is Mode.CLIENT and field_type.name in _RETAIN_KEYS and new != old
    result = {key: v for key, v in live.items() if key in new or not (clears or key in old)}
    for key, value in new.items():
        # To server-side apply, a null block is an empty one: what nobody owns stays in it.
        emptied = mode is Mode.SERVER and value in (None, {}) and isinstance(live.get(key), dict)
        if value is not None or emptied:
            own = {} if emptied else value
            result[key] = merged(live.get(key), old.get(key), own, field_type.child(key), mode)
        if (old.get(key) and not result[key]) if emptied else value is None:
            result.pop(key, None)
    return result
