"""A render as a set of fields, which can be compared across two releases of a chart."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from planner.common.errors import PlannerError
from planner.common.groups import grouped
from planner.kube import secrets
from planner.values.map import config_files
from planner.values.texts import lines_of, texts_of
from planner.yamlio import reader
from planner.yamlio.fields import Json, mapping, string
from planner.yamlio.writer import as_text

#: The step of a path at which a text holds YAML. An entry of a ConfigMap or a Secret needs none.
IN_TEXT = "|"
_CONTAINERS = ("containers", "initContainers")
#: What changes with every release, or with any value.
_VOLATILE = re.compile(r"(?i)(helm\.sh/)?chart|(app\.kubernetes\.io/)?version|.*(checksum|hash).*")
_CRD = re.compile(r"\nkind: *\"?CustomResourceDefinition")
_FLAG = re.compile(r"--?([A-Za-z][\w.\[\]-]+)(?:=(.*))?")
_SOURCES = {
    "configMapKeyRef": "ConfigMap",
    "configMapRef": "ConfigMap",
    "secretKeyRef": "Secret",
    "secretRef": "Secret",
}
_NAME = re.compile(r"(?m)^ {1,4}name: *\"?([\w.-]+)")


class Owner(NamedTuple):
    kind: str
    name: str
    container: str = ""


class Field(NamedTuple):
    owner: Owner
    #: Without list indexes. A flag or a variable goes by its name, and the path goes on inside a
    #: config file. It is empty in the one field that says that its owner exists.
    path: tuple[str, ...]
    #: A scalar, or one line of a longer text.
    text: str
    #: The names of the list items that it is in.
    item: str = ""


class Fields:
    def __init__(self, fields: Iterable[Field]) -> None:
        self.all = frozenset(fields)

    @cached_property
    def by_owner(self) -> dict[Owner, list[Field]]:
        return grouped(self.all, lambda field: field.owner)

    @property
    def has_bad_names(self) -> bool:
        """As when a chart ranges over a list that it takes for a map, and gets numbers."""
        return any(owner.name.isdecimal() for owner in self.by_owner)


class FieldReader:
    """Most documents are the same in every trial, and are read once."""

    def __init__(self) -> None:
        self._known: dict[str, list[Field]] = {}

    def read(self, text: str, mend: Callable[[str], str] | None = None) -> Fields | None:
        """None if it is not YAML. `mend` makes YAML of a document that is none."""
        documents = re.split(r"\n---[ \t]*(?=\n|\Z)", f"\n{text}")
        for number, document in enumerate(documents):
            if not self._is_read(document):
                documents[number] = mend(document) if mend else document
                if not self._is_read(documents[number]):
                    return None
        direct = [field for document in documents for field in self._known[document]]
        return Fields([*direct, *_variables_by_reference(direct)])

    def _is_read(self, document: str) -> bool:
        if document not in self._known:
            with suppress(PlannerError):
                self._known[document] = list(_of_document(document))
        return document in self._known


def _of_document(text: str) -> Iterator[Field]:
    if _CRD.search(text) and (name := _NAME.search(text)):
        # A CRD's schema is large, and no value reaches it.
        yield Field(Owner("CustomResourceDefinition", name[1]), (), "")
        return
    for document in reader.documents(text, "a trial"):
        whole = mapping(document.value)
        items = whole.get("items") if string(whole, "kind").endswith("List") else None
        for body in map(mapping, items if isinstance(items, list) else [whole]):
            if secrets.is_secret(body):
                data = {key: secrets.decoded(v) for key, v in mapping(body, "data").items()}
                body = {**body, "data": data | mapping(body, "stringData"), "stringData": None}
            owner = Owner(string(body, "kind"), as_text(mapping(body, "metadata").get("name")))
            if "test" not in string(body, "metadata", "annotations", "helm.sh/hook"):
                yield Field(owner, (), "")
                if owner.kind != "CustomResourceDefinition":
                    yield from _walk(body, owner, (), "")


def fields_of(value: Json) -> list[Field]:
    """Those that a value gives if a chart prints it as it is, with paths from there on."""
    found = _walk(value, Owner("", ""), ("",), "")
    return [field._replace(path=field.path[1:]) for field in found if field.path]


def texts_as_printed(value: Json) -> set[str]:
    """Its texts, and those of the flags and settings in them."""
    inside = fields_of(value) if isinstance(value, list) or "\n" in str(value) else []
    flags = (_FLAG.fullmatch(text) for text in texts_of(value))
    own = {flag[2] or "true" for flag in flags if flag}
    return (
        texts_of(value)
        | own
        | {field.text for field in inside if field.text not in ("true", "false")}
    )


def own_steps(value: Json, field: Field) -> int:
    """How much of the end of the field's path comes from the value that it holds."""
    own = (one.path for one in fields_of(value) if one.text == field.text)
    ends = (end for path in own for end in (path, path[path[:1] == (IN_TEXT,) :]))
    return max((len(end) for end in ends if end and field.path[-len(end) :] == end), default=0)


