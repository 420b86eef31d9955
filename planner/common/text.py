"""Bytes as text, and the wording of messages, where the input's text stands between backticks."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial

import webencodings

from planner.common import passwords

_without_passwords = partial(passwords.hidden_in, is_prose=True)
_redact: ContextVar[Callable[[str], str]] = ContextVar("redact", default=_without_passwords)
_UNPRINTABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]+"
)
_ENDS_IN_LINES = re.compile(r"([^\n]*)`([^`\n]*+\n[^`]*+)`")
_MOST_LINES = 16
SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+(?=[A-Z`])")


def decode(data: bytes, errors: str = "replace") -> str:
    """All bytes become text here: UTF-8, or what a BOM says, without the BOM."""
    return _decoded(data, errors)[0]


def decode_stream(blocks: Iterable[bytes]) -> Iterator[str]:
    """As `decode`, for a file that is too large to hold as one text."""
    return map(str, webencodings.iter_decode(blocks, "utf-8")[0])


def edited_bytes(data: bytes, change: Callable[[str], str]) -> bytes:
    """Changes the text, and keeps its encoding, its BOM, and bytes that are not valid in it."""
    text, encoding = _decoded(data, "surrogateescape")
    bom = data[: len(data) - len(text.encode(encoding, "surrogateescape"))]
    return bom + change(text).encode(encoding, "surrogateescape")


def _decoded(data: bytes, errors: str) -> tuple[str, str]:
    text, encoding = webencodings.decode(data, "utf-8", errors)
    return text, encoding.codec_info.name


def one_line(text: str) -> str:
    """The text without line breaks, terminal escapes or changes of writing direction."""
    return _UNPRINTABLE.sub(" ", text)


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def code(value: object) -> str:
    """Input text, quoted for a message, with what is secret in it hidden."""
    return verbatim(_redact.get()(str(value)))


def verbatim(text: str) -> str:
    """As `code`, for what is never a Secret's value, such as the path of a field."""
    return "`" + (shorten(one_line(text), 400).replace("`", "'") or '""') + "`"


def code_lines(text: str, public: Collection[str] = ()) -> str:
    """As `code`, for a text whose lines matter. Nothing is hidden inside the `public` phrases."""
    lines = outside(public, text, _redact.get()).splitlines()
    lines[_MOST_LINES:] = ["…"] * bool(lines[_MOST_LINES:])
    return "`" + "\n".join(verbatim(line or " ")[1:-1] for line in lines or [""]) + "`"


def with_block(message: str) -> tuple[str, list[str]]:
    """A message's words, and the lines of the quotation that ends it, if that has several."""
    found = _ENDS_IN_LINES.fullmatch(message)
    return (found[1].rstrip(), found[2].split("\n")) if found else (message, [])


def outside(phrases: Collection[str], text: str, change: Callable[[str], str]) -> str:
    """Changes all of the text but those phrases."""
    present = sorted((phrase for phrase in phrases if phrase in text), key=len, reverse=True)
    parts = re.split(f"({'|'.join(map(re.escape, present))})", text) if present else [text]
    return "".join(part if number % 2 else change(part) for number, part in enumerate(parts))


def joined_lines(text: str) -> str:
    return " ".join(text.split())


@contextmanager
def redacting(redact: Callable[[str], str]) -> Iterator[None]:
    """Input text passes through `redact` as it enters a message, so our own words never do."""
    token = _redact.set(redact)
    try:
        yield
    finally:
        _redact.reset(token)


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def listing(items: Iterable[str], most: int = 4) -> str:
    """`a, b and c`, or `a, b and 7 more`."""
    parts = list(items)
    if len(parts) > most + 1:
        parts[most:] = [f"{len(parts) - most} more"]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
