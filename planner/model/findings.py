"""What a rule finds, and what the plan then knows about it."""

import re
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import field, replace
from enum import Enum
from typing import Literal, NamedTuple

from planner.argocd.policy import ApplicationEdits
from planner.common import globs
from planner.common.records import record
from planner.common.text import joined_lines
from planner.kube.resource import ResourceId
from planner.model.steps import Step
from planner.yamlio.places import Location

Severity = Literal["blocker", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("blocker", "warning", "note")


class Outcome(Enum):
    """How a fault shows on a control plane."""

    REFUSED = "refused"
    NO_PODS = "no-pods"
    DELETED = "deleted"
    DIVERGED = "diverged"
    #: Only a real Argo CD shows these.
    NO_SYNC = "no-sync"
    STUCK = "stuck"
    OUT_OF_SYNC = "out-of-sync"


class Origin(Enum):
    """What several findings can come from, besides an object, a flag or a version of an API."""

    #: The chart takes its values in another form.
    VALUES = "values"
    #: The upgrade skips a release.
    ROUTE = "route"


class FindingKey(NamedTuple):
    """The identity of one fault."""

    rule: str
    resource: ResourceId
    subject: str


@record
class Hazard:
    """A rule's word on one resource, with what would cure it."""

    severity: Severity
    resource: ResourceId
    #: Follows the name of one object or of several, so it starts with "will", "may" or "cannot".
    consequence: str
    evidence: str
    fix: str
    steps: tuple[Step, ...] = ()
    #: The containers, fields or values keys that it is about.
    subjects: tuple[str, ...] = ()
    #: Where the cause is, if that is in a file of the user's.
    location: Location | None = None
    annotations: Mapping[str, str | None] = field(default_factory=dict)
    application: ApplicationEdits = field(default_factory=ApplicationEdits)
    #: New phases or waves would cure it.
    reorder: bool = False
    #: It does its damage on every sync.
    recurring: bool = False
    #: Set where running the rule on the old version alone would not tell whether it is new.
    new: bool | None = None
    #: What a rehearsal is sure to show of it, and the other objects on which it may show.
    outcome: Outcome | None = None
    involves: tuple[ResourceId, ...] = ()
    #: The table of values has its evidence and its fix. This then follows the number of values.
    in_table: str = ""
    #: What people read in place of the object and its consequence, where those say too little.
    headline: str = ""
    #: If `fix` names objects: what is said where findings with other fixes are told as one.
    fix_of_several: str = ""
    #: Further evidence, each on a line of its own. One may end in `text.code_lines`.
    quotes: tuple[str, ...] = ()
    #: What changed, such as an object that goes. Findings that share one are told as one cause.
    origins: tuple[Hashable, ...] = ()

    @property
    def whole_evidence(self) -> str:
        return " ".join([self.evidence, *map(joined_lines, self.quotes)]).strip()

    def without_remedy(self) -> "Hazard":
        return replace(
            self, steps=(), annotations={}, application=ApplicationEdits(), reorder=False
        )

    @property
    def has_patch(self) -> bool:
        return bool(self.annotations or self.application or self.reorder)


@record
class Traits:
    """What a rule is like. Each of its findings has them, so that no other code needs its id."""

    #: The old version can have it too. Most rules are about the change itself.
    standing: bool = False
    #: It is about Argo CD's sync, and says nothing of what OLM applies.
    argocd_only: bool = False
    #: It is about the way to the new version, and not about what any one release brings.
    about_route: bool = False
    #: It is about the user's Helm values, and not about the objects.
    about_values: bool = False
    #: It passes on what a guide, a registry or upstream says, which no render shows.
    quotes_upstream: bool = False
    #: It says what the verdict was reached without, and is shown beside that.
    is_caveat: bool = False
    needs_second_render: bool = False
    #: It is no obstacle to a revert: the old version ran with what it would warn of.
    forward_only: bool = False
    #: Under OLM: a later hop does not undo it; it counts only if a single hop has it; its steps
    #: belong before the hop that brings it.
    outlasts_hop: bool = False
    needs_one_hop: bool = False
    steps_before_hop: bool = False
    #: In a rehearsal: each of its blockers must show as a refusal; the cluster shows whether its
    #: steps worked; it may show in these ways, besides the hazard's own `outcome`.
    server_decides: bool = False
    steps_decide: bool = False
    may_show: tuple[Outcome, ...] = ()

    @property
    def about_objects(self) -> bool:
        return not self.about_values and not self.quotes_upstream


@record
class Finding:
    rule: str
    hazard: Hazard
    traits: Traits
    #: The reason for which planner.yaml accepts it.
    accepted: str | None = None
    #: False if syncing the old version again has it too, for each of its subjects.
    new: bool = True
    #: True if the plan's patches cure it.
    patched: bool = False
    #: In an upgrade over several versions, the one that brings it.
    since: str | None = None
    #: The numbers of the steps that deal with it, counted from 1.
    steps: tuple[int, ...] = ()
    #: In a check of what runs already, only a sync to an empty cluster has it.
    only_at_install: bool = False
    #: What `severity` in planner.yaml makes of its rule.
    set_severity: Severity | None = None

    @property
    def resource(self) -> ResourceId:
        return self.hazard.resource

    @property
    def severity(self) -> Severity:
        return "note" if self.accepted else self.set_severity or self.hazard.severity

    @property
    def subjects(self) -> list[str]:
        return list(dict.fromkeys(self.hazard.subjects)) or [""]

    @property
    def keys(self) -> set[FindingKey]:
        return {FindingKey(self.rule, self.resource, subject) for subject in self.subjects}


@record
class Baseline:
    """The faults that are there without a change. A finding is new unless it has it."""

    faults: frozenset[tuple[FindingKey, Severity]] = frozenset()

    @classmethod
    def of(cls, findings: Iterable[Finding], at_any_severity: bool = False) -> "Baseline":
        return cls(
            frozenset(
                (key, severity)
                for finding in findings
                for key in finding.keys
                for severity in (SEVERITIES if at_any_severity else [finding.hazard.severity])
            )
        )

    def has(self, finding: Finding, in_part: bool = False) -> bool:
        """Each of its subjects or, `in_part`, any of them."""
        found = ((key, finding.hazard.severity) in self.faults for key in finding.keys)
        return bool(self.faults) and (any(found) if in_part else all(found))


class Acceptance(NamedTuple):
    """An entry of `accept` in planner.yaml. In `resource` and `subject`, `*` is any text."""

    rule: str
    resource: str
    reason: str
    subject: str | None = None
    #: False if only the pull request under review has it. It then counts only for one finding.
    is_merged: bool = True

    def covers(self, key: FindingKey) -> bool:
        """As it will once it is merged."""
        # A field's path has brackets, which must not be read as a set of characters.
        subjects = re.sub(r"[\[?\\]", r"\\\g<0>", self.subject or "").split(", ")
        return (
            key.rule == self.rule
            and globs.matches(str(key.resource), self.resource)
            and (
                self.subject in (None, key.subject)
                or any(globs.matches(key.subject, s) for s in subjects)
            )
        )

    def names_exactly_one(self, findings: Collection[Finding]) -> bool:
        covered = [f for f in findings if any(map(self.covers, f.keys))]
        if len(covered) != 1 or str(covered[0].resource) != self.resource:
            return False
        own = covered[0].subjects
        return self.subject in (None, *own) or set(str(self.subject).split(", ")) <= set(own)


def with_acceptances(findings: list[Finding], entries: Collection[Acceptance]) -> list[Finding]:
    counting = [e for e in entries if e.is_merged or e.names_exactly_one(findings)]
    if not counting:
        return findings
    return [replace(finding, accepted=accepted_for(finding, counting)) for finding in findings]


def accepted_for(finding: Finding, entries: Collection[Acceptance]) -> str | None:
    """The reason, if each of its subjects is accepted."""
    covering = [next((e for e in entries if e.covers(key)), None) for key in sorted(finding.keys)]
    return covering[0].reason if covering[0] and all(covering) else None


def field_origin(kind: str, name: str, path: Sequence[str]) -> Hashable:
    """Only the path's end counts, since a list's item has a name in some and an index in others."""
    return kind, name, *path[-2:]


def port_origin(number: object) -> Hashable:
    return "port", str(number)
