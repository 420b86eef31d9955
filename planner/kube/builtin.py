"""The fields of the built-in kinds, from builtin.json (made by tests/support/builtin_table.py).

A type is written as a scalar's name, a struct's name, `{}T` for a map, or `[KEYS|MERGE]T` for a
list. KEYS identify an item to server-side apply (`=` marks a set of scalars), and MERGE is the one
key that client-side apply matches items by. Required fields and enums are listed by struct.
"""

import json
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from planner.yamlio.fields import Body

_TABLE: Body = json.loads(Path(__file__).with_name("builtin.json").read_bytes())
#: The minor version of Kubernetes that the table describes.
MINOR: int = _TABLE["minor"]
KINDS: dict[str, Body] = _TABLE["kinds"]


@dataclass(frozen=True, eq=False)
class FieldType:
    #: A scalar's name, or `struct`, `map`, `list` or `any`.
    form: str
    name: str = ""
    item: str = "any"
    keys: tuple[str, ...] = ()
    merge_key: str = ""
    fields: dict[str, str] = field(default_factory=dict)
    required: tuple[str, ...] = ()
    enums: dict[str, list[str]] = field(default_factory=dict)

    def child(self, key: str = "") -> "FieldType":
        """The type of a field, a map's value or a list's item."""
        return type_named(self.fields.get(key, self.item))


@cache
def type_named(written: str) -> FieldType:
    if written.startswith("{}"):
        return FieldType("map", item=written[2:])
    if written.startswith("["):
        head, _, item = written[1:].partition("]")
        keys, _, merge_key = head.partition("|")
        named = tuple(key for key in keys.split(",") if key not in ("", "="))
        return FieldType("list", item=item, keys=named, merge_key=merge_key)
    if written in _TABLE["types"]:
        return FieldType(
            "struct",
            written.rpartition(".")[2],
            fields=_TABLE["types"][written],
            required=tuple(_TABLE["required"].get(written, ())),
            enums=_TABLE["enums"].get(written, {}),
        )
    return FieldType(written)


ANY = type_named("any")


def type_of(group: str, version: str, kind: str) -> FieldType:
    """`any` for custom resources, and for API versions that the table's server no longer has."""
    return type_named(KINDS.get(f"{group}/{kind}", {}).get("versions", {}).get(version, "any"))
