"""The result of a rehearsal."""

from typing import Literal, NamedTuple

from planner.common.records import record
from planner.kube.resource import ResourceId
from planner.model.findings import Outcome
from planner.model.plan import Plan

FindingStatus = Literal["confirmed", "cured", "left to do", "not confirmed", "cannot show"]
StepStatus = Literal["ran", "failed", "not run"]
SyncPhase = Literal["succeeded", "failed", "hangs", "not started"]


@record
class StepResult:
    #: As in the plan, from 1.
    number: int
    title: str
    #: None for a step that has none.
    command: str | None
    status: StepStatus
    #: Why it failed, or was not run.
    reason: str = ""


class Volume(NamedTuple):
    claim: ResourceId
    exists: bool
    #: The claim that it is bound to in the end.
    now_in: ResourceId | None
    mounted: bool


class Observation(NamedTuple):
    resource: ResourceId
    outcome: Outcome
    message: str
    #: The plan has a finding for it.
    predicted: bool


class Comparison(NamedTuple):
    rule: str
    resource: ResourceId
    status: FindingStatus


class ArgoResource(NamedTuple):
    """Argo CD's own words on one object. Each is empty where it has none."""

    resource: ResourceId
    #: Of the sync: Synced, SyncFailed, Failed, Pruned or PruneSkipped.
    result: str
    message: str
    #: In the end: Synced, OutOfSync, Unknown, or Extra for what it has left to prune.
    sync: str
    health: str


class ArgoResult(NamedTuple):
    version: str
    phase: SyncPhase
    message: str
    #: False if it was started by hand, or by a step.
    automated: bool
    retries: int
    #: Of the Application in the end.
    sync: str
    health: str
    conditions: tuple[str, ...]
    resources: tuple[ArgoResource, ...]


@record
class Rehearsal:
    plan: Plan
    patched: bool
    server_version: str
    observed: tuple[Observation, ...]
    findings: tuple[Comparison, ...]
    #: The CRDs that were replaced by ones that accept anything.
    stand_ins: tuple[str, ...]
    not_checked: tuple[str, ...]
    #: The plan's commands, and its steps that have none. None without `--steps`.
    steps: tuple[StepResult, ...] | None
    volumes: tuple[Volume, ...]
    #: None for a replay.
    argocd: ArgoResult | None

    @property
    def failed(self) -> list[StepResult]:
        return [step for step in self.steps or () if step.status == "failed"]
