"""Tries edits of the values on the new chart.

An edit is proven if the new render then has the user's value where the old one had it, and still
has all else that it shared with the old one. Trials leave out the new chart's checks, since one
value that it refuses would hide what all the others do.
"""

from collections.abc import Iterable
from functools import cached_property

from planner.helm import landings, shapes
from planner.helm.candidates import keeps_name
from planner.helm.chart_keys import ChartKeys
from planner.helm.effects import Effect, altered
from planner.helm.refusals import without_keys
from planner.helm.rendered_fields import Fields
from planner.helm.value_trials import Randomness, ValueTrials
from planner.model.values import Edit
from planner.sources.workspace import side_by_side
from planner.yamlio.fields import Body, FieldPath, get, put


class Proof:
    def __init__(self, trials: ValueTrials, keys: ChartKeys, old: Fields) -> None:
        self._trials, self._keys, self._old = trials, keys, old
        #: The user's values with the edits so far.
        self.values = trials.values
        #: Values on which the templates crash. Each trial leaves them out until they are edited.
        self.crashing: list[FieldPath] = []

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
            return Randomness(first, self._trials.render(self._trials.values, attempt=1))
        values = without_keys(self.values, self.crashing)
        again = self._trials.render(values, checked=False, attempt=1)
        return Randomness(self.now() or self._old, again)

    def is_read(self, key: FieldPath, now: Fields) -> bool:
        if key in self.crashing:
            return True
        value = get(self.values, *key)
        # The new chart's default may merely equal the value.
        for values in (shapes.pruned(self.values, key), put(self.values, key, altered(value))):
            other = self.render(values)
            if other is None or self._random.steady(other.all ^ now.all):
                return True
            if key not in self._keys.known and key[-1] not in self._keys.words:
                break
        return False

    def first_proven(
        self,
        key: FieldPath,
        effect: Effect,
        edits: Iterable[Edit],
        returned: bool = False,
        at_once: int = 2,
    ) -> Edit | None:
        """Of those that are tried at once, the one that adds least to the old render."""
        now, waiting = self.now(), list(edits)

        def extra(edit: Edit) -> int | None:
            after = self.render(shapes.edited(self.values, edit), mended=key)
            if now is None or after is None or self._loses(effect, now, after):
                return None
            if returned:
                proven = effect.is_kept(after) and not effect.defaults_return(after)
            elif effect.landed:
                proven = effect.has_landed(now, after)
            elif key in self.crashing and not effect.undone(now):
                proven = effect.is_kept(after)
            else:
                changed = self._random.steady(now.all ^ after.all)
                proven = effect.is_switched(now, after, changed, keeps_name(key, edit))
            if not proven:
                return None
            return len(effect.missing(after)) * 1000 + len(after.all - self._old.all)

        for start in range(0, len(waiting), at_once):
            batch = waiting[start : start + at_once]
            found = [(n, at) for at, n in enumerate(side_by_side(extra, batch)) if n is not None]
            if found:
                return batch[min(found)[1]]
        return None

    def _loses(self, effect: Effect, now: Fields, after: Fields) -> bool:
        """A variable that the old flag overrode may now have the flag's value."""
        lost = self._random.steady((now.all & self._old.all) - after.all)
        return any(not any(landings.is_named_like(f, at) for at in effect.landed) for f in lost)
