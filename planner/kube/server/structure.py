"""Checks of a manifest's form, which the server makes before it looks at meaning."""

import base64
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from planner.kube.builtin import ANY, FieldHistory, FieldType, type_named
from planner.kube.quantity import quantity
from planner.kube.resource import Resource, per_resource
from planner.kube.server.merge import Mode, item_key
from planner.yamlio.fields import FieldPath, Json

_WANTED: dict[str, tuple[tuple[type, ...], str]] = {
    "boolean": ((bool,), "true or false"),
    "byte": ((str,), "base64 text"),
    "int-or-string": ((int, str), "a whole number or a string"),
    "int32": ((int,), "a whole number"),
    "integer": ((int,), "a whole number"),
    "list": ((list,), "a list"),
    "map": ((dict,), "a map"),
    "number": ((int, float), "a number"),
    "quantity": ((str, int, float), "a quantity, such as 500m or 1Gi"),
    "string": ((str,), "a string; quote it"),
    "struct": ((dict,), "a map"),
}


class Structure(NamedTuple):
    #: Fields of the wrong type, each with what it must be.
    mistyped: list[tuple[FieldPath, str]]
    unknown: list[FieldPath]
    #: Lists that client-side apply matches by a key which several items share.
    clashing: list[tuple[FieldPath, FieldType]]
    #: The fields that some release of Kubernetes lacks.
    dated: list[tuple[FieldPath, FieldHistory]]


@per_resource
def structure(resource: Resource) -> Structure:
    found = Structure([], [], [], [])
    if resource.field_type is ANY:
        _walk(resource.body["metadata"], type_named("meta.v1.ObjectMeta"), ("metadata",), found)
    else:
        _walk(resource.body, resource.field_type, (), found)
    return found


def repeated_keys(items: list[Json], list_type: FieldType, mode: Mode) -> Iterator[tuple[str, ...]]:
    counts = Counter(item_key(item, list_type, mode) for item in items)
    return (key for key, times in counts.items() if times > 1)


def _walk(value: Json, field_type: FieldType, at: FieldPath, found: Structure) -> None:
    form = field_type.form
    if value is None or form not in _WANTED:
        return
    types, wanted = _WANTED[form]
    if type(value) not in types or not _well_formed(value, form):
        found.mistyped.append((at, wanted))
    elif form == "list":
        if field_type.merge_key and any(repeated_keys(value, field_type, Mode.CLIENT)):
            found.clashing.append((at, field_type))
        for index, item in enumerate(value):
            _walk(item, field_type.child(), (*at, index), found)
    elif form in ("map", "struct"):
        for key, item in value.items():
            if form == "struct" and key not in field_type.fields:
                found.unknown.append((*at, key))
            else:
                if key in field_type.histories:
                    found.dated.append(((*at, key), field_type.histories[key]))
                _walk(item, field_type.child(key), (*at, key), found)


def _well_formed(value: Json, form: str) -> bool:
    if form == "quantity":
        return quantity(value) is not None
    if form == "int32":
        return bool(-(2**31) <= value < 2**31)
    if form == "byte":
        try:
            base64.b64decode(value.replace("\n", "").replace("\r", ""), validate=True)
        except ValueError:
            return False
    return True
