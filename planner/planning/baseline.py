"""What is wrong without the change: the one place that tells a new finding from an old one."""

from dataclasses import replace

from planner.analysis.analysis import Analysis
from planner.kube.inventory import Inventory
from planner.model.findings import Baseline, Finding
from planner.model.plan import PlanPolicy
from planner.model.release import Upgrade
from planner.model.verdict import Gate
from planner.planning.run_rules import Results, run_rules


def of_resync(upgrade: Upgrade, findings: list[Finding], with_notes: bool = True) -> Baseline:
    """Which of these findings syncing the old version again has too."""
    old = [finding for finding in findings if finding.hazard.new is False]
    fired = {finding.rule for finding in findings if finding.traits.standing}
    if fired and upgrade.old.objects:
        again = run_rules(Analysis(Upgrade(upgrade.old, upgrade.old, upgrade.cluster)), only=fired)
        old += again.findings if with_notes else again.warnings_and_blockers
    return Baseline.of(old, at_any_severity=True)


def of_objects(upgrade: Upgrade) -> Baseline:
    """All but what is found in the Helm values."""
    return Baseline.of(run_rules(Analysis(replace(upgrade, charts=()))).findings)


def at_next_sync(upgrade: Upgrade, kube_minor: int, policy: PlanPolicy) -> list[Finding]:
    """What the old side meets on that Kubernetes. A chart's random values change even then."""
    old, cluster = upgrade.old, replace(upgrade.cluster, kube_minor=kube_minor)
    renders = [old]
    if old.second_render is not None:
        renders.append(replace(old, objects=old.second_render, second_render=old.objects))
    syncs = (Analysis(replace(upgrade, new=render, cluster=cluster)) for render in renders)
    return [finding for sync in syncs for finding in run_rules(sync, policy).findings]


def only_at_install(upgrade: Upgrade, policy: PlanPolicy) -> list[Finding]:
    """The warnings and blockers of a first install that syncing it again does not have."""
    first = replace(upgrade, old=replace(upgrade.old, objects=Inventory()), charts=())
    if not (found := run_rules(Analysis(first), policy).warnings_and_blockers):
        return []
    again = run_rules(Analysis(upgrade), policy, {finding.rule for finding in found})
    known = Baseline.of(again.warnings_and_blockers, at_any_severity=True)
    return [replace(f, only_at_install=True) for f in found if not known.has(f, in_part=True)]


def to_mend(results: Results, standing: Baseline, gate: Gate) -> Results:
    """In a pull request, without the standing findings that do not count."""
    findings, analysis = results.findings, results.analysis
    quiet = Baseline.of(
        f for f in findings if standing.has(f) and gate.is_minor(replace(f, new=False))
    )
    if gate is not Gate.PULL_REQUEST or not quiet.faults:
        return results
    rest = [finding for finding in findings if not quiet.has(finding)]
    return Results(Analysis(analysis.upgrade.without(quiet), analysis.renames), rest)
