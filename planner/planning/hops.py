"""An upgrade by OLM: each hop judged by itself, and the steps that take it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from planner.analysis.analysis import Analysis
from planner.common.text import code
from planner.kube import kinds
from planner.kube.inventory import Inventory
from planner.kube.resource import ResourceId
from planner.model import actions
from planner.model.findings import Finding
from planner.model.operators import CSV, Hop, Operator
from planner.model.plan import PlanPolicy
from planner.model.release import Release, Upgrade
from planner.model.steps import Stage, Step
from planner.planning.run_rules import Results, run_rules
from planner.rules.remedies.subscriptions import change_channel


def by_hop(results: Results, on_the_way: Sequence[Release], policy: PlanPolicy) -> Results:
    """Says which hop brings each finding, and adds what only a bundle in between has."""
    upgrade = results.analysis.upgrade
    if not on_the_way:
        return results
    releases = [upgrade.old, *on_the_way, upgrade.new]
    brought = _brought(upgrade, releases, policy)
    whole = [f for f in results.findings if not f.traits.needs_one_hop or _key(f) in brought]
    since = {key: finding.since for key, finding in brought.items()}
    for release in releases[1:]:
        # What no single hop has adds up over several.
        if unplaced := {f.rule for f in whole if _key(f) not in since and not f.traits.about_route}:
            so_far = run_rules(Analysis(replace(upgrade, new=release)), only=unplaced).findings
            since = {**{_key(finding): release.version for finding in so_far}, **since}
    known = set(map(_key, whole))
    passing = (
        finding
        for key, finding in brought.items()
        if key not in known
        and (finding.hazard.severity == "blocker" or finding.traits.outlasts_hop)
    )
    placed = [replace(finding, since=since.get(_key(finding))) for finding in whole]
    found = [_at_its_hop(f, brought.get(_key(f))) for f in (*placed, *passing)]
    return Results(results.analysis, found)


def _brought(
    upgrade: Upgrade, releases: list[Release], policy: PlanPolicy
) -> dict[tuple[str, ResourceId], Finding]:
    """What single hops have, each from the first that has it."""
    found: dict[tuple[str, ResourceId], Finding] = {}
    for old, new in pairwise(releases):
        for finding in run_rules(Analysis(_hop(upgrade, old, new)), policy).findings:
            if not finding.traits.about_route:
                found.setdefault(_key(finding), replace(finding, since=new.version))
    return found


def _at_its_hop(finding: Finding, of_hop: Finding | None) -> Finding:
    """Stored objects are migrated under the last bundle that serves both versions."""
    if not finding.traits.steps_before_hop or of_hop is None:
        return finding
    own = tuple(
        replace(step, stage=Stage.OLM, title=f"Before {code(of_hop.since)}: {step.title}")
        for step in of_hop.hazard.steps
    )
    hazard = replace(finding.hazard, fix=of_hop.hazard.fix, steps=own)
    return replace(finding, hazard=hazard, since=of_hop.since)


def _key(finding: Finding) -> tuple[str, ResourceId]:
    return finding.rule, finding.resource


def _hop(upgrade: Upgrade, old: Release, new: Release) -> Upgrade:
    """After the first hop, the live copies of the first bundle's objects are out of date."""
    live, first = upgrade.cluster.live, upgrade.old.objects
    if old is not upgrade.old:
        live = Inventory(r for r in live if r.id not in first or r.type == kinds.CRD)
    return replace(upgrade, old=old, new=new, cluster=replace(upgrade.cluster, live=live))


def steps(operator: Operator, namespace: str, findings: list[Finding]) -> Iterator[Step]:
    own = operator.subscription
    for number, hop in enumerate(operator.route.hops):
        wanted = (step for f in findings if f.since == hop.version for step in f.hazard.steps)
        yield from (step for step in wanted if step.stage is Stage.OLM)
        # The first change of channel is a step of its finding.
        if hop.new_channel and number:
            yield replace(change_channel(own, hop.new_channel), stage=Stage.OLM)
        yield _install(operator, hop, ResourceId(*CSV, namespace, hop.name))


def _install(operator: Operator, hop: Hop, csv: ResourceId) -> Step:
    own, title = operator.subscription, f"OLM installs {code(hop.version)}"
    if own and own.is_v1:
        return Step(Stage.OLM, title, (), (actions.WaitForExtension(own.id, hop.name),))
    wait = actions.WaitForOperator(csv)
    if own and own.is_manual:
        approve = actions.ApproveInstallPlan(own.id, hop.name)
        return Step(
            Stage.OLM, f"Approve the InstallPlan of {code(hop.version)}", (), (approve, wait)
        )
    unknown = "" if own else "; approve its InstallPlan if approval is manual"
    return Step(Stage.OLM, title + unknown, (), (wait,))
