"""A render as a set of fields, which can be compared across two releases of a chart."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from planner.common.errors import PlannerError
from planner.common.groups import grouped
from planner.kube import secrets
from planner.yamlio import reader
from planner.yamlio.fields import Json, mapping, string
from planner.yamlio.writer import as_text

_CONTAINERS = ("containers", "initContainers")
#: What changes with every release, or with any value.
_VOLATILE = re.compile(r"(?i)(helm\.sh/)?chart|(app\.kubernetes\.io/)?version|.*(checksum|hash).*")
_CRD = re.compile(r"\nkind: *\"?CustomResourceDefinition")
_NAME = re.compile(r"(?m)^ {1,4}name: *\"?([\w.-]+)")


class Owner(NamedTuple):
    kind: str
    name: str
    container: str = ""


class Field(NamedTuple):
    owner: Owner
    #: Without list indexes. An environment variable goes by its name.
    path: tuple[str, ...]
    #: A scalar, or one line of a longer text.
    text: str


class Fields:
    def __init__(self, fields: Iterable[Field]) -> None:
        direct = frozenset(fields)
        self.all = direct | frozenset(_variables_by_reference(direct))

    @cached_property
    def by_owner(self) -> dict[Owner, list[Field]]:
        return grouped(self.all, lambda field: field.owner)

    @property
    def has_bad_names(self) -> bool:
        """As when a chart ranges over a list that it takes for a map, and gets numbers."""
        return any(owner.name.isdecimal() for owner in self.by_owner)

    def successors(self, owner: Owner, old: "Fields") -> list[Owner]:
        """An object or container of the old render, or else those that could be it renamed."""
        if owner in self.by_owner:
            return [owner]
        stays = Owner(owner.kind, owner.name) in self.by_owner
        return [
            other
            for other in self.by_owner
            if other.kind == owner.kind
            and other not in old.by_owner
            and bool(other.container) == bool(owner.container)
            and (other.name == owner.name or not stays)
        ]

    def has(self, field: Field, old: "Fields") -> bool:
        return field in self.all or any(
            field._replace(owner=successor) in self.all
            for successor in self.successors(field.owner, old)
        )


class FieldReader:
    """Most documents are the same in every trial, and are read once."""

    def __init__(self) -> None:
        self._known: dict[str, list[Field]] = {}

    def read(self, text: str) -> Fields | None:
        """None if it is not YAML."""
        documents = re.split(r"\n---[ \t]*(?=\n|\Z)", f"\n{text}")
        try:
            for document in (d for d in documents if d not in self._known):
                self._known[document] = list(_of_document(document))
        except PlannerError:
            return None
        return Fields(field for document in documents for field in self._known[document])


def _of_document(text: str) -> Iterator[Field]:
    if _CRD.search(text) and (name := _NAME.search(text)):
        # A CRD's schema is large, and no value reaches it.
        yield Field(Owner("CustomResourceDefinition", name[1]), ("kind",), "")
        return
    for document in reader.documents(text, "a trial"):
        whole = mapping(document.value)
        items = whole.get("items") if string(whole, "kind").endswith("List") else None
        for body in map(mapping, items if isinstance(items, list) else [whole]):
            if secrets.is_secret(body):
                data = {key: secrets.decoded(v) for key, v in mapping(body, "data").items()}
                body = {**body, "data": data | mapping(body, "stringData"), "stringData": None}
            owner = Owner(string(body, "kind"), as_text(mapping(body, "metadata").get("name")))
            if owner.kind == "CustomResourceDefinition":
                yield Field(owner, ("kind",), "")
            elif "test" not in string(body, "metadata", "annotations", "helm.sh/hook"):
                yield from _walk(body, owner, ())


def _walk(value: Json, owner: Owner, at: tuple[str, ...]) -> Iterator[Field]:
    if isinstance(value, dict):
        is_metadata = at[-1:] in (("labels",), ("annotations",))
        at = (*at[:-1], "env as a map") if at == ("env",) else at
        for key, item in value.items():
            if not (is_metadata and _VOLATILE.fullmatch(key)):
                yield from _walk(item, owner, (*at, key))
    elif isinstance(value, list) and at:
        for item in _with_flags_joined(value) if at[-1] in ("args", "command") else value:
            name = string(item, "name")
            if name and at[-1] in _CONTAINERS:
                yield from _walk(item, owner._replace(container=name), ())
            elif name and at[-1] == "env":
                yield from _walk(item.get("value", item.get("valueFrom")), owner, ("env", name))
            else:
                yield from _walk(item, owner, at)
    elif value is not None:
        yield from (Field(owner, at, line) for line in lines_of(as_text(value)))


def lines_of(text: str) -> list[str]:
    """Without indents, dashes of lists, and quotes, which charts change at will."""
    lines = (line.strip().removeprefix("- ") for line in text.replace('"', "").splitlines())
    return [line.replace("'", "") for line in lines if line]


def _with_flags_joined(words: list[Json]) -> list[Json]:
    joined: list[Json] = []
    for word in words:
        follows_flag = joined and re.fullmatch(r"--?[\w.-]{2,}", as_text(joined[-1]))
        if follows_flag and not as_text(word).startswith("-"):
            joined[-1] = f"{joined[-1]}={as_text(word)}"
        else:
            joined.append(word)
    return joined


def _variables_by_reference(fields: frozenset[Field]) -> Iterator[Field]:
    """A variable that is read from a rendered ConfigMap or Secret has that value."""
    data = grouped((f for f in fields if f.path[:1] == ("data",)), lambda f: (f.owner, f.path[1:]))
    parts = {(f.owner, f.path): f.text for f in fields if len(f.path) == 4 and f.path[0] == "env"}
    for (owner, path), name in parts.items():
        kind = {"configMapKeyRef": "ConfigMap", "secretKeyRef": "Secret"}.get(path[2])
        if kind and path[3] == "name":
            key = parts.get((owner, (*path[:3], "key")), "")
            for found in data.get((Owner(kind, name), (key,)), ()):
                yield Field(owner, path[:2], found.text)
