"""Every map, list and value that a file writes, with the place that it gets in an object.

That is its own path, except in a JSON patch, whose operations name the place.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from planner.common.errors import PlannerError
from planner.yamlio import reader
from planner.yamlio.fields import FieldPath, Json, from_pointer, get, string
from planner.yamlio.places import Place

#: Keys whose text is YAML itself: a kustomization's patch, and an Application's Helm values.
_TEXTS = ("patch", "values")


class Piece(NamedTuple):
    #: The way to it in its document, which may lead into a text.
    path: FieldPath
    #: Where it ends up. An index is a text here, as in a JSON pointer.
    target: tuple[str, ...]
    value: Json
    place: Place


def pieces(value: Json, place: Place) -> Iterator[Piece]:
    return _below(Piece((), (), value, place))


def _below(piece: Piece) -> Iterator[Piece]:
    yield piece
    path, target, value, place = piece
    if isinstance(value, str) and path[-1:] and path[-1] in _TEXTS:
        with suppress(PlannerError):
            if isinstance(inner := reader.single(value, place.file), dict | list):
                own = target if path[-1] == "values" else ()
                yield from _below(Piece(path, own, inner, place.as_document(value)))
    elif get(value, "op") in ("add", "replace") and "value" in value:
        pointed = tuple(map(str, from_pointer(string(value, "path"), None)))
        yield from _below(Piece((*path, "value"), pointed, value["value"], place.below("value")))
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _below(Piece((*path, key), (*target, str(key)), item, place.below(key)))
