"""The table of programs: what counts as a major of their data, and their upgrade paths."""

import re
from enum import Enum
from functools import cache
from typing import NamedTuple

from planner.common import versions
from planner.common.records import record
from planner.common.shipped import SHIPPED
from planner.common.text import decode
from planner.kube.images import Image
from planner.kube.kinds import Kind
from planner.model.programs import Version
from planner.yamlio import reader
from planner.yamlio.fields import Body, mappings, sequence, string, strings

# Not the start of a commit's hash, nor a date.
_VERSION = re.compile(r"v?([0-9]{1,4}(?:\.[0-9]{1,9}){0,3})(?![0-9a-z]|\.[0-9])", re.ASCII)
#: A first number from here on counts builds. If it stands alone, it does so much earlier, but for
#: the images of Docker's own library.
_BUILDS, _BUILDS_IF_ALONE = 100, 10


class OldFiles(Enum):
    """What a new major does with them."""

    REFUSED = "refused"
    DOUBTFUL = "doubtful"
    MIGRATED = "migrated"
    KEPT = "kept"
    UNKNOWN = "unknown"


@record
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
        return version if self.name or not _counts_builds(version, image) else ()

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


def _counts_builds(version: Version, image: Image) -> bool:
    is_official = image.address.startswith("docker.io/library/")
    limit = _BUILDS if len(version) > 1 or is_official else _BUILDS_IF_ALONE
    return version[:1] >= (limit,)


def numbers_in(image: Image) -> Version:
    """Also of a calendar version. Empty for a hash, and for a build number such as `v12`."""
    found = _VERSION.match(image.tag)
    version = _parsed(found[1]) if found else ()
    if len(version) > 1 and not versions.major(version, dates=False):
        return version
    is_bare = image.tag.removeprefix("v").isdecimal() and not path_of(image.repository)
    return () if is_bare else program_in(image.name).version(image)


@record
class UpgradePath:
    name: str
    images: tuple[str, ...]
    charts: tuple[str, ...]
    repository: str
    #: How many leading numbers make a step, and how many steps one upgrade may take.
    numbers: int
    reach: int
    series: tuple[Version, ...]
    #: `allowed`; `unsupported`, if its authors only advise against it; or `forbidden`.
    skipping: str
    stops: tuple[Version, ...]
    #: The first version that needs them.
    stops_from: Version
    #: A rise in that many leading numbers cannot be undone, nor can reaching one of these.
    one_way: int
    one_way_at: tuple[Version, ...]
    #: Its facts are about files, so they hold only where it has some.
    needs_data: bool
    advice: str
    source: str

    def passing(self, old: Version, new: Version) -> list[Version]:
        """The versions in between that must run on the way."""
        steps = [] if self.skipping == "allowed" else self._steps(old, new)
        wanted = {
            *steps[self.reach - 1 :: self.reach],
            *(self.stops if new >= self.stops_from else ()),
        }
        found = sorted(s for s in wanted if old[: len(s)] < s < new[: len(s)])
        # Where 7.17 must run, 7 need not be named too.
        return [s for s in found if not any(o != s and o[: len(s)] == s for o in found)]

    def _steps(self, old: Version, new: Version) -> list[Version]:
        """Those that are listed and, beyond the list, each next number."""
        found = [s for s in self.series if old[: len(s)] < s < new[: len(s)]]
        last, end = max([old[: self.numbers], *self.series[-1:]]), new[: self.numbers]
        if len(last) == len(end) == self.numbers and not (self.series and self.needs_data):
            first = last[-1] + 1 if last[:-1] == end[:-1] else 0
            following = ((*end[:-1], n) for n in range(first, min(end[-1], first + _BUILDS)))
            found += (step for step in following if step > last)
        return found

    def is_one_way(self, old: Version, new: Version) -> bool:
        size = min(self.one_way, len(old), len(new))
        reached = (old[: len(at)] < at <= new[: len(at)] for at in self.one_way_at)
        return old[:size] < new[:size] or any(reached)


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
def _table() -> list[Body]:
    path = SHIPPED / "tables" / "programs.yaml"
    return mappings(reader.single(decode(path.read_bytes()), path.name), "programs")


@cache
def _rows() -> list[tuple[Program, Body]]:
    """Of the programs that keep data."""
    return [(_program(row), row) for row in _table() if "old_files" in row]


@cache
def paths() -> list[UpgradePath]:
    def listed(row: Body, key: str) -> tuple[Version, ...]:
        return tuple(map(_parsed, strings(row, key)))

    return [
        UpgradePath(
            row["name"],
            tuple(row["images"]),
            tuple(strings(row, "charts")),
            string(row, "repository"),
            row.get("step") or row.get("major", 1),
            row.get("reach", 1),
            listed(row, "series"),
            row.get("skipping", "allowed"),
            listed(row, "stops"),
            _parsed(row.get("stops_from", "0")),
            row.get("one_way", 0),
            listed(row, "one_way_at"),
            "old_files" in row,
            row.get("path_advice") or row["advice"],
            row.get("path_source") or row["source"],
        )
        for row in _table()
    ]


@cache
def path_of(repository: str) -> UpgradePath | None:
    found = (p for p in paths() if re.search(f"(^|/)({'|'.join(p.images)})$", repository))
    return next(found, None)


def _program(row: Body) -> Program:
    return Program(
        row["name"],
        tuple(row["images"]),
        tuple(strings(row, "versions")),
        row["major"],
        tuple(map(_parsed, strings(row, "series"))),
        tuple(frozenset(map(_parsed, group)) for group in sequence(row, "alike")),
        OldFiles(row["old_files"]),
        row["skipping"] == "allowed",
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
