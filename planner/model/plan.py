"""The plan: one frozen value, of which every report is a view."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

Severity = Literal["blocker", "warning", "note"]
Verdict = Literal["blocked", "review", "safe"]
ChangeAction = Literal["create", "update", "rename", "delete"]
SEVERITIES: tuple[Severity, ...] = ("blocker", "warning", "note")
PAST_TENSE = {"create": "created", "update": "updated", "rename": "renamed", "delete": "deleted"}
FORMAT_VERSION = 1
#: How an entry of `not_checked` starts that reports a stale `accept`.
UNUSED_ACCEPTANCE = "planner.yaml accepts"


@dataclass(frozen=True)
class FieldChange:
    path: str
    #: None where the field is absent. A Secret's value is "(hidden)".
    old: Any
    new: Any


@dataclass(frozen=True)
class Change:
    action: ChangeAction
    resource: str
    previous: str | None = None
    fields: tuple[FieldChange, ...] = ()
    #: The version labels and checksums that changed, which `fields` leaves out.
    folded: tuple[str, ...] = ()
    #: Why the two names are taken for one object, or why a deleted object stays in the cluster.
    note: str = ""


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: Severity
    resource: str
    #: Completes a sentence that starts with the resource. Findings of one cause share it.
    consequence: str
    evidence: str
    #: The resource, the consequence and the evidence, as one text.
    message: str
    fix: str
    #: False if syncing the old version again has it too.
    new: bool = True
    #: True if the plan's patches cure it.
    patched: bool = False
    #: True if it does its damage on every sync.
    recurring: bool = False
    #: The reason for which planner.yaml accepts it.
    accepted: str | None = None
    #: In an upgrade over several versions, the one that brings it.
    since: str | None = None
    #: The numbers of the steps that deal with it, counted from 1.
    steps: tuple[int, ...] = ()

    @property
    def counts(self) -> bool:
        """On a pull request. A standing warning does not, unless each sync does its damage."""
        return self.severity == "blocker" or (
            self.severity == "warning" and (self.new or self.recurring)
        )


@dataclass(frozen=True)
class Step:
    #: `earlier sync`, `before`, `upgrade`, a phase and wave, `prune`, `after` or `check`.
    stage: str
    title: str
    resources: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    #: False for what Argo CD or OLM does by itself, and for applying the patches.
    manual: bool = True


@dataclass(frozen=True)
class Patch:
    resource: str
    #: None removes the annotation.
    annotations: Mapping[str, str | None]
    reason: str


@dataclass(frozen=True)
class ApplicationEdits:
    """Single changes to an Application, which leave the rest of its lists alone."""

    add_options: tuple[str, ...] = ()
    remove_options: tuple[str, ...] = ()
    add_ignores: tuple[Mapping[str, Any], ...] = ()

    def __bool__(self) -> bool:
        return bool(self.add_options or self.remove_options or self.add_ignores)


@dataclass(frozen=True)
class Dependency:
    resource: str
    needs: str
    #: `before`: strictly before; `no-later`: the same wave will do; `none`: no order follows.
    order: Literal["before", "no-later", "none"]
    reason: str


@dataclass(frozen=True)
class Wave:
    """The objects of one phase and wave, after the patches."""

    phase: str
    wave: int
    resources: tuple[str, ...]


@dataclass(frozen=True)
class Plan:
    name: str
    #: None for a first install.
    from_: str | None
    to: str
    changes: tuple[Change, ...]
    findings: tuple[Finding, ...]
    steps: tuple[Step, ...]
    patches: tuple[Patch, ...]
    #: A JSON merge patch, with whole lists.
    application_patch: Mapping[str, Any] | None
    application_edits: ApplicationEdits
    not_checked: tuple[str, ...]
    #: The versions to pass through, ending with `to`; empty for a direct upgrade.
    hops: tuple[str, ...] = ()
    waves: tuple[Wave, ...] = ()
    dependencies: tuple[Dependency, ...] = ()

    @property
    def verdict(self) -> Verdict:
        """Before the patches."""
        severities = {finding.severity for finding in self.findings}
        return (
            "blocked"
            if "blocker" in severities
            else "review"
            if "warning" in severities
            else "safe"
        )


def reaches(severity: Severity, threshold: Severity) -> bool:
    return SEVERITIES.index(severity) <= SEVERITIES.index(threshold)
