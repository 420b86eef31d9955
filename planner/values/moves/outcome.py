"""What the trials came to, and the same as one entry for each setting that needs attention."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from operator import eq

from planner.common.groups import grouped
from planner.common.records import record
from planner.model.values import BrokenValue, LostField, Move, Shape, ValueProblem
from planner.render.helm.values import leaf_paths, prefixes
from planner.values.map.places import Places
from planner.values.moves.losses import Loss
from planner.values.moves.proof import Proposal, together
from planner.yamlio.fields import Body, FieldPath, get, within

_HARMLESS = (ValueProblem.NO_DIFFERENCE, ValueProblem.REFUSED)


@record
class Outcome:
    #: The user's.
    values: Body
    #: For a value, its first key that the new chart reads in another way.
    roots: dict[FieldPath, FieldPath]
    #: The new render before any edit.
    before: Places
    proven: list[Proposal]
    kept: set[FieldPath]

    def broken(
        self, left: list[Loss], suggestions: dict[FieldPath, FieldPath], unjudged: list[FieldPath]
    ) -> list[BrokenValue]:
        """In the order of the user's values. `left` are the losses that no edit answers."""
        found = [*self._mended(), *self._unmended(left, suggestions)]
        named = {value.key for value in found}
        unjudged = [key for key in unjudged if named.isdisjoint(prefixes(key))]
        found += (BrokenValue(key, ValueProblem.NOT_JUDGED) for key in self._blocks(unjudged))
        order: dict[FieldPath, int] = {}
        for path in (path for key in leaf_paths(self.values) for path in prefixes(key)):
            order.setdefault(path, len(order))
        return sorted(found, key=lambda value: order.get(value.key, 0))

    def _root(self, key: FieldPath) -> FieldPath:
        return self.roots.get(key, key)

    def _entry(self, key: FieldPath, losses: list[Loss]) -> BrokenValue:
        harmful = [loss for loss in losses if loss.problem not in _HARMLESS]
        losses = sorted(harmful or losses, key=lambda loss: not loss.reach.landings)
        missing = (field for loss in losses for field in loss.reach.missing(self.before))
        fields = tuple(dict.fromkeys(LostField(*field.owner[:2], field.path) for field in missing))
        parts = tuple(loss.key for loss in losses if loss.key != key)
        expected = next((loss.expected for loss in losses if loss.expected), "")
        problem = ValueProblem.OTHER_SHAPE if expected else losses[0].problem
        return BrokenValue(key, problem, fields, expected=expected, parts=parts)

    def _mended(self) -> Iterator[BrokenValue]:
        proven = self.proven
        largest = self._whole_blocks(together(proposal.edit for proposal in proven).moves)
        for group in _connected(proven, lambda move: min(self._root(move.old), largest[move].old)):
            edit = together(proposal.edit for proposal in group)
            edit = replace(edit, moves=tuple(dict.fromkeys(largest[move] for move in edit.moves)))
            losses = {loss.key: loss for proposal in reversed(group) for loss in proposal.losses}
            for key, own in _by_block(losses.values(), {move.old for move in edit.moves}).items():
                entry = self._entry(key or _common(x.key for x in own), own)
                if not key and entry.problem is not ValueProblem.DEFAULTS_RETURN:
                    entry = replace(entry, problem=ValueProblem.SWITCHED_OFF)
                if key or edit.settings:
                    yield replace(entry, edit=edit)

    def _whole_blocks(self, moves: tuple[Move, ...]) -> dict[Move, Move]:
        """For each, the move of the largest changed block whose values all go the same way."""
        by_key = grouped(moves, lambda move: move.old)

        @cache
        def size(block: Move) -> int:
            inside = list(leaf_paths(get(self.values, *block.old), block.old))
            same = ([Move(key, (*block.new, *key[len(block.old) :]))] for key in inside)
            return len(inside) if all(map(eq, map(by_key.get, inside), same)) else 0

        def largest(move: Move) -> Move:
            changed, most = len(move.old) - len(self._root(move.old)), min(map(len, move[:2]))
            depths = (n for n in range(changed or 1, 0, -1) if n < most)
            blocks = ((n, Move(move.old[:-n], move.new[:-n])) for n in depths)
            # A block that the chart still has is named only for several values.
            return next((block for n, block in blocks if size(block) > (n > changed)), move)

        return {move: largest(move) for move in moves}

    def _unmended(
        self, left: list[Loss], suggestions: dict[FieldPath, FieldPath]
    ) -> Iterator[BrokenValue]:
        left = [x for x in left if x.problem is not ValueProblem.NO_DIFFERENCE]
        left = [x for x in left if not x.is_doubtful or x.key in suggestions]
        # One that the chart still has may work again when the others are mended.
        if any(not loss.stays and loss.problem not in _HARMLESS for loss in left):
            left = [loss for loss in left if loss.is_read or not loss.stays]
        for key, own in _by_block(left, set(self._blocks(x.key for x in left))).items():
            found = (_for_block(key, loss.key, suggestions.get(loss.key, ())) for loss in own)
            yield replace(self._entry(key, own), suggestion=next(filter(None, found), ()))

    def _blocks(self, keys: Iterable[FieldPath]) -> list[FieldPath]:
        """Each as the largest changed block of which nothing is moved, and nothing still works."""
        moved = (m.old for p in self.proven for m in p.edit.moves)
        wanted = list(keys)
        working = (k for k in self.kept - set(wanted) if k not in self.roots)
        split = {path for key in (*moved, *working) for path in prefixes(key)}
        above = (prefixes(key)[len(self._root(key)) - 1 :] for key in wanted)
        found = grouped(above, lambda paths: next((k for k in paths if k not in split), paths[-1]))
        return [
            own[0][-1] if len(own) == 1 and not self.roots.get(own[0][-1]) else key
            for key, own in found.items()
        ]


def _for_block(block: FieldPath, key: FieldPath, target: FieldPath) -> FieldPath:
    """Where the block is if that key of it is at the target. Empty if the key has another name."""
    inside = key[len(block) :]
    start = len(target) - len(inside)
    return target[:start] if target[start:] == inside else ()


def _by_block(losses: Iterable[Loss], blocks: set[FieldPath]) -> dict[FieldPath, list[Loss]]:
    return grouped(losses, lambda loss: next((k for k in prefixes(loss.key) if k in blocks), ()))


def _common(keys: Iterable[FieldPath]) -> FieldPath:
    first, *rest = keys
    return next((k for k in reversed(prefixes(first)) if all(within(o, k) for o in rest)), first)


def _connected(
    proposals: list[Proposal], root: Callable[[Move], FieldPath]
) -> Iterable[list[Proposal]]:
    """Those of one block are one edit, and so are those of which one frees a key for another."""
    leader: dict[FieldPath, FieldPath] = {}

    def find(key: FieldPath) -> FieldPath:
        while leader.setdefault(key, key) != key:
            key = leader[key]
        return key

    def sources(proposal: Proposal) -> list[FieldPath]:
        return [
            *(root(move) for move in proposal.edit.moves),
            *(s.key for s in proposal.edit.settings),
        ]

    roots = {key for proposal in proposals for key in sources(proposal)}
    for proposal in proposals:
        first, *rest = sources(proposal)
        rest += (k for target in proposal.edit.targets for k in prefixes(target) if k in roots)
        rest += (move.new for move in proposal.edit.moves if move.shape is Shape.IN_A_LIST)
        for key in rest:
            leader[find(key)] = find(first)
    return grouped(proposals, lambda proposal: find(sources(proposal)[0])).values()
