"""Whether `git revert` is safe: the reverse pair of releases, and what cannot be undone."""

from collections.abc import Iterator
from dataclasses import replace

from planner.analysis.analysis import Analysis
from planner.kube import crds, kinds
from planner.kube.inventory import Inventory
from planner.kube.resource import Resource
from planner.model.findings import SEVERITIES, Finding
from planner.model.plan import PlanPolicy, Rollback
from planner.model.release import Rename, Upgrade
from planner.planning import baseline
from planner.planning.run_rules import Results, run_rules
from planner.rules.registry import all_rules
from planner.yamlio.fields import put


def rollback(patched: Results, policy: PlanPolicy, has_changes: bool) -> Rollback | None:
    """None for a first install. Nothing is rendered."""
    analysis = patched.analysis
    if not analysis.old:
        return None
    if not has_changes:
        return Rollback(())
    lasting = list(_lasting(patched))
    named = {(finding.rule, finding.resource) for finding in lasting}
    reverse = [] if analysis.by_olm else _reverse(analysis, policy)
    found = [*lasting, *(f for f in reverse if (f.rule, f.resource) not in named)]
    return Rollback(tuple(sorted(found, key=lambda finding: SEVERITIES.index(finding.severity))))


def _reverse(analysis: Analysis, policy: PlanPolicy) -> list[Finding]:
    """But for what the old version has whenever it is synced."""
    upgrade, rules = analysis.upgrade, all_rules()
    used = (ref for found in analysis.old.referrers.values() for _, ref in found)
    outside = frozenset(word for ref in used for word in (ref.target.name, *ref.keys))
    old = replace(upgrade.old, facts=())
    cluster = replace(upgrade.cluster, live=_live_afterwards(analysis), neighbours=(), rest=None)
    wanted = {rule.id for rule in rules.values() if not rule.traits.forward_only}
    undone = {
        new: Rename(new, was, evidence)
        for was, new, evidence in analysis.renames.values()
        if new in analysis.new
    }
    found = run_rules(
        Analysis(Upgrade(upgrade.new, replace(old, ran_with=outside), cluster), undone),
        policy,
        wanted,
    ).warnings_and_blockers
    standing = baseline.of_resync(Upgrade(old, old, upgrade.cluster), found, with_notes=False)
    return [replace(f, hazard=f.hazard.without_remedy()) for f in found if not standing.has(f)]


def _live_afterwards(analysis: Analysis) -> Inventory:
    """The live copies of its own objects are out of date then, but a CRD keeps what it stored."""
    rest = [r for r in analysis.live if r.id not in analysis.old and r.id not in analysis.new]
    return Inventory(
        [*rest, *(_stored(crd, analysis) for crd in analysis.desired.of_kind(kinds.CRD))]
    )


def _stored(crd: Resource, analysis: Analysis) -> Resource:
    old = analysis.old.get(crd.id)
    earlier = crds.stored_versions(old, analysis.live.get(crd.id))[0] if old else []
    kept = [version for version in earlier if version in crds.versions(crd)]
    stored = list(dict.fromkeys([*kept, crds.storage_version(crd)]))
    return Resource(crd.id, put(crd.body, ("status", "storedVersions"), stored))


def _lasting(patched: Results) -> Iterator[Finding]:
    """What the upgrade does for good. An accepted finding does it too."""
    for rule in all_rules().values():
        if rule.on_revert:
            own = [finding.hazard for finding in patched.findings if finding.rule == rule.id]
            for hazard in rule.on_revert(patched.analysis, own):
                yield Finding(rule.id, hazard, rule.traits)
