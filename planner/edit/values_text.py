"""Carries out an edit of Helm values in the text of one document."""

from contextlib import suppress

from planner.errors import PlannerError
from planner.helm import shapes
from planner.model.values import Edit, Shape
from planner.yamlio import editing, moving
from planner.yamlio.fields import FieldPath, get, has, mapping, put


def rewritten(text: str, below: FieldPath, edit: Edit, file: str) -> str:
    """`below` is where the values are in the document. Lines move first, and values change last."""
    before = editing.value_of(text, file)
    values = mapping(before, *below)
    wanted = shapes.edited(values, edit)
    if wanted == values:
        return text
    for old, new, shape, _ in edit.moves:
        now = mapping(editing.value_of(text, file), *below)
        is_split = sum(move.old == old for move in edit.moves) > 1
        if has(now, old) and not has(now, new) and not is_split:
            text = moving.move(text, (*below, *old), (*below, *new), file)
        if shape is Shape.BY_NAME and has(now, old):
            with suppress(PlannerError):
                as_map = moving.list_as_map(text, (*below, *new))
                if get(editing.value_of(as_map, file), *below, *new) == get(wanted, *new):
                    text = as_map
    return editing.edit_map(text, lambda body: put(body, below, wanted), file)
