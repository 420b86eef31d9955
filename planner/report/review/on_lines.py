"""What counts in a Review, each on a line of the repository: as SARIF, and as CI's annotations."""

import hashlib
import json
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote

from planner.common.own_version import VERSION
from planner.model.review import Entry, Review
from planner.report.causes import Cause
from planner.report.document import Document
from planner.report.review import gaps
from planner.report.review.groups import alike
from planner.report.terminal import plain
from planner.rules.registry import all_rules
from planner.yamlio.fields import Body
from planner.yamlio.places import Location

_NOT_PLANNED = "not-planned"
_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
#: Where a result goes that no file of the repository is known for.
_NOWHERE = Location("planner.yaml", 1)
#: Of each level. GitHub shows no more.
_MOST_ANNOTATIONS = 10


class _Result(NamedTuple):
    rule: str
    level: str
    text: str
    location: Location
    #: What stays the same from one run to the next.
    identity: str


def _results(review: Review) -> Iterator[_Result]:
    """Applications with the same plan share a result, if their change is on one line."""
    for group in alike(review.entries):
        for entry in {one.location: one for one in reversed(group)}.values():
            home = entry.location or _NOWHERE
            if entry.plan is None:
                text = plain(f"{entry.label} was not planned: {entry.error}")
                yield _Result(_NOT_PLANNED, "error", text, home, entry.label)
            else:
                causes = Document(entry.plan, entry.gate).counting
                yield from (
                    _of_cause(cause, entry, home, review) for own in causes for cause in own.parts
                )
    told = " ".join(entry.error or "" for entry in review.entries)
    for gap in (gap for gap in review.gaps if gap.counts and not (gap.cause and gap.cause in told)):
        place = Location(min(gap.own_files), 1) if gap.own_files else _NOWHERE
        yield _Result(_NOT_PLANNED, "error", plain(gaps.headline(gap)), place, gap.name)
    for name in review.unread_files:
        text = "No known Application reads this file, so its change was not planned."
        yield _Result(_NOT_PLANNED, "warning", text, Location(name, 1), name)


def _of_cause(cause: Cause, entry: Entry, home: Location, review: Review) -> _Result:
    first, own = cause.first, cause.first.hazard.location
    if own and not review.is_of_checkout:
        later = (n for n in review.changed_lines.get(own.file, ()) if n >= own.line)
        own = own._replace(line=line) if (line := next(later, 0)) else None
    text = " ".join(
        [f"{entry.label}: {cause.headline}.", *cause.details(3), f"Fix: {cause.remedy}"]
    )
    return _Result(
        first.rule,
        "error" if first.severity == "blocker" else "warning",
        plain(text),
        own or home,
        repr((entry.label, str(first.resource), first.hazard.subjects)),
    )


def as_sarif(review: Review) -> str:
    found = list(_results(review))
    driver = {
        "name": "planner",
        "version": VERSION,
        "rules": [_rule(name) for name in sorted({one.rule for one in found})],
    }
    run = {"tool": {"driver": driver}, "results": list(map(_sarif_result, found))}
    whole = {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}
    return json.dumps(whole, indent=2, ensure_ascii=False) + "\n"


def _rule(name: str) -> Body:
    known = all_rules().get(name)
    text = known.explanation if known else "A part of the repository could not be planned."
    return {
        "id": name,
        "shortDescription": {"text": plain(text.splitlines()[0])},
        "help": {"text": text, "markdown": text},
    }


def _sarif_result(one: _Result) -> Body:
    place = {
        "artifactLocation": {"uri": quote(one.location.file, errors="surrogateescape")},
        "region": {"startLine": max(one.location.line, 1)},
    }
    mark = hashlib.sha256(f"{one.rule} {one.identity}".encode(errors="replace")).hexdigest()
    return {
        "ruleId": one.rule,
        "level": one.level,
        # Square brackets would make a link.
        "message": {"text": re.sub(r"[\\\[\]]", r"\\\g<0>", one.text)},
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {"planner/v1": mark},
    }


def as_annotations(review: Review) -> str:
    """Workflow commands of GitHub Actions."""

    def escaped(text: str, signs: str) -> str:
        return re.sub(f"[%\r\n{signs}]", lambda sign: f"%{ord(sign[0]):02X}", text)

    found, lines = list(_results(review)), []
    for level in ("error", "warning"):
        for one in [one for one in found if one.level == level][:_MOST_ANNOTATIONS]:
            place = f"file={escaped(one.location.file, ':,')},line={one.location.line}"
            lines.append(f"::{level} {place},title={one.rule}::{escaped(one.text, '')}\n")
    return "".join(lines)
