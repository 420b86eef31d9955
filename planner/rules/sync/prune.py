"""The rule on the order of prunes."""

from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.analysis.controllers import Controllers
from planner.argocd import annotations
from planner.argocd.owners import DEFAULT_HOME
from planner.argocd.policy import ApplicationEdits
from planner.argocd.prune import Removal, waits_for_approval
from planner.common.text import listing
from planner.kube import kinds, pods, webhooks
from planner.kube.rbac import WRITE
from planner.kube.references import references, targets
from planner.kube.resource import Resource, ResourceId, per_resource
from planner.model import actions
from planner.model.findings import Hazard
from planner.model.steps import Stage, Step, paused
from planner.rules.hazards import failure
from planner.rules.registry import rule
from planner.rules.remedies.volumes import declares_storage
from planner.yamlio.fields import sequence

_PRUNE_LAST = ApplicationEdits(add_options=("PruneLast=true",))


@rule("prune-order", rank=180, argocd_only=True)
def prune_order(analysis: Analysis) -> Iterator[Hazard]:
    """Something is pruned while it is still in use, or an operator before its objects.

    Within a wave prunes run first, and a pruned object's wave comes from the cluster, where a new
    annotation cannot reach it. Pods lose their API tokens within seconds of their ServiceAccount,
    and cannot restart without their Secrets. An object whose finalizer needs an operator that is
    gone is never deleted. `Prune=confirm` holds its whole wave.

    Fix: the patch sets `PruneLast=true` on the Application. Delete an operator's objects by hand
    before the sync, while it still runs.
    """
    schedule = analysis.schedule
    pruned = [key for key, removal in analysis.pruned.items() if removal is Removal.PRUNED]
    for key in pruned:
        users = {
            user.id: at
            for user, ref in analysis.old.referrers.get(key, ())
            if not ref.optional and ref.certain and _uses_while_running(user)
            if (at := _outlasts(user, key, analysis))
        }
        if users:
            yield Hazard(
                "warning",
                key,
                "will be pruned while still in use",
                f"It goes in {schedule.prunes[key]}, and {listing(user.shown for user in users)} "
                f"can do without it only {_from(max(users.values()), schedule.prunes[key])}.",
                "Prune last.",
                application=_PRUNE_LAST,
            )
    for key in pruned:
        live = analysis.as_live(analysis.old[key])
        if waits_for_approval(live, analysis.policy) and not analysis.departure:
            app = analysis.application._replace(namespace=analysis.policy.home or DEFAULT_HOME)
            approve = (actions.ApprovePrunes(app),) if analysis.policy.application else ()
            title = "Once the sync waits, approve the prunes"
            yield Hazard(
                "warning",
                key,
                "will hold the sync until its prune is approved",
                "It has `Prune=confirm`, and its whole wave waits.",
                "Approve the deletion once the sync has started.",
                (Step(Stage.DURING_SYNC, title, (key,), approve),),
            )
    if any(pods.keeps_running(analysis.old[key]) for key in pruned):
        yield from _finalizers(analysis, pruned)


def _from(when: annotations.Position, pruned: annotations.Position) -> str:
    return "after that" if when == pruned else f"from {when}"


@per_resource
def _uses_while_running(user: Resource) -> bool:
    routes = any(ref.verb == "routes to" for ref in references(user))
    lasting = pods.keeps_running(user) or routes or bool(webhooks.clients(user))
    return lasting and not annotations.is_hook(user)


def _outlasts(user: Resource, used: ResourceId, analysis: Analysis) -> annotations.Position | None:
    """When it stops needing what is pruned, if later. If never, that is a dangling reference."""
    schedule, new = analysis.schedule, analysis.desired.get(user.id)
    if new is None:
        is_later = user.id in schedule.prunes and schedule.pruned_after(user.id, used)
        return schedule.prunes[user.id] if is_later else None
    if used in targets(new):
        return None
    return schedule.first(user.id) if schedule.first(user.id) > schedule.prunes[used] else None


def _finalizers(analysis: Analysis, pruned: list[ResourceId]) -> Iterator[Hazard]:
    schedule, prunes = analysis.schedule, analysis.schedule.prunes
    then = Controllers(analysis.old)
    for key in pruned:
        if key.group in kinds.BUILTIN_GROUPS or analysis.controllers.reconcilers(key.type):
            continue
        operators = [op.id for op in then.reconcilers(key.type)]
        outlasting = (op not in prunes or schedule.pruned_after(op, key) for op in operators)
        if not operators or any(outlasting):
            continue
        live = analysis.live.get(key)
        held = sequence((live or analysis.old[key]).body, "metadata", "finalizers")
        finalizers = f"{analysis.old.plural(key.type)}/finalizers"
        finalizing = then.permissions.who_can(WRITE, key.group, finalizers, key.namespace)
        writes = finalizing or then.permissions.has_writer(key)
        if held or (writes and not live):
            yield failure(
                bool(held),
                operators[0],
                "be pruned before objects that hold its finalizer",
                f"{key.shown} is pruned no earlier, and only this operator can release it.",
                "Delete those objects first, while the operator runs.",
                steps=(_release(analysis.old[key]),),
            )


def _release(held: Resource) -> Step:
    """No command deletes what may hold data."""
    if declares_storage(held):
        what = "keep or back up what declares storage; delete it by hand only if it should go"
        return paused(what, held.id)
    what = "delete the objects that the operator must release"
    return paused(what, held.id, actions.Delete(held.id, may_be_gone=True))
