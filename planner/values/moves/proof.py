"""Tries edits of the values on the new chart, many in one render.

An edit is proven if its new keys were free, the new render then has the value in each field that it
decided, and nothing else that it shared with the old render is lost. Trials leave out the new
chart's checks, since one value that it refuses would hide what all the others do.
"""

from collections.abc import Iterable, Sequence

from planner.common.records import record
from planner.model.values import Edit, Move
from planner.render.helm.values import prefixes
from planner.values import shapes
from planner.values.chart.chart_keys import ChartKeys
from planner.values.map.mapping import Release
from planner.values.map.places import Places
from planner.values.map.rendered_fields import Field, Fields
from planner.values.map.trials import ValueTrials, halves
from planner.values.map.values_map import ValuesMap
from planner.values.moves.losses import Loss
from planner.values.texts import GATES, plain, texts_of
from planner.yamlio.fields import Body, FieldPath, within
from planner.yamlio.writer import as_text


@record
class Proposal:
    edit: Edit
    #: Those that it answers. With none, it must leave the render as it is.
    losses: tuple[Loss, ...]
    #: A move without which it is not made.
    follows: Move | None = None

    @property
    def home(self) -> FieldPath:
        """For keeping those of one block together."""
        return self.follows.old if self.follows else next((m.old for m in self.edit.moves), ())

    def touches(self, keys: Sequence[FieldPath]) -> bool:
        return any(within(k, to) or within(to, k) for k in keys for to in self.edit.targets)

    @property
    def is_switch(self) -> bool:
        return bool(self.edit.settings) or any(not loss.reach.landings for loss in self.losses)


def together(edits: Iterable[Edit]) -> Edit:
    found = list(edits)
    moves = dict.fromkeys(move for edit in found for move in edit.moves)
    settings = {setting.key: setting for edit in found for setting in edit.settings}
    return Edit(
        tuple(moves), tuple(s for s in settings.values() if all(m.new != s.key for m in moves))
    )


