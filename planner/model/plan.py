"""The plan: one frozen value, of which every report is a view."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from planner.argocd.annotations import Position
from planner.argocd.policy import ApplicationEdits
from planner.argocd.prune import Removal
from planner.kube.resource import ResourceId
from planner.model.dependency import Dependency
from planner.model.findings import Finding, Severity
from planner.model.not_checked import NotChecked
from planner.model.steps import Step
from planner.model.summary import Summary
from planner.model.values import DiffLine
from planner.yamlio.fields import Body, FieldPath, Json

Verdict = Literal["blocked", "review", "safe"]
ChangeAction = Literal["create", "update", "rename", "delete"]
PAST_TENSE = {"create": "created", "update": "updated", "rename": "renamed", "delete": "deleted"}


@dataclass(frozen=True)
class FieldChange:
    path: FieldPath
    #: The path with the names of list items.
    label: str
    #: None where the field is absent. A Secret's value is "(hidden)".
    old: Json
    new: Json
    #: The user's Helm value that stands in it, if that is known.
    value_key: FieldPath = ()


@dataclass(frozen=True)
class Change:
    action: ChangeAction
    resource: ResourceId
    previous: ResourceId | None = None
    fields: tuple[FieldChange, ...] = ()
    #: The version labels and checksums that changed, which `fields` leaves out.
    folded: tuple[str, ...] = ()
    #: Why the two names are taken for one object.
    rename_evidence: str = ""
    #: What becomes of an object that is no longer rendered.
    removal: Removal | None = None
    #: For one that is created or deleted, each of its top-level fields.
    whole: tuple[FieldChange, ...] = ()


@dataclass(frozen=True)
class Patch:
    resource: ResourceId
    #: None removes the annotation.
    annotations: Mapping[str, str | None]
    reason: str


@dataclass(frozen=True)
class Wave:
    """The objects of one phase and wave, after the patches."""

    position: Position
    resources: tuple[ResourceId, ...]


@dataclass(frozen=True)
class ValueAction:
    """What becomes of one Helm value. Only a proven one is ever written."""

    key: FieldPath
    action: Literal["move", "reshape", "remove", "keep-default"]
    to: FieldPath | None
    proven: bool


@dataclass(frozen=True)
class Rollback:
    """What `git revert` would meet, once the upgrade has synced."""

    findings: tuple[Finding, ...]

    @property
    def verdict(self) -> Verdict:
        return verdict_of(finding.severity for finding in self.findings)


@dataclass(frozen=True)
class Plan:
    name: str
    #: None for a first install.
    from_: str | None
    to: str
    #: The commands are for this version's kubectl.
    kube_minor: int
    changes: tuple[Change, ...]
    findings: tuple[Finding, ...]
    steps: tuple[Step, ...]
    patches: tuple[Patch, ...]
    #: A JSON merge patch, with whole lists.
    application_patch: Body | None
    application_edits: ApplicationEdits
    not_checked: tuple[NotChecked, ...]
    #: The versions to pass through, ending with `to`; empty for a direct upgrade.
    hops: tuple[str, ...]
    waves: tuple[Wave, ...]
    #: For pictures. Where many objects need the same many others, some edges are left out.
    dependencies: tuple[Dependency, ...]
    every_dependency: Iterable[Dependency]
    values: tuple[ValueAction, ...] = ()
    #: What `planner migrate` does to the merged values, without any secret.
    values_diff: tuple[DiffLine, ...] = ()
    summary: Summary = field(default_factory=Summary)
    #: None for a first install.
    rollback: Rollback | None = None

    @property
    def verdict(self) -> Verdict:
        """Before the patches."""
        return verdict_of(finding.severity for finding in self.findings)


def verdict_of(severities: Iterable[Severity]) -> Verdict:
    found = set(severities)
    if "blocker" in found:
        return "blocked"
    return "review" if "warning" in found else "safe"
