"""Where the inline Helm values of an Application that a chart or an overlay makes are written."""

from collections.abc import Iterator
from contextlib import suppress

from planner.argocd.application import Application
from planner.common.errors import PlannerError
from planner.yamlio import reader
from planner.yamlio.fields import FieldPath, Json, get, leaves
from planner.yamlio.pieces import Piece, pieces
from planner.yamlio.places import Location


def place_of_value(application: Application, key: FieldPath, value: Json) -> Location | None:
    """The one place that has this key with this value, or with a part of it."""
    found = [piece for piece in _pieces(application) if _is_it(piece, key, value)]
    named = [piece for piece in found if application.name in piece.place.text]
    return next((own[0].place.location for own in (found, named) if len(own) == 1), None)


def _pieces(application: Application) -> Iterator[Piece]:
    for name, text in application.made_from().items():
        with suppress(PlannerError):  # Not all of these files are YAML.
            for document in reader.documents(text, name):
                yield from pieces(document.value, document.place) if document.place else ()


def _is_it(piece: Piece, key: FieldPath, value: Json) -> bool:
    is_there = piece.target[-len(key) :] == tuple(map(str, key))
    return is_there and all(get(value, *at) == own for at, own in leaves(piece.value))
