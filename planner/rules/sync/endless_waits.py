"""Objects that the sync waits for, and that no order of waves would make healthy."""

from collections.abc import Iterator

from planner.analysis.admission import is_made_anew
from planner.analysis.analysis import Analysis
from planner.argocd import annotations
from planner.common.text import code
from planner.kube import kinds, pods
from planner.kube.resource import Resource
from planner.model.findings import Hazard, Outcome
from planner.rules.hazards import failure
from planner.yamlio.fields import integer, mappings, string

_LAST_WAVE = "move it to a last wave with no hook after it"
#: Argo CD looks at a running sync about this often.
_GLANCE_SECONDS = 10


def endless_waits(analysis: Analysis) -> Iterator[Hazard]:
    desired = analysis.desired
    for resource in (*desired.workloads, *desired.of_kind(kinds.CLAIM)):
        if analysis.schedule.awaits(resource.id):
            yield from _suspended(resource)
            yield from _failed(resource, analysis)
            yield from _gone_at_once(resource, analysis)
            yield from _unused_claim(resource, analysis)


def _suspended(workload: Resource) -> Iterator[Hazard]:
    field = {"Deployment": "paused", "Job": "suspend"}.get(workload.id.kind, "")
    if workload.spec.get(field) is True:
        yield Hazard(
            "warning",
            workload.id,
            "will hang the sync until someone resumes it",
            f"It has `{field}: true`, and Argo CD waits for a Suspended object.",
            f"Resume it, or {_LAST_WAVE}.",
        )


def _failed(workload: Resource, analysis: Analysis) -> Iterator[Hazard]:
    live = analysis.live.get(workload.id)
    if live is None or is_made_anew(workload, analysis):
        return
    conditions = mappings(live.body, "status", "conditions")
    has_failed = any((c.get("type"), c.get("status")) == ("Failed", "True") for c in conditions)
    is_stalled = any(c.get("reason") == "ProgressDeadlineExceeded" for c in conditions)
    update = analysis.workload_updates.get(workload.id)
    if has_failed or (is_stalled and not (update and update.replaces_pods)):
        yield failure(
            has_failed,
            workload.id,
            "fail the sync, since it is Degraded already",
            "The cluster shows it as failed, and this upgrade does not make it anew.",
            f"Mend or delete it first, or {_LAST_WAVE}.",
        )


def _gone_at_once(job: Resource, analysis: Analysis) -> Iterator[Hazard]:
    """Since 3.0 a finalizer keeps a hook until Argo CD has seen it finish."""
    seconds = integer(job.spec, "ttlSecondsAfterFinished")
    is_kept = annotations.is_hook(job) and analysis.policy.argocd >= (3, 0)
    if seconds is not None and seconds < _GLANCE_SECONDS and not is_kept:
        yield Hazard(
            "warning",
            job.id,
            "may be gone before Argo CD sees it finish, and stop the sync",
            f"It has `ttlSecondsAfterFinished: {seconds}`, and the sync waits for it.",
            "Give it a few minutes, or make it a hook.",
        )


def _unused_claim(claim: Resource, analysis: Analysis) -> Iterator[Hazard]:
    if claim.type != kinds.CLAIM or claim.id in analysis.before or claim.spec.get("volumeName"):
        return
    name = claim.spec.get("storageClassName")
    known = None if name == "" else analysis.after.storage_class(string(name))
    users = [user for user, _ in analysis.after.referrers.get(claim.id, ())]
    is_used = any(pods.starts_pods(user) or not pods.is_workload(user) for user in users)
    if known and known.body.get("volumeBindingMode") == "WaitForFirstConsumer" and not is_used:
        yield Hazard(
            "blocker",
            claim.id,
            "will never be bound, and hang the sync",
            f"Class {code(known.id.name)} binds it only once a pod uses it, and none does.",
            f"Mount it, or {_LAST_WAVE}.",
            outcome=Outcome.STUCK,
        )
