"""YAML and JSON text into values, as kubectl and Argo CD read it, within the stated limits.

libyaml parses; values are built here from its events. That skips PyYAML's slow constructor,
needs no recursion, and lets the limits stop a hostile file early. Errors never quote the input,
which may be a Secret.
"""

import base64
import json
import re
import threading
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import yaml
from yaml.events import (
    AliasEvent,
    DocumentEndEvent,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
    SequenceStartEvent,
    StreamEndEvent,
)

from planner.common import limits
from planner.common.errors import PlannerError
from planner.common.text import decode
from planner.yamlio import scalars
from planner.yamlio.fields import Json
from planner.yamlio.places import Place
from planner.yamlio.size import has_more_values
from planner.yamlio.writer import as_yaml

_SEPARATOR = re.compile(r"\n---([^\n]*)")
_TEMPLATE = re.compile(r"^(?![ \t]*#)[^\n\"']*?\{\{", re.MULTILINE)
_TYPED_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null")}
#: Two renders arrive at once. The second waits, and then finds most of its documents parsed.
_PARSING = threading.Lock()
_NO_KEY: Any = object()
_MERGE_KEY: Any = object()


class LimitError(PlannerError):
    """The input is past a limit, so it cannot be passed over as merely not a manifest."""


class Document(NamedTuple):
    value: Json
    file: str
    line: int
    #: Where it is written. None for what a program printed.
    place: Place | None = None

    @property
    def origin(self) -> str:
        return f"{self.file}:{self.line}"


class Chunk(NamedTuple):
    """The text of one document, and where it starts in its file."""

    text: str
    offset: int
    line: int


class _Parsed(NamedTuple):
    value: Json
    line: int
    values: int
    aliased: int


class _Unreadable(Exception):
    def __init__(self, cause: str, line: int, limit: bool = False) -> None:
        self.cause, self.line, self.limit = cause, line, limit


def checked_text(data: bytes, file: str) -> str:
    if len(data) > limits.INPUT_BYTES:
        raise LimitError(f"{file}: larger than the limit of {limits.INPUT_BYTES >> 20} MiB")
    if data.startswith(b"\0GITCRYPT"):
        raise PlannerError(f"{file}: git-crypt encrypts it, so it cannot be read until unlocked")
    text = decode(data)
    if "\0" in text:
        raise PlannerError(f"{file}: not text, or UTF-16 without a BOM. Save it as UTF-8")
    return text


def chunks(text: str, file: str) -> list[Chunk]:
    return _json_chunks(text) or list(_yaml_chunks(text, file))


def _yaml_chunks(text: str, file: str) -> Iterator[Chunk]:
    """Split at `---` lines, as Kubernetes does before it parses anything."""
    if "\r---" in text:
        raise PlannerError(f"{file}: its lines end in CR alone. Save it with LF or CRLF")
    start, line = 0, 1
    for match in _SEPARATOR.finditer("\n" + text):
        end = match.start()
        yield Chunk(text[start:end], start, line)
        line += text.count("\n", start, end)
        if match[1].strip() and not match[1].lstrip().startswith("#"):
            raise PlannerError(f"{file}:{line}: only a comment may follow the separator `---`")
        start, line = match.end(), line + 1
        if text.startswith("\ufeff", start):  # From a file that was appended to another.
            start += 1
    yield Chunk(text[start:], start, line)


def documents(text: str, file: str) -> Iterator[Document]:
    """Each document that is not empty."""
    if text.count("\n---") > limits.DOCUMENTS:
        raise LimitError(f"{file}: more than the limit of {limits.DOCUMENTS:,} documents")
    if has_more_values(text, limits.VALUES):
        raise LimitError(f"{file}: more than the limit of {limits.VALUES:,} values")
    values = aliased = 0
    for chunk in chunks(text, file):
        try:
            with _PARSING:
                parsed = _parse(chunk.text)
            values, aliased = values + parsed.values, aliased + parsed.aliased
            _check_size(values, aliased, 0)
        except _Unreadable as error:
            raise _explain(error, chunk, file) from None
        if parsed.value is not None:
            place = Place(file, chunk.text, chunk.line)
            yield Document(parsed.value, file, chunk.line + parsed.line, place)


def single(text: str, file: str) -> Json:
    """The first document of a settings or values file; None if there is none."""
    return next((document.value for document in documents(text, file)), None)


def _explain(error: _Unreadable, chunk: Chunk, file: str) -> PlannerError:
    if error.limit:
        return LimitError(f"{file}:{chunk.line + error.line}: {error.cause}")
    if template := _TEMPLATE.search(chunk.text):
        line = chunk.line + chunk.text.count("\n", 0, template.end())
        return PlannerError(
            f"{file}:{line}: this is an unrendered template (`{{{{`). "
            "Give the chart's folder, or the output of `helm template`"
        )
    return PlannerError(f"{file}:{chunk.line + error.line}: not valid YAML: {error.cause}")


def _json_chunks(text: str) -> list[Chunk]:
    """The objects of a JSON stream, which need no separator; nothing if the text is not one."""
    found: list[Chunk] = []
    decoder, start, line, blank = json.JSONDecoder(), 0, 1, re.compile(r"\s*")
    while (gap := blank.match(text, start)) and gap.end() < len(text):
        if text[gap.end()] != "{":
            return []
        try:
            end = decoder.raw_decode(text, gap.end())[1]
        except (ValueError, RecursionError):
            return []
        found.append(Chunk(text[start:end], start, line))
        start, line = end, line + text.count("\n", start, end)
    return found


