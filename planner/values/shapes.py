"""Carries out edits on parsed values."""

from collections.abc import Callable

import yaml

from planner.common.errors import PlannerError
from planner.model.values import Edit, Shape
from planner.render.helm.values import leaf_paths
from planner.yamlio import reader
from planner.yamlio.fields import Body, FieldPath, Json, get, has, overlay, put, string, without


class DoesNotFit(Exception):
    """The value is not of the form that the shape starts from."""


def pruned(values: Body, path: FieldPath) -> Body:
    """Without a value, and without the maps that this leaves empty."""
    values = without(values, path)
    return pruned(values, path[:-1]) if len(path) > 1 and get(values, *path[:-1]) == {} else values


def edited(values: Body, edit: Edit) -> Body:
    """A move whose old key is not set does nothing, so this serves for one file of several."""
    moves = [move for move in edit.moves if has(values, move.old)]
    arriving = [
        (move.new, reshaped(put({}, move.inside, get(values, *move.old)), move.shape))
        for move in moves
    ]
    for move in moves:
        values = pruned(values, move.old)
    for key, value in [*arriving, *edit.settings]:
        values = put(values, key, overlay(get(values, *key), value))
    return values


def overwrites(values: Body, edit: Edit) -> bool:
    """Whether it changes a value that is set, and that it does not move away."""
    after, staying = edited(values, edit), values
    for move in (m for m in edit.moves if m.old != m.new or m.shape is not Shape.SAME):
        staying = without(staying, move.old)
    kept = ((key, get(staying, *key)) for key in leaf_paths(staying))
    return any(own != {} and (not has(after, key) or get(after, *key) != own) for key, own in kept)


def new_leaves(values: Body, edit: Edit) -> list[FieldPath]:
    """The values that are at the edit's new keys afterwards."""
    after = edited(values, edit)
    return [leaf for key in edit.targets for leaf in leaf_paths(get(after, *key), key)]


def fits(value: Json, shape: Shape) -> bool:
    try:
        reshaped(value, shape)
    except DoesNotFit:
        return False
    return True


def reshaped(value: Json, shape: Shape) -> Json:
    if shape is Shape.SAME:
        return value
    wanted, change = _SHAPES[shape]
    if not isinstance(value, wanted) or (result := change(value)) is None:
        raise DoesNotFit
    return result


def _by_name(items: list[Json]) -> Json:
    names = [string(item, "name") for item in items]
    if not items or not all(names) or len(set(names)) < len(names):
        return None
    if all(item.keys() == {"name", "value"} for item in items):
        return {item["name"]: item["value"] for item in items}
    return {item["name"]: without(item, ("name",)) for item in items}


def _named_items(entries: Body) -> Json:
    if not entries or not all(isinstance(item, dict) for item in entries.values()):
        return None
    return [{"name": name, **item} for name, item in entries.items()]


def parsed(text: str) -> Json:
    """The map or list that a text holds, or None."""
    try:
        value = None if "{{" in text else reader.single(text, "")
    except PlannerError:
        return None
    return value if isinstance(value, dict | list) else None


def _registry(image: str) -> str | None:
    first, slash, _ = image.partition("/")
    return first if slash and ("." in first or ":" in first or first == "localhost") else None


def _tag(image: str) -> str | None:
    return None if "@" in image else image.rpartition("/")[2].partition(":")[2] or None


def _without_registry(image: str) -> str | None:
    return image.partition("/")[2] if _registry(image) else None


def _without_tag(image: str) -> str | None:
    return image.rpartition(":")[0] if _tag(image) else None


_SHAPES: dict[Shape, tuple[type | tuple[type, ...], Callable[[Json], Json]]] = {
    Shape.NEGATED: (bool, lambda value: not value),
    Shape.ONLY_ITEM: (list, lambda items: items[0] if len(items) == 1 else None),
    Shape.IN_A_LIST: ((str, int, dict), lambda value: [value]),
    Shape.BY_NAME: (list, _by_name),
    Shape.NAMED_ITEMS: (dict, _named_items),
    Shape.PAIRS: (dict, lambda entries: [{"name": k, "value": v} for k, v in entries.items()]),
    Shape.PARSED: (str, parsed),
    Shape.AS_TEXT: ((dict, list), lambda value: yaml.safe_dump(value, sort_keys=False)),
    Shape.REGISTRY: (str, _registry),
    Shape.WITHOUT_REGISTRY: (str, _without_registry),
    Shape.REPOSITORY: (str, lambda image: _without_tag(_without_registry(image) or "")),
    Shape.WITHOUT_TAG: (str, _without_tag),
    Shape.TAG: (str, _tag),
}
