"""Findings as people read them: one for each cause, with what follows from it beneath."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import field
from functools import cached_property, partial

from planner.common.groups import grouped
from planner.common.records import record
from planner.common.text import code, count, listing, verbatim
from planner.kube import kinds
from planner.model.findings import SEVERITIES, Finding
from planner.model.verdict import Gate

_PLURALS = {kinds.CRD[1]: "CRDs"}


@record
class Cause:
    """The findings that are told once, with their objects listed."""

    findings: list[Finding]
    is_standing: bool
    #: Those of other rules that come from the same change, and are no worse.
    follows: list["Cause"] = field(default_factory=list)

    @property
    def first(self) -> Finding:
        return self.findings[0]

    @property
    def parts(self) -> list["Cause"]:
        return [self, *self.follows]

    @cached_property
    def _kind(self) -> str:
        """The kind of its objects, if they all have one."""
        found = {finding.resource.kind for finding in self.findings}
        return found.pop() if len(found) == 1 else ""

    @property
    def is_in_table(self) -> bool:
        """The table of values says the rest, so it is one line."""
        return bool(self.first.hazard.in_table) and not self.first.accepted

    @property
    def headline(self) -> str:
        hazard = self.first.hazard
        if self.is_in_table:
            keys = listing((verbatim(finding.subjects[0]) for finding in self.findings), 2)
            return f"{count(len(self.findings), 'Helm value')} {hazard.in_table}: {keys}"
        return hazard.headline or f"{self._objects} {hazard.consequence}"

    @property
    def _objects(self) -> str:
        first, *rest = ids = list(dict.fromkeys(finding.resource for finding in self.findings))
        if not rest:
            return first.shown
        if not self._kind:
            return listing((key.shown for key in ids), 1)
        plural = self._kind[:-1] + kinds.plural(first.type)[len(self._kind) - 1 :]
        return f"{len(ids)} {_PLURALS.get(self._kind) or code(plural)}"

    def details(self, most: int) -> list[str]:
        """The evidence, with the objects that it is about unless the headline names them."""
        first, lines = self.first, []
        several = len({finding.resource for finding in self.findings}) > 1
        is_named = first.resource.type == kinds.APPLICATION or first.resource.shown in self.headline
        said = grouped(self.findings, lambda f: (f.hazard.evidence, *f.hazard.quotes))
        for (evidence, *quotes), alike in said.items():
            prefix = "" if first.hazard.headline else f"{self._kind} "
            names = dict.fromkeys(code(f.resource.label.removeprefix(prefix)) for f in alike)
            about = "" if is_named and not several else f"{listing(names, most)}: "
            is_repeat = several and len(said) == 1 and all(n in self.headline for n in names)
            is_each = is_repeat and evidence.startswith("It ")
            words = f"Each {evidence.removeprefix('It ')}" if is_each else about + evidence
            lines.append(list(filter(None, [words, *quotes])))
        if len(lines) > most + 1:
            lines[most:] = [[f"And {len(lines) - most} more."]]
        return [line for own in lines for line in own]

    @property
    def remedy(self) -> str:
        """Empty if there is nothing to do."""
        first = self.first
        if first.accepted:
            return f"Accepted: {code(first.accepted)}"
        is_one_fix = all(finding.hazard.fix == first.hazard.fix for finding in self.findings)
        fix = fix_of(first) if is_one_fix else first.hazard.fix_of_several or fix_of(first)
        if first.patched:
            return f"{fix} The patches do this."
        numbers = sorted({number for finding in self.findings for number in finding.steps})
        if not numbers:
            return first.hazard.fix and fix
        if numbers[2:] and numbers[-1] - numbers[0] < len(numbers):
            return f"{fix} See steps {numbers[0]} to {numbers[-1]}."
        return f"{fix} See {'steps' if numbers[1:] else 'step'} {listing(map(str, numbers))}."

    @property
    def tags(self) -> list[str]:
        tags = ["not new"] if self.is_standing else []
        if self.first.set_severity not in (None, self.first.hazard.severity):
            tags.append("by planner.yaml")
        if self.first.only_at_install:
            tags.append("on an empty cluster")
        return [*tags, f"from {code(self.first.since)}"] if self.first.since else tags


def outline(gate: Gate, f: Finding) -> Hashable:
    """All that is shown of a finding, but for its object, its evidence and its steps."""
    state = (gate.is_standing(f), f.patched, f.accepted, f.since, f.only_at_install)
    if f.hazard.in_table and not f.accepted:
        return f.severity, f.rule, f.hazard.in_table, state
    fix = f.hazard.fix_of_several or fix_of(f)
    return f.severity, f.rule, f.hazard.consequence, f.hazard.headline, fix, state


def causes_of(findings: Iterable[Finding], gate: Gate) -> list[Cause]:
    """The worst first."""
    groups = grouped(findings, partial(outline, gate)).values()
    causes = (Cause(alike, gate.is_standing(alike[0])) for alike in groups)
    leaders: dict[Hashable, Cause] = {}
    found: list[Cause] = []
    for cause in sorted(causes, key=lambda c: (SEVERITIES.index(c.first.severity), c.is_standing)):
        own = [(cause.is_standing, origin) for origin in _origins(cause)]
        leader = next((leaders[key] for key in own if key in leaders), cause)
        (found if leader is cause else leader.follows).append(cause)
        for key in own:
            leaders.setdefault(key, leader)
    return found


def _origins(cause: Cause) -> Iterator[Hashable]:
    for finding in cause.findings if cause.first.severity != "note" else ():
        yield from finding.hazard.origins


def fix_of(finding: Finding) -> str:
    hazard = finding.hazard
    if hazard.has_patch and finding.severity != "note" and not finding.patched:
        excuse = "the planner found none that cures it without causing another finding"
        return f"{hazard.fix} No patch: {excuse}."
    return hazard.fix or "Nothing."


def tally(causes: Iterable[Cause]) -> str:
    numbers = Counter(cause.first.severity for cause in causes)
    return ", ".join(count(numbers[s], s) for s in SEVERITIES if numbers[s])


def at_a_glance(causes: list[Cause], most: int) -> tuple[list[tuple[Cause, bool]], int]:
    """Those that fit so many lines, each with whether it follows; and how many causes do not."""
    room, lines = most - len(causes), list[tuple[Cause, bool]]()
    shown = causes if room >= 0 else causes[: most - 1]
    for cause in shown:
        follows = cause.follows[: max(room, 0)]
        lines += [(cause, False), *((one, True) for one in follows)]
        room -= len(follows)
    return lines, len(causes) - len(shown)
