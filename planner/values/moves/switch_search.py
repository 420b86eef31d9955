"""Finds the switch of the new chart that does what a lost value did, or that lets it work again."""

from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest
from typing import NamedTuple

from planner.model.values import Edit, Move, Setting, ValueProblem
from planner.render.helm.values import prefixes, put_all
from planner.values import shapes
from planner.values.map.group_trials import Effect
from planner.values.map.places import Places
from planner.values.map.rendered_fields import Fields
from planner.values.map.values_map import ValuesMap
from planner.values.moves.candidates import Candidates, Width
from planner.values.moves.losses import Loss
from planner.values.moves.proof import Proof
from planner.values.texts import GATES, own_name, words
from planner.yamlio.fields import Body, FieldPath, Json, get, has, mapping, within


class _Trial(NamedTuple):
    changes: list[Setting]
    effect: Effect
    after: Places

    @property
    def size(self) -> int:
        return sum(map(len, self.effect))

    def does_just(self, loss: Loss) -> bool:
        owners = (field.owner for field in self.effect.outermost().added if not field.path)
        is_larger = self.size > 2 * (sum(map(len, loss.reach.effect)) + len(loss.reach.landings))
        return not (
            loss.reach.missing(self.after) or is_larger or any(map(self.after.is_new, owners))
        )


