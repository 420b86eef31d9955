"""Gives texts and numbers a mark of their own, and reads from one render where each has landed.

A mark is added to a text and does not replace it, so that a URL stays a URL. With the marks taken
out again, the render is that of the plain values.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from itertools import count
from typing import NamedTuple

import yaml

from planner.model.values import Move
from planner.values.map.rendered_fields import Field, Fields, Owner
from planner.values.texts import lines_of
from planner.yamlio.fields import FieldPath, Json

_TOKEN = re.compile(r"(?i)\+?zq[0-9]+qz")
_TOKEN_OR_NUMBER = re.compile(r"(?i)\+?zq[0-9]+qz|(?<![0-9])[0-9]+(?![0-9])")
#: Up to the last letter or digit that is not inside a template's action.
_HEAD = re.compile(r"(?s)(?:\{\{.*?\}\}|([A-Za-z0-9])|.)*")
_VERSION = re.compile(r"v?[0-9]+(\.[0-9]+){1,2}")
_MOST_BROKEN = 12
#: For a key that has no value. With the dot, it passes for a host.
STAND_IN = "x.x"
#: The name of the entry that a map gets, to show whether the chart prints any entry.
ENTRY = "anyentry"


class Mark(NamedTuple):
    key: FieldPath
    #: The line that it is in, as a render prints it.
    text: str
    #: If the key was given one of the user's values for a trial.
    move: Move | None = None
    #: It is in the name of an entry, and its key is the map's or the list's.
    is_entry: bool = False
    #: It marks the key's whole value.
    is_whole: bool = True


#: A field's text, cut at the values that it is made of.
Pattern = tuple[str | Mark, ...]


class Marked(NamedTuple):
    #: Without the marks.
    render: Fields
    #: The marks in a field's text, or in the name of a flag or an entry.
    hits: dict[Field, list[Mark]]
    patterns: dict[Field, list[Pattern]]
    #: Those whose value has a mark, whether or not it shows.
    moves: frozenset[Move | None] = frozenset()


class Marks:
    def __init__(self, numbers: Collection[str], is_fixed: Callable[[str], bool]) -> None:
        """`numbers` are in the render or the values already, and a fixed text gets no mark."""
        self._is_fixed = is_fixed
        self._marks: dict[str, Mark] = {}
        # A count stays small, since a chart may loop over it.
        self._small, self._large = (
            (str(n) for n in count(start) if str(n) not in numbers and str(n) not in self._marks)
            for start in (11, 4001)
        )

    def on(self, key: FieldPath, value: Json, move: Move | None = None) -> Json:
        """The value with a mark in each of its texts."""
        if type(value) is int and value > 0:
            token = next(self._small if value < 10 else self._large)
            self._marks[token] = Mark(key, str(value), move)
            return int(token)
        return self._inside(value, Mark(key, "", move, is_whole=isinstance(value, str)))

    def _inside(self, value: Json, mark: Mark) -> Json:
        if isinstance(value, dict):
            return {name: self._inside(inner, mark) for name, inner in value.items()}
        if isinstance(value, list):
            return [self._inside(inner, mark) for inner in value]
        head = _HEAD.match(value) if isinstance(value, str) else None
        if not head or (not mark.is_whole and self._is_fixed(value)) or (end := head.end(1)) < 0:
            return value
        # A chart may compare versions, and build metadata leaves one as it is.
        token = f"+{self._token()}" if _VERSION.fullmatch(value) else self._token()
        marked = f"{value[:end]}{token}{value[end:]}"
        line = next(line for line in lines_of(marked) if token in line).replace(token, "")
        self._marks[token] = mark._replace(text=line, is_whole=mark.is_whole and "\n" not in value)
        return marked

    def entry(self, key: FieldPath) -> dict[str, str]:
        self._marks[token := self._token()] = Mark(key, STAND_IN, is_entry=True, is_whole=False)
        return {ENTRY + token: STAND_IN}

    def _token(self) -> str:
        return f"zq{len(self._marks)}qz"

    def read(self, marked: Fields, plain: Fields) -> Marked:
        """A field that `plain` has too has no mark."""
        fields, hits = set(marked.all & plain.all), defaultdict[Field, list[Mark]](list)
        patterns = defaultdict[Field, list[Pattern]](list)
        for field in sorted(marked.all - plain.all):
            owner = Owner(*(_TOKEN.sub("", part) for part in field.owner))
            path = tuple(_TOKEN.sub("", step) for step in field.path)
            text = _TOKEN_OR_NUMBER.sub(self._unmarked, field.text)
            fields.add(found := Field(owner, path, text, _TOKEN.sub("", field.item)))
            tokens = _TOKEN_OR_NUMBER.findall(field.text)
            tokens += (at[0] for step in field.path[-1:] for at in _TOKEN.finditer(step))
            if marks := [self._marks[t.lower()] for t in tokens if t.lower() in self._marks]:
                hits[found] += marks
                patterns[found].append(tuple(self._cut(field.text)))
        moves = frozenset(mark.move for mark in self._marks.values())
        return Marked(Fields(fields), dict(hits), dict(patterns), moves)

    def _unmarked(self, token: re.Match[str]) -> str:
        if not token[0].isdecimal():
            return ""
        return self._marks[token[0]].text if token[0] in self._marks else token[0]

    def _cut(self, text: str) -> Iterator[str | Mark]:
        start = 0
        for token in _TOKEN_OR_NUMBER.finditer(text):
            mark = self._marks.get(token[0].lower())
            if mark is None or token.start() < start:
                continue
            head = "" if token[0].isdecimal() else mark.text.rstrip(_SIGNS)
            tail = "" if token[0].isdecimal() else mark.text[len(head) :]
            before = text[start : token.start()]
            if mark.is_whole and before.endswith(head) and text.startswith(tail, token.end()):
                yield from (_TOKEN.sub("", before.removesuffix(head)), mark)
                start = token.end() + len(tail)
        yield _TOKEN.sub("", text[start:])


_SIGNS = "".join(sign for sign in map(chr, range(32, 127)) if not sign.isalnum())


def numbers_in(*texts: str) -> set[str]:
    return {number for text in texts for number in re.findall("[0-9]+", text)}


def without_broken_marks(document: str) -> str:
    """Each error goes with the last marked line before it. Empty if that is no help."""
    lines = document.split("\n")
    for _ in range(_MOST_BROKEN):
        try:
            yaml.compose("\n".join(lines), yaml.CSafeLoader)
        except yaml.MarkedYAMLError as error:
            end = error.problem_mark.line + 1 if error.problem_mark else 0
            marked = [number for number, line in enumerate(lines[:end]) if _TOKEN.search(line)]
            del lines[marked[-1] if marked else slice(None)]
        except yaml.YAMLError:
            break
        else:
            return "\n".join(lines) if len(lines) <= document.count("\n") else ""
    return ""
