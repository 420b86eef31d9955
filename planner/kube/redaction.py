"""Keeps Secret values out of output, in whatever form a chart has repeated them."""

import base64
import html
import json
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING
from urllib.parse import quote_plus, unquote, unquote_plus

from planner.kube import pods, secrets
from planner.kube.resource import Resource
from planner.text import HIDDEN
from planner.yamlio.fields import Json, string

if TYPE_CHECKING:
    from ahocorasick_rs import BytesAhoCorasick

#: The fields of an Application whose values a chart may put into a Secret.
HELM_VALUES = frozenset({"values", "valuesObject", "parameters"})
#: A shorter value is part of too many harmless texts.
SHORTEST = 6
#: A longer line is looked for in pieces, so that a copy which is cut short is found too.
_PIECE = 48
#: Encodings on top of each other, such as JSON inside a quoted string.
_LAYERS = 3

# A password in a URL is hidden wherever it stands, unless it is a variable.
_URL_PASSWORD = re.compile(r"(://[^/:@\s]{0,200}:)(?![$<{%])[^/\s,]{1,400}@")
_QUERY_PASSWORD = re.compile(r"(?i)([?&;](?:password|passwd|pwd)=)(?![$<{%])[^&;\s\"']+")
_PASSWORD_VARIABLE = re.compile(r"(?i)(pass(word|wd)?|token|secret|(api|secret|access)_?key)$")
_WORD = re.compile(r"[^\s:/@=,;&?\"'`{}\[\]]+|[^\s\"'`]+")
_ESCAPE = re.compile(r"(?:\\u[0-9a-fA-F]{4})+|\\U[0-9a-fA-F]{8}|\\x[0-9a-fA-F]{2}|\\.")


def _unescaped(escape: re.Match[str]) -> str:
    text = escape[0]
    if len(text) == 2:
        return "" if text[1] in "nrt" else text[1]
    if text[1] == "u":
        return str(json.loads(f'"{text}"'))
    return chr(min(int(text[2:], 16), 0x10FFFF))


#: Each undoes one way of quoting, and has the sign without which it would change nothing.
_DECODERS: tuple[tuple[str, Callable[[str], str]], ...] = (
    ("\\", lambda text: _ESCAPE.sub(_unescaped, text)),
    ("%", unquote),
    ("+", unquote_plus),
    ("&", html.unescape),
    ("''", lambda text: text.replace("''", "'")),
    ("$$", lambda text: text.replace("$$", "$")),
)


def _squeezed(text: str) -> bytes:
    """Indenting and folding change only white space, so none of it is compared."""
    return "".join(text.split()).encode(errors="replace")


def _pieces(value: str) -> Iterator[str]:
    lines = [line.strip() for line in value.splitlines()]
    if all(len(line) < SHORTEST for line in lines):
        lines = [value.strip()]
    for line in (line for line in lines if len(line) >= SHORTEST):
        yield from (line[at : at + _PIECE] for at in range(0, len(line) - _PIECE, _PIECE))
        yield line[-_PIECE:]


