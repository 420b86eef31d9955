"""The one way to plan an upgrade, whether it comes from flags or from a pull request."""

from dataclasses import replace
from functools import partial

from planner.analysis.analysis import Analysis
from planner.analysis.diff.changes import changes
from planner.analysis.diff.summary import summary
from planner.analysis.states import States
from planner.argocd.policy import ApplicationEdits, SyncPolicy
from planner.common import trace
from planner.common.text import redacting
from planner.model.findings import Baseline
from planner.model.plan import Plan, Planned, PlanPolicy, Wave
from planner.model.verdict import Gate
from planner.planning import auto_sync, baseline, hops, route, steps, sync_start, sync_steps, values
from planner.planning.causes import with_causes
from planner.planning.findings import judged
from planner.planning.inputs import PlanInput
from planner.planning.not_checked import not_checked, unknown_rules, unused
from planner.planning.patches import Patched, find_patches
from planner.planning.programs import with_programs
from planner.planning.rollback import rollback
from planner.planning.run_rules import Results, run_rules
from planner.planning.runbook import ApplicationRunbook, Runbook
from planner.planning.value_sources import with_sources
from planner.yamlio.fields import Body


def plan_upgrade(given: PlanInput, policy: PlanPolicy) -> Planned:
    upgrade, lookups = given.upgrade, given.lookups
    with redacting(given.secrets.field):
        with trace.timed("releases in between"):
            stops = tuple(route.storage_migrations(States(upgrade), lookups.between))
            upgrade = replace(upgrade, storage_migrations=stops)
        if given.is_unknown:  # Findings on the objects would tell of the old version's.
            upgrade = upgrade.without(baseline.of_objects(upgrade))
        with trace.timed("look-ups"):
            analysis = with_programs(Analysis(upgrade), lookups)
        with trace.timed("rules"):
            results = run_rules(values.with_image_pins(analysis, lookups), policy)
            results = hops.by_hop(results, given.on_the_way, policy)
        with trace.timed("patches"):
            standing = baseline.of_resync(upgrade, results.findings)
            to_mend = baseline.to_mend(results, standing, policy.gate)
            patched = find_patches(to_mend, policy)
        with trace.timed("changes and steps"):
            plan = _plan(given, policy, results, standing, patched)
    renames = results.analysis.renames
    return Planned(
        plan,
        upgrade,
        patched.upgrade,
        patched.patches,
        renames,
        given.application,
        lookups.owners,
        given.secrets,
    )


def _plan(
    given: PlanInput, policy: PlanPolicy, results: Results, standing: Baseline, patched: Patched
) -> Plan:
    analysis, final = results.analysis, patched.results.analysis
    old, new, schedule = analysis.upgrade.old, analysis.upgrade.new, final.schedule
    listed, operator = (
        with_sources(changes(analysis, given.secrets), given),
        analysis.upgrade.operator,
    )
    has_waves = not operator and not given.is_unknown
    runbook, start = _runbook(final, given), sync_start.start_of(patched.results)
    ordered = steps.in_order(
        [
            *(
                hops.steps(operator, new.namespace, results.warnings_and_blockers)
                if operator
                else ()
            ),
            *sync_steps.of_findings(patched.results),
            *values.migrate_step(analysis.upgrade.charts, given.arguments),
            *sync_steps.commit(patched, given),
            *(sync_start.steps(start, final, runbook) if has_waves and not final.by_olm else ()),
            *(sync_steps.waves(patched.results, listed) if has_waves else ()),
            *(() if given.is_unknown else sync_steps.checks(patched.results, listed)),
        ],
        partial(auto_sync.self_heal_undoes, running=old),
        runbook,
    )
    findings = judged(results, standing, patched, given.lookups, ordered)
    passed = [*route.stops(analysis), str(new.version)]
    if operator:
        passed = [hop.version for hop in operator.route.hops]
    return Plan(
        name=new.name,
        from_=old.version if old.objects else None,
        to=str(new.version),
        kube_minor=analysis.cluster.kube_minor,
        changes=tuple(listed),
        findings=tuple(with_causes(findings, analysis.upgrade, given.lookups)),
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
            *given.not_checked,
            *given.lookups.between.not_checked,
            # An acceptance is for a whole repository, so one plan of many cannot call it unused.
            *(unused(policy.accept, results.findings) if policy.gate is Gate.PLAN else ()),
            *unknown_rules(policy),
            *not_checked(analysis),
        ),
        hops=tuple(passed) if len(passed) > 1 else (),
        waves=tuple(
            Wave(at, tuple(resource.id for resource in schedule.applied_at[at]))
            for at in sorted(schedule.applied_at)
        ),
        dependencies=tuple(final.replay.dependencies),
        every_dependency=final.replay.every_dependency(),
        arguments=given.arguments,
        values=tuple(values.value_actions(analysis.upgrade.charts)),
        unharmed_values=sum(chart.unharmed for chart in analysis.upgrade.charts),
        values_diff=tuple(values.values_diff(analysis.upgrade.charts, given.secrets)),
        summary=summary(analysis, listed, start if given.application else None),
        rollback=rollback(patched.results, policy, bool(listed)),
    )


def _runbook(states: States, given: PlanInput) -> Runbook:
    if given.application and not states.by_olm:
        return ApplicationRunbook(
            states, given.application, given.spec_change, given.lookups.owners
        )
    return Runbook()


def _application_patch(policy: SyncPolicy, edits: ApplicationEdits) -> Body | None:
    """A merge patch replaces lists, so it holds the Application's own entries too."""
    edited, spec = policy.edited(edits), dict[str, object]()
    if edits.add_ignores:
        spec["ignoreDifferences"] = list(edited.ignores)
    if edited.options != policy.options:
        spec["syncPolicy"] = {"syncOptions": list(edited.options)}
    return {"spec": spec} if spec else None