class SwitchSearch:
    def __init__(self, old: ValuesMap, candidates: Candidates, proof: Proof) -> None:
        self._map, self._candidates, self._proof = old, candidates, proof
        self._old, self._new = candidates.old, candidates.new
        self._tried: set[tuple[int, str]] = set()

    def edits(self, losses: Sequence[Loss], width: Width) -> dict[FieldPath, list[Edit]]:
        """For each value, those that bring back what it did. The smallest comes first."""
        release, switches = self._proof.release, self._proof.switches
        wanted = {loss.key: self._settings(loss, release.values, width) for loss in losses}
        # The closest of each value come first.
        ranked = (one for rank in zip_longest(*wanted.values()) for one in rank if one)
        named = {(switches, repr(one)): one for one in ranked}
        fresh = [name for name in named if name not in self._tried][: max(20, 2 * len(losses))]
        self._tried.update(fresh)
        changes = [named[name] for name in fresh]
        turned_on = [change for change in changes if change.value is True]
        if len(turned_on) > 3 and not self._brings_back(turned_on, losses):
            changes = [change for change in changes if change.value is not True]
        effects = [
            (c, e)
            for c, e in zip(changes, release.effects(changes, is_thorough=False), strict=True)
            if e
        ]
        trials = [_Trial([change], effect, self._after(effect)) for change, effect in effects]
        return {
            x.key: self._edits(x, trials, wanted[x.key])
            or self._behind_gates(x, wanted[x.key], release.values)
            for x in losses
        }

    def _behind_gates(self, loss: Loss, wanted: list[Setting], values: Body) -> list[Edit]:
        """A namesake shows nothing while the block that it is in is off."""
        for key, value in wanted if loss.value is True and not loss.stays else ():
            gates = [gate for gate in self._candidates.gates([key], values) if gate != key]
            if gates and value is True and own_name(key) == own_name(loss.key):
                return [Edit((Move(loss.key, key),), tuple(Setting(gate, True) for gate in gates))]
        return []

    def _after(self, effect: Effect) -> Places:
        return self._map.places_in(
            Fields(self._proof.places.new.all - effect.removed | effect.added),
            self._proof.places.new,
        )

    def _brings_back(self, changes: list[Setting], losses: Sequence[Loss]) -> bool:
        """All at once, which spares the renders that would tell them apart."""
        release, now = self._proof.release, self._proof.places
        render = release.trials.render(put_all(release.values, changes), checked=False)
        after = self._map.places_in(render) if render else None
        return not after or any({*x.reach.missing(now)} - {*x.reach.missing(after)} for x in losses)

    def _edits(self, loss: Loss, trials: list[_Trial], wanted: list[Setting]) -> list[Edit]:
        missing = len(loss.reach.missing(self._proof.places))
        keeps_key = loss.stays or loss.problem is ValueProblem.DEFAULTS_RETURN
        if keeps_key or loss.reach.landings:
            trials = [trial for trial in trials if trial.changes[0] in wanted]
        trials = sorted(trials, key=lambda trial: trial.size)
        if keeps_key:
            mending = (trial for trial in trials if self._proof.mends(loss, trial.after))
            return [Edit(settings=tuple(trial.changes)) for trial in mending]
        trials = [trial for trial in trials if len(loss.reach.missing(trial.after)) < missing]
        alike = [
            trial
            for trial in trials
            if own_name(loss.key) & words([*trial.changes[0].key, trial.changes[0].value])
        ]
        # Under another name, it must do all that the value did, and little else.
        exact = [t for t in trials if t not in alike and t.does_just(loss)]
        found = [*self._namesakes_together(loss, alike), *alike, *exact]
        return [
            Edit(tuple(shapes.replacing(loss.key, loss.value, change) for change in trial.changes))
            for trial in found
            if self._proof.mends(loss, trial.after)
        ]

    def _namesakes_together(self, loss: Loss, trials: list[_Trial]) -> Iterator[_Trial]:
        """One switch may have become several, each for a part of what it did."""
        same = [trial for trial in trials if own_name(trial.changes[0].key) == own_name(loss.key)]
        if len(same) > 1:
            effect = Effect(
                *(frozenset().union(*(t.effect[side] for t in same)) for side in (0, 1))
            )
            whole = _Trial([trial.changes[0] for trial in same], effect, self._after(effect))
            if all(
                len(loss.reach.missing(whole.after)) < len(loss.reach.missing(t.after))
                for t in same
            ):
                yield whole

    def _settings(self, loss: Loss, values: Body, width: Width) -> list[Setting]:
        found = (
            Setting(target, other)
            for target in dict.fromkeys(self._targets(loss, width))
            if not has(values, target) or within(target, loss.key)
            for other in self._other_values(target, loss)
        )
        return list(islice(found, width.switches))

    def _targets(self, loss: Loss, width: Width) -> Iterator[FieldPath]:
        closest = self._candidates.closest(loss)
        is_switch = not loss.reach.landings or self._old.is_choice(loss.value)
        if loss.problem is ValueProblem.DEFAULTS_RETURN:
            yield from (target for target in closest if mapping(self._new.defaults, *target))
        elif loss.stays:
            homes = [*reversed(prefixes(loss.key[:-1])), ()]
            around = ((*h, name) for h in homes for name in mapping(self._new.defaults, *h))
            yield from sorted(filter(self._is_gate, around), key=self._old.known.__contains__)
            yield from (k for k in closest if k not in self._old.known and self._is_gate(k))
        elif is_switch and loss.reach.missing(self._proof.places):
            yield from self._successors(loss, width)

    def _successors(self, loss: Loss, width: Width) -> Iterator[FieldPath]:
        key, name, added = loss.key, own_name(loss.key), self._candidates.likeness.added
        yield from (key, *((*key, inner) for inner in mapping(self._new.default_like(key))))
        moved = dict.fromkeys(move.new[:-1] for move in self._proof.moves if move.new[1:])
        yield from (k for home in moved for k in self._new.below(home) if own_name(k) == name)
        # A switch may have become one of the choices of a key.
        yield from (k for k in added if any(words([one]) == name for one in self._new.choices(k)))
        names, closest = words(key) - words(GATES), self._candidates.closest(loss)
        yield from (k for k in closest if k not in self._old.known or own_name(k) & names)
        yield from added if width.is_whole_chart else ()

    def _is_gate(self, key: FieldPath) -> bool:
        if get(self._new.defaults, *key) is False:
            return key[-1] in GATES or key not in self._old.known
        return key not in self._old.known and bool(self._new.choices(key))

    def _other_values(self, key: FieldPath, loss: Loss) -> list[Json]:
        """Those that are not the key's default."""
        default, effect = self._new.default_like(key), loss.reach.effect
        if self._new.type_of(key) is bool:
            return [not default] if has(self._new.defaults, key) else [bool(loss.value)]
        if mapping(default):
            returns = loss.problem is ValueProblem.DEFAULTS_RETURN
            takes_away = returns or (effect.removed and not effect.outermost().added)
            is_data = not any((*key, name) in self._new.read for name in default)
            return [None] if takes_away and is_data and key not in self._old.known else []
        if choices := [choice for choice in self._new.choices(key) if choice != default]:
            return sorted(choices, key=lambda choice: -len(words([choice]) & words(loss.key)))
        if loss.stays or loss.reach.landings or default or key in self._old.known:
            return []
        # With no default to go by, it must be named like the value, or like a text's block.
        if isinstance(loss.value, bool):
            is_alike = own_name(loss.key) == own_name(key)
        else:
            is_alike = bool(words({*loss.key} - {*key}) & words({*key} - {*loss.key}))
        return [loss.value] if is_alike and self._candidates.takes(loss, key) else []
