"""Where a value may belong now, likeliest first. These are guesses: only a render decides."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from planner.model.values import Edit, Move, Setting, Shape
from planner.render.helm.values import all_paths, leaf_paths, prefixes
from planner.values import value_uses
from planner.values.chart_keys import ChartKeys
from planner.values.effects import Effect
from planner.values.rendered_fields import Fields, Owner
from planner.values.shapes import fits
from planner.yamlio.fields import Body, FieldPath, Json, get, has, mapping, within

_SHAPES_INTO = {
    dict: (Shape.BY_NAME, Shape.PARSED),
    list: (Shape.NAMED_ITEMS, Shape.PAIRS, Shape.PARSED, Shape.IN_A_LIST),
    str: (Shape.ONLY_ITEM, Shape.AS_TEXT),
    int: (Shape.ONLY_ITEM,),
}
_SPLITS = (
    {"registry": Shape.REGISTRY, "repository": Shape.REPOSITORY, "tag": Shape.TAG},
    {"registry": Shape.REGISTRY, "repository": Shape.WITHOUT_REGISTRY},
    {"repository": Shape.WITHOUT_TAG, "tag": Shape.TAG},
)
_SWITCHES = frozenset(["enabled", "create"])
_NEGATIONS = {"disa", "skip", "no", "not"}


@cache
def _words(name: str) -> frozenset[str]:
    """Cut short, so that `replicas` and `replicaCount` share one."""
    found = re.findall("[A-Z]+(?![a-z])|[A-Za-z][a-z0-9]*", name)
    return frozenset(word.lower().removesuffix("s")[:4] or "s" for word in found)


def words(names: Iterable[object]) -> frozenset[str]:
    return _words_of_all(tuple(names))


@cache
def _words_of_all(names: tuple[object, ...]) -> frozenset[str]:
    return frozenset().union(*(_words(str(name)) for name in names))


def _overlap(one: frozenset[object], other: frozenset[object]) -> float:
    return 2 * len(one & other) / (len(one) + len(other)) if one and other else 0


class Candidates:
    def __init__(self, old: ChartKeys, new: ChartKeys, hints: str) -> None:
        """`hints` are the chart's messages and notes."""
        self._old, self._new = old, new
        self._hints = re.split(r"\n|(?<=[a-z`])\. ", hints)

    @cached_property
    def added(self) -> list[FieldPath]:
        """The keys that only the new chart has."""
        return sorted(self._new.known - self._old.known)

    def edits(
        self, key: FieldPath, values: Body, effect: Effect, is_read: bool, first: list[FieldPath]
    ) -> Iterator[Edit]:
        value = get(values, *key)
        if is_read or key in self._new.known:
            yield from self._in_place(key, value, effect)
        for target in dict.fromkeys([*first, *self.ranked(key, value, effect, is_read)]):
            if is_free(target, key, values):
                yield from self.to_key(key, value, target, effect)

    def ranked(
        self, key: FieldPath, value: Json, effect: Effect, is_read: bool = False
    ) -> list[FieldPath]:
        around = frozenset(name for at in effect.landed[:5] for name in value_uses.names_around(at))
        owners = words(at.field.owner.name for at in effect.landed[:5])
        inner = frozenset(mapping(value))
        old_inner = frozenset(mapping(self._old.defaults, *key))
        name, whole, last = ".".join(map(str, key[-2:])), words(key), words(key[-1:])
        hinted = {
            word
            for hint in self._hints
            if name in hint or f"`{key[-1]}`" in hint
            for word in re.findall(r"\w[\w.-]*\w", hint)
        }

        own_names = (last, *map(_words, around))

        def score(target: FieldPath) -> float:
            children = frozenset(mapping(self._new.defaults, *target))
            own_last = words(target[-1:])
            return (
                1.5 * _overlap(whole, words(target))
                + _overlap(last, own_last)
                + 0.3 * (key[-1] == target[-1])
                + 0.6 * max((_overlap(_words(n), own_last) for n in around), default=0)
                + 0.3 * (own_last <= owners)
                + 0.8 * len(inner & children) / (len(inner) or 1)
                + 0.6 * _overlap(old_inner, children)
                + 0.7 * (target not in self._old.known)
                + 0.4 * (key[:-1] == target[:-1] or within(target, key))
                + 1.2 * (".".join(map(str, target)) in hinted and not within(key, target))
                - 0.03 * len(target)
            )

        def is_related(target: FieldPath) -> bool:
            """A key that the old chart had too is in use, so a word in common is not enough."""
            # The parts of a block that the chart defines get a search of their own.
            if target not in self._old.known and not (old_inner and last.isdisjoint(words(target))):
                return True
            if ".".join(map(str, target)) in hinted or within(target, key):
                return True
            if (inner - _SWITCHES) & mapping(self._new.defaults, *target).keys():
                return True
            if _own_name(key) <= words(target):
                return True
            is_part = any(_own_name(target) <= name for name in own_names)
            return is_part and _is_a(value, self._new.type_of(target) or type(value))

        # A chart that now prints the whole map wants the name that it used to give the value.
        siblings = {(*key[:-1], name) for name in around if is_read and not mapping(value)}
        targets = (k for k in self._new.known | siblings if k != key and is_related(k))
        scored = sorted((-score(target), target) for target in targets)
        return [target for points, target in scored if -points >= 0.55]

    def in_config_maps(self, effect: Effect, now: Fields) -> Iterator[FieldPath]:
        """A flag may have become a variable, read from a ConfigMap that a map of values fills."""
        for at in effect.landed[:1]:
            for name, entry in value_uses.config_map_entries(at, now):
                data = {f.path[-1] for f in now.by_owner.get(Owner("ConfigMap", name), ())}
                maps = (
                    (len(data & mapping(self._new.defaults, *k).keys()), k) for k in self._new.known
                )
                shared, home = max(maps, default=(0, ()))
                if shared:
                    yield (*home, entry)

    def to_key(
        self, key: FieldPath, value: Json, target: FieldPath, effect: Effect
    ) -> Iterator[Edit]:
        takes_a_name = "existing" in str(target[-1]).lower()
        if takes_a_name and isinstance(value, str) and "\n" in value.strip():
            return
        wanted = self._new.type_of(target)
        is_open = wanted in (dict, None) and not mapping(self._new.defaults, *target)
        if wanted is None or _is_a(value, wanted):
            negated = bool(words(key[-1:]) & _NEGATIONS) != bool(words(target[-1:]) & _NEGATIONS)
            shape = Shape.NEGATED if negated and isinstance(value, bool) else Shape.SAME
            yield Edit((Move(key, target, shape),))
        if wanted and not _is_a(value, wanted):
            shapes = _SHAPES_INTO.get(wanted, ())
            if takes_a_name:
                shapes = tuple(shape for shape in shapes if shape is not Shape.AS_TEXT)
            yield from (Edit((Move(key, target, s),)) for s in shapes if fits(value, s))
        if wanted is list and not isinstance(value, dict | list):
            fields = self._fields_of_an_item(target, effect)
            yield from (Edit((Move(key, target, Shape.IN_A_LIST, field),)) for field in fields)
        if is_open and target not in self._old.known:
            yield from self._with_a_level(key, value, target, effect)
            if wanted is dict:
                yield Edit((Move(key, (*target, key[-1])),))

    def _fields_of_an_item(self, target: FieldPath, effect: Effect) -> list[FieldPath]:
        """Those of the default's item, or else the end of the field where the value landed."""
        if own := list(leaf_paths(mapping(self._new.defaults, *target, 0))):
            return own[:2]
        path = effect.landed[0].field.path if effect.landed else ()
        ends = (path[n + 1 :] for n, step in enumerate(path[:-1]) if _words(step) <= words(target))
        return list[FieldPath](ends)[:1]

    def _in_place(self, key: FieldPath, value: Json, effect: Effect) -> Iterator[Edit]:
        wanted, children = self._new.type_of(key), mapping(self._new.default_like(key))
        for parts in _SPLITS:
            below = key if wanted is dict else key[:-1]
            if all(fits(value, s) and (*below, n) in self._new.known for n, s in parts.items()):
                yield Edit(tuple(Move(key, (*below, n), s) for n, s in parts.items()))
        if wanted and not _is_a(value, wanted):
            yield from self.to_key(key, value, key, effect)
            for name in [name for name, v in children.items() if _is_a(value, type(v))][:4]:
                yield Edit((Move(key, (*key, name)),))
        else:
            yield from self._with_a_level(key, value, key, effect)

    def _with_a_level(
        self, key: FieldPath, value: Json, target: FieldPath, effect: Effect
    ) -> Iterator[Edit]:
        """Each entry gains a level, which the old chart used to put into the field's name."""
        if not mapping(value) or not all(map(mapping, value.values())):
            return
        given = words([*key, *(step for path in all_paths(value) for step in path)])
        names = (name for at in effect.landed[:5] for name in value_uses.names_around(at))
        for level in [n for n in dict.fromkeys(names) if not _words(n) <= given | {"arg"}][:2]:
            yield Edit(tuple(Move((*key, entry), (*target, entry, level)) for entry in value))

    def nulls(self, key: FieldPath, values: Body, effect: Effect) -> Iterator[Edit]:
        """New defaults that hold what the value used to take away."""
        texts = {field.text for field in effect.removed} | {f.path[-1] for f in effect.removed}

        def score(target: FieldPath) -> float:
            default = get(self._new.defaults, *target)
            named = {step for path in all_paths(default) for step in path}
            shared = len((value_uses.texts_of(default) | named) & texts)
            return min(shared, 1) + 2 * _overlap(words(key[-2:]), words(target[-2:]))

        homes = self._old.known | {()}
        fresh = [k for k in self.added if mapping(self._new.defaults, *k) and k[:-1] in homes]
        for target in sorted(fresh, key=lambda k: (-score(k), k))[:3]:
            if not has(values, target):
                yield Edit(settings=(Setting(target, None),))

    def switches(self, key: FieldPath, values: Body) -> Iterator[Edit]:
        """New keys that may decide whether the chart renders that part at all."""
        for target in self.added:
            if within(key, target[:-1]) and not has(values, target):
                default = get(self._new.defaults, *target)
                is_gate = default is False and target[-1] in _SWITCHES
                for choice in [True] if is_gate else self._new.choices(target):
                    if choice != default:
                        yield Edit(settings=(Setting(target, choice),))


def _is_a(value: Json, wanted: type) -> bool:
    if wanted in (dict, list, bool) or isinstance(value, dict | list | bool):
        return isinstance(value, wanted) and (wanted is bool) == isinstance(value, bool)
    return True


def is_free(target: FieldPath, key: FieldPath, values: Body) -> bool:
    """Moving there would overwrite nothing else that the user sets."""
    value = get(values, *key)
    rest = {path for path in all_paths(values) if not within(path, key)}
    arriving = {(*target, *path) for path in all_paths(value)} or {target}
    above = set(prefixes(target))
    return not any(
        not isinstance(get(values, *path), dict) or (path == target and not mapping(value))
        for path in rest & (arriving | above)
    )


def keeps_name(key: FieldPath, edit: Edit) -> bool:
    return all(_own_name(key) <= words(target) for target in edit.targets)


def _own_name(key: FieldPath) -> frozenset[str]:
    """`enabled` says nothing, so for that it is the name above."""
    return words([step for step in key if step not in _SWITCHES][-1:])
