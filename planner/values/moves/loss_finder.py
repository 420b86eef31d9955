"""Keeps track of which values are lost, as one edit after another is proven."""

from planner.model.values import ValueProblem
from planner.values.map.values_map import Reach, ValuesMap
from planner.values.moves.candidates import WIDTHS
from planner.values.moves.key_changes import KeyChanges
from planner.values.moves.losses import Loss, loss_of
from planner.values.moves.proof import Proof
from planner.yamlio.fields import FieldPath, get, has


class LossFinder:
    def __init__(self, old: ValuesMap, proof: Proof, changes: KeyChanges) -> None:
        self._proof, self._changes = proof, changes
        self._reach = {key: own for key, own in old.reach.items() if has(changes.values, key)}
        #: None for a value that turned out to work.
        self.losses: dict[FieldPath, Loss | None] = {}
        self.kept: set[FieldPath] = set()

    def followers(self) -> list[Loss]:
        """Values that the new chart may not read, and that are kept by chance."""
        changes, now = self._changes, self._proof.places
        keys = (key for key in changes.roots if self._reach.get(key) and not changes.stays(key))
        return [self.plain(key) for key in keys if self._reach[key].is_kept(now)]

    def plain(self, key: FieldPath, problem: ValueProblem = ValueProblem.NO_DIFFERENCE) -> Loss:
        return Loss(key, get(self._changes.values, *key), self._reach.get(key, Reach()), problem)

    def pending(self) -> list[Loss]:
        """The losses that the edits so far leave."""
        proof, changes = self._proof, self._changes
        keys = [key for key in self._reach if not proof.answers(key)]
        if not proof.renders:  # Only the charts' keys can tell.
            keys = [key for key in keys if key in changes.roots]
        broken = list(filter(self._is_broken, keys))
        self.kept |= set(keys) - set(broken)
        # Where others must move, a text that merely equals the new default moves too.
        idle = [k for k in keys if broken and k in self.kept and self._is_idle(k)]
        keys = list(dict.fromkeys([*broken, *idle]))
        self._judge([key for key in keys if key not in self.losses])
        return [loss for key in keys if (loss := self.losses.get(key)) and not self._is_back(loss)]

    def _is_idle(self, key: FieldPath) -> bool:
        is_text = bool(self._reach[key].landings)
        return is_text and not self._changes.stays(key) and not self._is_broken(key)

    def _is_broken(self, key: FieldPath) -> bool:
        changes, reach, now = self._changes, self._reach[key], self._proof.places
        if key in changes.crashing or key in changes.refused:
            return True
        if not reach:
            return bool(changes.expected_shape(key))
        return not reach.is_kept(now) or reach.defaults_return(now)

    def _is_back(self, loss: Loss) -> bool:
        """Through the edit of another value."""
        was_off = loss.stays and not loss.is_read and bool(loss.reach.landings)
        return was_off and loss.reach.is_restored(self._proof.places)

    def _judge(self, keys: list[FieldPath]) -> None:
        changes, proof = self._changes, self._proof
        asked = {
            k for k in keys if proof.renders and not (changes.is_unread(k) or k in changes.crashing)
        }
        new = (
            proof.release.map(sorted(asked), sorted(asked), is_thorough=False).reach
            if asked
            else {}
        )
        for key in (key for key in keys if key in new or key not in asked):
            loss = self._loss(key, new.get(key, Reach()))
            self.losses[key] = loss and self._with_its_search(
                loss._replace(stays=changes.stays(key))
            )

    def _loss(self, key: FieldPath, new: Reach) -> Loss | None:
        changes, old, now = self._changes, self._reach[key], self._proof.places
        expected = changes.expected_shape(key)
        if not self._is_broken(key):
            return None if new else self.plain(key)._replace(is_doubtful=True)
        if key in changes.crashing or (expected and (old or new)):
            loss = self.plain(key, ValueProblem.OTHER_SHAPE)
            return loss._replace(is_read=bool(new), expected=expected)
        if key in changes.refused and old.is_kept(now):
            return None if new else self.plain(key, ValueProblem.REFUSED)
        new = Reach() if key in changes.refused and not old.is_restored(now) else new
        return loss_of(key, get(changes.values, *key), old, new, now) if old else None

    def _with_its_search(self, loss: Loss) -> Loss:
        """What may be no loss at all, or went with its subchart, is not worth a wide one."""
        if loss.is_doubtful or self._changes.went_with_its_chart(loss.key):
            return loss._replace(widths=1)
        return loss._replace(widths=2 if loss.stays and not loss.is_read else len(WIDTHS))
