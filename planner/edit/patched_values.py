"""Edits inline Helm values that several files put together, such as a base and its patches."""

from functools import partial

from planner.common.text import code
from planner.edit import values_places
from planner.edit.changeset import Changeset
from planner.edit.made_application import MadeApplication, with_value
from planner.edit.values_places import Spot, Writer
from planner.edit.values_text import SharedLines
from planner.model.values import Edit
from planner.system import files
from planner.values import shapes
from planner.yamlio.fields import Body, FieldPath, Json, has, mapping, pointer, put, within
from planner.yamlio.pieces import Piece


def writer(first: Writer, made: MadeApplication, path: FieldPath, changes: Changeset) -> Writer:
    """`first` writes one of the places, and `path` is that of `valuesObject`."""
    root = tuple(map(str, path))

    def values() -> Body:
        return mapping((made.reread() or made.application).body, *path)

    def write(edit: Edit) -> None:
        wanted = shapes.edited(values(), edit)
        first(edit)
        for spot, piece in made.pieces() if values() != wanted else ():
            is_whole = piece.target == root
            if not is_whole and not (piece.path[-1:] == ("value",) and within(piece.target, root)):
                continue
            own = put({}, piece.target[len(root) :], piece.value)
            if not any(has(own, move.old) for move in edit.moves):
                continue
            saved, before = changes.saved(), values()
            _move(spot, piece, root, Edit(edit.moves), changes)
            if (now := values()) == before:  # It is another Application's.
                changes.restore(saved)
            elif changes.readers(spot.file):
                raise SharedLines(f"others read {code(files.shown(spot.file))} too")
            elif now == wanted:
                return
        if values() != wanted:
            raise SharedLines("it is put together from files that cannot all be edited")

    return write


def _move(spot: Spot, piece: Piece, root: tuple[str, ...], edit: Edit, changes: Changeset) -> None:
    """The operation of a JSON patch gets the new key in its `path`."""
    if piece.target == root and "patch" not in piece.path:
        values_places.map_writer(Spot(spot.file, spot.document, piece.path), changes)(edit)
        return
    inside: FieldPath = piece.target[len(root) :]
    value: Json = shapes.edited(put({}, inside, piece.value), edit)
    target: FieldPath = root
    while len(target) < len(piece.target) and len(mapping(value)) == 1:
        ((key, value),) = value.items()
        target = (*target, key)
    spot.set(changes, partial(with_value, piece.path, value))
    if target != piece.target:
        spot.set(changes, partial(with_value, (*piece.path[:-1], "path"), pointer(target)))
