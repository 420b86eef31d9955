"""Completes the findings for a plan: which are new or cured, their steps, and their places."""

from collections.abc import Iterator
from dataclasses import replace

from planner.model.findings import SEVERITIES, Baseline, Finding
from planner.model.steps import Step
from planner.planning import route, steps
from planner.planning.inputs import Lookups
from planner.planning.patches import Patched
from planner.planning.run_rules import Results


def judged(
    results: Results,
    standing: Baseline,
    patched: Patched,
    lookups: Lookups,
    ordered: list[Step],
) -> Iterator[Finding]:
    numbers, left_alone = steps.numbering(ordered), patched.upgrade.left_out
    origins = route.Origins(results.analysis.upgrade, lookups.between)
    for finding in sorted(results.findings, key=lambda f: SEVERITIES.index(f.severity)):
        is_new = not standing.has(finding)
        if not finding.hazard.location and (place := lookups.place_of(finding.resource)):
            finding = replace(finding, hazard=replace(finding.hazard, location=place))
        if left_alone.has(finding):
            yield replace(finding, hazard=finding.hazard.without_remedy(), new=is_new)
            continue
        since = finding.since
        if finding.severity == "blocker" and not results.analysis.by_olm and is_new:
            since = origins.of(finding)
        yield replace(
            finding,
            new=is_new,
            patched=finding.severity != "note"
            and finding.keys.isdisjoint(patched.results.alarm_keys),
            since=since if is_new else None,
            steps=numbers(finding.hazard.steps),
        )
