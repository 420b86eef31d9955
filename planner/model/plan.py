"""The plan: one frozen value, of which every report is a view."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import field
from typing import Literal, NamedTuple

from planner.argocd.annotations import Position
from planner.argocd.application import Application
from planner.argocd.owners import Owner
from planner.argocd.policy import ApplicationEdits
from planner.argocd.prune import Removal
from planner.common.records import record
from planner.kube.redaction import SecretRegister
from planner.kube.resource import ResourceId
from planner.model.arguments import Arguments
from planner.model.dependency import Dependency
from planner.model.findings import Acceptance, Finding, Severity
from planner.model.not_checked import NotChecked
from planner.model.release import Rename, Upgrade
from planner.model.steps import Step
from planner.model.summary import Summary
from planner.model.values import DiffLine
from planner.model.verdict import Gate, Verdict
from planner.yamlio.fields import Body, FieldPath, Json
from planner.yamlio.places import Location

ChangeAction = Literal["create", "update", "rename", "delete"]
ValueVerb = Literal["move", "reshape", "remove", "keep-default", "set", "check"]
PAST_TENSE = {"create": "created", "update": "updated", "rename": "renamed", "delete": "deleted"}


@record
class FieldChange:
    path: FieldPath
    #: The path with the names of list items.
    label: str
    #: None where the field is absent. A Secret's value is "(hidden)".
    old: Json
    new: Json
    #: The user's Helm value that stands in it, if that is known.
    value_key: FieldPath = ()


@record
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
    #: One that is created or deleted, with its secrets hidden.
    whole: Json = field(default=None, compare=False)


@record
class Patch:
    resource: ResourceId
    #: None removes the annotation.
    annotations: Mapping[str, str | None]
    reason: str


Patches = dict[ResourceId, Patch]


@record
class Wave:
    """The objects of one phase and wave, after the patches."""

    position: Position
    resources: tuple[ResourceId, ...]


@record
class ValueAction:
    """What becomes of one Helm value. Only a proven one is ever written."""

    key: FieldPath
    action: ValueVerb
    to: FieldPath | None
    proven: bool
    location: Location | None
    #: For people: what becomes of it, and what to write.
    reason: str
    advice: str


@record
class Rollback:
    """What `git revert` would meet, once the upgrade has synced."""

    findings: tuple[Finding, ...]

    @property
    def verdict(self) -> Verdict:
        return Gate.PLAN.verdict(self.findings)


@record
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
    #: How many other settings the user has.
    unharmed_values: int = 0
    #: What `planner migrate` does to the merged values, without any secret.
    values_diff: tuple[DiffLine, ...] = ()
    summary: Summary = field(default_factory=Summary)
    #: None for a first install.
    rollback: Rollback | None = None
    #: With these, another command names the same upgrade. None if none can.
    arguments: Arguments | None = None

    @property
    def verdict(self) -> Verdict:
        """Before the patches."""
        return Gate.PLAN.verdict(self.findings)

    @property
    def has_patches(self) -> bool:
        return bool(self.patches or self.application_edits)


class PlanPolicy(NamedTuple):
    accept: tuple[Acceptance, ...] = ()
    always_waves: bool = False
    #: In a pull request, a standing finding that does not count gets no step and no patch.
    gate: Gate = Gate.PLAN
    #: A team's own, by rule.
    severities: tuple[tuple[str, Severity], ...] = ()


@record
class Planned:
    """A plan with its working, for the commands that go on to act on it."""

    plan: Plan
    #: As it was planned, and with the patches.
    upgrade: Upgrade
    patched: Upgrade
    patches: Patches
    renames: Mapping[ResourceId, Rename]
    application: Application | None
    #: What manages the Application. It is looked for only when asked.
    owners: Callable[[], list[Owner]]
    secrets: SecretRegister
