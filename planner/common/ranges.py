"""Ranges of versions, as Helm and Argo CD read them.

They differ from npm's: a pre-release anywhere in a range lets in every pre-release, `<1.3` ends at
1.3.0, and `!=`, `~>` and commas exist.
"""

import re
from operator import eq, ge, gt, le, lt, ne
from typing import NamedTuple

from semver import Version

_TAIL = r"[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*"
_PART = r"(?:[0-9]+|[xX*])"
_PARTIAL = rf"v?{_PART}(?:\.{_PART}){{0,2}}(?:-{_TAIL})?(?:\+{_TAIL})?"
_TERM = rf"(!=|>=|=>|<=|=<|~>|[=><~^]|)\s*({_PARTIAL})"
_SYNONYMS = {"": "=", "=>": ">=", "=<": "<=", "~>": "~"}
COMPARISONS = {"=": eq, "!=": ne, "<": lt, "<=": le, ">": gt, ">=": ge}
_LONGEST = 1000


class _Term(NamedTuple):
    operator: str
    #: With 0 for each part that is left open.
    version: Version
    #: How many of the three numbers are given.
    given: int

    def holds(self, version: Version) -> bool:
        own, given = self.version, self.given
        numbers, wanted = _numbers(version), _numbers(own)
        # With no number at all, most operators take the term for a plain 0.0.0.
        is_open = given in (1, 2)
        match self.operator:
            case ">" if is_open:
                return numbers[:given] > wanted[:given]
            case "<=" if given < 3:
                return numbers[: given or 2] <= wanted[: given or 2]
            case "!=" if is_open:
                is_other_build = given == 2 and version.prerelease != own.prerelease
                return numbers[:given] != wanted[:given] or is_other_build
            case "^":
                first = next((place for place, number in enumerate(wanted, 1) if number), 3)
                fixed = min(first, given or 3)
            case "~":
                fixed = 0 if wanted == (0, 0, 0) and not is_open else min(given, 2)
            case _:
                return bool(COMPARISONS[self.operator](version, own))
        return bool(version >= own) and numbers[:fixed] == wanted[:fixed]


class Range(NamedTuple):
    #: Any one of them must hold, with all of its terms.
    alternatives: list[list[_Term]]

    def takes(self, version: Version) -> bool:
        return any(
            all(term.holds(version) for term in terms)
            and (not version.prerelease or any(term.version.prerelease for term in terms))
            for terms in self.alternatives
        )


def _numbers(version: Version) -> tuple[int, int, int]:
    return version.major, version.minor, version.patch


def parse(text: str) -> Range | None:
    if len(text) > _LONGEST:
        return None
    text = re.sub(rf"({_PARTIAL})\s+-\s+({_PARTIAL})", r" >=\1, <=\2 ", text)
    alternatives = []
    for part in (part.strip() for part in text.split("||")):
        if not re.fullmatch(rf"{_TERM}(?:[\s,]+{_TERM})*", part):
            return None
        try:
            alternatives.append([_term(*found) for found in re.findall(_TERM, part)])
        except ValueError:
            return None
    return Range(alternatives)


def _term(operator: str, written: str) -> _Term:
    core, _, prerelease = written.removeprefix("v").partition("+")[0].partition("-")
    parts = [*core.split("."), "x"]
    given = next(place for place, part in enumerate(parts) if not part.isdecimal())
    major, minor, patch = [*map(int, parts[:given]), 0, 0, 0][:3]
    version = Version.parse(f"{major}.{minor}.{patch}" + (f"-{prerelease}" if prerelease else ""))
    operator = _SYNONYMS.get(operator, operator)
    if operator == "=" and given < 3:  # `=1.2` is any 1.2.x, as `~1.2` is.
        operator = "~"
    return _Term(operator, version, given)
