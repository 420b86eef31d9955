"""The one way to plan an upgrade, whether it comes from flags or from a pull request."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from planner.analysis.analysis import Analysis
from planner.analysis.diff.changes import changes
from planner.analysis.diff.summary import summary
from planner.analysis.states import States
from planner.argocd.owners import Owner
from planner.argocd.policy import ApplicationEdits, SyncPolicy
from planner.common import progress, trace
from planner.common.text import code, redacting
from planner.load.between import ReleasesBetween
from planner.load.hops import releases_on_the_way, with_operator
from planner.load.spec_change import spec_change
from planner.load.upgrade import LoadedUpgrade
from planner.model.findings import Acceptance, Finding, FindingKey
from planner.model.not_checked import NotChecked, Reason
from planner.model.plan import Plan, Wave
from planner.model.release import Upgrade
from planner.planning import auto_sync, hops, route, steps, sync_steps, values
from planner.planning.findings import judged, located
from planner.planning.image_pins import with_pins
from planner.planning.neighbours import among
from planner.planning.not_checked import not_checked
from planner.planning.patches import Patched, find_patches
from planner.planning.rollback import rollback
from planner.planning.run_rules import Results, knowing, run_rules, standing, without_standing
from planner.planning.runbook import ApplicationRunbook, Runbook
from planner.planning.value_sources import with_sources
from planner.yamlio.fields import Body


@dataclass(frozen=True)
class Planned:
    """A plan with its working, for the commands that go on to act on it."""

    plan: Plan
    loaded: LoadedUpgrade
    #: As it was planned, and with the patches.
    upgrade: Upgrade
    patched: Patched
    #: What manages the Application. It is looked for only when asked.
    owners: Callable[[], list[Owner]]


def plan_upgrade(
    loaded: LoadedUpgrade,
    find_owners: Callable[[], list[Owner]],
    beside: Sequence[Upgrade] = (),
    only_new: bool = False,
) -> Planned:
    """`beside` are the upgrades of the other Applications that change on the same cluster.

    With `only_new`, a standing finding that does not count gets no step and no patch.
    """
    progress.say("Planning")
    between = ReleasesBetween(loaded)
    loaded = with_operator(loaded, between)
    upgrade, owners = among(loaded.upgrade, beside), cache(find_owners)
    options = loaded.context.options
    with redacting(loaded.secrets.field):
        with trace.timed("releases in between"):
            upgrade = replace(
                upgrade,
                storage_migrations=tuple(route.storage_migrations(States(upgrade), between)),
            )
        with trace.timed("rules"):
            if loaded.renders.is_unknown:
                upgrade = _only_on_values(upgrade)
            results = run_rules(with_pins(Analysis(upgrade), loaded), options.accept)
            results = hops.by_hop(results, releases_on_the_way(loaded), options.accept)
        with trace.timed("patches"):
            old = standing(results)
            to_mend = without_standing(results, old) if only_new else results
            patched = find_patches(to_mend, options.accept, options.always_waves)
        with trace.timed("changes and steps"):
            plan = _plan(loaded, results, old, patched, between, owners)
    return Planned(plan, loaded, upgrade, patched, owners)


def _only_on_values(upgrade: Upgrade) -> Upgrade:
    """Findings on the objects would tell of the old version's."""
    return knowing(upgrade, run_rules(Analysis(replace(upgrade, charts=()))).findings)


def _plan(
    loaded: LoadedUpgrade,
    results: Results,
    standing_keys: set[FindingKey],
    patched: Patched,
    between: ReleasesBetween,
    owners: Callable[[], list[Owner]],
) -> Plan:
    analysis, final = results.analysis, patched.results.analysis
    old, new, schedule = analysis.upgrade.old, analysis.upgrade.new, final.schedule
    listed = with_sources(changes(analysis, loaded.secrets), loaded)
    operator = analysis.upgrade.operator
    is_chart = any(part.helm for part in loaded.renders.new)
    arguments = loaded.target.apply_arguments
    migrates = any(chart.edits for chart in analysis.upgrade.charts)
    old_side_changes = migrates and "--base" not in (arguments or ())
    has_waves = not operator and not loaded.renders.is_unknown
    ordered = steps.in_order(
        [
            *(
                hops.steps(operator, new.namespace, results.warnings_and_blockers)
                if operator
                else ()
            ),
            *sync_steps.of_findings(patched.results),
            *values.migrate_step(analysis.upgrade.charts, arguments),
            *sync_steps.commit(patched, arguments, is_chart, old_side_changes),
            *(sync_steps.waves(patched.results, listed) if has_waves else ()),
            *sync_steps.checks(patched.results, listed),
        ],
        partial(auto_sync.self_heal_undoes, running=old),
        _runbook(final, loaded, owners),
    )
    findings = tuple(judged(results, standing_keys, patched, between, ordered))
    findings = located(values.with_causes(findings, loaded, analysis.upgrade), loaded)
    passed = [*route.stops(analysis), str(new.version)]
    if operator:
        passed = [hop.version for hop in operator.route.hops]
    return Plan(
        name=new.name,
        from_=old.version if old.objects else None,
        to=str(new.version),
        kube_minor=analysis.cluster.kube_minor,
        changes=tuple(listed),
        findings=findings,
        steps=tuple(ordered),
        patches=tuple(
            sorted(
                patched.patches.values(),
                key=lambda p: (schedule.applies.get(p.resource), p.resource),
            )
        ),
        application_patch=_application_patch(new.policy, patched.edits),
        application_edits=patched.edits,
        not_checked=(
            *loaded.not_checked,
            *between.not_checked,
            *unused(loaded.context.options.accept, results.findings),
            *not_checked(analysis),
        ),
        hops=tuple(passed) if len(passed) > 1 else (),
        waves=tuple(
            Wave(at, tuple(resource.id for resource in schedule.applied_at[at]))
            for at in sorted(schedule.applied_at)
        ),
        dependencies=tuple(final.replay.dependencies),
        every_dependency=final.replay.every_dependency(),
        values=tuple(values.value_actions(analysis.upgrade.charts)),
        values_diff=tuple(values.values_diff(loaded)),
        summary=summary(analysis, listed, loaded.context.application is not None),
        rollback=rollback(patched.results, loaded.context.options.accept, bool(listed)),
    )


def _runbook(states: States, loaded: LoadedUpgrade, owners: Callable[[], list[Owner]]) -> Runbook:
    if (application := loaded.context.application) and not states.by_olm:
        return ApplicationRunbook(states, application, spec_change(loaded.target), owners)
    return Runbook()


def _application_patch(policy: SyncPolicy, edits: ApplicationEdits) -> Body | None:
    """A merge patch replaces lists, so it holds the Application's own entries too."""
    edited, spec = policy.edited(edits), dict[str, object]()
    if edits.add_ignores:
        spec["ignoreDifferences"] = list(edited.ignores)
    if edited.options != policy.options:
        spec["syncPolicy"] = {"syncOptions": list(edited.options)}
    return {"spec": spec} if spec else None


def unused(accept: Iterable[Acceptance], findings: Iterable[Finding]) -> Iterator[NotChecked]:
    found = list(findings)
    for entry in accept:
        if not any(entry.covers(key) for finding in found for key in finding.keys):
            subject = "" if entry.subject in (None, "*") else f" for {code(entry.subject)}"
            yield NotChecked(
                Reason.UNUSED_ACCEPTANCE,
                f"planner.yaml accepts {code(entry.rule)} on {code(entry.resource)}{subject}, "
                "which matches no finding.",
            )
