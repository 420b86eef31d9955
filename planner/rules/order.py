"""Rules on the order of a sync."""

from collections.abc import Iterator

from planner.argocd import annotations
from planner.argocd.pruning import Fate, waits_for_approval
from planner.graph.controllers import Controllers
from planner.graph.replay import SKIP_DRY_RUN, Trip
from planner.grouping import grouped
from planner.kube import kinds, pods, webhooks
from planner.kube.fields import sequence
from planner.kube.rbac import WRITE
from planner.kube.references import Effect, references
from planner.kube.resource import Resource, ResourceId
from planner.model import actions
from planner.model.plan import ApplicationEdits
from planner.model.steps import Stage, Step
from planner.rules.rule import Evidence, Hazard, paused, rule
from planner.rules.volumes import declares_storage
from planner.text import listing

_OUTCOMES = {
    Effect.WAITS: "never become healthy, and hang the sync",
    Effect.DEGRADES: "turn Degraded, and fail the sync",
    Effect.REFUSED: "be refused, and fail the sync",
    Effect.UNKNOWN_KIND: "stop the sync as an unknown kind",
}
_PRUNE_LAST = ApplicationEdits(add_options=("PruneLast=true",))


@rule("sync-order")
def sync_order(evidence: Evidence) -> Iterator[Hazard]:
    """An object syncs before what it needs is ready, with the waves as they are.

    Argo CD waits for each wave to be healthy, with no time limit, and fails at the first sight of
    a Degraded object. It does not wait for a last wave that has no hook, so a sync of one wave
    trips only on refusals, such as those of a webhook whose back end is not up. What is already in
    the cluster counts as ready. A race within one wave is a warning when retries are on.

    Fix: apply the plan's `sync-wave` patches. A kind that an operator installs as it runs also
    gets `SkipDryRunOnMissingResource=true`.
    """
    yield from _tripped(evidence, hooks=False)
    for workload in evidence.upgrade.desired.workloads:
        field = {"Deployment": "paused", "Job": "suspend"}.get(workload.id.kind, "")
        if (
            workload.spec.get(field) is True
            and not workload.by_olm
            and evidence.replay.schedule.awaits(workload.id)
        ):
            yield Hazard(
                "warning",
                workload.id,
                "will hang the sync until someone resumes it",
                f"It has `{field}: true`, and Argo CD waits for a Suspended object.",
                "Resume it, or move it to a last wave with no hook after it.",
            )


@rule("hook-ordering")
def hook_ordering(evidence: Evidence) -> Iterator[Hazard]:
    """A hook needs something that only a later phase or wave makes.

    Phases sort before waves: a PreSync hook, which is what Helm's `pre-install` and `pre-upgrade`
    become, runs before every ordinary object, whatever its wave.

    Fix: the patches make it a `Sync` hook in a wave after what it needs, and still ahead of the
    workloads that it came before.
    """
    return _tripped(evidence, hooks=True)


def _tripped(evidence: Evidence, hooks: bool) -> Iterator[Hazard]:
    replay, desired = evidence.replay, evidence.upgrade.desired

    def fatal(trip: Trip) -> bool:
        retried = evidence.policy.retries or trip.need.needer.kind == "Job"
        return trip.need.certain and not (trip.race and retried)

    for key, trips in grouped(replay.trips, lambda trip: trip.need.needer).items():
        if annotations.is_hook(desired[key]) != hooks:
            continue
        worst = max(
            trips, key=lambda trip: (fatal(trip), pods.is_workload(desired[trip.need.needed]))
        )
        need = worst.need
        own, other = replay.schedule.first(key), replay.schedule.first(need.needed)
        timing = f"It syncs in {own}, and {need.needed.shown} only in {other}."
        if other == own:
            timing = f"Both sync in {own}, and nothing waits in between."
        unknown = any(trip.need.effect is Effect.UNKNOWN_KIND for trip in trips)
        skip = unknown and not replay.skips_dry_run(key)
        if skip:
            timing = "Argo CD looks up every kind before it applies anything."
        yield Hazard(
            "blocker" if fatal(worst) else "warning",
            key,
            f"{'will' if fatal(worst) else 'may'} {_OUTCOMES[need.effect]}",
            f"It {need.reason}. {timing}",
            "Sync what is needed first" + (", and skip the dry run." if skip else "."),
            annotations=annotations.with_options(desired[key], (SKIP_DRY_RUN,)) if skip else {},
            reorder=True,
        )


