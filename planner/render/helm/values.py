"""The user's Helm values, in layers, each of which knows where it is written."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Self

from planner.common.errors import PlannerError
from planner.yamlio import reader
from planner.yamlio.fields import Body, FieldPath, Json, get, has, leaves, mapping, overlay
from planner.yamlio.places import Location, Place
from planner.yamlio.writer import as_text


class ValuesFile(NamedTuple):
    name: str
    text: str
    #: Where it is, if it is the user's to edit.
    path: Path | None = None
    #: Where its keys are written: a whole file, a block of text, or a map inside another document.
    place: Place | None = None
    #: `values` or `valuesObject`, if it is in the Application.
    inline: str = ""

    @classmethod
    def of_file(cls, name: str, text: str, path: Path | None = None) -> Self:
        return cls(name, text, path, Place(name, text))

    @property
    def values(self) -> Body:
        merged: Body = {}
        for document in reader.documents(self.text, self.name):
            if not isinstance(document.value, dict):
                raise PlannerError(f"{document.origin}: Helm values must be a map")
            merged = overlay(merged, document.value)
        return merged

    def locate(self, key: FieldPath) -> Location | None:
        """Of several documents that set it, the last."""
        place = self.place
        if place is None or place.path:
            return place and place.below(*key).location
        for document in reversed(list(reader.documents(place.text, place.file))):
            if document.place and has(document.value, key):
                line = document.place.below(*key).location.line
                return Location(place.file, place.first_line + line - 1)
        return place.location


class Parameter(NamedTuple):
    flag: str
    key: str
    value: str
    #: None for `--set`.
    place: Place | None = None

    @property
    def path(self) -> FieldPath:
        """Up to its first list, since a list is one value."""
        return key_path(self.key.partition("[")[0])


def key_path(written: str) -> tuple[str, ...]:
    """As in `--set`, a backslash keeps a dot inside a key."""
    return tuple(step.replace("\\.", ".") for step in re.split(r"(?<!\\)\.", written))


def with_plain_parameters(values: Body, parameters: Sequence[Parameter]) -> Body | None:
    """None if one has a list, an escape or the like, which is left to Helm."""
    # Helm takes every `--set` before any `--set-string`.
    for flag, key, text, _ in sorted(parameters, key=lambda one: one.flag != "--set"):
        is_plain = re.fullmatch(r"[\w-]+(\.[\w-]+)*", key) and re.fullmatch(r"[\w./:@ +-]*", text)
        path = tuple(key.split("."))
        above = (path[:size] for size in range(1, len(path)) if has(values, path[:size]))
        if (
            not is_plain
            or flag == "--set-file"
            or not all(isinstance(get(values, *part), dict) for part in above)
        ):
            return None
        value: Json = text
        if flag == "--set" and text.lower() in ("true", "false"):
            value = text.lower() == "true"
        elif flag == "--set" and re.fullmatch("0|[1-9][0-9]{0,14}", text):
            value = int(text)
        elif flag == "--set" and re.fullmatch("(?i)null|[+-]?[0-9]+", text):
            return None
        values = put_all(values, [(path, value)])
    return values


def leaf_paths(values: Json, at: FieldPath = ()) -> Iterator[FieldPath]:
    """The path of each value; a list is one value."""
    if isinstance(values, dict) and values:
        for key, item in values.items():
            yield from leaf_paths(item, (*at, key))
    elif at:
        yield at


def prefixes(key: FieldPath) -> list[FieldPath]:
    """The maps above a key, from the top, and the key itself."""
    return [key[:size] for size in range(1, len(key) + 1)]


def all_paths(values: Json) -> set[FieldPath]:
    """The path of each value, and of each map above one."""
    return {path for leaf in leaf_paths(values) for path in prefixes(leaf)}


def put_all(values: Body, settings: Iterable[tuple[FieldPath, Json]]) -> Body:
    """Each map on the way is copied once. A list in a path is left with its first item."""
    root = dict(values)
    copies: dict[int, Json] = {id(root): root}
    for key, value in settings:
        home: Json = root
        for step, following in pairwise(key):
            inner = get(home, step)
            if id(inner) not in copies or isinstance(inner, list) != (following == 0):
                inner = home[step] = [get(inner, 0)] if following == 0 else dict(mapping(inner))
                copies[id(inner)] = inner
            home = inner
        home[key[-1]] = value
    return root


def differing(one: Body, other: Body) -> list[FieldPath]:
    """The values of `one` that `other` lacks, or has otherwise."""
    return [k for k in leaf_paths(one) if not has(other, k) or get(one, *k) != get(other, *k)]


def words_in(values: Body) -> set[str]:
    """Each value as text, and each word in it that could be a name or a tag."""
    texts = {as_text(value) for _, value in leaves(values) if not isinstance(value, bool | None)}
    return texts | {word for text in texts for word in re.findall(r"[\w.-]+", text)}
