"""Rules on the order of a sync."""

from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.analysis.graph.replay import SKIP_DRY_RUN, Violation
from planner.argocd import annotations
from planner.common.groups import grouped
from planner.common.text import code, listing, verbatim
from planner.kube import crds, pods
from planner.kube.references import Effect
from planner.kube.server import custom
from planner.model import actions
from planner.model.dependency import Dependency
from planner.model.findings import Hazard, Outcome
from planner.model.steps import earlier_sync
from planner.rules.hazards import failure
from planner.rules.registry import rule
from planner.rules.sync.endless_waits import endless_waits
from planner.yamlio.fields import dotted

_CONSEQUENCES = {
    Effect.WAITS: "never become healthy, and hang the sync",
    Effect.DEGRADES: "turn Degraded, and fail the sync",
    Effect.REFUSED: "be refused, and fail the sync",
    Effect.OLD_SCHEMA: "start before the database is migrated",
    Effect.UNKNOWN_KIND: "stop the sync as an unknown kind",
}


@rule("sync-order", rank=170, argocd_only=True, may_show=(Outcome.NO_PODS,))
def sync_order(analysis: Analysis) -> Iterator[Hazard]:
    """An object syncs before what it needs is ready, with the waves as they are.

    Argo CD waits for each wave to be healthy, with no time limit, and fails at the first sight of
    a Degraded object. It does not wait for a last wave that has no hook, so a sync of one wave
    fails only on refusals, such as those of a webhook whose back end is not up. What is already in
    the cluster counts as ready. A race within one wave is a warning when retries are on. So is
    a new Job that migrates a database in the same wave as the servers that use it.

    Some waits cannot end well in any order: for a paused Deployment or a suspended Job, a Job that
    has failed and is not made anew, one that deletes itself at once, or a claim that is bound only
    when a pod uses it and that none does.

    Fix: apply the plan's `sync-wave` patches. A kind that an operator installs as it runs also
    gets `SkipDryRunOnMissingResource=true`.
    """
    yield from _out_of_order(analysis, hooks=False)
    yield from endless_waits(analysis)


@rule("hook-ordering", rank=160, standing=True, argocd_only=True, may_show=(Outcome.NO_PODS,))
def hook_ordering(analysis: Analysis) -> Iterator[Hazard]:
    """A hook needs something that only a later phase or wave makes.

    Phases sort before waves: a PreSync hook, which is what Helm's `pre-install` and `pre-upgrade`
    become, runs before every ordinary object, whatever its wave.

    Fix: the patches make it a `Sync` hook in a wave after what it needs, and still ahead of the
    workloads that it came before.
    """
    return _out_of_order(analysis, hooks=True)


def _out_of_order(analysis: Analysis, hooks: bool) -> Iterator[Hazard]:
    replay, desired = analysis.replay, analysis.desired

    def fatal(violation: Violation) -> bool:
        retried = analysis.policy.retries or violation.dependency.dependent.kind == "Job"
        return violation.dependency.certain and not (violation.race and retried)

    def weight(violation: Violation) -> tuple[bool, bool]:
        return fatal(violation), pods.is_workload(desired[violation.dependency.needed])

    for key, violations in grouped(replay.violations, lambda v: v.dependency.dependent).items():
        if annotations.is_hook(desired[key]) != hooks:
            continue
        worst = max(violations, key=weight)
        dependency = worst.dependency
        own, other = replay.schedule.first(key), replay.schedule.first(dependency.needed)
        timing = f"It syncs in {own}, and {dependency.needed.shown} only in {other}."
        if other == own:
            timing = f"Both sync in {own}, and nothing waits in between."
        unknown = any(v.dependency.effect is Effect.UNKNOWN_KIND for v in violations)
        skip = unknown and not replay.skips_dry_run(key)
        if skip:
            timing = "Argo CD looks up every kind before it applies anything."
        yield failure(
            fatal(worst),
            key,
            _CONSEQUENCES[dependency.effect],
            f"It {dependency.reason}. {timing}",
            "Sync what is needed first" + (", and skip the dry run." if skip else "."),
            annotations=annotations.with_options(desired[key], (SKIP_DRY_RUN,)) if skip else {},
            reorder=True,
            outcome=_outcome(dependency),
            involves=(dependency.needed,),
        )


def _outcome(dependency: Dependency) -> Outcome | None:
    """No webhook or controller runs in a rehearsal, so their refusals do not show."""
    if dependency.effect is Effect.UNKNOWN_KIND:
        return Outcome.REFUSED
    return Outcome.NO_PODS if dependency.effect is Effect.WAITS else None


@rule("dependency-cycle", rank=150, argocd_only=True)
def dependency_cycle(analysis: Analysis) -> Iterator[Hazard]:
    """Objects need each other in a way that no order of waves can meet.

    Objects that only have to be applied together may share a wave. This rule fires when one link
    of the cycle must be healthy before the next is applied, and the cluster has none of it yet.

    Fix: make one link by hand first, or change the manifests so that it is not needed.
    """
    for cycle in analysis.replay.cycles:
        yield Hazard(
            "blocker" if all(dependency.certain for dependency in cycle) else "warning",
            cycle[0].dependent,
            "cannot become healthy in any order of waves",
            " ".join(f"{dependency.dependent.shown} {dependency.reason}." for dependency in cycle),
            "Break the cycle: make one of these by hand first, or remove one of the needs.",
        )


@rule("needs-two-syncs", rank=120)
def needs_two_syncs(analysis: Analysis) -> Iterator[Hazard]:
    """The upgrade cannot go in one sync, whatever the waves.

    With server-side apply or server-side diff, Argo CD compares an existing custom resource by the
    schema that the cluster has now. A field or a version that only the new CRD has fails that
    comparison, which blocks the very sync that would update the CRD.

    Fix: sync the CRD in an earlier commit, or from an Application of its own.
    """
    policy = analysis.policy
    for kind, crd in analysis.desired.crds.items():
        if (current := analysis.before.get(crd.id)) is None:
            continue
        new_versions = set(crds.served(crd)) - set(crds.served(current))
        for resource in analysis.desired.of_kind(kind):
            typed = policy.compares_by_schema(resource) or policy.server_side_diff
            if not typed or resource.id not in analysis.before or annotations.is_hook(resource):
                continue
            if resource.version in new_versions:
                novelty = f"version {code(resource.version)}"
            else:
                never = custom.unknown_fields(resource, crd)
                added = [p for p in custom.unknown_fields(resource, current) if p not in never]
                novelty = listing(verbatim(dotted(path, resource.body)) for path in added)
            if novelty:
                title = "Ship the new CRDs by themselves, in an earlier commit"
                yield Hazard(
                    "blocker",
                    resource.id,
                    "cannot be compared until the CRD is updated, so the sync will not start",
                    f"It uses {novelty}, which the cluster's {crd.id.shown} does not have yet.",
                    "Update the CRD in an earlier sync. Waves do not help.",
                    (earlier_sync(title, crd.id, actions.SyncFirst((crd,))),),
                    outcome=Outcome.NO_SYNC,
                )
