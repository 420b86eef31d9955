"""What a rehearsal observed, set beside what the plan predicted."""

from dataclasses import dataclass
from typing import Literal

from planner.kube.resource import ResourceId
from planner.model.plan import Finding, Plan
from planner.planning.assembly import Planned
from planner.rehearsal.api import Api
from planner.rehearsal.control_plane import control_plane
from planner.rehearsal.observing import Outcome, Seen
from planner.rehearsal.replaying import Replayer
from planner.rehearsal.runbook import Runbook, StepResult
from planner.rehearsal.stage import Stage
from planner.text import shorten

CAVEAT = (
    "This is a replay of Argo CD's order on a real API server, not Argo CD. "
    "No container, operator or webhook runs."
)
#: The outcomes by which each rule's finding can show.
_SHOWS: dict[str, tuple[Outcome, ...]] = {
    "api-removed": ("refused",),
    "apply-diverges": ("diverged", "no-pods"),
    "controller-owned-field": ("diverged", "refused"),
    "crd-version-removed": ("refused",),
    "dangling-reference": ("no-pods",),
    "data-loss": ("deleted",),
    "hook-deletes-resource": ("deleted", "no-pods"),
    "hook-ordering": ("no-pods", "refused"),
    "ignore-not-respected": ("diverged",),
    "immutable-field": ("refused",),
    "invalid-resource": ("refused",),
    "name-conflict": ("refused",),
    "sync-order": ("no-pods", "refused"),
    "too-large-to-apply": ("refused",),
}
_SERVER_DECIDES = (
    "api-removed",
    "crd-version-removed",
    "immutable-field",
    "invalid-resource",
    "too-large-to-apply",
)
#: Their steps move volumes or stored objects, or make way. The cluster shows whether that worked.
_STEPS_DECIDE = ("crd-version-removed", "data-loss", "name-conflict", "required-stop")
Status = Literal["confirmed", "cured", "left to do", "not confirmed", "cannot show"]


@dataclass(frozen=True)
class Observation:
    resource: str
    outcome: Outcome
    message: str
    #: The plan has a finding for it.
    predicted: bool


@dataclass(frozen=True)
class Comparison:
    rule: str
    resource: str
    status: Status


@dataclass(frozen=True)
class VolumeReport:
    claim: str
    exists: bool
    now_in: str | None
    mounted: bool


@dataclass(frozen=True)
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
    volumes: tuple[VolumeReport, ...]

    @property
    def failed(self) -> list[StepResult]:
        return [step for step in self.steps or () if step.status == "failed"]


def rehearse(
    planned: Planned, patched: bool, with_steps: bool = False, unready: bool = False
) -> Rehearsal:
    """Committing the patches is one of the steps, so `with_steps` includes them."""
    patched = patched or with_steps
    original = planned.judgement.evidence.upgrade
    upgrade = planned.cure.judgement.evidence.upgrade if patched else original
    results = None
    # No driver runs that could resize a volume.
    with control_plane(plugins_off=["PersistentVolumeClaimResize"]) as plane:
        stage = Stage(Api(plane), upgrade, planned.redactor)
        replayer = Replayer(stage, upgrade, original.policy)
        if with_steps:
            results = tuple(Runbook(planned, stage, replayer, unready).follow())
        else:
            replayer.sync()
        (seen, gone), volumes = replayer.observe(), replayer.volumes()
    minor = stage.api.minor
    alarms = [f for f in planned.plan.findings if f.severity != "note" or f.accepted]
    undone = {step.number for step in results or () if step.status != "ran"}

    def is_left(finding: Finding) -> bool:
        return not undone.isdisjoint(finding.steps)

    def is_remedied(finding: Finding) -> bool:
        followed = with_steps and bool(finding.steps) and not is_left(finding)
        return followed or (patched and finding.patched)

    def status(finding: Finding) -> Status:
        """With the steps, what no longer shows is cured, whichever finding's step did that."""
        found = _status(finding, seen, gone, planned, is_remedied(finding))
        if found != "confirmed" and is_left(finding):
            return "left to do"
        return "cured" if with_steps and found == "not confirmed" else found

    expected = [f for f in alarms if not is_remedied(f)]
    # An object of a kind whose CRD was refused is a knock-on of that refusal.
    causes = {kind: Seen(crd.id, "refused", "") for kind, crd in upgrade.desired.crds.items()}

    def predicted(one: Seen) -> bool:
        knock_on = one.message.startswith("no matches") and one.resource.type in causes
        return any(
            _shows(f, one) or (knock_on and _shows(f, causes[one.resource.type])) for f in expected
        )

    observed = [
        Observation(
            str(s.resource),
            s.outcome,
            shorten(s.message, 700),
            predicted(s),
        )
        for s in seen
    ]
    compared = [Comparison(f.rule, f.resource, status(f)) for f in alarms]
    notes = [CAVEAT, *stage.notes]
    if minor != upgrade.kube_minor:
        notes.append(
            f"The server on PATH is Kubernetes 1.{minor}, "
            f"and the plan is for 1.{upgrade.kube_minor}."
        )
    return Rehearsal(
        planned.plan,
        patched,
        f"1.{minor}",
        tuple(observed),
        tuple(dict.fromkeys(compared)),
        tuple(stage.stand_ins),
        tuple(notes),
        results,
        tuple(
            VolumeReport(str(v.claim), v.exists, v.now_in and str(v.now_in), v.mounted)
            for v in volumes
        ),
    )


def _shows(finding: Finding, seen: Seen) -> bool:
    about = finding.resource == str(seen.resource) or seen.resource.shown in finding.evidence
    along = (
        seen.outcome == "deleted" and finding.resource == f"/Namespace//{seen.resource.namespace}"
    )
    if finding.rule in ("sync-order", "hook-ordering") and seen.outcome == "refused":
        return about and "unknown kind" in finding.consequence
    return (about or along) and seen.outcome in _SHOWS.get(finding.rule, ())


def _status(
    finding: Finding, seen: list[Seen], gone: list[ResourceId], planned: Planned, remedied: bool
) -> Status:
    deleted = (
        "will be deleted" in finding.consequence and ResourceId.parse(finding.resource) in gone
    )
    if deleted or any(_shows(finding, one) for one in seen):
        return "confirmed"
    if remedied and finding.steps and finding.rule in _STEPS_DECIDE:
        return "cured"
    if not _could_show(finding, planned):
        return "cannot show"
    return "cured" if remedied else "not confirmed"


def _could_show(finding: Finding, planned: Planned) -> bool:
    """A warning of the server's rules depends on history that this cluster does not have."""
    upgrade, key = planned.gathered.upgrade, ResourceId.parse(finding.resource)
    if finding.rule in _SERVER_DECIDES:
        return finding.severity == "blocker"
    if finding.rule in ("data-loss", "hook-deletes-resource"):
        now = not any(later in finding.consequence for later in ("next prune", "sync fails"))
        return "will be deleted" in finding.consequence and now and key in upgrade.before
    if finding.rule in ("controller-owned-field", "ignore-not-respected"):
        return (
            key in upgrade.live and key.kind in ("Secret", "ConfigMap")
        ) or "refused" in finding.consequence
    if finding.rule == "apply-diverges":
        return "this upgrade makes" not in finding.consequence
    pods_stop = "start pods" in finding.consequence or "never become healthy" in finding.consequence
    return finding.rule in _SHOWS and pods_stop and key.group in ("apps", "batch")
