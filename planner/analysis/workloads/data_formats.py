"""The table of programs that keep data, and what counts as a major version of each."""

import re
from dataclasses import dataclass
from enum import Enum
from functools import cache
from typing import NamedTuple

from planner.common import versions
from planner.common.shipped import SHIPPED
from planner.common.text import decode
from planner.kube.images import Image
from planner.kube.kinds import Kind
from planner.yamlio import reader
from planner.yamlio.fields import Body, mappings, sequence, string, strings

Version = tuple[int, ...]

# Not the start of a commit's hash, nor a date.
_VERSION = re.compile(r"v?([0-9]{1,4}(?:\.[0-9]{1,9}){0,3})(?![0-9a-z]|\.[0-9])", re.ASCII)


class OldFiles(Enum):
    """What a new major does with them."""

    REFUSED = "refused"
    DOUBTFUL = "doubtful"
    MIGRATED = "migrated"
    KEPT = "kept"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Program:
    """Without a row of the table, it is any program with semantic versions."""

    name: str = ""
    images: tuple[str, ...] = ()
    versions: tuple[str, ...] = ()
    #: How many leading numbers make a major.
    numbers: int = 1
    series: tuple[Version, ...] = ()
    alike: tuple[frozenset[Version], ...] = ()
    old_files: OldFiles = OldFiles.UNKNOWN
    may_skip: bool = True
    checks_owner: bool = False
    advice: str = ""
    source: str = ""

    def version(self, image: Image) -> Version:
        """Empty if the tag does not tell."""
        found = (re.search(pattern, f"{image.name}:{image.tag}") for pattern in self.versions)
        match = next(filter(None, found), None) or _VERSION.match(image.tag)
        version = _parsed(match[1]) if match else ()
        return version if self.name or versions.major(version, dates=False) else ()

    def major(self, version: Version) -> Version:
        listed = [series for series in self.series if version[: len(series)] == series]
        return max(listed, key=len, default=version[: self.numbers])

    def differ(self, old: Version, new: Version) -> bool:
        """A short tag such as `8` may stand for any `8.x`."""
        was, now = self.major(old), self.major(new)
        return (
            self.old_files is not OldFiles.KEPT
            and any(a != b for a, b in zip(was, now, strict=False))
            and not any({was, now} <= group for group in self.alike)
        )

    def stops(self, old: Version, new: Version) -> list[Version]:
        """The majors in between that may not be skipped."""
        between = (s for s in self.series if self.major(old) < s < self.major(new))
        return [] if self.may_skip else list(between)


class VersionField(NamedTuple):
    """Where an operator's custom resource names the version or the image."""

    #: A pattern for `fields.select`.
    at: str
    program: Program
    advice: str
    source: str


def _parsed(text: str) -> Version:
    return tuple(map(int, text.split(".")))


def written(version: Version) -> str:
    return ".".join(map(str, version))


@cache
def _rows() -> list[tuple[Program, Body]]:
    path = SHIPPED / "tables" / "data-formats.yaml"
    table = reader.single(decode(path.read_bytes()), path.name)
    return [(_program(row), row) for row in mappings(table, "programs")]


def _program(row: Body) -> Program:
    return Program(
        row["name"],
        tuple(row["images"]),
        tuple(strings(row, "versions")),
        row["major"],
        tuple(map(_parsed, strings(row, "series"))),
        tuple(frozenset(map(_parsed, group)) for group in sequence(row, "alike")),
        OldFiles(row["old_files"]),
        {"allowed": True, "forbidden": False}[row["skipping"]],
        row.get("checks_owner", False),
        row["advice"],
        row["source"],
    )


@cache
def program_in(image_name: str) -> Program:
    listed = (p for p, _ in _rows() if re.fullmatch("|".join(p.images), image_name))
    return next(listed, Program())


@cache
def version_fields(kind: Kind) -> list[VersionField]:
    return [
        VersionField(
            entry["at"],
            program,
            string(entry, "advice") or program.advice,
            entry["source"] if "advice" in entry else program.source,
        )
        for program, row in _rows()
        for entry in mappings(row, "resources")
        if (entry["group"], entry["kind"]) == kind
    ]
