"""Chooses among the keys whose marks have landed where a value did."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from planner.model.values import Edit, Move, Setting, ValueProblem
from planner.render.helm.values import prefixes
from planner.values.map.places import Places
from planner.values.map.values_map import ValuesMap
from planner.values.moves.candidates import Candidates
from planner.values.moves.losses import Loss
from planner.values.moves.move_reader import Option
from planner.values.moves.proof import together
from planner.values.texts import GATES, plain, words
from planner.yamlio.fields import FieldPath, mapping, within

#: Fields that the program reads, and not Kubernetes.
_FOR_THE_PROGRAM = ("args", "env", "data")


class Chooser:
    def __init__(self, old: ValuesMap, candidates: Candidates, now: Places, loss: Loss) -> None:
        self._map, self._old, self._new = old, candidates.old, candidates.new
        self._now, self._loss, self._missing = now, loss, set(loss.reach.missing(now))

    def ranked(self, options: list[Option]) -> list[Option]:
        """Those that bring something back. The one that sets most of the fields comes first."""
        loss, staying = self._loss, Edit((Move(self._loss.key, self._loss.key),))
        if self._missing and not loss.reach.is_all_there(self._now) and not loss.expected:
            self._missing -= {
                f for one in options if one.edit == staying and not one.through for f in one.fields
            }
            options = [one for one in options if self._missing & one.fields]
        if loss.is_doubtful or (loss.stays and not loss.is_read):
            options = [one for one in options if any(map(self._is_successor, one.edit.targets))]
        return sorted((one for one in options if one.edit != staying), key=self._rank)

    def _rank(self, option: Option) -> tuple[int, ...]:
        key, targets = self._loss.key, option.edit.targets
        return (
            -len(option.fields),
            any(target[0] == "global" != key[0] for target in targets),
            bool(option.through) and not self._new.known.issuperset(targets),
            self._old.known.issuperset(targets) and key not in targets,
            -self._shared_words(option),
        )

    def _shared_words(self, option: Option) -> int:
        return len(words(self._loss.key) & words(s for key in option.edit.targets for s in key))

    def _is_successor(self, target: FieldPath) -> bool:
        """For a key that the chart still has: a new key, or one of the same name."""
        is_namesake = target[-1] == self._loss.key[-1]
        return self._is_new(target) or (
            is_namesake and (target in self._new.known or not self._loss.is_read)
        )

    def _is_new(self, target: FieldPath) -> bool:
        """It is, or is in, a key that only the new chart has."""
        return any(k in self._new.known and k not in self._old.known for k in prefixes(target))

    def edits(self, options: list[Option], gates: Sequence[FieldPath]) -> Iterator[Edit]:
        """`gates` are the switches that were turned on for the marks."""
        usable = list(filter(self._is_evidence, options))
        usable = [one for one in usable if self._stands_out(one, usable)]
        for first in usable:
            yield (edit := self._completed(first, usable))
            if own := [key for key in gates if any(within(t, key[:-1]) for t in edit.targets)]:
                yield replace(edit, settings=(*edit.settings, *(Setting(k, True) for k in own)))
            if any(k != self._loss.key and self._map.reach.get(k) for k in first.edit.targets):
                return  # That is its place, though another value has it now.

    def _completed(self, first: Option, options: list[Option]) -> Edit:
        """With further keys for the fields that the first does not set, its old key among them."""
        loss, edits, covered = self._loss, [first.edit], set(first.fields)
        for other in options:
            if other.is_alone and other.fields & self._missing and not other.fields & covered:
                edits.append(other.edit)
                covered |= other.fields
        is_split = any(landing.field not in self._missing for landing in loss.reach.landings)
        still_works = is_split and loss.problem is ValueProblem.OTHER_MEANING
        if still_works and not any(within(key, loss.key) for key in first.edit.targets):
            edits.append(Edit((Move(loss.key, loss.key),)))
        return together(edits)

    def _stands_out(self, option: Option, options: list[Option]) -> bool:
        """The key of any unnamed item could put it into a list, so the names must single it out."""
        rivals = (
            o for o in options if o.edit.targets != option.edit.targets and o.fields & option.fields
        )
        own = self._shared_words(option)
        return option.is_alone or all(self._shared_words(rival) < own for rival in rivals)

    def _is_evidence(self, option: Option) -> bool:
        loss, target = self._loss, option.edit.targets[0]
        if not loss.landings:  # No mark shows that it is read there.
            is_namesake = plain(str(target[-1])) == plain(str(loss.key[-1]))
            return (is_namesake and self._new.names(target)) or {target[-1], loss.key[-1]} <= GATES
        if loss.problem is ValueProblem.NO_DIFFERENCE:
            return self._new.names(target)
        texts = {at.text for at in loss.landings if at.field in option.fields}
        if option.through and texts != {at.text for at in loss.landings}:
            return False
        is_for_program = any(f.path[0] in _FOR_THE_PROGRAM for f in option.fields if f.path)
        return not is_for_program or target in self._new.known or self._may_pass_on(option, target)

    def _may_pass_on(self, option: Option, target: FieldPath) -> bool:
        """A map that the chart passes on takes any key, even one that the program has dropped."""
        key, was = self._loss.key, self._old.known
        if any(within(key, chart) for chart in self._old.charts - self._new.charts):
            return False  # What it gave to others may be gone with the subchart.
        home = next((path for path in reversed(prefixes(target)) if path in self._new.known), ())
        slots = (name for name, own in mapping(self._new.defaults, *home).items() if own == {})
        if home in was and any((*home, name) not in was for name in slots):
            return False  # The chart now has a place of its own for such entries.
        is_expected = any(len(self._now.places(field)) > 1 for field in option.fields)
        return is_expected or self._is_new(target) or key not in was or not option.through