class Proof:
    def __init__(
        self, trials: ValueTrials, keys: ChartKeys, old: ValuesMap, crashing: Iterable[FieldPath]
    ) -> None:
        self._trials, self._keys, self._old = trials, keys, old
        #: Values on which the templates crash. Each trial leaves them out until they are edited.
        self._crashing = list(crashing)
        #: Keys that have changed something else when they were set.
        self.harmful: set[FieldPath] = set()
        self.proven: list[Proposal] = []
        self._first = self._render([]) or Fields(())
        self._adopt([], old.places_in(self._first))

    @property
    def values(self) -> Body:
        """The user's, with the edits so far."""
        return shapes.edited(self._trials.values, together(p.edit for p in self.proven))

    @property
    def renders(self) -> bool:
        return bool(self.places.new.all)

    def answers(self, key: FieldPath) -> bool:
        return key in self._answered

    def withdraw(self, proposals: Sequence[Proposal]) -> None:
        if proposals:
            self.proven = [p for p in self.proven if all(p is not other for other in proposals)]
            self._adopt([], self._old.places_in(self._render([]) or Fields(())))

    def _adopt(self, proposals: Sequence[Proposal], places: Places) -> None:
        self.proven, self.places = [*self.proven, *proposals], places
        self.moves = [move for proposal in self.proven for move in proposal.edit.moves]
        #: A trial is repeated only after one of these has changed what the chart renders.
        self.switches = sum(p.is_switch for p in self.proven)
        self._answered = {loss.key for proposal in self.proven for loss in proposal.losses}

    @property
    def release(self) -> Release:
        return Release(self._trials, self._keys, self._values([]), self.places.new)

    def _values(self, more: Sequence[Proposal]) -> Body:
        edit = together(proposal.edit for proposal in (*self.proven, *more))
        left = (k for k in self._crashing if not any(within(k, move.old) for move in edit.moves))
        return shapes.edited(shapes.pruned(self._trials.values, *left), edit)

    def _render(self, more: Sequence[Proposal]) -> Fields | None:
        values = self._values(more)
        given = self._trials.as_given if values == self._trials.values else None
        return given or self._trials.render(values, checked=False)

    def prove(self, proposals: Sequence[Proposal]) -> None:
        """Adopts those that hold."""
        if not (batch := self._possible(proposals)):
            return
        after = self._render(batch)
        places = after and self._old.places_in(after, self._first)
        holding = self._holding(batch, places) if places else None
        if places and holding is batch:
            self._adopt(batch, places)
        elif holding is not None:
            self.prove(holding)
        elif len(batch) > 1:
            for half in halves(sorted(batch, key=lambda proposal: proposal.home)):
                self.prove(half)

    def _holding(self, batch: list[Proposal], after: Places) -> list[Proposal] | None:
        """The batch itself, or those that are not to blame. None if the render does not tell."""
        mending = [one for one in batch if all(self.mends(loss, after) for loss in one.losses)]
        mending = [one for one in mending if not self._is_only_printed(one, after)]
        if self._adds_objects(batch, after):
            mending = [one for one in mending if all(x.reach.landings for x in one.losses)]
        if len(mending) < len(batch):
            return mending
        if not (harmed := self._harmed(batch, after)):
            return batch
        # A value that now stands where the lost text stood is the cause.
        texts = {other.text for field in harmed for other in after.at(field)}
        blamed = [
            p for p in batch if len(batch) == 1 or any(texts & texts_of(x.value) for x in p.losses)
        ]
        self.harmful |= {key for proposal in blamed for key in proposal.edit.targets}
        return [proposal for proposal in batch if proposal not in blamed] if blamed else None

    def _adds_objects(self, batch: list[Proposal], after: Places) -> bool:
        """Such as the old render did not have, though no value of the batch has lost an object."""
        before = self.places
        lost = (field for p in batch for loss in p.losses for field in loss.reach.missing(before))
        if any(before.owner(field.owner) is None for field in lost):
            return False
        added = (owner for owner in after.new.by_owner if owner not in before.new.by_owner)
        return any(not owner.container and after.is_new(owner) for owner in added)

    def _is_only_printed(self, proposal: Proposal, after: Places) -> bool:
        """A switch has become a field that it never was. What it did is the work of other edits."""
        switches = {loss.key: loss for loss in proposal.losses if not loss.reach.landings}
        for move in (
            m for m in proposal.edit.moves if m.old in switches and m.new[-1] not in GATES
        ):
            loss, name = switches[move.old], plain(str(move.new[-1]))
            was, now = (
                any(
                    f.text == as_text(loss.value) and plain("".join(f.path[-1:])) == name
                    for f in fields
                )
                for fields in (loss.reach.effect.added, after.new.all - self.places.new.all)
            )
            if now and not was:
                return True
        return False

    def _possible(self, proposals: Sequence[Proposal]) -> list[Proposal]:
        """Those whose keys are free, and whose leaders are among them."""
        batch = self._apart(proposals)
        while batch:
            edit = together(proposal.edit for proposal in (*self.proven, *batch))
            taken, moves = shapes.overwritten(self._trials.values, edit), {None, *edit.moves}
            free = [one for one in batch if one.follows in moves and not one.touches(taken)]
            if len(free) == len(batch):
                return [] if taken else batch
            batch = free
        return []

    def _apart(self, proposals: Sequence[Proposal]) -> list[Proposal]:
        """Of two that want one key, the first gets it. A block that moves takes its values."""
        wanted, found = dict[FieldPath, object](), []
        blocks = {move.old for one in (*self.proven, *proposals) for move in one.edit.moves}
        for number, one in enumerate((*self.proven, *proposals), -len(self.proven)):
            claims = shapes.claims(self._trials.values, one.edit)
            is_part = any(not blocks.isdisjoint(prefixes(m.old[:-1])) for m in one.edit.moves)
            if not is_part and all(wanted.setdefault(key, own) == own for key, own in claims):
                found += [one] if number >= 0 else []
        return found

    def mends(self, loss: Loss, after: Places) -> bool:
        was, now = (len(loss.reach.missing(places)) for places in (self.places, after))
        # Its text may equal the new default. A mark has then shown that the key is the right one.
        is_there = not was or (not loss.stays and loss.reach.is_all_there(self.places))
        return loss.reach.is_restored(after) and (now < was or is_there)

    def _harmed(self, batch: list[Proposal], after: Places) -> list[Field]:
        """What the render shared with the old one, and has no more."""
        before = self.places
        if not any(proposal.losses for proposal in batch):
            return list(self.release.steady(before.new.all ^ after.new.all))
        own = [at.field for p in batch for loss in p.losses for at in loss.reach.landings]
        # A flag that has become a variable overrode what that variable had.
        overridden = {place for field in own for place in after.places(field)[1:]}
        changed = {field.owner for field in before.new.all ^ after.new.all}
        lost = frozenset(
            field
            for owner, fields in self._old.render.by_owner.items()
            if before.owner(owner) in changed
            for field in fields
            if field[:2] not in overridden and before.has(field) and not after.has(field)
        )
        # Two random texts can share a line by chance.
        return list(self.release.steady(lost)) if lost else []
