"""The register of what is secret, which hides it in whatever form a chart has repeated it.

Input reaches a report only through `text.code` and the changed fields, and both ask the register.
So a plan holds no secret, and no format has to remember any.
"""

import base64
import html
import json
import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING
from urllib.parse import quote_plus, unquote, unquote_plus

from planner.common import passwords
from planner.common.passwords import HIDDEN
from planner.kube import pods, references, secret_fields
from planner.kube.resource import Resource
from planner.yamlio.fields import Json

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

_PARTS = re.compile(r"(\s+)")
_WORDS = (re.compile(r"[^\s:/@=,;&?\"'`{}\[\]]+"), re.compile(r"[^\s\"'`,]+"))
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
    if any(len(line) < SHORTEST for line in lines):
        lines.append(" ".join(lines).strip())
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


class SecretRegister:
    """It is filled first, and asked afterwards."""

    def __init__(self) -> None:
        self._texts: set[str] = set()
        #: What a plan must be able to say. A part of a name is no secret either.
        self._public: list[Callable[[], Iterable[str]]] = []
        self._objects: list[Resource] = []
        #: Of the Helm values, as `SecretFields.whole`.
        self.values: set[tuple[str, str]] = set()

    def add_objects(self, resources: Iterable[Resource]) -> None:
        """With each Secret's values, a Secret inside another object, and passwords in any field."""
        for resource in resources:
            self._objects.append(resource)
            self._texts |= secret_fields.of_object(resource).texts

    def add_values(self, values: Json) -> None:
        found = secret_fields.of_values(values)
        self._texts |= found.texts
        self.values |= found.whole

    def add_texts(self, texts: Iterable[str]) -> None:
        self._texts.update(texts)

    def add_public(self, find: Callable[[], Iterable[str]]) -> None:
        """It is asked only once a text seems to hold a secret, which in most plans none does."""
        self._public.append(find)

    def together_with(self, others: Iterable["SecretRegister"]) -> "SecretRegister":
        whole = SecretRegister()
        for one in (self, *others):
            whole._objects += one._objects
            whole._texts |= one._texts
            whole._public += one._public
            whole.values |= one.values
        return whole

    @cached_property
    def _public_texts(self) -> set[str]:
        return {text for find in self._public for text in find()}

    @cached_property
    def _names(self) -> set[str]:
        """Of the objects, of what they refer to, and of their images."""
        names: set[str] = set()
        for resource in self._objects if self._texts else ():
            names.update(resource.id)
            names.update(ref.target.name for ref in references.references(resource))
            names.update(image.name for image in pods.images(resource).values())
        return names

    @cached_property
    def _secrets(self) -> set[str]:
        return self._texts - self._public_texts - self._names - {""}

    @cached_property
    def _short(self) -> set[str]:
        return {text for text in self._secrets if len(text) < SHORTEST}

    @cached_property
    def _pieces(self) -> set[str]:
        every = {piece for text in self._secrets for piece in _pieces(text)}
        pieces = list(every - self._public_texts)
        if not pieces or not self._names:
            return set(pieces)
        names = _squeezed("\0".join(self._names))
        found = _matcher(map(_squeezed, pieces)).find_matches_as_indexes(names, overlapping=True)
        return set(pieces) - {pieces[index] for index, _, _ in found}

    @cached_property
    def _patterns(self) -> "tuple[BytesAhoCorasick, list[str]]":
        """With the piece that each is an encoding of."""
        pieces = sorted({piece for text in self._texts for piece in _pieces(text)})
        forms = {form: piece for piece in pieces for form in _encodings(piece)}
        return _matcher(forms), list(forms.values())

    def _copies(self, parts: list[str]) -> Iterator[tuple[str, range]]:
        """Each piece that a text holds, with the indexes of the parts that it lies in."""
        for reading in _readings(tuple(parts)) if self._texts else ():
            matcher, pieces = self._patterns
            squeezed = [_squeezed(part) for part in reading]
            ends = list(accumulate(map(len, squeezed)))
            found = matcher.find_matches_as_indexes(b"".join(squeezed), overlapping=True)
            for n, start, end in found:
                if pieces[n] in self._pieces:
                    first, last = bisect_right(ends, start), bisect_right(ends, end - 1)
                    yield pieces[n], range(first, last + 1)

    def holds(self, text: str) -> bool:
        return self.field(text) != text

    def has_part(self, part: str) -> bool:
        return any(part in text for text in self._secrets)

    def field(self, text: str) -> str:
        """Only the secret goes, and the text around it stays."""
        return passwords.hidden_in(self._without_copies(text))

    def message(self, text: str) -> str:
        """For another program's words, in which a short secret counts too if it stands alone."""
        return passwords.hidden_in(self._without_short(self._without_copies(text)), is_prose=True)

    def line(self, text: str) -> str:
        """For a line of one of the user's files."""
        return passwords.hidden_in(self._without_short(self._without_copies(text)))

    def value(self, value: Json, key: str, whole: Collection[tuple[str, str]]) -> Json:
        """`key` is what it stands under, and `whole` are the secret fields of its object."""
        if isinstance(value, dict):
            blocks = {"valuesObject", *(HELM_VALUES if key == "helm" else ())}
            return {k: HIDDEN if k in blocks else self.value(v, k, whole) for k, v in value.items()}
        if isinstance(value, list):
            return [self.value(item, key, whole) for item in value]
        if value is None or isinstance(value, bool):
            return value
        if (key, str(value)) in whole:
            return HIDDEN
        if isinstance(value, str):
            return self.field(value)
        return HIDDEN if self.holds(str(value)) else value

    def _without_copies(self, text: str) -> str:
        """A plain copy of a short secret goes exactly. Of any other, the whole words go."""
        parts = _PARTS.split(text)
        if not (copies := list(self._copies(parts))):
            return text
        plain = {piece for piece, _ in copies if len(piece) < _PIECE and piece in text}
        spans = _spans(parts, (where for piece, where in copies if piece not in plain))
        spans += (m.span() for piece in plain for m in re.finditer(re.escape(piece), text))
        # A secret may stand there both plain and encoded.
        parts = _PARTS.split(text := passwords.without(text, spans))
        return passwords.without(text, _spans(parts, (where for _, where in self._copies(parts))))

    def _without_short(self, text: str) -> str:
        words = (m for pattern in _WORDS for m in pattern.finditer(text)) if self._short else ()
        return passwords.without(text, (word.span() for word in words if word[0] in self._short))


def _spans(parts: list[str], found: Iterable[range]) -> list[tuple[int, int]]:
    starts = [0, *accumulate(map(len, parts))]
    return [(starts[where.start], starts[where.stop]) for where in found]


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
