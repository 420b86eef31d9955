"""Runs the rules on an upgrade."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from planner.analysis.analysis import Analysis
from planner.model.findings import Acceptance, Finding, FindingKey, with_acceptances
from planner.model.release import Upgrade
from planner.rules.registry import all_rules


@dataclass(frozen=True)
class Results:
    analysis: Analysis
    findings: list[Finding]

    @property
    def warnings_and_blockers(self) -> list[Finding]:
        """The warnings and blockers."""
        return [finding for finding in self.findings if finding.severity != "note"]

    @cached_property
    def alarm_keys(self) -> set[FindingKey]:
        return {key for finding in self.warnings_and_blockers for key in finding.keys}


def run_rules(
    analysis: Analysis, accept: Collection[Acceptance] = (), only: Collection[str] | None = None
) -> Results:
    """`only` are the ids of the rules to run."""
    findings, known = [], analysis.upgrade.known
    for rule in all_rules().values():
        if (only is None or rule.id in only) and not (rule.traits.argocd_only and analysis.by_olm):
            for finding in (
                Finding(rule.id, hazard, rule.traits) for hazard in rule.check(analysis)
            ):
                if not known or any((key, finding.severity) not in known for key in finding.keys):
                    findings.append(finding)
    return Results(analysis, with_acceptances(findings, accept))


def standing(results: Results) -> set[FindingKey]:
    """What syncing the old version again would find too."""
    upgrade = results.analysis.upgrade
    old = [finding for finding in results.findings if finding.hazard.new is False]
    fired = {finding.rule for finding in results.findings if finding.traits.standing}
    if fired and upgrade.old.objects:
        again = Analysis(Upgrade(upgrade.old, upgrade.old, upgrade.cluster))
        old += run_rules(again, only=fired).findings
    return {key for finding in old for key in finding.keys}


def without_standing(results: Results, old: set[FindingKey]) -> Results:
    """Without the findings that the old version has too, and that do not count."""
    quiet, rest = [], []
    for finding in results.findings:
        if finding.keys <= old and not replace(finding, new=False).counts:
            quiet.append(finding)
        else:
            rest.append(finding)
    if not quiet:
        return results
    analysis = results.analysis
    return Results(Analysis(knowing(analysis.upgrade, quiet), analysis.renames), rest)


def knowing(upgrade: Upgrade, findings: Iterable[Finding]) -> Upgrade:
    """The rules will not report these findings again."""
    more = {(key, finding.hazard.severity) for finding in findings for key in finding.keys}
    return replace(upgrade, known=upgrade.known | more)
