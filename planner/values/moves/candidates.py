"""Where a lost value may belong now, and in which shape. Only a render decides."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from planner.common.groups import grouped
from planner.model.values import Move, Setting, Shape
from planner.render.helm.values import all_paths, prefixes
from planner.values import shapes
from planner.values.moves.likeness import Likeness
from planner.values.moves.losses import Loss
from planner.values.moves.suspects import kind_of
from planner.values.texts import GATES, own_name, scalar, words
from planner.yamlio.fields import Body, FieldPath, Json, get, has, leaves, mapping, within


class Width(NamedTuple):
    """How much one round of the search tries for each value. Many marks can hide each other."""

    #: Keys that get the value itself.
    moves: int
    #: Keys without a default that get a mark, and maps that get an entry.
    empty_keys: int
    maps: int
    switches: int
    #: Every key that only the new chart has is tried too.
    is_whole_chart: bool = False


#: The last repeats what has not shown, without what has.
WIDTHS = (
    Width(1, 0, 4, 2),
    Width(3, 3, 12, 6),
    Width(5, 6, 12, 20, True),
    Width(5, 6, 12, 0, True),
)
_INTO: dict[type, list[tuple[Shape, tuple[str, ...]]]] = {
    dict: [(Shape.BY_NAME, ()), (Shape.PARSED, ())],
    list: [
        *((shape, ()) for shape in (Shape.NAMED_ITEMS, Shape.PAIRS, Shape.PARSED)),
        *((Shape.SPLIT, (sign,)) for sign in ", "),
        (Shape.IN_A_LIST, ()),
    ],
    str: [(Shape.ONLY_ITEM, ()), *((Shape.JOINED, (sign,)) for sign in ", "), (Shape.AS_TEXT, ())],
    int: [(Shape.ONLY_ITEM, ())],
}


def moves_to(key: FieldPath, value: Json, target: FieldPath, wanted: type | None) -> list[Move]:
    """As it is, or in each shape that gives it the type that the chart wants."""
    if wanted is None or kind_of(wanted) == kind_of(type(value)):
        return [Move(key, target)]
    moves = (Move(key, target, shape, detail) for shape, detail in _INTO.get(wanted, ()))
    return [move for move in moves if shapes.fits(value, move)]


def translated(key: FieldPath, moves: Sequence[Move]) -> Iterator[tuple[FieldPath, Move]]:
    """Where it would be if it had gone with its nearest neighbours, each with such a move."""
    for home in reversed(prefixes(key[:-1])):
        near = (move for move in moves if within(move.old, home))
        homes = {move.new[: len(move.new) - len(move.old) + len(home)]: move for move in near}
        yield from (((*new, *key[len(home) :]), move) for new, move in homes.items() if new != home)
    # The whole chart may have become one part of a larger one.
    above = {m.new[: -len(m.old)]: m for m in moves if m.new[1:][-len(m.old) :] == m.old}
    yield from (((*home, *key), move) for home, move in above.items())


class Candidates:
    def __init__(self, likeness: Likeness, values: Body, roots: dict[FieldPath, FieldPath]) -> None:
        """`roots` has, for a value, its first key that the new chart reads in another way."""
        self.likeness, self._values, self._roots = likeness, values, roots
        self.old, self.new = likeness.old, likeness.new
        self._ranked: dict[FieldPath, list[FieldPath]] = {}

    def root(self, key: FieldPath) -> FieldPath:
        """The largest block around it that may have moved."""
        return self._roots.get(key, key[:-1] or key)

    def closest(self, loss: Loss, block: FieldPath = ()) -> list[FieldPath]:
        """To the value, or to a block that it is in."""
        key = block or loss.key
        if key not in self._ranked:
            names = [at.field.path[-1] for at in loss.reach.landings[:3] if key == loss.key]
            ranked = self.likeness.ranked(key, get(self._values, *key), names)
            # A new subchart has many keys, which are for a value of a subchart, or of its name.
            charts = self.new.charts - self.old.charts if key[:1] not in self.old.charts else ()
            far = {chart for chart in charts if not words(chart) & words(key[:1])}
            self._ranked[key] = [target for target in ranked if target[:1] not in far]
        return self._ranked[key]

    def moves(self, losses: Sequence[Loss], known: Sequence[Move], width: Width) -> list[Move]:
        """The likeliest first: each value with its neighbours, in a new shape, with its block."""
        ranked = [one for loss in losses for one in self._moves(loss, known, width)]
        return list(dict.fromkeys(move for _, move in sorted(ranked, key=lambda one: one[0])))

    def _moves(self, loss: Loss, known: Sequence[Move], width: Width) -> Iterator[tuple[int, Move]]:
        key, root = loss.key, self.root(loss.key)
        for target, _ in islice(translated(key, known), 2):
            yield from ((-1, move) for move in self._of_block(key, key, target))
        yield from ((0, move) for move in islice(self._into_items(loss), width.moves))
        if for_all := self._for_all(loss, root):
            yield from ((0, move) for move in for_all)
            if not width.empty_keys:
                return  # A key for one workload would hide it there.
        for block in prefixes(key)[len(root) - 1 :]:
            likely = (t for t in self.closest(loss, block) if self._is_likely(block, t, width))
            found = filter(None, (self._of_block(key, block, target) for target in likely))
            own = [
                m
                for home in [block, *self._maps_for(block)]
                for m in self._of_block(key, block, home)
            ]
            for rank, moves in enumerate([own, *islice(found, width.moves)]):
                yield from ((rank, move) for move in moves)

    def _for_all(self, loss: Loss, root: FieldPath) -> list[Move]:
        """A value that reaches several objects may have become a global one."""
        objects = {at.field.owner[:2] for at in loss.reach.landings}
        homes = (
            k for k in self.closest(loss, root) if k[0] == "global" and k not in self.old.known
        )
        namesakes = (key for key in homes if len(objects) > 1 and own_name(root) <= own_name(key))
        return next((self._of_block(loss.key, root, target) for target in namesakes), [])

    def _into_items(self, loss: Loss) -> Iterator[Move]:
        """A single value may have become a field of the one item of a list that is new."""
        names = [own_name(loss.key), *(words(at.field.path[-1:]) for at in loss.reach.landings[:1])]
        found = (
            one for name in dict.fromkeys(names) for one in self.new.lists_by_field.get(name, ())
        )
        fresh = [(key, field) for key, field in found if self.old.type_of(key) is not list]
        for key, field in sorted(fresh, key=lambda one: -len({*one[0]} & {*loss.key})):
            if scalar(loss.value) and not loss.stays:
                yield Move(loss.key, key, Shape.IN_A_LIST, (field,))

    def gates(self, keys: Iterable[FieldPath], values: Body) -> list[FieldPath]:
        """The new switches that are off, of the blocks that these keys are in."""
        homes = dict.fromkeys(home for key in keys for home in prefixes(key[:-1]))
        found = ((*home, name) for home in homes for name in sorted(GATES))
        off = (key for key in found if get(self.new.defaults, *key) is False)
        return [key for key in off if not has(values, key) and key not in self.old.known]

    def _is_likely(self, block: FieldPath, target: FieldPath, width: Width) -> bool:
        """A text needs no move to a key of another name, since a mark shows where that lands."""
        value = get(self._values, *block)
        if target[0] == "global" != block[0] and not width.empty_keys:
            return False
        if own_name(block) & own_name(target) or target in self.likeness.hinted(block):
            return True
        parts = {key[len(target)] for key in self.new.below(target)}
        parts |= mapping(self.new.defaults, *target).keys()
        if isinstance(value, dict) and parts:
            return not parts.isdisjoint(value)
        is_same_kind = isinstance(value, dict | list) and self.new.type_of(target) in (
            type(value),
            None,
        )
        return is_same_kind and target not in self.old.known

    def _maps_for(self, block: FieldPath) -> list[FieldPath]:
        """New maps beside it whose entries have keys like its own, or are what it was called."""
        names = {*mapping(self._values, *block), *mapping(self.old.defaults, *block)} - GATES
        called = self._called.get(block[-1], frozenset())
        beside = ((*block[:-1], name) for name in mapping(self.new.defaults, *block[:-1]) if names)
        maps = filter(self._takes_blocks, beside)
        return [k for k in maps if names & {*self.new.item_fields(k)} or own_name(k) <= called]

    @cached_property
    def _called(self) -> dict[str | int, frozenset[str]]:
        """For a text among the old defaults, the words of its keys: `collector: logs`."""
        found = grouped(leaves(self.old.defaults), lambda leaf: scalar(leaf[1]))
        return {text: words(path[-1] for path, _ in own) for text, own in found.items()}

    def _takes_blocks(self, key: FieldPath) -> bool:
        """A new map whose entries the user names, each with keys of its own."""
        is_new = key not in self.old.known and get(self.new.defaults, *key) == {}
        return is_new and bool(self.new.item_fields(key))

    def _of_block(self, key: FieldPath, block: FieldPath, target: FieldPath) -> list[Move]:
        """The moves that take the value along if its block goes there."""
        found = []
        for move in self._to(block, target):
            if block == key or move.shape is not Shape.SAME:
                found.append(move)
            else:
                found += (
                    m for k in self._in_block(key, len(block), target) for m in self._to(key, k)
                )
        changing = (move for move in found if move != Move(move.old, move.old))
        return [move for move in changing if self.new.may_read(move.new)]

    def _in_block(self, key: FieldPath, depth: int, block: FieldPath) -> list[FieldPath]:
        """The same place in another block, or else the namesakes that are read there.

        A map of entries may also take the old block as one of them.
        """
        same, entry = (*block, *key[depth:]), (*block, *key[depth - 1 :])
        if same in self.new.known:
            return [same]
        is_same_map = own_name(block) & own_name(key[:depth]) and mapping(
            self._values, *key[: depth + 1]
        )
        if self._takes_blocks(block) and not is_same_map and not within(block, key[:depth]):
            return [entry]
        inside = self.new.below(same[: len(block) + 1]) if len(key) > depth + 1 else []
        namesakes = [other for other in inside if own_name(other) == own_name(key)]
        return [same] if same in namesakes else [*namesakes[:2], same]

    def references(
        self, moves: Sequence[Move], known: Sequence[Move]
    ) -> Iterator[tuple[Move, Setting]]:
        """Old defaults that are gone, and that name a block which has become an entry of a map.

        Each comes with the move that it belongs to. `known` are the moves that are made already.
        """
        entries = {
            key[-1]: move
            for move in (*known, *moves)
            for key in prefixes(move.new[:-1])[1:]
            if self._takes_blocks(key[:-1])
        }
        staying = ((None, key, key) for key in self._blocks)
        moving = ((move, move.old[:-1], move.new[:-1]) for move in moves if move.old[1:])
        for move, old, new in (*staying, *moving) if entries else ():
            for name, text in mapping(self.old.defaults, *old).items():
                is_gone = get(self.new.defaults, *new, name) == "" and not has(
                    self._values, (*old, name)
                )
                if is_gone and scalar(text) in entries:
                    yield move or entries[text], Setting((*new, name), text)

    @cached_property
    def _blocks(self) -> list[FieldPath]:
        return sorted({key[:-1] for key in all_paths(self._values)} - {()})

    def takes(self, loss: Loss, target: FieldPath) -> bool:
        """The new chart has that key for it, or the old chart too took it as any other entry."""
        is_known = self.new.names(target) or loss.key not in self.old.known
        return is_known and Move(loss.key, target) in self._of_block(loss.key, loss.key, target)

    def _to(self, key: FieldPath, target: FieldPath) -> list[Move]:
        value, wanted = get(self._values, *key), self.new.type_of(target)
        if wanted is None:
            return self._to_unknown(key, value, target)
        found = (wanted is list and self._to_list(key, value, target)) or moves_to(
            key, value, target, wanted
        )
        # Any value can be made a text, so the key's name must ask for that.
        is_same_name = own_name(key) == own_name(target)
        found = [move for move in found if move.shape is not Shape.AS_TEXT or is_same_name]
        return [move for move in found if shapes.fits(value, move)]

    def _to_unknown(self, key: FieldPath, value: Json, target: FieldPath) -> list[Move]:
        """The key has no default that tells its type."""
        if target == key and isinstance(value, str) and "\n" in value:
            return moves_to(key, value, target, dict)
        if isinstance(value, bool) and own_name(key) != own_name(target) and key[-1] != target[-1]:
            return []
        has_parts = self.new.has_parts(target) or self.new.takes_any_entry(target)
        is_declared = has(self.new.defaults, target) or target not in self.new.known
        fits = is_declared or has_parts == isinstance(value, dict | list)
        return [Move(key, target)] if fits else []

    def _to_list(self, key: FieldPath, value: Json, target: FieldPath) -> list[Move]:
        """For a list whose items have another shape. Empty if they may have the same."""
        fields, is_list = self.new.item_fields(target), isinstance(value, list)
        first = get(value, 0) if is_list else value
        if fields and scalar(first):
            shape = Shape.EACH_IN_A_MAP if is_list else Shape.IN_A_LIST
            fields.sort(key=lambda name: (not words([name]) & words(key), name != "name"))
            return [Move(key, target, shape, (name,)) for name in fields[:2]]
        if is_list and len(mapping(first)) == 1 and not fields:
            return [Move(key, target), Move(key, target, Shape.EACH_FROM_A_MAP, tuple(first))]
        return []
