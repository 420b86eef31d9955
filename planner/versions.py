"""Release versions and their ranges, in the syntax that Helm accepts."""

import re
from bisect import bisect
from collections.abc import Iterable

from semantic_version import NpmSpec, Version

from planner.errors import PlannerError

_VERSION = re.compile(r"v?[0-9]+(\.[0-9]+){0,2}(-[0-9A-Za-z.-]+)?([+_][0-9A-Za-z.-]+)?")


def parse(text: str) -> Version | None:
    """None for a branch, a hash or a range."""
    if not _VERSION.fullmatch(text) or re.fullmatch("[0-9]{7,}", text):
        return None
    try:
        return Version.coerce(text.removeprefix("v").replace("_", "+")).truncate("prerelease")
    except ValueError:
        return None


def is_exact(text: str) -> bool:
    return parse(text) is not None and text.count(".") >= 2


def parse_range(text: str) -> NpmSpec | None:
    tidy = re.sub(r"([<>=~^]) +", r"\1", text.replace(",", " "))
    try:
        return NpmSpec(" ".join(re.sub(r"(?<![\w.-])v(?=[0-9])", "", tidy).split()))
    except (ValueError, AttributeError):
        return None


def satisfies(version: str, wanted: str) -> bool:
    parsed, spec = parse(version), parse_range(wanted)
    return parsed is not None and spec is not None and spec.match(parsed)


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
    known, exact = ordered(names), parse(wanted)
    fitting = [
        n for n in known if (parse(n) == exact if is_exact(wanted) else satisfies(n, wanted))
    ]
    if fitting:
        return fitting[-1]
    place = bisect(known, exact, key=parse) if exact else len(known)
    nearest = known[max(place - 3, 0) : place + 3] or sorted(names)[:6]
    hint = f"Nearest: {', '.join(nearest)}" if nearest else "It lists none"
    raise PlannerError(f"{where} has no version {wanted}. {hint}")


def is_within(version: str, wanted: str) -> bool:
    """As `satisfies`, but a pre-release counts as the release that it leads to."""
    return satisfies(version, wanted) or satisfies(version.partition("-")[0], wanted)
