"""A plan as it is released: the values that `planner.plan` returns, and the keys of the JSON.

Ids, paths, stages and reasons are text here. The JSON has the fields in this order.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from planner.argocd.policy import ApplicationEdits
from planner.kube.resource import ResourceId
from planner.model import findings as typed
from planner.model import plan as typed_plan
from planner.model import steps
from planner.model.findings import Severity
from planner.model.plan import ChangeAction
from planner.model.programs import ProgramChange
from planner.model.values import key_name
from planner.model.verdict import Verdict
from planner.report import changes
from planner.report.causes import fix_of
from planner.report.document import Document


@dataclass(frozen=True, kw_only=True)
class FieldChange:
    path: str
    #: None where the field is absent. A Secret's value is "(hidden)".
    old: Any
    new: Any


@dataclass(frozen=True, kw_only=True)
class Change:
    action: ChangeAction
    resource: str
    previous: str | None
    fields: tuple[FieldChange, ...]
    folded: tuple[str, ...]
    note: str


@dataclass(frozen=True)
class FileLine:
    file: str
    line: int


@dataclass(frozen=True, kw_only=True)
class Finding:
    rule: str
    severity: Severity
    resource: str
    consequence: str
    evidence: str
    #: The resource, the consequence and the evidence, as one text.
    message: str
    fix: str
    new: bool
    patched: bool
    recurring: bool
    accepted: str | None
    since: str | None
    steps: tuple[int, ...]
    subject: str
    location: FileLine | None


@dataclass(frozen=True, kw_only=True)
class Step:
    stage: str
    title: str
    resources: tuple[str, ...]
    commands: tuple[str, ...]
    manual: bool


@dataclass(frozen=True, kw_only=True)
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
    file: str | None
    line: int | None
    reason: str


@dataclass(frozen=True)
class Program:
    image: str
    from_: str
    to: str
    step: str
    source: str | None


@dataclass(frozen=True)
class Rollback:
    verdict: Verdict
    findings: tuple[Finding, ...]


@dataclass(frozen=True, kw_only=True)
class Plan:
    name: str
    from_: str | None
    to: str
    verdict: Verdict
    hops: tuple[str, ...]
    changes: tuple[Change, ...]
    findings: tuple[Finding, ...]
    steps: tuple[Step, ...]
    patches: tuple[Patch, ...]
    application_patch: Mapping[str, Any] | None
    application_edits: ApplicationEdits
    not_checked: tuple[str, ...]
    waves: tuple[Wave, ...]
    dependencies: tuple[Dependency, ...]
    values: tuple[ValueAction, ...]
    programs: tuple[Program, ...]
    rollback: Rollback | None


def plan(document: Document) -> Plan:
    made, back = document.plan, document.plan.rollback
    return Plan(
        name=made.name,
        from_=made.from_,
        to=made.to,
        verdict=made.verdict,
        hops=made.hops,
        changes=tuple(map(_change, made.changes)),
        findings=tuple(map(finding, made.findings)),
        steps=tuple(_step(one.step, one.commands) for one in document.steps),
        patches=tuple(
            Patch(resource=str(p.resource), annotations=p.annotations, reason=p.reason)
            for p in made.patches
        ),
        application_patch=made.application_patch,
        application_edits=made.application_edits,
        not_checked=tuple(note.message for note in made.not_checked),
        waves=tuple(
            Wave(w.position.phase.name, w.position.wave, _ids(w.resources)) for w in made.waves
        ),
        dependencies=tuple(
            Dependency(str(e.resource), str(e.needs), e.order.value, e.reason)
            for e in document.every_edge
        ),
        programs=tuple(map(_program, made.summary.images)),
        values=tuple(map(_value, made.values)),
        rollback=Rollback(back.verdict, tuple(map(finding, back.findings))) if back else None,
    )


def finding(found: typed.Finding) -> Finding:
    hazard = found.hazard
    return Finding(
        rule=found.rule,
        severity=found.severity,
        resource=str(found.resource),
        consequence=hazard.consequence,
        evidence=hazard.whole_evidence,
        message=f"{found.resource.shown} {hazard.consequence}. {hazard.whole_evidence}",
        fix=fix_of(found),
        new=found.new,
        patched=found.patched,
        recurring=hazard.recurring,
        accepted=found.accepted,
        since=found.since,
        steps=found.steps,
        subject=", ".join(found.subjects),
        location=FileLine(*hazard.location) if hazard.location else None,
    )


def _program(change: ProgramChange) -> Program:
    was, now = (image.tag or image.digest or "latest" for image in (change.old, change.new))
    return Program(change.new.repository, was, now, change.step, change.source or None)


def _change(change: typed_plan.Change) -> Change:
    return Change(
        action=change.action,
        resource=str(change.resource),
        previous=str(change.previous) if change.previous else None,
        fields=tuple(FieldChange(path=f.label, old=f.old, new=f.new) for f in change.fields),
        folded=change.folded,
        note=changes.note(change),
    )


def _step(step: steps.Step, commands: tuple[str, ...]) -> Step:
    ids = _ids(step.resources)
    return Step(
        stage=step.label, title=step.title, resources=ids, commands=commands, manual=step.manual
    )


def _ids(keys: Iterable[ResourceId]) -> tuple[str, ...]:
    return tuple(map(str, keys))


def _value(value: typed_plan.ValueAction) -> ValueAction:
    file, line = value.location or (None, None)
    to = key_name(value.to) if value.to else None
    return ValueAction(
        key_name(value.key), value.action, to, value.proven, file, line, value.reason
    )