def _walk(value: Json, owner: Owner, at: tuple[str, ...], item: str) -> Iterator[Field]:
    if isinstance(value, dict):
        is_metadata = at[-1:] in (("labels",), ("annotations",))
        at = ("env as a map",) if at == ("env",) else at
        for key, inner in value.items():
            if not (is_metadata and _VOLATILE.fullmatch(key)):
                yield from _walk(inner, owner, (*at, str(key)), item)
    elif isinstance(value, list) and at:
        yield from _of_list(value, owner, at, item)
    elif isinstance(value, str) and ("\n" in value or value.startswith(("{", "["))):
        if (inside := config_files.structure(value)) is not None:
            yield from _walk(inside, owner, at if at[:-1] == ("data",) else (*at, IN_TEXT), item)
        else:
            for line in config_files.lines(value):
                yield Field(owner, (*at, *line.path), line.text, item + line.block)
    elif value is not None:
        yield from (Field(owner, at, line, item) for line in lines_of(as_text(value)))


def _of_list(items: list[Json], owner: Owner, at: tuple[str, ...], item: str) -> Iterator[Field]:
    is_command = at[-1] in ("args", "command")
    for one in _with_flags_joined(items) if is_command else items:
        name = string(one, "name")
        if name and at[-1] in _CONTAINERS:
            yield Field(container := owner._replace(container=name), (), "")
            yield from _walk(one, container, (), "")
        elif at[-1] == "env" and isinstance(one, dict):
            yield from _walk(one.get("value", one.get("valueFrom")), owner, (*at, name), item)
        elif is_command and (flag := _FLAG.fullmatch(string(one))):
            path = (*at[:-1], "args", *flag[1].split("."))
            yield from _walk("true" if flag[2] is None else flag[2], owner, path, item)
        else:
            path = (*at[:-1], "args") if is_command else at
            yield from _walk(one, owner, path, f"{item}/{name}" if name else item)


def _with_flags_joined(words: list[Json]) -> list[Json]:
    joined: list[Json] = []
    for word in words:
        follows_flag = joined and re.fullmatch(r"--?[\w.-]{2,}", as_text(joined[-1]))
        if follows_flag and not as_text(word).startswith("-"):
            joined[-1] = f"{joined[-1]}={as_text(word)}"
        else:
            joined.append(word)
    return joined


def entries_read(fields: Iterable[Field]) -> Iterator[tuple[Owner, str, Owner, str]]:
    """Each container and variable, with the ConfigMap or Secret and the key that it comes from."""
    parts = {(f.owner, f.path): f.text for f in fields if len(f.path) == 4 and f.path[0] == "env"}
    for (owner, path), name in parts.items():
        if path[2] in _SOURCES and path[3] == "name":
            key = parts.get((owner, (*path[:3], "key")), "")
            yield owner, path[1], Owner(_SOURCES[path[2]], name), key


def _variables_by_reference(fields: list[Field]) -> Iterator[Field]:
    """A variable that is read from a rendered ConfigMap or Secret has that value."""
    data = grouped((f for f in fields if len(f.path) == 2 and f.path[0] == "data"), lambda f: f[0])
    entries = {(source, f.path[1]): f.text for source, found in data.items() for f in found}
    for owner, variable, source, key in entries_read(fields):
        if (source, key) in entries:
            yield Field(owner, ("env", variable), entries[source, key])
    for field in (f for f in fields if f.path[::2] == ("envFrom", "name")):
        for entry in data.get(Owner(_SOURCES.get(field.path[1], ""), field.text), ()):
            yield Field(field.owner, ("env", entry.path[1]), entry.text)
