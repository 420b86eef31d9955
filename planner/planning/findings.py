"""Completes the findings for a plan: which are new or cured, their steps, and their places."""

from collections.abc import Iterator
from dataclasses import replace

from planner.argocd import objects
from planner.load.between import ReleasesBetween
from planner.load.upgrade import LoadedUpgrade
from planner.model.findings import SEVERITIES, Finding, FindingKey
from planner.model.steps import Step
from planner.planning import route, steps
from planner.planning.patches import Patched
from planner.planning.run_rules import Results
from planner.render import renderers
from planner.yamlio.places import Location


def judged(
    results: Results,
    old: set[FindingKey],
    patched: Patched,
    between: ReleasesBetween,
    ordered: list[Step],
) -> Iterator[Finding]:
    numbers, left_alone = steps.numbering(ordered), patched.upgrade.known
    origins = route.Origins(results.analysis.upgrade, between)
    for finding in sorted(results.findings, key=lambda f: SEVERITIES.index(f.severity)):
        is_new = not finding.keys <= old
        if all((key, finding.hazard.severity) in left_alone for key in finding.keys):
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


def located(findings: list[Finding], loaded: LoadedUpgrade) -> tuple[Finding, ...]:
    """A finding on a plain manifest has that as its place, unless its rule knows a better one."""
    plain = [part for part in loaded.renders.new if part.form == "files"] if findings else []
    places = {
        objects.identify(document, loaded.upgrade.new.namespace, loaded.scopes): document
        for document in renderers.documents(plain)
        if not loaded.upgrade.new.by_olm
    }

    def with_place(finding: Finding) -> Finding:
        if finding.hazard.location or not (document := places.get(finding.resource)):
            return finding
        location = Location(document.file, document.line)
        return replace(finding, hazard=replace(finding.hazard, location=location))

    return tuple(map(with_place, findings))
