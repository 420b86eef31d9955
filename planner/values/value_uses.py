"""Where a value lands in a render, and whether another render has it in the same place."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from planner.values.rendered_fields import Field, Fields, lines_of
from planner.values.shapes import parsed
from planner.yamlio.fields import Json, leaves
from planner.yamlio.writer import as_text

#: A flag, or a key of a config file, ahead of its value.
_SETTING = re.compile(r"(-*[A-Za-z_][\w./\[\]-]*)(?: *=|: ) *")


class ValueUse(NamedTuple):
    """One of the user's texts in one field."""

    field: Field
    text: str

    @property
    def setting(self) -> tuple[str, bool]:
        """The flag or key that it is the value of, and whether that value starts with it."""
        line = self.field.text
        found = None if line.startswith(self.text) else _SETTING.match(line)
        rest = line[found.end() :] if found else line
        return (_plain(found[1]) if found else ""), rest.startswith(self.text)


def texts_of(value: Json) -> set[str]:
    """What a render could repeat. A boolean is too common to be recognised."""
    found: set[str] = set()
    for _, leaf in leaves(value):
        if leaf is not None and not isinstance(leaf, bool):
            found.update(lines_of(as_text(leaf)))
            if isinstance(leaf, str) and "\n" in leaf:
                found |= texts_of(parsed(leaf))
    return found


def scalar(value: Json) -> str:
    return "" if isinstance(value, dict | list | bool) else as_text(value)


@cache
def _whole_word(text: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![A-Za-z0-9])(?<![0-9]\.){re.escape(text)}(?![A-Za-z0-9]|\.[0-9])")


def holds(line: str, text: str) -> bool:
    return text in line and bool(_whole_word(text).search(line))


def uses_of(texts: Iterable[str], fields: Iterable[Field]) -> list[ValueUse]:
    found = list(fields)
    return sorted(ValueUse(f, text) for text in texts for f in found if holds(f.text, text))


def is_in(use: ValueUse, render: Fields, old: Fields, any_name: bool = False) -> bool:
    """With `any_name`, every object of its kind counts."""
    was = use.field.owner
    if use.field in render.all:
        return True
    owners = [o for o in render.by_owner if o.kind == was.kind] if any_name else None
    return any(
        _is_same_place(use, ValueUse(field, use.text))
        for owner in owners or render.successors(was, old)
        for field in render.by_owner[owner]
        if holds(field.text, use.text)
    )


def is_written_alike(use: ValueUse, render: Fields) -> bool:
    """With the same key and the same sign, since a config file has a syntax of its own."""

    def start(line: str) -> str:
        found = _SETTING.match(line)
        return "".join(found[0].split()) if found else ""

    lines = (field.text for field in render.all if holds(field.text, use.text))
    return start(use.field.text) in map(start, lines)


def is_prefixed(use: ValueUse, render: Fields) -> bool:
    """The same field still has it, but no longer at its start."""
    name, starts = use.setting
    return starts and any(
        field.path == use.field.path and ValueUse(field, use.text).setting == (name, False)
        for field in render.by_owner.get(use.field.owner, ())
        if holds(field.text, use.text)
    )


def _is_same_place(was: ValueUse, now: ValueUse) -> bool:
    (name, starts), (new_name, still_starts) = was.setting, now.setting
    if starts and not still_starts:
        return False
    old_path, new_path = was.field.path, now.field.path
    if {old_path, new_path} <= {("args",), ("command",)} or old_path == new_path:
        return name == new_name
    if name and old_path in (("args",), ("command",)) and new_path[:1] == ("env",):
        return _plain(new_path[-1]).endswith(name)  # A flag has become a variable.
    if was.field.owner != now.field.owner and old_path[:-1] == new_path[:-1] == ("data",):
        shorter, longer = sorted((_plain(old_path[-1]), _plain(new_path[-1])), key=len)
        return name == new_name and shorter in longer
    return False


def config_map_entries(use: ValueUse, render: Fields) -> Iterator[tuple[str, str]]:
    """The ConfigMap and key of each variable of its container that is named like its flag."""
    flag, fields = use.setting[0], render.by_owner.get(use.field.owner, ())
    texts = {field.path: field.text for field in fields}
    for path in sorted(texts) if flag else ():
        if path[2:] == ("configMapKeyRef", "key") and _plain(path[1]).endswith(flag):
            yield texts.get((*path[:3], "name"), ""), texts[path]


def is_named_like(field: Field, flag: ValueUse) -> bool:
    """A variable of the flag's container, or an entry of a ConfigMap."""
    name, is_flag = flag.setting[0], flag.field.path in (("args",), ("command",))
    is_variable = field.owner == flag.field.owner and field.path[:1] == ("env",)
    is_entry = field.owner.kind == "ConfigMap" and field.path[:1] == ("data",)
    may_replace_it = bool(name) and is_flag and (is_variable or is_entry)
    return may_replace_it and _plain(field.path[-1]).endswith(name)


def _plain(name: str) -> str:
    return re.sub("[^a-z0-9]", "", name.lower())


def names_around(use: ValueUse) -> Iterator[str]:
    """The names that the render gives it, which the new key may have taken."""
    field = use.field
    yield from field.path[-1:]
    if not field.text.startswith(use.text) and (found := _SETTING.match(field.text)):
        yield from found[1].lstrip("-").split(".")
