"""Runs the rules on an upgrade."""

from collections.abc import Collection
from functools import cached_property

from planner.analysis.analysis import Analysis
from planner.common.records import record
from planner.model.findings import Finding, FindingKey, with_acceptances
from planner.model.plan import PlanPolicy
from planner.rules.registry import all_rules

_NO_POLICY = PlanPolicy()


@record
class Results:
    analysis: Analysis
    findings: list[Finding]

    @property
    def warnings_and_blockers(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity != "note"]

    @cached_property
    def alarm_keys(self) -> set[FindingKey]:
        return {key for finding in self.warnings_and_blockers for key in finding.keys}


def run_rules(
    analysis: Analysis, policy: PlanPolicy = _NO_POLICY, only: Collection[str] | None = None
) -> Results:
    """`only` are the ids of the rules to run."""
    findings, left_out = list[Finding](), analysis.upgrade.left_out
    severities = dict(policy.severities)
    for rule in all_rules().values():
        if (only is None or rule.id in only) and not (rule.traits.argocd_only and analysis.by_olm):
            own = severities.get(rule.id)
            found = (
                Finding(rule.id, hazard, rule.traits, set_severity=own)
                for hazard in rule.check(analysis)
            )
            findings += (finding for finding in found if not left_out.has(finding))
    return Results(analysis, with_acceptances(findings, policy.accept))