def _check_size(values: int, aliased: int, line: int) -> None:
    if values > limits.VALUES:
        raise _Unreadable(f"more than the limit of {limits.VALUES:,} values", line, limit=True)
    if aliased > limits.ALIASED_VALUES:
        cause = f"aliases expand to more than the limit of {limits.ALIASED_VALUES:,} values"
        raise _Unreadable(cause, line, limit=True)


@lru_cache(maxsize=2048)
def _parse(text: str) -> _Parsed:
    """Cached, since most documents are the same in both versions and in a second render."""
    if text.lstrip(" \t\r\n")[:1] in ("{", "[") and re.search(r"\\u[dD]|\t|[\x7f-\x9f]", text):
        text = _json_for_libyaml(text)
    try:
        return _build(yaml.CSafeLoader(text))
    except yaml.MarkedYAMLError as error:
        line, cause = error.problem_mark.line if error.problem_mark else 0, str(error.problem)
        raise _too_deep(line) if "nesting depth" in cause else _Unreadable(cause, line) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position)
        raise _Unreadable("control characters are not allowed", line) from None


def _json_for_libyaml(text: str) -> str:
    """JSON without the few things that libyaml refuses in it: tabs and surrogate pairs."""
    try:
        return as_yaml(json.loads(text))
    except (ValueError, RecursionError):
        return text


def _tagged(event: Any) -> Json:
    if event.tag == "tag:yaml.org,2002:binary":
        return decode(base64.b64decode(event.value))
    return scalars.resolve(event.value) if event.tag in _TYPED_TAGS else event.value


def _merge(into: dict[str, Json], value: Json) -> None:
    """`<<` overwrites the keys before it; of a list of maps, the first wins."""
    for source in reversed(value) if isinstance(value, list) else [value]:
        if not isinstance(source, dict):
            raise ValueError("`<<` needs a map or a list of maps")
        into.update(source)


def _build(parser: Any) -> _Parsed:
    # One flat loop: it runs for every scalar of the input, so calls here cost most of a plan.
    top: list[Json] = []
    container: Any = top
    key: Any = _NO_KEY
    stack: list[tuple[Any, Any, str | None, int, int]] = []
    anchors: dict[str, tuple[Json, int, int]] = {}
    plain: dict[str, Json] = {}
    values = aliased = deepest = 0
    first_line = -1
    next_event = parser.get_event
    event: Any = None
    try:
        while True:
            event = next_event()
            kind = type(event)
            if kind is ScalarEvent:
                value = event.value
                if event.tag:
                    value = _tagged(event)
                elif not event.style:
                    if value in plain:
                        value = plain[value]
                    elif value == "<<" and key is _NO_KEY and type(container) is dict:
                        key = _MERGE_KEY
                        continue
                    elif value != "<<":
                        plain[value] = value = scalars.resolve(value)
                if event.anchor:
                    anchors[event.anchor] = (value, 1, 0)
            elif kind is MappingStartEvent or kind is SequenceStartEvent:
                if first_line < 0:
                    first_line = event.start_mark.line
                stack.append((container, key, event.anchor, values + aliased, deepest))
                container, key = ({} if kind is MappingStartEvent else []), _NO_KEY
                deepest = len(stack)
                if deepest > limits.NESTING:
                    raise _too_deep(event.start_mark.line)
                continue
            elif kind is MappingEndEvent or kind is SequenceEndEvent:
                value = container
                container, key, anchor, before, outer = stack.pop()
                if anchor:
                    anchors[anchor] = (value, values + aliased - before + 1, deepest - len(stack))
                if outer > deepest:
                    deepest = outer
            elif kind is AliasEvent:
                if event.anchor not in anchors:
                    raise ValueError("an alias names no earlier anchor of this document")
                value, size, height = anchors[event.anchor]
                aliased, deepest = aliased + size, max(deepest, len(stack) + height)
                _check_size(values, aliased, event.start_mark.line)
                if deepest > limits.NESTING:
                    raise _too_deep(event.start_mark.line)
            elif kind is DocumentEndEvent or kind is StreamEndEvent:
                return _Parsed(top[0] if top else None, max(first_line, 0), values, aliased)
            else:
                continue
            values += 1
            if type(container) is list:
                container.append(value)
            elif key is _NO_KEY:
                key = value if type(value) is str else scalars.as_key(value)
            elif key is _MERGE_KEY:
                _merge(container, value)
                key = _NO_KEY
            else:
                container[key] = value
                key = _NO_KEY
            if not values & 0xFFFF:
                _check_size(values, aliased, event.start_mark.line)
    except ValueError as error:
        raise _Unreadable(str(error), event.start_mark.line) from None


def _too_deep(line: int) -> _Unreadable:
    cause = f"nested deeper than the limit of {limits.NESTING} levels"
    return _Unreadable(cause, line, limit=True)


def quote_versions(text: str, *keys: str) -> str:
    """Keeps `1.10` from becoming the number 1.1, under keys whose value can only be a string."""
    pattern = rf"(?<![\w-])((?:{'|'.join(keys)}):[ \t]+)([0-9][0-9.e]*)(?=[ \t]*(?:[,}}#\r\n]|\Z))"
    return re.sub(pattern, r'\1"\2"', text)
