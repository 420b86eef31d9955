"""Finds the values that break, and for each an edit that a render proves."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice

from planner.common import progress
from planner.kube.resource import ResourceId
from planner.model.values import BrokenValue, Edit, Move, ValueProblem, key_name
from planner.render.helm.values import leaf_paths
from planner.system.workspace import side_by_side
from planner.values import shapes, value_uses
from planner.values.candidates import Candidates, is_free, words
from planner.values.chart_keys import ChartKeys
from planner.values.effects import Effect, effect_of, without
from planner.values.markers import Markers
from planner.values.proof import Proof
from planner.values.refusals import refused_keys, without_keys
from planner.values.rendered_fields import Fields, Owner
from planner.values.suspects import expected_shape
from planner.values.trials import OutOfTrials, Randomness, ValueTrials
from planner.yamlio.fields import Body, FieldPath, get, has, mapping, within

#: The guesses that are tried for one value, and for a block before its parts are.
_MOST_GUESSES, _MOST_FOR_A_BLOCK = 8, 6
_DEEPEST = 4


class Migration:
    def __init__(
        self,
        trials: tuple[ValueTrials, ValueTrials],
        keys: tuple[ChartKeys, ChartKeys],
        old: tuple[Body, Fields],
        hints: str,
        identify: Callable[[Owner], ResourceId | None],
        stated: Sequence[Move],
    ) -> None:
        """`old` are the user's values as the old chart takes them, and its render of them.

        `stated` are the moves of guides, which are tried first.
        """
        self._stated = stated
        (self._old_trials, self._trials), (self._old_keys, self._keys) = trials, keys
        self._old_values, self._old = old
        self._identify, self._candidates = identify, Candidates(*keys, hints)
        self._proof = Proof(self._trials, self._keys, self._old)
        self.broken: list[BrokenValue] = []
        self.untried: list[FieldPath] = []

    @property
    def values(self) -> Body:
        """The user's, with the edits so far."""
        return self._proof.values

    def follow_guide(self, move: Move, source: str) -> None:
        """For a key whose move no render has proven. One that a render disproves is not made."""
        key, edit = move.old, Edit((move,))
        if not has(self.values, key) or shapes.overwrites(self.values, edit):
            return
        effect = self._effect(key)
        if effect and (effect.added or effect.removed):
            trials = (shapes.edited(self.values, edit), shapes.pruned(self.values, key))
            moved, left_out = (self._proof.render(values, mended=key) for values in trials)
            if moved and left_out and not self._proof.differ(moved, left_out):
                return
        self.broken = [value for value in self.broken if value.edit or not within(value.key, key)]
        self._proof.adopt(key, edit)
        found = BrokenValue(key, ValueProblem.IGNORED, None, "", edit=edit, guide=source)
        self.broken.append(found)

    def run(self, suspects: list[FieldPath]) -> None:
        pending = [key for key in suspects if has(self.values, key)]
        try:
            if self._trials.as_given is None:
                crashing = refused_keys(self.values, pending, self._trials, checked=False)
                if crashing is None:
                    self.untried = pending
                    return
                self._proof.crashing = crashing
                pending = [*crashing, *(key for key in pending if key not in crashing)]
            if pending and (now := self._proof.now()):
                self._proof.leave_out_together(pending, now)
                # These need not wait for each other, and are found again when they are needed.
                side_by_side(partial(without, self._old_values, self._old_trials), pending[:8])
            while pending:
                self._examine(pending[0], 0)
                del pending[0]
        except OutOfTrials:
            self.untried += pending

    @cached_property
    def _old_random(self) -> Randomness:
        return self._old_trials.randomness(self._old, self._old_values)

    @cached_property
    def _markers(self) -> Markers:
        values = without_keys(self.values, self._proof.crashing)
        return Markers(self._candidates.added, self._keys, values, self._trials)

    def _effect(self, key: FieldPath) -> Effect | None:
        return effect_of(key, self._old_values, self._old_trials, self._old, self._old_random)

    def _examine(self, key: FieldPath, depth: int) -> None:
        progress.say(f"Trying the value {key_name(key)}")
        now, value = self._proof.now(), get(self.values, *key)
        if not has(self.values, key) or any(value.key == key for value in self.broken):
            return
        if now is None or (effect := self._effect(key)) is None:
            self.untried.append(key)
            return
        expected = expected_shape(key, value, self._old_keys, self._keys)
        crashes, has_effect = key in self._proof.crashing, effect.added or effect.removed
        if not crashes and effect.is_kept(now) and not self._has_dead_switch(key):
            if effect.landed and effect.defaults_return(now):
                nulls = self._candidates.nulls(key, self.values, effect)
                if edit := self._proof.first_proven(key, effect, nulls, returned=True):
                    self._record(key, ValueProblem.DEFAULTS_RETURN, effect, edit)
            elif expected and not has_effect and self._proof.is_read(key, now):
                self._record(key, ValueProblem.OTHER_SHAPE, effect, None)
            return
        is_read = bool(expected and key in self._keys.read) or self._proof.is_read(key, now)
        problem = ValueProblem.OTHER_MEANING if is_read else ValueProblem.IGNORED
        if expected or key in self._proof.crashing:
            problem = ValueProblem.OTHER_SHAPE
        if edit := self._find_edit(key, effect, is_read, now):
            self._record(key, problem, effect, edit)
            return
        count = len(self.broken)
        is_gone = key in dict(self._old_keys.family) and key not in self._keys.known
        if problem is not ValueProblem.OTHER_SHAPE and depth < _DEEPEST and not is_gone:
            # Switches first, since they decide whether the other parts show at all.
            for name in sorted(mapping(value), key=lambda n: not isinstance(value[n], bool)):
                self._examine((*key, name), depth + 1)
        parts = self.broken[count:]
        if parts and (is_read or any(part.edit for part in parts)):
            return
        del self.broken[count:]  # A block of which nothing is read is reported once.
        is_prefixed = any(value_uses.is_prefixed(at, now) for at in effect.missing(now))
        is_broken = problem is not ValueProblem.OTHER_MEANING or is_prefixed
        if is_broken and not self._is_set_anew(key):
            self._record(key, problem, effect, None)
            self.broken[-1] = replace(self.broken[-1], parts=tuple(part.key for part in parts))

    def _has_dead_switch(self, key: FieldPath) -> bool:
        """The texts of a block may land while a boolean beside them is lost."""
        value = mapping(self.values, *key)
        return any(
            isinstance(get(self.values, *leaf), bool)
            and leaf in self._old_keys.known
            and leaf not in self._keys.known
            for leaf in (leaf_paths(value, key) if value else ())
        )

    def _is_set_anew(self, key: FieldPath) -> bool:
        """The user has both keys, as for a values file that serves two versions."""
        return any(
            other[-1] == key[-1] and has(self._trials.values, other)
            for other in self._candidates.added
            if not within(other, key)
        )

    def _find_edit(self, key: FieldPath, effect: Effect, is_read: bool, now: Fields) -> Edit | None:
        value = get(self.values, *key)
        if not (effect.added or effect.removed) or effect.is_kept(now):
            return None
        stated = [Edit((move,)) for move in self._stated if move.old == key]
        if edit := self._proof.first_proven(key, effect, stated):
            return edit
        if not is_read and key in self._keys.known:
            switches = list(islice(self._candidates.switches(key, self.values), _MOST_GUESSES))
            if edit := self._proof.first_proven(key, effect, switches, rivals=_MOST_GUESSES):
                return edit
        first = self._like_before(key, effect, now)
        guesses = self._candidates.edits(key, self.values, effect, is_read, first)
        is_same_shape = not expected_shape(key, value, self._old_keys, self._keys)
        if is_read and is_same_shape and key not in self._proof.crashing:
            # As a rule the chart has only rearranged its output, so few guesses are worth a render.
            near = (e for e in guesses if all(within(k, key[:-1]) for k in e.targets))
            fresh = (e for e in near if not self._old_keys.known.issuperset(e.targets))
            guesses = islice(fresh, 3)
        whole = (edit for edit in guesses if self._can_be_read(edit))
        tried = list(islice(whole, _MOST_FOR_A_BLOCK if mapping(value) else _MOST_GUESSES))
        if not effect.landed and not effect.added and not is_read:
            tried[2:2] = self._candidates.nulls(key, self.values, effect)
        edit = self._trade_places(key, effect) or self._proof.first_proven(key, effect, tried)
        if edit or not effect.landed or isinstance(value, dict) or is_read:
            return edit
        marked = [
            edit
            for target in self._markers.keys_for(key, effect)[:2]
            if is_free(target, key, self.values)
            for edit in self._candidates.to_key(key, value, target, effect)
        ]
        return self._proof.first_proven(key, effect, marked)

    def _like_before(self, key: FieldPath, effect: Effect, now: Fields) -> list[FieldPath]:
        """Where the value's neighbours went, and where the new render looks for its setting."""
        moves = (move for value in self.broken if value.edit for move in value.edit.moves)
        beside = [
            (*move.new[:-1], key[-1])
            for move in moves
            if move.old[:-1] == key[:-1] and move.old[-1] == move.new[-1]
        ]
        return [*beside[-1:], *self._candidates.in_config_maps(effect, now)]

    def _can_be_read(self, edit: Edit) -> bool:
        """A boolean leaves no trace of its own, so its new key must be one that the chart has."""
        moved, arriving = shapes.edited(self.values, edit), shapes.new_leaves(self.values, edit)
        return not all(map(self._keys.is_closed_to, arriving)) and all(
            leaf in self._keys.known
            or not isinstance(get(moved, *leaf), bool)
            or not mapping(self._keys.defaults, *leaf[:-1])
            for leaf in arriving
        )

    def _trade_places(self, key: FieldPath, effect: Effect) -> Edit | None:
        """The value takes a key that the user sets too, whose own value gets a new one."""
        value, now = get(self.values, *key), self._proof.now()
        if not effect.landed or now is None:
            return None
        taken = [
            target
            for target in self._candidates.ranked(key, value, effect)[:3]
            if has(self._old_values, target) and not is_free(target, key, self.values)
        ]
        for target in taken[:1]:
            namesakes = (k for k in self._candidates.added if k[-1] == target[-1] and k != target)
            homes = [k for k in namesakes if is_free(k, target, self.values)]
            displaced = self._effect(target) if homes else None
            for home in homes[:2] if displaced else ():
                edit = Edit((Move(target, home), Move(key, target)))
                after = self._proof.render(shapes.edited(self.values, edit))
                plain = self._proof.render(shapes.edited(self.values, Edit((Move(key, home),))))
                if after and displaced and _both_arrive((effect, displaced), now, after, plain):
                    self._record(target, ValueProblem.OTHER_MEANING, displaced, edit, apply=False)
                    return edit
        return None

    def _record(
        self,
        key: FieldPath,
        problem: ValueProblem,
        effect: Effect,
        edit: Edit | None,
        apply: bool = True,
    ) -> None:
        value, example = get(self.values, *key), effect.example
        found = BrokenValue(
            key,
            problem,
            self._identify(example.owner) if example else None,
            ".".join(example.path) if example and effect.landed else "",
            edit=edit,
            expected=expected_shape(key, value, self._old_keys, self._keys),
        )
        if edit and apply:
            self._proof.adopt(key, edit)
        if not edit and problem is ValueProblem.IGNORED:
            for best in self._candidates.ranked(key, value, effect)[:1]:
                is_fresh = best in self._candidates.added and best[:1] != ("global",)
                has_parts = all((*best, name) in self._keys.known for name in mapping(value))
                if is_fresh and has_parts and words(key[-1:]) == words(best[-1:]):
                    found = replace(found, suggestion=best)
        self.broken.append(found)


def _both_arrive(
    effects: Sequence[Effect], now: Fields, after: Fields, plain: Fields | None
) -> bool:
    """The objects trade names too, so names cannot tell. What each holds beside the value does.

    The trade must also do as well as `plain`, in which the other value stays where it is.
    """

    def agreement(render: Fields) -> int:
        total = 0
        for effect in effects:
            around = (f for at in effect.landed for f in effect.old.by_owner[at.field.owner])
            own = {(field.path, field.text) for field in around if field.path[:1] != ("metadata",)}
            texts = {at.text for at in effect.landed}
            fits = [
                len(own & {(field.path, field.text) for field in fields})
                for fields in render.by_owner.values()
                if texts <= {at.text for at in value_uses.uses_of(texts, fields)}
            ]
            total += max(fits, default=0)
        return total

    arrive = all(effect.has_landed(now, after, any_name=True) for effect in effects)
    traded = agreement(after)
    return arrive and traded > agreement(now) and traded >= agreement(plain or now)
