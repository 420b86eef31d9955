"""Values as the texts that a render can repeat, and names as their words."""

import re
from collections.abc import Iterable
from functools import cache

from planner.yamlio.fields import FieldPath, Json, leaves
from planner.yamlio.writer import as_text

#: Names that say only that the block around them is on.
GATES = frozenset(["enabled", "enable", "create", "deploy", "install"])


def lines_of(text: str) -> list[str]:
    """Without indents, dashes of lists, and quotes, which charts change at will."""
    lines = (line.strip().removeprefix("- ") for line in text.replace('"', "").splitlines())
    return [line.replace("'", "") for line in lines if line]


def scalar(value: Json) -> str:
    return "" if isinstance(value, dict | list | bool) else as_text(value)


def texts_of(value: Json) -> set[str]:
    """A boolean is too common to be recognised."""
    return {line for _, leaf in leaves(value) for line in lines_of(scalar(leaf))}


@cache
def _whole_word(text: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![A-Za-z0-9])(?<![0-9]\.){re.escape(text)}(?![A-Za-z0-9]|\.[0-9])")


def holds(line: str, text: str) -> bool:
    return line == text or (text in line and bool(_whole_word(text).search(line)))


def around(line: str, text: str) -> set[tuple[str, str]]:
    """The characters on both sides of the text, wherever the line has it."""
    found = _whole_word(text).finditer(line) if text and text in line else ()
    return {(line[: at.start()][-1:], line[at.end() :][:1]) for at in found}


@cache
def _words(name: str) -> frozenset[str]:
    """Cut short, so that `replicas` and `replicaCount` share one."""
    found = re.findall("[A-Z]+(?![a-z])|[A-Za-z][a-z]*|[0-9]+", name)
    return frozenset(word.lower().removesuffix("s")[:5] or "s" for word in found)


def words(names: Iterable[object]) -> frozenset[str]:
    return frozenset().union(*(_words(str(name)) for name in names))


def own_name(key: FieldPath) -> frozenset[str]:
    """`enabled` says nothing, so for that it is the name above."""
    return words([step for step in key if step not in GATES][-1:])


@cache
def plain(name: str) -> str:
    """Without case and separators: `--log-level` and `LOG_LEVEL` are one name."""
    return re.sub("[^a-z0-9]", "", name.lower())
