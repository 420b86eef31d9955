"""Looks for the new keys of lost values: first among those with like names, then among all."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from planner.common import progress
from planner.common.groups import grouped
from planner.common.text import count
from planner.model.values import Edit, Move, ValueProblem
from planner.values.map.trials import ValueTrials
from planner.values.map.values_map import ValuesMap
from planner.values.moves.candidates import WIDTHS, Candidates, translated
from planner.values.moves.choice import Chooser
from planner.values.moves.losses import Loss
from planner.values.moves.move_reader import MoveReader, Option
from planner.values.moves.probes import Prober
from planner.values.moves.proof import Proof, Proposal, together
from planner.values.moves.switch_search import SwitchSearch
from planner.values.texts import own_name, words
from planner.yamlio.fields import FieldPath, has, mapping, within

_MOST_ROUNDS, _MOST_EDITS = 9, 3


class Search:
    def __init__(
        self,
        old: ValuesMap,
        candidates: Candidates,
        proof: Proof,
        trials: ValueTrials,
        followers: Sequence[Loss],
    ) -> None:
        """`followers` are values that the new chart does not read, and that are kept by chance."""
        self._old, self._candidates, self._proof = old, candidates, proof
        self._values, self._precedence = trials.values, trials.run.precedence
        self._followers, self._tried = followers, set[tuple[int, str]]()
        self.prober = Prober(candidates, proof, trials.values)
        self._switches = SwitchSearch(old, candidates, proof)
        self._waiting: dict[FieldPath, Proposal] = {}
        self._suggested: dict[FieldPath, list[Edit]] = {}
        #: Values whose new key the user has set as well.
        self.superseded: set[FieldPath] = set()

    @property
    def suggestions(self) -> dict[FieldPath, Edit]:
        """For a value, an edit that a mark pointed to, and that no render has shown to do harm."""
        found = ((key, edit) for key, edits in self._suggested.items() for edit in reversed(edits))
        return {key: edit for key, edit in found if self._proof.harmful.isdisjoint(edit.targets)}

    def run(self, pending: Callable[[], list[Loss]], stated: Sequence[Move]) -> None:
        """`stated` are the moves of guides, which are tried first."""

        def left() -> list[Loss]:
            return [x for x in pending() if x.key not in self.superseded and number < x.widths]

        number, proof = 0, self._proof
        for _ in range(_MOST_ROUNDS):
            if number == len(WIDTHS) or not (losses := left()):
                break
            progress.say(f"Looking for the new keys of {count(len(losses), 'value')}")
            proven, switches = len(proof.proven), proof.switches
            # A key that the chart still has is more likely behind a switch than moved.
            self._by_switches([loss for loss in losses if loss.stays and not loss.is_read], number)
            if proof.switches == switches:
                self._by_marks(left(), stated, number)
                self._by_switches(left(), number)
            number = 0 if proof.switches > switches else number + (len(proof.proven) == proven)

    def _by_marks(self, pending: list[Loss], stated: Sequence[Move], number: int) -> None:
        losses = {x.key: x for x in pending if x.problem is not ValueProblem.DEFAULTS_RETURN}
        if any(loss.problem is ValueProblem.OTHER_SHAPE for loss in pending):
            # One that the chart still has may be lost only while that is left out.
            losses = {key: x for key, x in losses.items() if x.is_read or not x.stays}
        marked = self.prober.run([*losses.values()], [*stated, *self._proof.moves], number)
        if marked is None:
            return
        reader = MoveReader(self._old, marked, losses, self._proof.release, self.prober.moves)
        self._try({key: self._edits(x, reader.options(x)) for key, x in losses.items()}, losses)
        # These come last, so that no other edit can bring back what they seem to.
        now = self._proof.places
        left = {k: x for k, x in losses.items() if x.expected or not x.reach.is_all_there(now)}
        texts = {key: loss for key, loss in left.items() if loss.reach.landings}
        self._try({key: self._edits(x, reader.unmarked(x)) for key, x in texts.items()}, texts)

    def _edits(self, loss: Loss, options: list[Option]) -> list[Edit]:
        chooser = Chooser(self._old, self._candidates, self._proof.places, loss)
        options = chooser.ranked(options)
        if likely := [one.edit for one in options if _is_worth_naming(loss, one)]:
            self._suggested.setdefault(loss.key, []).extend(likely)
        return list(chooser.edits(options, self.prober.gates))

    def _by_switches(self, losses: list[Loss], number: int) -> None:
        if losses and self._proof.renders and WIDTHS[number].switches:
            self._try(self._switches.edits(losses, WIDTHS[number]), {x.key: x for x in losses})

    def _try(self, edits: dict[FieldPath, list[Edit]], losses: dict[FieldPath, Loss]) -> None:
        """The best edit of each value, all in one render, and then the next best of those left."""
        for rank in range(_MOST_EDITS):
            left = [loss for loss in losses.values() if not self._proof.answers(loss.key)]
            own = ((loss, edit) for loss in left for edit in edits[loss.key][rank : rank + 1])
            batch = [one for loss, edit in own for one in self._proposal(loss, edit, losses)]
            batch += self._still_waiting(batch)
            batch = list(self._with_references([*self._following(batch, left, losses), *batch]))
            named = {(self._proof.switches, repr(one.edit)): one for one in batch}
            if not named.keys() <= self._tried:  # One that failed alone may hold with others.
                self._tried |= named.keys()
                self._proof.prove(list(named.values()))

    def _following(
        self, batch: list[Proposal], left: list[Loss], losses: dict[FieldPath, Loss]
    ) -> Iterator[Proposal]:
        taken = {loss.key for proposal in batch for loss in proposal.losses}
        near = [*(move for one in batch for move in one.edit.moves), *self._proof.moves]
        switches = (loss for loss in left if not loss.reach.landings)
        for loss in (*switches, *self._followers):
            if loss.key not in taken and not self._proof.answers(loss.key):
                yield from self._along(loss, near, losses)

    def _still_waiting(self, batch: list[Proposal]) -> list[Proposal]:
        """Those of earlier rounds whose new key has a value that may yet move away."""
        own = {loss.key for proposal in batch for loss in proposal.losses}
        keys = (key for key in self._waiting if key not in own and not self._proof.answers(key))
        found = [self._waiting[key] for key in keys]
        for one in batch:
            if any(
                key != one.losses[0].key and self._old.reach.get(key) for key in one.edit.targets
            ):
                self._waiting.setdefault(one.losses[0].key, one)
        return found

    def _with_references(self, batch: list[Proposal]) -> Iterator[Proposal]:
        moves = [move for proposal in batch for move in proposal.edit.moves]
        found = grouped(self._candidates.references(moves, self._proof.moves), lambda one: one[0])
        for proposal in batch:
            more = (setting for move in proposal.edit.moves for _, setting in found.get(move, ()))
            yield replace(proposal, edit=together([proposal.edit, Edit(settings=tuple(more))]))

    def _along(
        self, loss: Loss, near: list[Move], losses: dict[FieldPath, Loss]
    ) -> Iterator[Proposal]:
        """A switch goes where the texts of its block go."""
        # Where another value wants its key, the two may have traded places.
        traded = [(move.old, move) for move in near if move.new == loss.key != move.old]
        if loss.key not in losses:
            near = [move for move in near if within(move.old, self._candidates.root(loss.key))]
        for target, leader in (*translated(loss.key, near), *traded):
            if (loss.is_read or not loss.stays) and self._candidates.takes(loss, target):
                found = self._proposal(loss, Edit((Move(loss.key, target),)), losses)
                yield from (replace(proposal, follows=leader) for proposal in found)
                return

    def _proposal(
        self, loss: Loss, edit: Edit, losses: dict[FieldPath, Loss]
    ) -> Iterator[Proposal]:
        """None if the user has set the new key too, in a layer that wins over the old key's."""
        moves = []
        for move in edit.moves:
            is_taken = has(self._values, move.new) and not mapping(self._values, *move.new)
            is_set_anew = is_taken and move.new not in losses and not self._old.reach.get(move.new)
            if is_set_anew and self._precedence(move.old) <= self._precedence(move.new):
                self.superseded.add(loss.key)
                return
            moves.append(move._replace(overrides=is_set_anew))
        keys = [loss.key, *(move.old for move in moves if move.old in losses)]
        blocks = [move.old for move in moves if move.old not in losses and move.old != loss.key]
        keys += (key for block in blocks for key in losses if within(key, block))
        answered = tuple(losses.get(key, loss) for key in dict.fromkeys(keys))
        yield Proposal(replace(edit, moves=tuple(moves)), answered)


def _is_worth_naming(loss: Loss, option: Option) -> bool:
    names = words(step for key in option.edit.targets for step in key[-2:])
    return bool(own_name(loss.key) & names) or option.fields >= {at.field for at in loss.landings}
