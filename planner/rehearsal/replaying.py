"""Argo CD's sync, step by step, on a Stage."""

from collections.abc import Callable

from planner import progress
from planner.argocd import annotations, ignore
from planner.argocd.policy import SyncPolicy
from planner.argocd.pruning import Fate
from planner.graph.replay import Replay
from planner.kube import kinds, pods
from planner.kube.fields import mapping
from planner.kube.references import references
from planner.kube.resource import Resource, ResourceId
from planner.model.upgrade import Upgrade
from planner.rehearsal import observing
from planner.rehearsal.api import id_of
from planner.rehearsal.observing import Seen, Volume
from planner.rehearsal.stage import Stage

_ADMITTED_WITH = ("ServiceAccount", "PriorityClass", "RuntimeClass")


class Replayer:
    """Unlike Argo CD it goes on after a failure, so that one run shows all that it can."""

    def __init__(self, stage: Stage, upgrade: Upgrade, old_policy: SyncPolicy) -> None:
        """Installs the old version, and notes how the cluster then looks."""
        self._stage, self._upgrade = stage, upgrade
        self._schedule = Replay(upgrade).schedule
        self._sides = (upgrade.old, upgrade.new, upgrade.live)
        _add_users_own(stage, upgrade)
        stage.install(old_policy)
        self._census, self._broken = stage.census(self._sides), observing.no_pods(stage, upgrade)
        self._volumes = stage.volumes()
        self._had = {
            r.id: body
            for r in upgrade.desired
            if r.type != kinds.CRD and (body := stage.api.get(r.id, r.version))
        }
        self._seen: list[Seen] = []

    def sync(self, before_prunes: Callable[[], None] = lambda: None) -> None:
        stage, schedule, seen = self._stage, self._schedule, list[Seen]()
        for position in schedule.positions:
            progress.say(f"Replaying {position}")
            prunes = [k for k, at in schedule.prunes.items() if at == position and self._prunes(k)]
            resources = schedule.applied_at.get(position, [])
            if prunes:
                before_prunes()
            stage.delete(prunes)
            stage.delete([r.id for r in resources if _deleted_on("BeforeHookCreation", r)])
            refused = stage.apply(resources, self._upgrade.policy)
            seen += [Seen(key, "refused", message) for key, message in refused.items()]
            stage.settle()
            for resource in resources:
                if why := self._holds_up(resource):
                    message = f"{why.rstrip('.')}. Argo CD would wait for it in {position}."
                    seen.append(Seen(resource.id, "no-pods", message))
        ending = "HookFailed" if seen else "HookSucceeded"
        stage.delete([r.id for r in self._upgrade.desired if _deleted_on(ending, r)])
        earlier = {one[:2] for one in self._seen}
        self._seen += [one for one in seen if one[:2] not in earlier]

    def _prunes(self, key: ResourceId) -> bool:
        """By the annotations that the object has now, which a step may have set."""
        body = self._stage.api.get(key)
        notes = mapping(body, "metadata", "annotations")
        live = self._upgrade.old[key].annotated(notes)
        return body is not None and self._upgrade.fate_of(live) is Fate.PRUNED

    def _holds_up(self, resource: Resource) -> str:
        """Why the sync would wait for ever for this workload, if it would."""
        if not pods.starts_pods(resource) or not self._schedule.awaits(resource.id):
            return ""
        body = self._stage.api.get(resource.id)
        why = observing.why_no_pods(Resource(resource.id, body), self._stage) if body else ""
        return "" if self._broken.get(resource.id) == why else why

    def observe(self) -> tuple[list[Seen], list[ResourceId]]:
        """What it saw, and every object that was deleted, but for claims whose volume went on."""
        progress.say("Looking at the result")
        stage, upgrade, seen = self._stage, self._upgrade, list(self._seen)
        told = {observation.resource for observation in seen}
        for key, why in observing.no_pods(stage, upgrade).items():
            if key not in told and self._broken.get(key) != why:
                seen.append(Seen(key, "no-pods", why))
        left = stage.census(self._sides)
        moved = {kept.claim for kept in self.volumes() if kept.now_in not in (None, kept.claim)}
        gone = [k for k, uid in self._census.items() if left.get(k) != uid and k not in moved]
        seen += observing.deleted(gone, left, upgrade)
        refused = {observation.resource for observation in seen if observation.outcome == "refused"}
        applied = [r for r in upgrade.desired if r.id not in refused and not annotations.is_hook(r)]
        policy = upgrade.policy
        ignored = {
            r.id: ignore.ignored_paths(r, policy) for r in applied if policy.respects_ignores
        }
        seen += observing.diverged(stage, upgrade, applied, self._had, ignored)
        return sorted(seen), gone

    def volumes(self) -> list[Volume]:
        """What became of the volume of each claim that was there at the start."""
        holders = {name: claim for claim, name in self._stage.volumes().items()}
        running = (Resource(id_of(kinds.POD, p), p) for p in self._stage.api.all(kinds.POD))
        mounted = {ref.target for pod in running for ref in references(pod)}
        return [
            Volume(
                claim,
                self._stage.api.get(ResourceId(*kinds.VOLUME, "", name)) is not None,
                holders.get(name),
                holders.get(name) in mounted,
            )
            for claim, name in sorted(self._volumes.items())
            if name
        ]


def _deleted_on(policy: str, resource: Resource) -> bool:
    return annotations.is_hook(resource) and policy in annotations.delete_policies(resource)


def _add_users_own(stage: Stage, upgrade: Upgrade) -> None:
    """An account or class that pods name and no manifest has is the user's own."""
    sides = (upgrade.old, upgrade.new, upgrade.live)
    named = {
        ref.target for side in sides for workload in side.workloads for ref in references(workload)
    }
    named |= {pods.account(workload) for side in sides for workload in side.workloads}
    for key in sorted(named):
        if (
            key.kind in _ADMITTED_WITH
            and not any(key in side for side in sides)
            and key.type in stage.api.served
        ):
            if (
                key.namespace
                and ResourceId(*kinds.NAMESPACE, "", key.namespace) not in upgrade.desired
            ):
                stage.api.ensure_namespace(key.namespace)
            stage.api.create(key, {"metadata": {"name": key.name}, "handler": "own", "value": 0})