@rule("dependency-cycle")
def dependency_cycle(evidence: Evidence) -> Iterator[Hazard]:
    """Objects need each other in a way that no order of waves can meet.

    Objects that only have to be applied together may share a wave. This rule fires when one link
    of the cycle must be healthy before the next is applied, and the cluster has none of it yet.

    Fix: make one link by hand first, or change the manifests so that it is not needed.
    """
    for cycle in evidence.replay.cycles:
        yield Hazard(
            "blocker" if all(need.certain for need in cycle) else "warning",
            cycle[0].needer,
            "cannot become healthy in any order of waves",
            " ".join(f"{need.needer.shown} {need.reason}." for need in cycle),
            "Break the cycle: make one of these by hand first, or remove one of the needs.",
        )


@rule("prune-order")
def prune_order(evidence: Evidence) -> Iterator[Hazard]:
    """Something is pruned while it is still in use, or an operator before its objects.

    Within a wave prunes run first, and a pruned object's wave comes from the cluster, where a new
    annotation cannot reach it. Pods lose their API tokens within seconds of their ServiceAccount,
    and cannot restart without their Secrets. An object whose finalizer needs an operator that is
    gone is never deleted. `Prune=confirm` holds its whole wave.

    Fix: the patch sets `PruneLast=true` on the Application. Delete an operator's objects by hand
    before the sync, while it still runs.
    """
    upgrade, schedule = evidence.upgrade, evidence.replay.schedule
    pruned = [key for key, fate in evidence.pruned.items() if fate is Fate.PRUNED]
    for key in pruned:
        users = {
            user.id: at
            for user, ref in upgrade.old.holders.get(key, ())
            if not ref.optional and ref.certain and _uses_while_running(user)
            if (at := _replaced_at(user, key, evidence)) and at > schedule.prunes[key]
        }
        if users and not upgrade.old[key].by_olm:
            yield Hazard(
                "warning",
                key,
                "will be pruned while still in use",
                f"It goes in {schedule.prunes[key]}, and {listing(user.shown for user in users)} "
                f"can do without it only from {max(users.values())}.",
                "Prune last.",
                application=_PRUNE_LAST,
            )
    for key in pruned:
        if (
            waits_for_approval(upgrade.as_live(upgrade.old[key]), evidence.policy)
            and not upgrade.departure
        ):
            app = evidence.whole._replace(namespace=evidence.policy.home or "argocd")
            approve = (actions.ApprovePrunes(app),) if evidence.policy.application else ()
            yield Hazard(
                "warning",
                key,
                "will hold the sync until its prune is approved",
                "It has `Prune=confirm`, and its whole wave waits.",
                "Approve the deletion once the sync has started.",
                (
                    Step(
                        Stage.DURING_SYNC,
                        "Once the sync waits, approve the prunes",
                        (key,),
                        approve,
                    ),
                ),
            )
    if any(pods.keeps_running(upgrade.old[key]) for key in pruned):
        yield from _finalizers(evidence, pruned)


def _uses_while_running(user: Resource) -> bool:
    routes = any(ref.verb == "routes to" for ref in references(user))
    lasting = pods.keeps_running(user) or routes or bool(webhooks.clients(user))
    return lasting and not annotations.is_hook(user)


def _replaced_at(
    user: Resource, used: ResourceId, evidence: Evidence
) -> annotations.Position | None:
    """When the user stops needing it. None if it never does: that is a dangling reference."""
    schedule, new = evidence.replay.schedule, evidence.upgrade.desired.get(user.id)
    if new is None:
        return schedule.prunes.get(user.id)
    return None if any(ref.target == used for ref in references(new)) else schedule.first(user.id)


def _finalizers(evidence: Evidence, pruned: list[ResourceId]) -> Iterator[Hazard]:
    upgrade, prunes = evidence.upgrade, evidence.replay.schedule.prunes
    then = Controllers(upgrade.old)
    for key in pruned:
        if key.group in kinds.BUILTIN_GROUPS or evidence.replay.controllers.reconcilers(key.type):
            continue
        operators = [op.id for op in then.reconcilers(key.type)]
        if not operators or not all(op in prunes and prunes[op] <= prunes[key] for op in operators):
            continue
        live = upgrade.live.get(key)
        held = sequence((live or upgrade.old[key]).body, "metadata", "finalizers")
        finalizing = then.permissions.who_can(
            WRITE, key.group, f"{upgrade.old.plural(key.type)}/finalizers", key.namespace
        )
        writes = finalizing or then.permissions.writers(key)
        if held or (writes and not live):
            yield Hazard(
                "blocker" if held else "warning",
                operators[0],
                f"{'will' if held else 'may'} be pruned before objects that hold its finalizer",
                f"{key.shown} is pruned no earlier, and only this operator can release it.",
                "Delete those objects first, while the operator runs.",
                (_release(upgrade.old[key]),),
            )


def _release(held: Resource) -> Step:
    """No command deletes what may hold data."""
    if declares_storage(held):
        what = "keep or back up what declares storage; delete it by hand only if it should go"
        return paused(what, held.id)
    what = "delete the objects that the operator must release"
    return paused(what, held.id, actions.Delete(held.id))
