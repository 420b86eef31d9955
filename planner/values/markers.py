"""Finds the new key of a value by where it lands: each new key gets a mark, all in one render."""

from planner.render.helm.values import put_all
from planner.values.chart_keys import ChartKeys
from planner.values.effects import Effect
from planner.values.rendered_fields import Fields
from planner.values.trials import ValueTrials, halves
from planner.values.value_uses import ValueUse, is_in
from planner.yamlio.fields import Body, FieldPath, has, within

_MOST_RENDERS = 7
_FIRST_NUMBER = 47001


class Markers:
    def __init__(
        self, added: list[FieldPath], keys: ChartKeys, values: Body, trials: ValueTrials
    ) -> None:
        above = {key[:-1] for key in keys.known}
        self._marks: dict[FieldPath, object] = {}
        for number, key in enumerate(added, _FIRST_NUMBER):
            is_text = keys.type_of(key) in (str, int, None) and not keys.choices(key)
            if is_text and key not in above and not has(values, key):
                self._marks[key] = number if keys.type_of(key) is int else f"mark{number}"
        self._renders: list[Fields] = []
        batches = [list(self._marks)]
        for _ in range(_MOST_RENDERS):
            if not batches or not (batch := batches.pop(0)):
                break
            marked = put_all(values, ((key, self._marks[key]) for key in batch))
            if render := trials.render(marked, checked=False):
                self._renders.append(render)
            elif len(batch) > 1:
                batches += halves(batch)

    def keys_for(self, key: FieldPath, effect: Effect) -> list[FieldPath]:
        """Those whose mark lands where the value did."""
        found = []
        for target, mark in self._marks.items():
            marked = [_with_mark(at, str(mark)) for at in effect.landed[:3]]
            lands = (is_in(at, render, effect.old) for at in marked for render in self._renders)
            if not within(key, target) and any(lands):
                found.append(target)
        return found


def _with_mark(use: ValueUse, mark: str) -> ValueUse:
    return ValueUse(use.field._replace(text=use.field.text.replace(use.text, mark)), mark)
