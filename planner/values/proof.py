"""Tries edits of the values on the new chart.

An edit is proven if the new render then has the user's value where the old one had it, and still
has all else that it shared with the old one. Trials leave out the new chart's checks, since one
value that it refuses would hide what all the others do.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from planner.model.values import Edit, Shape
from planner.system.workspace import side_by_side
from planner.values import shapes, value_uses
from planner.values.candidates import keeps_name
from planner.values.chart_keys import ChartKeys
from planner.values.effects import Effect, altered
from planner.values.refusals import without_keys
from planner.values.rendered_fields import Field, Fields
from planner.values.trials import Randomness, ValueTrials
from planner.yamlio.fields import Body, FieldPath, get, put, within


class _Distance(NamedTuple):
    """From the old render."""

    missing_places: int
    added_fields: int


class Proof:
    def __init__(self, trials: ValueTrials, keys: ChartKeys, old: Fields) -> None:
        self._trials, self._keys, self._old = trials, keys, old
        #: The user's values with the edits so far.
        self.values = trials.values
        #: Values on which the templates crash. Each trial leaves them out until they are edited.
        self.crashing: list[FieldPath] = []
        self._unread: list[FieldPath] = []

    def adopt(self, key: FieldPath, edit: Edit) -> None:
        self.values = shapes.edited(self.values, edit)
        self.crashing = [other for other in self.crashing if other != key]

    def render(self, values: Body, mended: FieldPath = ()) -> Fields | None:
        crashing = [key for key in self.crashing if key != mended]
        if values == self._trials.values and self._trials.as_given:
            return self._trials.as_given
        return self._trials.render(without_keys(values, crashing), checked=False)

    def now(self) -> Fields | None:
        return self.render(self.values)

    @cached_property
    def _random(self) -> Randomness:
        if first := self._trials.as_given:
            return self._trials.randomness(first, self._trials.values)
        values = without_keys(self.values, self.crashing)
        return self._trials.randomness(self.now() or self._old, values, checked=False)

    def leave_out_together(self, keys: list[FieldPath], now: Fields) -> None:
        """One render shows that none of the keys is read, where each would need two."""
        closed = [key for key in keys if self._keys.is_closed_to(key) and key not in self.crashing]
        other = self.render(without_keys(self.values, closed)) if closed else None
        if other and not self.differ(other, now):
            self._unread = closed

    def is_read(self, key: FieldPath, now: Fields) -> bool:
        if key in self.crashing:
            return True
        if any(within(key, unread) for unread in self._unread):
            return False
        value = get(self.values, *key)
        # The new chart's default may merely equal the value.
        for values in (shapes.pruned(self.values, key), put(self.values, key, altered(value))):
            other = self.render(values)
            if other is None or self.differ(other, now):
                return True
            if key not in self._keys.known and not self._keys.mentions(key[-1]):
                break
        return False

    def first_proven(
        self,
        key: FieldPath,
        effect: Effect,
        edits: Iterable[Edit],
        returned: bool = False,
        rivals: int = 1,
    ) -> Edit | None:
        """One of the next `rivals` wins over it, if that comes closer to the old render."""
        now = self.now()
        waiting = [edit for edit in edits if not shapes.overwrites(self.values, edit)]
        if now is None:
            return None

        def distance(edit: Edit) -> _Distance | None:
            after = self.render(shapes.edited(self.values, edit), mended=key)
            if after is None or not self._proves(key, effect, edit, now, after, returned):
                return None
            return _Distance(len(effect.missing(after)), self._added_fields(after))

        # The first guess is the right one more often than all the others together.
        can_sift = not returned and key not in self.crashing
        others = self._worth_trying(key, effect, waiting[1:], now) if can_sift else waiting[1:]
        for edit in chain(waiting[:1], others):
            if (own := distance(edit)) is None:
                continue
            is_plain = edit is waiting[0] and edit.is_plain_move and keeps_name(key, edit)
            adds_nothing = own.added_fields <= self._added_fields(now)
            if not own.missing_places and (is_plain or adds_nothing):
                return edit
            next_ones = waiting[waiting.index(edit) + 1 :][:rivals]
            for rival, other in zip(next_ones, side_by_side(distance, next_ones), strict=True):
                if other is not None and other < own:
                    edit, own = rival, other
            return edit
        return None

    def _worth_trying(
        self, key: FieldPath, effect: Effect, edits: list[Edit], now: Fields
    ) -> Iterator[Edit]:
        """Far-fetched guesses that bring nothing back when made all at once get no render each."""
        together: list[Edit] = []
        for edit in edits:
            if _is_far(edit, key) and not any(self._may_clash(edit, e) for e in together):
                together.append(edit)
        is_hopeless: bool | None = None if len(together) > 1 else False
        for edit in edits:
            if edit in together and is_hopeless is None:
                is_hopeless = self._brings_nothing_back(effect, together, now)
            if edit not in together or not is_hopeless:
                yield edit

    def _may_clash(self, one: Edit, other: Edit) -> bool:
        mine, theirs = (shapes.new_leaves(self.values, edit) for edit in (one, other))
        return any(within(a, b) or within(b, a) for a in mine for b in theirs)

    def _brings_nothing_back(self, effect: Effect, edits: list[Edit], now: Fields) -> bool:
        moves = tuple(move for edit in edits for move in edit.moves)
        settings = tuple(setting for edit in edits for setting in edit.settings)
        after = self.render(shapes.edited(self.values, Edit(moves, settings)))
        if after is None or not now.by_owner.keys() <= after.by_owner.keys():
            return False  # One of them may have hidden what another does.
        return not effect.comes_closer(now, after)

    def _proves(
        self, key: FieldPath, effect: Effect, edit: Edit, now: Fields, after: Fields, returned: bool
    ) -> bool:
        if returned:
            arrives = effect.is_kept(after) and not effect.defaults_return(after)
        elif effect.landed:
            is_rewritten = any(move.shape is Shape.AS_TEXT for move in edit.moves)
            alike = (value_uses.is_written_alike(at, after) for at in effect.landed)
            arrives = effect.has_landed(now, after) and (not is_rewritten or all(alike))
        elif key in self.crashing and not effect.undone(now):
            arrives = effect.is_kept(after)
        else:
            changed = self._steady(now.all ^ after.all)
            arrives = effect.is_switched(now, after, changed, keeps_name(key, edit))
        return arrives and not self._loses(effect, now, after)

    def _loses(self, effect: Effect, now: Fields, after: Fields) -> bool:
        """A variable that the old flag overrode may now have the flag's value."""
        lost = self._steady((now.all & self._old.all) - after.all)
        return any(not any(value_uses.is_named_like(f, at) for at in effect.landed) for f in lost)

    def differ(self, one: Fields, other: Fields) -> bool:
        return bool(self._steady(one.all ^ other.all))

    def _added_fields(self, render: Fields) -> int:
        return len(self._steady(render.all - self._old.all))

    def _steady(self, fields: frozenset[Field]) -> set[Field]:
        return self._random.steady(fields) if fields else set()


def _is_far(edit: Edit, key: FieldPath) -> bool:
    """The keys of one feature exclude each other, as `secret` and `existingSecret` do."""
    return not any(
        within(target, key) or "existing" in str(target[-1]).lower() for target in edit.targets
    )
