"""Finds what each of many switches does, in few renders.

Each switch is changed in its own half of the renders. A field that changes in exactly those is the
work of that switch. So 5 renders tell 10 switches apart, and 9 tell 126.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import combinations, count
from math import comb
from typing import NamedTuple

from planner.common.groups import grouped
from planner.model.values import Setting
from planner.system.workspace import side_by_side
from planner.values.map.rendered_fields import Field, Fields
from planner.values.texts import GATES


class Effect(NamedTuple):
    """The fields that a render has, and those that it lacks, because of a value."""

    added: frozenset[Field]
    removed: frozenset[Field]

    def __bool__(self) -> bool:
        return bool(self.added or self.removed)

    def reversed(self) -> "Effect":
        return Effect(self.removed, self.added)

    def outermost(self) -> "Effect":
        """Its objects, or else its containers, or else its fields. Details change in a release."""
        whole = {field for field in self.added | self.removed if not field.path}
        kept = {field for field in whole if not field.owner.container} or whole
        return Effect(self.added & kept, self.removed & kept) if kept else self


Render = Callable[[Sequence[Setting]], Fields | None]
Steady = Callable[[frozenset[Field]], frozenset[Field]]


def effects(
    changes: Sequence[Setting], base: Fields, render: Render, steady: Steady, is_thorough: bool
) -> list[Effect | None]:
    """What each change does to `base`. None for one with which the chart does not render.

    Unless `is_thorough`, what one change does only where another does the same is left out.
    """
    trial, found = _Trial(changes, base, render, steady, is_thorough), dict[int, Effect | None]()
    for batch in _batches(changes):
        found |= trial.of(batch)
    return [found[number] for number in range(len(changes))]


def _batches(changes: Sequence[Setting]) -> list[list[int]]:
    """A switch is not tried with one that turns its block off, nor with itself."""
    gated = {key[:-1] for key, _ in changes if key[-1] in GATES}
    seen = defaultdict[object, int](int)

    def level(number: int) -> tuple[int, int]:
        key = changes[number].key
        seen[key] += 1
        above = key[:-1] if key[-1] in GATES else key
        return sum(above[:size] in gated for size in range(1, len(above))), seen[key]

    return list(grouped(range(len(changes)), level).values())


class _Trial(NamedTuple):
    changes: Sequence[Setting]
    base: Fields
    render: Render
    steady: Steady
    is_thorough: bool

    def of(self, batch: list[int]) -> dict[int, Effect | None]:
        size = next(n for n in count(2) if comb(n, n // 2) >= len(batch))
        if size >= len(batch):
            return self._singly(batch)
        codes = dict(zip(map(frozenset, combinations(range(size), size // 2)), batch, strict=False))
        groups = [[number for code, number in codes.items() if n in code] for n in range(size)]
        results = side_by_side(self._together, groups)
        if failed := {n for n, result in enumerate(results) if result is None}:
            return self._around(batch, [number for code, number in codes.items() if code <= failed])
        found, unclear = _decoded(codes, [result for result in results if result is not None])
        if len(unclear) == len(batch) and self.is_thorough:
            return self._singly(batch)
        return found | (self.of(unclear) if self.is_thorough else {})

    def _around(self, batch: list[int], suspects: list[int]) -> dict[int, Effect | None]:
        """`suspects` were in every render that failed."""
        is_known = 0 < len(suspects) < len(batch)
        first = suspects if is_known else batch[: len(batch) // 2]
        found = dict.fromkeys(first) if is_known and not self.is_thorough else self.of(first)
        return found | self.of([number for number in batch if number not in first])

    def _singly(self, batch: list[int]) -> dict[int, Effect | None]:
        return dict(zip(batch, side_by_side(self._together, [[n] for n in batch]), strict=True))

    def _together(self, group: list[int]) -> Effect | None:
        other = self.render([self.changes[number] for number in group])
        if other is None:
            return None
        return Effect(
            self.steady(other.all - self.base.all), self.steady(self.base.all - other.all)
        )


def _decoded(
    codes: dict[frozenset[int], int], results: list[Effect]
) -> tuple[dict[int, Effect | None], list[int]]:
    """With those that have no field of their own, and may share one with another switch."""
    added, removed = (_by_renders([result[side] for result in results]) for side in (0, 1))
    found: dict[int, Effect | None] = {
        number: Effect(added.get(code, frozenset()), removed.get(code, frozenset()))
        for code, number in codes.items()
    }
    shared = (added.keys() | removed.keys()) - codes.keys()
    idle = ((code, number) for code, number in codes.items() if not found[number])
    return found, [n for code, n in idle if any(code < other or other < code for other in shared)]


def _by_renders(changed: list[frozenset[Field]]) -> dict[frozenset[int], frozenset[Field]]:
    """The fields, by the renders in which they change."""
    renders = defaultdict[Field, list[int]](list)
    for number, fields in enumerate(changed):
        for field in fields:
            renders[field].append(number)
    found = grouped(renders, lambda field: frozenset(renders[field]))
    return {code: frozenset(fields) for code, fields in found.items()}
