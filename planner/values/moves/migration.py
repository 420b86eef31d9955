"""Finds the values that a new release breaks, and for each an edit that a render proves."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice

from planner.common.groups import grouped
from planner.model.values import BrokenValue, Edit, Move, ValueProblem
from planner.render.helm.values import leaf_paths, prefixes
from planner.values import shapes
from planner.values.chart.chart_keys import ChartKeys
from planner.values.map.mapping import Release
from planner.values.map.rendered_fields import Fields
from planner.values.map.trials import OutOfTrials, ValueTrials
from planner.values.map.values_map import Reach, ValuesMap
from planner.values.moves import suspects
from planner.values.moves.candidates import Candidates, translated
from planner.values.moves.key_changes import KeyChanges
from planner.values.moves.loss_finder import LossFinder
from planner.values.moves.losses import Loss
from planner.values.moves.outcome import Outcome
from planner.values.moves.proof import Proof, Proposal
from planner.values.moves.refusals import crashing_keys
from planner.values.moves.required import companions
from planner.values.moves.search import Search
from planner.yamlio.fields import FieldPath, get, has, within


class Migration:
    def __init__(self, old: Release, trials: ValueTrials, keys: ChartKeys, hints: str) -> None:
        """`old` has the user's values as that chart takes them. `hints` are the chart's words."""
        self._old, self.trials, self._keys = old, trials, keys
        only_new = (key for key in leaf_paths(trials.values) if not has(old.values, key))
        self._values = shapes.pruned(trials.values, *only_new)
        self.changes = KeyChanges(self._values, old.keys, keys, hints)
        self._map = ValuesMap(old.render)
        self._proof: Proof | None = None

    def run(self, named: Sequence[FieldPath], stated: Mapping[Move, str]) -> list[BrokenValue]:
        """`named` are the keys in the chart's refusals, and `stated` the guides' moves."""
        changes = self.changes
        changes.refused = {k for k in changes.roots if any(within(k, key) for key in named)}
        keys = list(changes.roots)
        with suppress(OutOfTrials):
            if self.trials.as_given is None:
                self._find_crashing()
            return self._examine(keys, stated) if (keys := self._suspects(stated)) else []
        return [BrokenValue(key, ValueProblem.NOT_JUDGED) for key in keys]

    @property
    def release(self) -> Release | None:
        """The new chart with the values migrated, and without its checks. None if that fails."""
        proof = self._proof or Proof(self.trials, self._keys, self._map, self.changes.crashing)
        return proof.release if proof.renders else None

    def is_needed(self, key: FieldPath) -> bool:
        """It decides something in the old render, or that is not known."""
        leaves = leaf_paths(get(self.trials.values, *key), key)
        return any(self._map.reach.get(leaf, leaf not in self.changes.roots) for leaf in leaves)

    def _find_crashing(self) -> None:
        changes, values = self.changes, self.trials.values
        roots = {root: None for key, root in changes.roots.items() if changes.expected_shape(key)}
        # One that the chart refuses for its type would crash it as soon as it is used.
        found = [root for root in roots if any(within(key, root) for key in changes.refused)]
        others = [root for root in roots if root not in found]
        found += crashing_keys(shapes.pruned(values, *found), others, self.trials, self._keys) or []
        inside = {leaf: key for key in found for leaf in leaf_paths(get(values, *key), key)}
        changes.roots, changes.crashing = inside | changes.roots, set(inside)

    @cached_property
    def _now(self) -> Fields | None:
        values = shapes.pruned(self.trials.values, *self.changes.crashing)
        return self.trials.as_given or self.trials.render(values, checked=False)

    def _suspects(self, stated: Mapping[Move, str]) -> list[FieldPath]:
        now, changes = self._now, self.changes
        missing = suspects.missing_keys(self._values, self._map.places_in(now)) if now else []
        changed = (key for key in changes.roots if not changes.is_harmless_copy(key))
        guided = (k for k in leaf_paths(self._values) if any(within(k, m.old) for m in stated))
        return list(dict.fromkeys([*changed, *missing, *guided]))

    def _old_map(self, keys: list[FieldPath]) -> ValuesMap:
        """A switch that has not changed is tried only for an object that no other accounts for."""
        later = {k for k in keys if k not in self.changes.roots and get(self._values, *k) is True}
        first = [key for key in keys if key not in later]
        old = self._old.map(list(leaf_paths(self._old.values)), first)
        if self._now is None or self.changes.crashing:
            return old
        decided = {field for key in first for field in old.reach.get(key, Reach()).effect.added}
        is_unclear = suspects.gone_objects(old.places_in(self._now)) - decided
        return self._old.with_switches(old, sorted(later)) if is_unclear else old

    def _examine(self, keys: list[FieldPath], stated: Mapping[Move, str]) -> list[BrokenValue]:
        changes, old = self.changes, self._old_map(keys)
        proof = Proof(self.trials, self._keys, old, changes.crashing)
        self._map, self._proof, before = old, proof, proof.places
        finder = LossFinder(old, proof, changes)
        candidates = Candidates(changes.likeness, self.trials.values, changes.roots)
        search = Search(old, candidates, proof, self.trials, finder.followers())
        left = finder.pending()
        with suppress(OutOfTrials):
            search.run(finder.pending, list(stated))
            self._keep_reused_keys_whole(proof, search)
            proof.prove(list(companions(old, proof, candidates)))
            proof.prove(list(self._taken_along(proof, candidates, finder)))
            left = finder.pending()
        left = [x for x in left if not proof.answers(x.key) and x.key not in search.superseded]
        untried = [k for k in changes.roots if k not in finder.losses and k not in finder.kept]
        untried = [key for key in untried if not any(within(key, m.old) for m in proof.moves)]
        left += (
            finder.plain(key, ValueProblem.REFUSED) for key in untried if key in changes.refused
        )
        outcome = Outcome(self.trials.values, changes.roots, before, proof.proven, finder.kept)
        unjudged = [key for key in untried if key in keys and key not in changes.refused]
        return outcome.broken(left, dict(self._suggestions(left, search)), unjudged)

    def _keep_reused_keys_whole(self, proof: Proof, search: Search) -> None:
        """A key that means something else now is emptied only if its new content is proven too."""
        unproven = (edit for key, edit in search.suggestions.items() if not proof.answers(key))
        wanted = {path for edit in unproven for key in edit.targets for path in prefixes(key)}
        reused = wanted & self._old.keys.known & set(self.changes.roots.values())

        def empties(move: Move) -> bool:
            return any(within(move.old, key) and not within(move.new, key) for key in reused)

        proof.withdraw([p for p in proof.proven if any(map(empties, p.edit.moves))])

    def _taken_along(
        self, proof: Proof, candidates: Candidates, finder: LossFinder
    ) -> Iterator[Proposal]:
        """What a moved block holds besides, and what makes no difference in either place."""
        roots, moved = self.changes.roots, {move.old for move in proof.moves}
        moves = grouped(proof.moves, lambda move: roots.get(move.old))
        for key in (key for key, root in roots.items() if root in moves):
            loss = finder.plain(key)
            is_left = moved.isdisjoint(prefixes(key)) and not self.changes.stays(key)
            if is_left and not loss.reach.missing(proof.places):
                fitting = (
                    k for k, _ in translated(key, moves[roots[key]]) if candidates.takes(loss, k)
                )
                yield from (Proposal(Edit((Move(key, to),)), ()) for to in islice(fitting, 1))

    def _suggestions(
        self, left: list[Loss], search: Search
    ) -> Iterator[tuple[FieldPath, FieldPath]]:
        """What a mark pointed to, or a namesake that no mark has shown to set another field."""
        marked = search.suggestions
        for key, _, reach, *_ in left:
            if key in marked:
                yield key, next((m.new for m in marked[key].moves if m.old == key != m.new), ())
            elif twin := self.changes.with_its_default(key):
                yield key, twin
            elif best := self.changes.namesake(key):
                is_new = best not in self.changes.likeness.old.known and best[0] != "global"
                if is_new and not within(best, key) and not search.prober.sets_another(best, reach):
                    yield key, best
