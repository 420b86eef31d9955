"""Sets what a rehearsal observed beside the findings of the plan."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from planner.analysis.states import States
from planner.kube import kinds
from planner.kube.resource import ResourceId
from planner.model.findings import Finding, Outcome
from planner.rehearsal.observing import Seen
from planner.rehearsal.runbook import StepResult

Status = Literal["confirmed", "cured", "left to do", "not confirmed", "cannot show"]

_REFUSED, _NO_PODS = Outcome.REFUSED, Outcome.NO_PODS
#: The API server decides on these, so each of their blockers must show as a refusal.
_SERVER_DECIDES = (
    "api-removed",
    "crd-version-removed",
    "immutable-field",
    "invalid-resource",
    "too-large-to-apply",
)
#: Besides its own `outcome`, the ways in which each rule's finding may show.
_MAY_SHOW: dict[str, tuple[Outcome, ...]] = {
    **dict.fromkeys((*_SERVER_DECIDES, "name-conflict"), (_REFUSED,)),
    **dict.fromkeys(("dangling-reference", "hook-ordering", "sync-order"), (_NO_PODS,)),
    "apply-diverges": (Outcome.DIVERGED, _NO_PODS),
    "controller-owned-field": (Outcome.DIVERGED, _REFUSED),
    "data-loss": (Outcome.DELETED,),
    "hook-deletes-resource": (Outcome.DELETED, _NO_PODS),
    "ignore-not-respected": (Outcome.DIVERGED,),
}
#: Their steps move volumes or stored objects, or make way. The cluster shows whether that worked.
_STEPS_DECIDE = ("crd-version-removed", "data-loss", "name-conflict", "required-stop")


@dataclass(frozen=True)
class Comparer:
    states: States
    seen: list[Seen]
    #: Every object that was deleted.
    gone: list[ResourceId]
    patched: bool
    #: None if the steps were not followed.
    steps: Sequence[StepResult] | None

    def was_predicted(self, one: Seen, findings: Iterable[Finding]) -> bool:
        """An object of a kind whose CRD was refused is a knock-on of that refusal."""
        signs = [one]
        if one.kind_unknown and (crd := self.states.desired.crds.get(one.resource.type)):
            signs.append(Seen(crd.id, _REFUSED, ""))
        return any(_shows(f, sign) for f in findings if not self._is_remedied(f) for sign in signs)

    def status(self, finding: Finding) -> Status:
        deleted = finding.hazard.outcome is Outcome.DELETED and finding.resource in self.gone
        if deleted or any(_shows(finding, one) for one in self.seen):
            return "confirmed"
        if self._is_left(finding):
            return "left to do"
        remedied = self._is_remedied(finding)
        if remedied and finding.steps and finding.rule in _STEPS_DECIDE:
            return "cured"
        if not self._would_show(finding):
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
        if finding.rule in _SERVER_DECIDES:
            return finding.severity == "blocker"
        if outcome is Outcome.DELETED:
            return finding.resource in self.states.before
        if outcome is _NO_PODS:
            return finding.resource.group in ("apps", "batch")
        return outcome is not None


def _shows(finding: Finding, seen: Seen) -> bool:
    hazard, namespace = finding.hazard, ResourceId(*kinds.NAMESPACE, "", seen.resource.namespace)
    about = seen.resource in (hazard.resource, *hazard.involves)
    along = seen.outcome is Outcome.DELETED and hazard.resource == namespace
    return (about or along) and seen.outcome in (hazard.outcome, *_MAY_SHOW.get(finding.rule, ()))
