"""Argo CD's sync, step by step, on a Stage."""

from planner import progress
from planner.argocd import annotations, ignore
from planner.argocd.policy import SyncPolicy
from planner.argocd.pruning import Fate
from planner.graph.replay import Replay
from planner.kube import kinds, pods
from planner.kube.references import references
from planner.kube.resource import Resource, ResourceId
from planner.model.upgrade import Upgrade
from planner.rehearsal import observing
from planner.rehearsal.observing import Seen
from planner.rehearsal.stage import Stage

_ADMITTED_WITH = ("ServiceAccount", "PriorityClass", "RuntimeClass")


def replay(
    stage: Stage, upgrade: Upgrade, old_policy: SyncPolicy
) -> tuple[list[Seen], list[ResourceId]]:
    """What it saw, and every object that it deleted.

    Unlike Argo CD it goes on after a failure, so that one run shows all that it can."""
    _add_users_own(stage, upgrade)
    stage.install(old_policy)
    schedule, policy = Replay(upgrade).schedule, upgrade.policy
    sides = (upgrade.old, upgrade.new, upgrade.live)
    census, broken = stage.census(sides), observing.no_pods(stage, upgrade)
    had = {
        r.id: body
        for r in upgrade.desired
        if r.type != kinds.CRD and (body := stage.api.get(r.id, r.version))
    }
    seen: list[Seen] = []
    for position in schedule.positions:
        progress.say(f"Replaying {position}")
        prunes = [
            key
            for key, at in schedule.prunes.items()
            if at == position and upgrade.removed[key] is Fate.PRUNED
        ]
        resources = schedule.applied_at.get(position, [])
        stage.delete(prunes)
        stage.delete([r.id for r in resources if _deleted_on("BeforeHookCreation", r)])
        seen += [
            Seen(key, "refused", message) for key, message in stage.apply(resources, policy).items()
        ]
        stage.settle()
        for resource in resources:
            body = (
                stage.api.get(resource.id)
                if pods.starts_pods(resource) and schedule.awaits(resource.id)
                else None
            )
            if (
                body
                and (why := observing.why_no_pods(Resource(resource.id, body), stage))
                and broken.get(resource.id) != why
            ):
                seen.append(
                    Seen(
                        resource.id,
                        "no-pods",
                        f"{why.rstrip('.')}. Argo CD would wait for it in {position}.",
                    )
                )
    progress.say("Looking at the result")
    ending = "HookFailed" if seen else "HookSucceeded"
    stage.delete([r.id for r in upgrade.desired if _deleted_on(ending, r)])
    told = {observation.resource for observation in seen}
    for key, why in observing.no_pods(stage, upgrade).items():
        if key not in told and broken.get(key) != why:
            seen.append(Seen(key, "no-pods", why))
    left = stage.census(sides)
    gone = [key for key, uid in census.items() if left.get(key) != uid]
    seen += observing.deleted(gone, left, upgrade)
    refused = {observation.resource for observation in seen if observation.outcome == "refused"}
    applied = [r for r in upgrade.desired if r.id not in refused and not annotations.is_hook(r)]
    ignored = {r.id: ignore.ignored_paths(r, policy) for r in applied if policy.respects_ignores}
    seen += observing.diverged(stage, upgrade, applied, had, ignored)
    return sorted(seen), gone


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
