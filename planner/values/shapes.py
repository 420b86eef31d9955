"""Carries out edits on parsed values."""

import json
from collections.abc import Callable, Iterator
from functools import reduce

import yaml

from planner.common.errors import PlannerError
from planner.common.groups import grouped
from planner.kube.images import Image
from planner.model.values import Edit, Move, Setting, Shape
from planner.render.helm.values import leaf_paths, prefixes, put_all
from planner.values.texts import scalar
from planner.yamlio import reader
from planner.yamlio.fields import (
    Body,
    FieldPath,
    Json,
    get,
    has,
    leaves,
    mapping,
    overlay,
    put,
    string,
    without,
)


class DoesNotFit(Exception):
    """The value is not of the form that the shape starts from."""


def pruned(values: Body, *paths: FieldPath) -> Body:
    """Without these values, and without the maps that this leaves empty."""
    kept = dict(values)
    for name, own in grouped(paths, lambda path: str(path[0])).items():
        inner = mapping(values, name)
        if (name,) in own:
            kept.pop(name, None)
        elif inner and not (rest := pruned(inner, *(path[1:] for path in own))):
            del kept[name]
        elif inner:
            kept[name] = rest
    return kept


def edited(values: Body, edit: Edit) -> Body:
    """A move whose old key is not set does nothing, so this serves for one file of several."""
    staying = pruned(values, *(move.old for move in edit.moves))
    return mapping(overlay(staying, put_all({}, arriving(values, edit))))


def arriving(values: Body, edit: Edit) -> list[Setting]:
    """The new keys, each with its value."""
    found = []
    for key, moves in grouped(edit.moves, lambda move: move.new).items():
        parts = [reshaped(get(values, *m.old), m) for m in moves if has(values, m.old)]
        if parts and moves[0].shape is Shape.IN_A_TEXT:
            if len(parts) < len(moves):
                raise DoesNotFit
            parts = ["".join(parts)]
        elif parts and all(move.shape is Shape.IN_A_LIST for move in moves):
            parts = [[reduce(overlay, (items[0] for items in parts))]]
        found += [Setting(key, reduce(overlay, parts))] if parts else []
    return [*found, *edit.settings]


def claims(values: Body, edit: Edit) -> list[Setting]:
    """As `arriving`, but several edits can each have their own fields of one item of a list."""
    in_lists = {move.new for move in edit.moves if move.shape is Shape.IN_A_LIST}
    return [
        own
        for key, value in arriving(values, edit)
        for own in (
            [Setting(path, leaf) for path, leaf in leaves(value, key)]
            if key in in_lists
            else [Setting(key, value)]
        )
    ]


def overwritten(values: Body, edit: Edit) -> list[FieldPath]:
    """The values that are set, that it does not move away, and that it would change."""
    leaving = {m.old for m in edit.moves if m.old != m.new or m.shape is not Shape.SAME}
    overriding = {move.new for move in edit.moves if move.overrides}
    found = (
        own
        for key, value in arriving(values, edit)
        if key not in overriding
        for own in _in_the_way(values, key, value)
    )
    return [key for key in found if leaving.isdisjoint(prefixes(key))]


def _in_the_way(values: Body, key: FieldPath, value: Json) -> Iterator[FieldPath]:
    for leaf in leaf_paths(value, key):
        wanted = get(value, *leaf[len(key) :])
        above = (path for path in prefixes(leaf[:-1]) if has(values, path))
        yield from (path for path in above if not isinstance(get(values, *path), dict | None))
        if has(values, leaf) and get(values, *leaf) not in (wanted, {}) and wanted != {}:
            yield from leaf_paths(get(values, *leaf), leaf)


def fits(value: Json, move: Move) -> bool:
    try:
        reshaped(value, move)
    except DoesNotFit:
        return False
    return True


def reshaped(value: Json, move: Move) -> Json:
    if move.shape is Shape.SAME:
        return value
    if move.shape is Shape.REPLACED:
        if value != json.loads(move.detail[0]):
            raise DoesNotFit
        return json.loads(move.detail[1])
    wanted, change = _SHAPES[move.shape]
    if not isinstance(value, wanted) or (result := change(value, *move.detail)) is None:
        raise DoesNotFit
    return result


def replacing(key: FieldPath, value: Json, new: Setting) -> Move:
    """The move that gives a new key this value."""
    if new.value == value:
        return Move(key, new.key)
    if isinstance(value, bool) and isinstance(new.value, bool):
        return Move(key, new.key, Shape.NEGATED)
    return Move(key, new.key, Shape.REPLACED, (json.dumps(value), json.dumps(new.value)))


def _split(text: str, sign: str) -> Json:
    return [part.strip() for part in text.split(sign)] if sign in text.strip() else None


def _joined(items: list[Json], sign: str) -> Json:
    return sign.join(map(scalar, items)) if len(items) > 1 and all(map(scalar, items)) else None


def _part(text: str) -> Json:
    """As in `host:5432`, a part that is a number is one."""
    return int(text) if text.isdecimal() and str(int(text)) == text else text or None


def _each_in_a_map(items: list[Json], field: str) -> Json:
    return [{field: item} for item in items] if all(map(scalar, items)) else None


def _each_from_a_map(items: list[Json], field: str) -> Json:
    fit = all(mapping(item).keys() == {field} for item in items)
    return [item[field] for item in items] if fit else None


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
    return Image.parse(image).registry or None


def _tag(image: str) -> str | None:
    return None if "@" in image else image.rpartition("/")[2].partition(":")[2] or None


def _without_registry(image: str) -> str | None:
    return image.partition("/")[2] if _registry(image) else None


def _without_tag(image: str) -> str | None:
    return image.rpartition(":")[0] if _tag(image) else None


_SHAPES: dict[Shape, tuple[type | tuple[type, ...], Callable[..., Json]]] = {
    Shape.NEGATED: (bool, lambda value: not value),
    Shape.ONLY_ITEM: (list, lambda items: items[0] if len(items) == 1 else None),
    Shape.IN_A_LIST: ((str, int, dict), lambda value, *field: [put({}, field, value)]),
    Shape.EACH_IN_A_MAP: (list, _each_in_a_map),
    Shape.EACH_FROM_A_MAP: (list, _each_from_a_map),
    Shape.BY_NAME: (list, _by_name),
    Shape.NAMED_ITEMS: (dict, _named_items),
    Shape.PAIRS: (dict, lambda entries: [{"name": k, "value": v} for k, v in entries.items()]),
    Shape.PARSED: (str, parsed),
    Shape.AS_TEXT: ((dict, list), lambda value: yaml.safe_dump(value, sort_keys=False)),
    Shape.SPLIT: (str, _split),
    Shape.JOINED: (list, _joined),
    Shape.BEFORE: (str, lambda text, sign: _part(text.rpartition(sign)[0])),
    Shape.AFTER: (
        str,
        lambda text, sign: _part(text.rpartition(sign)[2]) if sign in text else None,
    ),
    Shape.IN_A_TEXT: ((str, int), lambda value, start, end: f"{start}{value}{end}"),
    Shape.REGISTRY: (str, _registry),
    Shape.WITHOUT_REGISTRY: (str, _without_registry),
    Shape.REPOSITORY: (str, lambda image: _without_tag(_without_registry(image) or "")),
    Shape.WITHOUT_TAG: (str, _without_tag),
    Shape.TAG: (str, _tag),
}
