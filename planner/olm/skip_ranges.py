"""Ranges as OLM reads them. Unlike in Helm's, a pre-release or a build is a version like any."""

import re
from operator import eq, ne

from semver import Version

from planner.common import ranges, versions

_TERM = re.compile(r"(<=|>=|==|!=|[<>=!]|)(\d+)\.(\d+|x)(?:\.(\d+|x)([-+][\w.+-]+)?)?", re.ASCII)
_COMPARE = {**ranges.COMPARISONS, "": eq, "==": eq, "!": ne}


def includes(wanted: str, version: str) -> bool:
    """A range that OLM cannot read includes nothing."""
    own = versions.parse(version)
    alternatives = [re.sub(r"([<>=!]) +", r"\1", part).split() for part in wanted.split("||")]
    try:
        held = [[_holds(term, own) for term in terms] for terms in alternatives] if own else []
    except ValueError:
        return False
    return all(held) and any(map(all, held))


def _holds(term: str, version: Version) -> bool:
    if not (found := _TERM.fullmatch(term)):
        raise ValueError(term)
    sign, major, minor, patch, tail = found.groups("")
    if "x" not in (minor, patch):
        wanted = Version.parse(f"{major}.{minor}.{patch}{tail}")
        return bool(_COMPARE[sign](version, wanted))
    low = Version.parse(f"{major}.{minor.replace('x', '0')}.0")
    high = low.bump_major() if minor == "x" else low.bump_minor()
    by_sign = {">": version >= high, ">=": version >= low, "<": version < low, "<=": version < high}
    return bool(by_sign.get(sign, "!" not in sign and low <= version < high))
