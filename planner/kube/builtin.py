"""The fields of the built-in kinds, from builtin.json (made by tests/support/builtin_table.py).

A type is written as a scalar's name, a struct's name, `{}T` for a map, or `[KEYS|MERGE]T` for a
list. KEYS identify an item to server-side apply (`=` marks a set of scalars), and MERGE is the one
key that client-side apply matches items by. Required fields and enums are listed by struct.

Those sections hold all that any release has. The others give a `History` for whatever differs
between releases with default feature gates: a `served` kind, a `known` field, a field that is
`kept` and not dropped for its gate, an `allowed` value of an enum, and each of the `features`.
"""

import json
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from planner.kube.history import ALWAYS, History
from planner.yamlio.fields import Body

_TABLE: Body = json.loads(Path(__file__).with_name("builtin.json").read_bytes())
#: The newest minor version of Kubernetes in the table. One before the oldest counts as that.
MINOR: int = _TABLE["minor"]
KINDS: dict[str, Body] = _TABLE["kinds"]


class FieldHistory(NamedTuple):
    #: It is in the kind's schema.
    known: History
    #: Its feature is on. Otherwise the server drops it, however it is applied.
    kept: History


class Prerelease(NamedTuple):
    """An alpha or beta API. New ones are off by default, and all end with a set release."""

    first: int
    removed: int
    successor: str


def _history(section: str, key: str) -> History:
    return History(_TABLE[section].get(key, ALWAYS))


def has_feature(gate: str, minor: int) -> bool:
    return feature(gate).holds(minor)


def feature(gate: str) -> History:
    """When the feature gate is on by default."""
    return History(_TABLE["features"][gate])


def served(group: str, version: str, kind: str) -> History:
    """When a cluster with default settings has it."""
    is_known = version in KINDS.get(f"{group}/{kind}", {}).get("versions", ())
    return _history("served", f"{group}/{version}/{kind}") if is_known else History()


def prerelease(group: str, version: str, kind: str) -> Prerelease | None:
    found = _TABLE["prereleases"].get(f"{group}/{version}/{kind}")
    return Prerelease(*found) if found else None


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
    enums: dict[str, dict[str, History]] = field(default_factory=dict)
    #: The fields that some release lacks.
    histories: dict[str, FieldHistory] = field(default_factory=dict)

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
    return _struct(written) if written in _TABLE["types"] else FieldType(written)


def _struct(name: str) -> FieldType:
    fields = _TABLE["types"][name]
    dated = (f for f in fields if any(f"{name}.{f}" in _TABLE[s] for s in ("known", "kept")))
    return FieldType(
        "struct",
        name.rpartition(".")[2],
        fields=fields,
        required=tuple(_TABLE["required"].get(name, ())),
        enums={
            key: {word: _history("allowed", f"{name}.{key}={word}") for word in words}
            for key, words in _TABLE["enums"].get(name, {}).items()
        },
        histories={
            key: FieldHistory(_history("known", f"{name}.{key}"), _history("kept", f"{name}.{key}"))
            for key in dated
        },
    )


ANY = type_named("any")


def type_of(group: str, version: str, kind: str) -> FieldType:
    """`any` for custom resources, and for API versions that no release in the table serves."""
    return type_named(KINDS.get(f"{group}/{kind}", {}).get("versions", {}).get(version, "any"))
