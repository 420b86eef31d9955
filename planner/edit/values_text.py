"""Carries out an edit of Helm values in the text of one document."""

from collections.abc import Callable
from contextlib import suppress

from planner.common.errors import PlannerError
from planner.common.text import verbatim
from planner.model.values import Edit, Shape, key_name
from planner.values import shapes
from planner.yamlio.edit import edit_map, value_of
from planner.yamlio.fields import FieldPath, get, has, mapping, put
from planner.yamlio.move import is_shared, list_as_map, move_key


class SharedLines(PlannerError):
    """The lines of a key are those of another too, through an alias or a merge key."""


def as_it_ended(text: str, change: Callable[[str], str]) -> str:
    """For the text of `values: |-`, which gets a last line break only if its meaning needs one."""
    if text.endswith("\n"):
        return change(text)
    changed = change(text)
    bare = changed.removesuffix("\n")
    is_same = value_of(bare, "helm.values") == value_of(changed, "helm.values")
    return bare if is_same else changed


def rewritten(text: str, below: FieldPath, edit: Edit, file: str) -> str:
    """`below` is where the values are in the document. Lines move first, and values change last."""
    before = value_of(text, file)
    values = mapping(before, *below)
    wanted = shapes.edited(values, edit)
    if wanted == values:
        return text
    for key in (*(move.old for move in edit.moves if has(values, move.old)), *edit.targets):
        if is_shared(text, (*below, *key), is_set=has(values, key)):
            raise SharedLines(f"{verbatim(key_name(key))} shares its lines through a YAML anchor")
    for old, new, shape, *_ in edit.moves:
        now = mapping(value_of(text, file), *below)
        is_split = sum(move.old == old for move in edit.moves) > 1
        if has(now, old) and not has(now, new) and not is_split:
            text = move_key(text, (*below, *old), (*below, *new), file)
        if shape is Shape.BY_NAME and has(now, old):
            with suppress(PlannerError):
                as_map = list_as_map(text, (*below, *new))
                if get(value_of(as_map, file), *below, *new) == get(wanted, *new):
                    text = as_map
    return edit_map(text, lambda body: put(body, below, wanted), file)
