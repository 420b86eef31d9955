"""Release versions, and choosing among them."""

import re
from collections.abc import Iterable
from functools import lru_cache

from semver import Version

from planner.common import ranges
from planner.common.errors import PlannerError
from planner.common.ranges import Range

_VERSION = re.compile(r"v?([0-9]+(?:\.[0-9]+){0,2})(-[0-9A-Za-z.-]+)?(?:[+_][0-9A-Za-z.-]+)?")
_FIRST_YEAR = 1990


@lru_cache(maxsize=4096)
def parse(text: str) -> Version | None:
    """Without build metadata. None for a branch, a hash or a range."""
    if not (found := _VERSION.fullmatch(text)) or re.fullmatch("[0-9]{7,}", text):
        return None
    try:
        major, minor, patch = [*map(int, found[1].split(".")), 0, 0][:3]
        return Version.parse(f"{major}.{minor}.{patch}{found[2] or ''}")
    except ValueError:
        return None


def is_exact(text: str) -> bool:
    return parse(text) is not None and text.count(".") >= 2


def parse_range(text: str) -> Range | None:
    return ranges.parse(text or "*")


def is_range(text: str) -> bool:
    """One that is not also a version, as `1.2` is."""
    return bool(text) and not _VERSION.fullmatch(text) and parse_range(text) is not None


def satisfies(version: str, wanted: str) -> bool:
    parsed, spec = parse(version), parse_range(wanted)
    return parsed is not None and spec is not None and spec.takes(parsed)


def highest(wanted: str, names: Iterable[str]) -> str | None:
    """Build metadata does not count, so of versions that differ only in it the first wins."""
    spec = parse_range(wanted)
    fitting = {name: own for name in names if spec and (own := parse(name)) and spec.takes(own)}
    return max(fitting, key=fitting.__getitem__, default=None)


def latest(names: list[str]) -> str | None:
    """A pre-release only if there is nothing else."""
    return highest("*", names) or highest("*-0", names)


def is_newer(one: str, other: str) -> bool:
    first, second = parse(one), parse(other)
    return first is not None and second is not None and bool(first > second)


def major(
    numbers: tuple[int, ...], *, zero_dot: bool = False, dates: bool = True
) -> tuple[int, ...]:
    """The leading numbers that make a major version.

    With `zero_dot`, 0.3 and 0.4 are two majors. Without `dates`, 2024.1 has none.
    """
    if not dates and numbers[:1] >= (_FIRST_YEAR,):
        return ()
    return numbers[:2] if zero_dot and numbers[:1] == (0,) else numbers[:1]


def is_other_major(old: str, new: str, *, zero_dot: bool = False) -> bool:
    """False if either is no version."""
    majors = {major((v.major, v.minor), zero_dot=zero_dot) for v in map(parse, (old, new)) if v}
    return len(majors) > 1


def ordered(names: Iterable[str]) -> list[str]:
    return sorted((name for name in names if parse(name)), key=lambda name: (parse(name), name))


def between(old: str, new: str, names: Iterable[str]) -> list[str]:
    """The stable releases after `old` and before `new`."""
    low, high = parse(old), parse(new)
    if low is None or high is None:
        return []
    return [n for n in ordered(names) if (v := parse(n)) and low < v < high and not v.prerelease]


def choose(wanted: str, names: list[str], where: str) -> str:
    """The very name, the same version spelled otherwise, or the highest in a range."""
    if wanted in names:
        return wanted
    if found := highest(wanted.replace("_", "+"), names):
        return found
    raise no_such(wanted, names, where)


def no_such(wanted: str, names: list[str], where: str) -> PlannerError:
    known, exact = ordered(names), parse(wanted)
    place = sum(not is_newer(name, wanted) for name in known) if exact else len(known)
    nearest = known[max(place - 3, 0) : place + 3] or sorted(names)[:6]
    hint = f"Nearest: {', '.join(nearest)}" if nearest else "It lists none"
    return PlannerError(f"{where} has no version {wanted}. {hint}")


def is_within(version: str, wanted: str) -> bool:
    """As `satisfies`, but a pre-release counts as the release that it leads to."""
    return satisfies(version, wanted) or satisfies(version.partition("-")[0], wanted)
