"""Sets what a rehearsal observed beside the findings of the plan."""

from collections.abc import Collection, Iterable, Sequence

from planner.analysis.states import States
from planner.common.records import record
from planner.kube import kinds
from planner.kube.resource import ResourceId
from planner.model.findings import Finding, Outcome
from planner.model.rehearsal import ArgoResult, FindingStatus, StepResult
from planner.rehearsal.observations import Seen

_ONLY_UNDER_ARGO_CD = (Outcome.NO_SYNC, Outcome.STUCK)
#: A finding of the first kind is borne out by an observation of the second.
_ALIKE = {
    (Outcome.NO_PODS, Outcome.STUCK),
    (Outcome.STUCK, Outcome.NO_PODS),
    (Outcome.DIVERGED, Outcome.OUT_OF_SYNC),
    (Outcome.OUT_OF_SYNC, Outcome.DIVERGED),
}


@record
class Comparer:
    states: States
    seen: list[Seen]
    #: Every object that was deleted.
    gone: list[ResourceId]
    patched: bool
    #: None if the steps were not followed.
    steps: Sequence[StepResult] | None
    #: None in a replay.
    argocd: ArgoResult | None
    #: What a sync that stopped did not get to.
    not_reached: Collection[ResourceId]

    def was_predicted(self, one: Seen, findings: Iterable[Finding]) -> bool:
        """An object of a kind whose CRD was refused is a knock-on of that refusal."""
        signs = [one]
        if one.kind_unknown and (crd := self.states.desired.crds.get(one.resource.type)):
            signs.append(Seen(crd.id, Outcome.REFUSED, ""))
        return any(_shows(f, sign) for f in findings if not self._is_remedied(f) for sign in signs)

    def status(self, finding: Finding) -> FindingStatus:
        deleted = finding.hazard.outcome is Outcome.DELETED and finding.resource in self.gone
        if deleted or any(_shows(finding, one) for one in self.seen):
            return "confirmed"
        if self._is_left(finding):
            return "left to do"
        remedied = self._is_remedied(finding)
        if remedied and finding.steps and finding.traits.steps_decide:
            return "cured"
        if not self._would_show(finding) or finding.resource in self.not_reached:
            return "cannot show"
        # With the steps, what no longer shows is cured, whichever finding's step did that.
        return "cured" if remedied or self.steps is not None else "not confirmed"

    def _is_left(self, finding: Finding) -> bool:
        return any(s.number in finding.steps and s.status != "ran" for s in self.steps or ())

    def _is_remedied(self, finding: Finding) -> bool:
        followed = self.steps is not None and bool(finding.steps) and not self._is_left(finding)
        return followed or (self.patched and finding.patched)

    def _would_show(self, finding: Finding) -> bool:
        """A warning of the server's rules depends on history that this cluster does not have."""
        outcome = finding.hazard.outcome
        if outcome is Outcome.OUT_OF_SYNC:
            return self.argocd is not None and self.argocd.phase == "succeeded"
        if outcome in _ONLY_UNDER_ARGO_CD:
            return self.argocd is not None and finding.hazard.severity == "blocker"
        if finding.traits.server_decides:
            return finding.severity == "blocker"
        if outcome is Outcome.DELETED:
            return finding.resource in self.states.before
        if outcome is Outcome.NO_PODS:
            return finding.resource.group in ("apps", "batch")
        return outcome is not None


def _shows(finding: Finding, seen: Seen) -> bool:
    hazard, namespace = finding.hazard, ResourceId(*kinds.NAMESPACE, "", seen.resource.namespace)
    if hazard.outcome is Outcome.NO_SYNC and seen.outcome is Outcome.NO_SYNC:
        return True
    about = seen.resource in (hazard.resource, *hazard.involves)
    along = seen.outcome is Outcome.DELETED and hazard.resource == namespace
    is_refusal = finding.traits.server_decides and seen.outcome is Outcome.REFUSED
    expected = (hazard.outcome, *finding.traits.may_show)
    fits = any(one is seen.outcome or (one, seen.outcome) in _ALIKE for one in expected)
    return (about or along) and (is_refusal or fits)
