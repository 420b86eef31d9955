"""Argo CD's sync, step by step, in a Sandbox."""

from collections.abc import Callable

from planner.analysis.states import States
from planner.argocd import annotations, ignore
from planner.argocd.policy import SyncPolicy
from planner.argocd.prune import Removal
from planner.common import progress
from planner.kube import kinds, pods
from planner.kube.references import references
from planner.kube.resource import Resource, ResourceId
from planner.model.findings import Outcome
from planner.model.rehearsal import Volume
from planner.rehearsal import observations
from planner.rehearsal.api import id_of
from planner.rehearsal.observations import Seen
from planner.rehearsal.sandbox import Sandbox
from planner.yamlio.fields import mapping

_ADMITTED_WITH = ("ServiceAccount", "PriorityClass", "RuntimeClass")


class Replayer:
    """Unlike Argo CD it goes on after a failure, so that one run shows all that it can."""

    def __init__(self, sandbox: Sandbox, states: States, old_policy: SyncPolicy) -> None:
        """Installs the old version, and notes how the cluster then looks."""
        self._sandbox, self._states = sandbox, states
        self._schedule = states.schedule
        self._sides = (states.old, states.new, states.live)
        _add_users_own(sandbox, states)
        sandbox.install(old_policy)
        self._census = sandbox.census(self._sides)
        self._broken = observations.no_pods(sandbox, states)
        self._volumes = sandbox.volumes()
        self._had = {
            r.id: body
            for r in states.desired
            if r.type != kinds.CRD and (body := sandbox.api.get(r.id, r.version))
        }
        self._seen: list[Seen] = []

    def sync(self, before_prunes: Callable[[], None] = lambda: None) -> None:
        sandbox, schedule, seen = self._sandbox, self._schedule, list[Seen]()
        sandbox.label_namespace(self._states.policy)
        for position in schedule.positions:
            progress.say(f"Replaying {position}")
            prunes = [k for k, at in schedule.prunes.items() if at == position and self._prunes(k)]
            resources = schedule.applied_at.get(position, [])
            if prunes:
                before_prunes()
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
        earlier = {(one.resource, one.outcome) for one in self._seen}
        self._seen += [one for one in seen if (one.resource, one.outcome) not in earlier]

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

    def observe(self) -> tuple[list[Seen], list[ResourceId]]:
        """What it saw, and every object that was deleted, but for claims whose volume went on."""
        progress.say("Looking at the result")
        sandbox, states, seen = self._sandbox, self._states, list(self._seen)
        reported = {observation.resource for observation in seen}
        for key, why in observations.no_pods(sandbox, states).items():
            if key not in reported and self._broken.get(key) != why:
                seen.append(Seen(key, Outcome.NO_PODS, why))
        left = sandbox.census(self._sides)
        moved = {kept.claim for kept in self.volumes() if kept.now_in not in (None, kept.claim)}
        gone = [k for k, uid in self._census.items() if left.get(k) != uid and k not in moved]
        seen += observations.deleted(gone, left, states)
        refused = {one.resource for one in seen if one.outcome is Outcome.REFUSED}
        applied = [r for r in states.desired if r.id not in refused and not annotations.is_hook(r)]
        policy = states.policy
        respecting = applied if policy.respects_ignores else []
        ignored = {r.id: ignore.ignored_paths(r, policy) for r in respecting}
        seen += observations.diverged(sandbox, states, applied, self._had, ignored)
        return sorted(seen, key=lambda one: (one.resource, one.outcome.value)), gone

    def volumes(self) -> list[Volume]:
        """What became of the volume of each claim that was there at the start."""
        claims = {name: claim for claim, name in self._sandbox.volumes().items()}
        running = (Resource(id_of(kinds.POD, p), p) for p in self._sandbox.api.all(kinds.POD))
        mounted = {ref.target for pod in running for ref in references(pod)}
        found = []
        for claim, name in sorted(self._volumes.items()):
            if name:
                exists = self._sandbox.api.get(ResourceId(*kinds.VOLUME, "", name)) is not None
                found.append(Volume(claim, exists, claims.get(name), claims.get(name) in mounted))
        return found


def _deleted_on(policy: str, resource: Resource) -> bool:
    return annotations.is_hook(resource) and policy in annotations.delete_policies(resource)


def _add_users_own(sandbox: Sandbox, states: States) -> None:
    """An account or class that pods name and no manifest has is the user's own."""
    sides = (states.old, states.new, states.live)
    workloads = [workload for side in sides for workload in side.workloads]
    named = {ref.target for workload in workloads for ref in references(workload)}
    named |= {pods.account(workload) for workload in workloads}
    for key in sorted(named):
        is_own = key.kind in _ADMITTED_WITH and not any(key in side for side in sides)
        if is_own and key.type in sandbox.api.served:
            namespace = ResourceId(*kinds.NAMESPACE, "", key.namespace)
            if key.namespace and namespace not in states.desired:
                sandbox.api.ensure_namespace(key.namespace)
            sandbox.api.create(key, {"metadata": {"name": key.name}, "handler": "own", "value": 0})
