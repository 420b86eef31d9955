"""Reads the settings of a config file that a chart puts into a text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from planner.common.errors import PlannerError
from planner.values.texts import lines_of
from planner.yamlio import reader
from planner.yamlio.fields import Json

#: A longer text is a dashboard or the like, and costs more to parse than all the rest.
_LONGEST = 50_000
#: For the program to fill in when it starts.
_TEMPLATE = re.compile(r"\{\{.*?\}\}")
_YAML_START = re.compile(r"(?:\s*(?:#.*|---)\n)*\s*(?:[{[]\s*[\"{\n]|- |[\w\"'][^\s=]*:\s)")
_SECTION = re.compile(r"\[+([\w .-]+)\]+")
_SETTING = re.compile(r"([A-Za-z_][\w./-]*)(\s*=|:\s|\s)\s*(.+?)[,;]?")


class Line(NamedTuple):
    #: Its section, and its key with the sign after it, since a file has a syntax of its own.
    path: tuple[str, ...]
    text: str
    #: The blocks in braces that it is in.
    block: str


def structure(text: str) -> Json:
    """The map or list of a file in YAML or JSON. None for any other."""
    if len(text) > _LONGEST or not _YAML_START.match(text):
        return None
    try:
        value = reader.single(_TEMPLATE.sub("(template)", text), "")
    except PlannerError:
        return None
    return value if isinstance(value, dict | list) else None


def lines(text: str) -> Iterator[Line]:
    """Of INI, TOML, properties, HCL, nginx's format, or a script."""
    if len(text) > _LONGEST:
        yield from (Line((), line, "") for line in set(lines_of(text)))
        return
    section: tuple[str, ...] = ()
    blocks: list[str] = []
    for line in (line for line in lines_of(text) if not line.startswith(("#", "//"))):
        if line.startswith("}"):
            blocks = blocks[:-1]
        elif heading := _SECTION.fullmatch(line):
            section = (heading[1],)
        elif setting := _SETTING.fullmatch(line):
            key = setting[1] + (setting[2].strip() or " ")
            yield Line((*section, key), setting[3], "/".join(blocks))
        else:
            yield Line(section, line, "/".join(blocks))
        if line.endswith("{"):
            blocks.append(line[:-1].strip())


def key_of(step: str) -> str:
    """A step of a line's path, without its sign."""
    return step.rstrip("=: ")
