"""Argo CD's sync, step by step, in a Sandbox."""

from collections.abc import Mapping

from planner.analysis.states import States
from planner.argocd import annotations
from planner.argocd.prune import Removal
from planner.common import progress
from planner.kube import pods
from planner.kube.resource import Resource, ResourceId
from planner.model.findings import Outcome
from planner.rehearsal import observations
from planner.rehearsal.observations import Seen
from planner.rehearsal.sandbox import Sandbox
from planner.yamlio.fields import mapping


class Replayer:
    """Unlike Argo CD it goes on after a failure, so that one run shows all that it can."""

    def __init__(self, sandbox: Sandbox, states: States, broken: Mapping[ResourceId, str]) -> None:
        """`broken` are the workloads that could not start pods before, each with the reason."""
        self._sandbox, self._states, self._broken = sandbox, states, broken
        self._schedule = states.schedule

    def sync(self) -> list[Seen]:
        sandbox, schedule, seen = self._sandbox, self._schedule, list[Seen]()
        sandbox.label_namespace(self._states.policy)
        for position in schedule.positions:
            progress.say(f"Replaying {position}")
            prunes = [k for k, at in schedule.prunes.items() if at == position and self._prunes(k)]
            resources = schedule.applied_at.get(position, [])
            sandbox.delete(prunes)
            sandbox.delete([r.id for r in resources if _deleted_on("BeforeHookCreation", r)])
            refused = sandbox.apply(resources, self._states.policy)
            for key, message in refused.items():
                is_served = sandbox.api.serves(key.type, self._states.desired[key].version)
                seen.append(Seen(key, Outcome.REFUSED, message, not is_served))
            sandbox.settle()
            for resource in resources:
                if why := self._holds_up(resource):
                    message = f"{why.rstrip('.')}. Argo CD would wait for it in {position}."
                    seen.append(Seen(resource.id, Outcome.NO_PODS, message))
        ending = "HookFailed" if seen else "HookSucceeded"
        sandbox.delete([r.id for r in self._states.desired if _deleted_on(ending, r)])
        return seen

    def _prunes(self, key: ResourceId) -> bool:
        """By the annotations that the object has now, which a step may have set."""
        body = self._sandbox.api.get(key)
        notes = mapping(body, "metadata", "annotations")
        live = self._states.old[key].annotated(notes)
        return body is not None and self._states.removal_of(live) is Removal.PRUNED

    def _holds_up(self, resource: Resource) -> str:
        """Why the sync would wait for ever for this workload, if it would."""
        if not pods.starts_pods(resource) or not self._schedule.awaits(resource.id):
            return ""
        body = self._sandbox.api.get(resource.id)
        why = observations.why_no_pods(Resource(resource.id, body), self._sandbox) if body else ""
        return "" if self._broken.get(resource.id) == why else why


def _deleted_on(policy: str, resource: Resource) -> bool:
    return annotations.is_hook(resource) and policy in annotations.delete_policies(resource)
