"""A plan as it is released: the values that `planner.plan` returns, and the keys of the JSON.

Ids, paths, stages and reasons are text here. Add fields at the end, and never remove one.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from planner.argocd.policy import ApplicationEdits
from planner.kube.resource import ResourceId
from planner.model import findings as typed
from planner.model import plan as typed_plan
from planner.model.findings import Severity
from planner.model.plan import ChangeAction, Verdict, verdict_of
from planner.model.values import key_name
from planner.report import changes
from planner.report.document import Document, fix_of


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
    folded: tuple[str, ...] = ()
    note: str = ""


@dataclass(frozen=True)
class FileLine:
    file: str
    line: int


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: Severity
    resource: str
    consequence: str
    evidence: str
    #: The resource, the consequence and the evidence, as one text.
    message: str
    fix: str
    new: bool = True
    patched: bool = False
    recurring: bool = False
    accepted: str | None = None
    since: str | None = None
    steps: tuple[int, ...] = ()
    subject: str = ""
    location: FileLine | None = None

    @property
    def counts(self) -> bool:
        return typed.counts(self.severity, self.new, self.recurring)


@dataclass(frozen=True)
class Step:
    stage: str
    title: str
    resources: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    manual: bool = True


@dataclass(frozen=True)
class Patch:
    resource: str
    annotations: Mapping[str, str | None]
    reason: str


@dataclass(frozen=True)
class Dependency:
    resource: str
    needs: str
    order: str
    reason: str


@dataclass(frozen=True)
class Wave:
    phase: str
    wave: int
    resources: tuple[str, ...]


@dataclass(frozen=True)
class ValueAction:
    key: str
    action: str
    to: str | None
    proven: bool


@dataclass(frozen=True)
class Rollback:
    verdict: Verdict
    findings: tuple[Finding, ...]


@dataclass(frozen=True)
class Plan:
    name: str
    from_: str | None
    to: str
    changes: tuple[Change, ...]
    findings: tuple[Finding, ...]
    steps: tuple[Step, ...]
    patches: tuple[Patch, ...]
    application_patch: Mapping[str, Any] | None
    application_edits: ApplicationEdits
    not_checked: tuple[str, ...]
    hops: tuple[str, ...] = ()
    waves: tuple[Wave, ...] = ()
    dependencies: tuple[Dependency, ...] = ()
    values: tuple[ValueAction, ...] = ()
    rollback: Rollback | None = None

    @property
    def verdict(self) -> Verdict:
        return verdict_of(found.severity for found in self.findings)


def plan(document: Document) -> Plan:
    made = document.plan
    return Plan(
        made.name,
        made.from_,
        made.to,
        tuple(map(_change, made.changes)),
        tuple(map(finding, made.findings)),
        tuple(
            Step(step.label, step.title, _ids(step.resources), commands, step.manual)
            for _, step, commands in document.steps
        ),
        tuple(Patch(str(p.resource), p.annotations, p.reason) for p in made.patches),
        made.application_patch,
        made.application_edits,
        tuple(note.message for note in made.not_checked),
        made.hops,
        tuple(Wave(w.position.phase.name, w.position.wave, _ids(w.resources)) for w in made.waves),
        tuple(
            Dependency(str(e.resource), str(e.needs), e.order.value, e.reason)
            for e in document.every_edge
        ),
        tuple(
            ValueAction(key_name(v.key), v.action, key_name(v.to) if v.to else None, v.proven)
            for v in made.values
        ),
        Rollback(back.verdict, tuple(map(finding, back.findings)))
        if (back := made.rollback)
        else None,
    )


def finding(found: typed.Finding) -> Finding:
    hazard = found.hazard
    return Finding(
        found.rule,
        found.severity,
        str(found.resource),
        hazard.consequence,
        hazard.evidence,
        f"{found.resource.shown} {hazard.consequence}. {hazard.evidence}",
        fix_of(found),
        found.new,
        found.patched,
        hazard.recurring,
        found.accepted,
        found.since,
        found.steps,
        ", ".join(found.subjects),
        FileLine(*hazard.location) if hazard.location else None,
    )


def _change(change: typed_plan.Change) -> Change:
    return Change(
        change.action,
        str(change.resource),
        str(change.previous) if change.previous else None,
        tuple(FieldChange(changed.label, changed.old, changed.new) for changed in change.fields),
        change.folded,
        changes.note(change),
    )


def _ids(keys: Iterable[ResourceId]) -> tuple[str, ...]:
    return tuple(map(str, keys))