def _encodings(piece: str) -> Iterator[bytes]:
    """What cannot be decoded without knowing where it starts: hex, and base64 at each offset."""
    plain = piece.encode(errors="replace")
    yield from (_squeezed(piece), plain.hex().encode(), plain.hex().upper().encode())
    quoted = json.dumps(piece)[1:-1]
    as_helm_quotes = re.sub("[<>&]", lambda sign: f"\\u{ord(sign[0]):04x}", quoted)
    for data in {plain, quoted.encode(), as_helm_quotes.encode(), quote_plus(plain).encode()}:
        for offset, skipped in enumerate((0, 2, 3)):
            padded = b"\0" * offset + data
            core = base64.b64encode(padded)[skipped : len(padded) * 4 // 3]
            yield from (core, core.replace(b"+", b"-").replace(b"/", b"_"))


def _matcher(patterns: Iterable[bytes]) -> "BytesAhoCorasick":
    from ahocorasick_rs import BytesAhoCorasick, Implementation

    return BytesAhoCorasick(patterns, implementation=Implementation.ContiguousNFA)


class Redactor:
    def __init__(self, values: Iterable[str], public: str = "", short_too: bool = False) -> None:
        """What is part of `public` is no secret. `short_too` hides short values as whole words."""
        self._values, self._public = set(values) - {""}, public
        self._short = {v for v in self._values if short_too and len(v) < SHORTEST}

    @classmethod
    def of(
        cls, resources: Iterable[Resource], short_too: bool = False, more: Iterable[str] = ()
    ) -> "Redactor":
        """A plan must name objects and images, so a part of such a name cannot be hidden."""
        values = set(more)
        names: set[str] = set()
        for resource in resources:
            names.update(resource.id)
            names.update(image.name for image in pods.images(resource).values())
            if secrets.is_secret(resource.body):
                values |= secrets.values_of(resource.body)
        return cls(values - names, "\0".join(names), short_too)

    @cached_property
    def _patterns(self) -> "BytesAhoCorasick | None":
        pieces = list({piece for value in self._values for piece in _pieces(value)})
        if pieces and self._public:
            found = _matcher(map(_squeezed, pieces)).find_matches_as_indexes(
                _squeezed(self._public), overlapping=True
            )
            public = {index for index, _, _ in found}
            pieces = [piece for index, piece in enumerate(pieces) if index not in public]
        return _matcher({form for p in pieces for form in _encodings(p)}) if pieces else None

    def _secret_parts(self, parts: list[str]) -> set[int]:
        """The indexes of the parts of a text that hold a value, alone or with their neighbours."""
        found = {
            index
            for index, part in enumerate(parts if self._short else ())
            if not self._short.isdisjoint([part.strip("\"',"), *_WORD.findall(part)])
        }
        if self._patterns is None:
            return found
        for reading in _readings(tuple(parts)):
            squeezed = [_squeezed(part) for part in reading]
            ends = list(accumulate(map(len, squeezed)))
            matches = self._patterns.find_matches_as_indexes(b"".join(squeezed), overlapping=True)
            for _, start, end in matches:
                found.update(range(bisect_right(ends, start), bisect_right(ends, end - 1) + 1))
        return found

    def holds(self, text: str) -> bool:
        return bool(self._values) and bool(self._secret_parts([text]))

    def field(self, text: str) -> str:
        """A field is hidden whole: the rest of it could be another part of the same Secret."""
        return HIDDEN if self.holds(text) else _without_url_passwords(text)

    def message(self, text: str) -> str:
        """In another program's message, or a line of a file, the other words stay."""
        parts = re.split(r"(\s+)", text)
        hidden = self._secret_parts(parts)
        shown = []
        for index, part in enumerate(parts):
            if index not in hidden:
                shown.append(part)
            elif index - 1 not in hidden:
                shown.append(HIDDEN)
        return _without_url_passwords("".join(shown))

    def value(self, value: Json, below: str = "") -> Json:
        if isinstance(value, dict):
            hide = {"stringData", "valuesObject"}
            if below == "helm":
                hide |= HELM_VALUES
            if secrets.is_secret(value):
                hide.add("data")
            if is_plain_password(value):
                hide.add("value")
            return {key: HIDDEN if key in hide else self.value(v, key) for key, v in value.items()}
        if isinstance(value, list):
            return [self.value(item) for item in value]
        if isinstance(value, str):
            return self.field(value)
        return HIDDEN if value is not None and self.holds(str(value)) else value


def _readings(parts: tuple[str, ...]) -> set[tuple[str, ...]]:
    """The text as it is, and with each sequence of quotings undone."""
    found = latest = {parts}
    for _ in range(_LAYERS):
        latest = {
            tuple(map(decode, reading))
            for reading in latest
            for sign, decode in _DECODERS
            if any(sign in part for part in reading)
        } - found
        found = found | latest
    return found


def _without_url_passwords(text: str) -> str:
    if "://" not in text:
        return text
    return _QUERY_PASSWORD.sub(rf"\1{HIDDEN}", _URL_PASSWORD.sub(rf"\1{HIDDEN}@", text))


def is_plain_password(entry: Json) -> bool:
    """An environment variable that is named like one, and is written out."""
    return bool(_PASSWORD_VARIABLE.search(string(entry, "name")) and string(entry, "value"))
