"""Moves that a guide states, for values whose move no render has proven."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from planner.model.values import BrokenValue, Edit, Move, Setting, ValueProblem
from planner.values import shapes
from planner.values.map.trials import OutOfTrials
from planner.values.moves.migration import Migration
from planner.values.moves.proof import together
from planner.yamlio.fields import Body, get, has, within


def following_guides(
    broken: list[BrokenValue], stated: Mapping[Move, str], migration: Migration
) -> list[BrokenValue]:
    for move, source in stated.items():
        values = shapes.edited(migration.trials.values, together(v.edit for v in broken if v.edit))
        edit = Edit((move,))
        if not has(values, move.old) or shapes.overwritten(values, edit):
            continue
        with suppress(OutOfTrials):
            if not _is_disproved(move, values, migration):
                replaced = [v for v in broken if not v.edit and within(v.key, move.old)]
                fields = tuple(field for value in replaced for field in value.fields)
                entry = BrokenValue(move.old, ValueProblem.IGNORED, fields, edit=edit)
                broken = [*(v for v in broken if v not in replaced), replace(entry, guide=source)]
    return broken


def _is_disproved(move: Move, values: Body, migration: Migration) -> bool:
    """The value did something, and under the new key it would do nothing."""
    if not migration.is_needed(move.old) or (new := migration.release) is None:
        return False
    (effect,) = new.effects([Setting(move.new, get(values, *move.old))])
    return effect is not None and not effect
