"""Reads the files of an operator catalog, which are too large to parse whole."""

import gzip
import json
import os
import re
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from planner.common import limits, versions
from planner.common.errors import PlannerError
from planner.common.text import decode, decode_stream
from planner.system import files
from planner.yamlio import reader
from planner.yamlio.fields import Body, mapping, string

_BLOCK_BYTES = 8 * 2**20
_SUFFIXES = (*files.MANIFEST_SUFFIXES, *(f"{suffix}.gz" for suffix in files.MANIFEST_SUFFIXES))
_SIGN = re.compile(r"""\bschema["']?: *["']?olm\.|^defaultChannel:""", re.MULTILINE)
_SEPARATOR = re.compile(r"\n---[^\n]*\n")
_FIELDS = [
    re.compile(rf"""\n{key}: *["']?([\w.+-]+)["']? *\r?\n""")
    for key in ("schema", "package", "name")
]
_RELEASE_FILE = re.compile(r"(^|-)v?[0-9]+\.[0-9].*\.(tgz|ya?ml|json)")
_BLANK = re.compile(r"\s*")


class Blob(NamedTuple):
    """One document, known by three of its fields. The rest is parsed when it is asked for."""

    schema: str
    package: str
    name: str
    data: bytes
    file: str

    def parsed(self) -> Body:
        text = decode(self.data)
        if text.startswith('{"') or re.match(r'\{\s+"', text):
            return mapping(json.loads(text))
        return mapping(reader.single(text, self.file))


def is_catalog(path: Path) -> bool:
    """In a folder of versions, those are not looked into."""
    if path.is_dir():
        others = [entry for entry in path.iterdir() if not _is_a_version(entry.name)]
        is_mixed = len(others) < len(os.listdir(path))  # noqa: PTH208
        found = filter(Path.is_file, others) if is_mixed else _files_in(path)
        return any(_has_the_sign(file) for file in found if file.name.endswith(_SUFFIXES))
    return path.is_file() and _has_the_sign(path)


def _is_a_version(name: str) -> bool:
    return bool(versions.parse(name) or _RELEASE_FILE.search(name))


def _has_the_sign(file: Path) -> bool:
    return bool(_SIGN.search(next(_text_of(file, 2**20), "")))


def _files_in(folder: Path) -> Iterator[Path]:
    for parent, below, names in os.walk(folder):
        below[:] = sorted(name for name in below if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(names) if name.endswith(_SUFFIXES))


def blobs(path: Path) -> Iterator[Blob]:
    size = 0
    for file in _files_in(path) if path.is_dir() else [path]:
        parts = _text_of(file, _BLOCK_BYTES)
        first = next(parts, "")
        split = _json_blobs if re.match(r'\s*\{\s*"', first) else _yaml_blobs
        for blob in split(chain([first], parts), files.shown(file)):
            if (size := size + len(blob.data)) > limits.CATALOG_BYTES:
                raise _too_large(files.shown(path))
            if blob.schema.startswith("olm."):
                yield blob


def _too_large(name: str) -> PlannerError:
    return PlannerError(f"{name}: larger than the limit on a catalog, or on one of its documents")


def _text_of(file: Path, block: int) -> Iterator[str]:
    try:
        with gzip.open(file) if file.suffix == ".gz" else file.open("rb") as opened:
            yield from decode_stream(iter(partial(opened.read, block), b""))
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise PlannerError(f"{files.shown(file)}: cannot be read: {cause}") from None


def _of(value: object, text: str, file: str) -> Blob:
    schema, package, name = (string(value, key) for key in ("schema", "package", "name"))
    return Blob(schema, package, name, text.encode(), file)


def _json_blobs(parts: Iterator[str], file: str) -> Iterator[Blob]:
    decoder, rest, line, fault = json.JSONDecoder(), "", 1, ""
    for part in parts:
        text, at, fault = rest + part, 0, ""
        while (gap := _BLANK.match(text, at)) and gap.end() < len(text):
            try:
                value, at = decoder.raw_decode(text, gap.end())
            except json.JSONDecodeError as error:  # The next part may complete it.
                fault = f"{file}:{line + error.lineno - 1}: not valid JSON: {error.msg}"
                break
            except RecursionError:
                raise PlannerError(f"{file}: nested too deeply") from None
            yield _of(value, text[gap.end() : at], file)
        rest, line = text[at:], line + text.count("\n", 0, at)
        if len(rest) > limits.INPUT_BYTES:
            break
    if fault:
        raise PlannerError(fault)


def _yaml_blobs(parts: Iterator[str], file: str) -> Iterator[Blob]:
    rest = "\n"
    for part in chain(parts, ["\n---\n"]):
        *whole, rest = _SEPARATOR.split(rest + part)
        if len(rest) > limits.INPUT_BYTES:
            raise _too_large(file)
        for text in whole:
            lines = f"\n{text}\n"
            schema, package, name = (m[1] if (m := f.search(lines)) else "" for f in _FIELDS)
            if schema and name and (package or schema == "olm.package"):
                yield Blob(schema, package, name, text.encode(), file)
            else:
                for document in reader.documents(text, file):
                    yield _of(document.value, json.dumps(document.value), file)
