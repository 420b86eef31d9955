"""Finds the changed default of a chart that a new finding goes away with."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from planner.analysis.analysis import Analysis
from planner.common.text import listing, verbatim
from planner.model.findings import Finding
from planner.model.release import Upgrade
from planner.model.values import ChangedDefault, key_name
from planner.planning.inputs import Lookups
from planner.planning.run_rules import run_rules

_MOST_RENDERS = 12


def with_causes(findings: Iterable[Finding], upgrade: Upgrade, lookups: Lookups) -> list[Finding]:
    found = list(findings)
    for number, chart in enumerate(upgrade.charts):
        new = [f for f in found if f.new and f.severity != "note" and f.traits.about_objects]
        causes = list(_Search(number, upgrade, lookups).among(list(chart.defaults), new))
        for finding, defaults in (cause for cause in causes if len(cause[1]) <= 3):
            keys = listing(verbatim(key_name(default.key)) for default in defaults)
            evidence = (
                f"{finding.hazard.evidence} The old default of {keys} restores the old behaviour."
            )
            hazard = replace(finding.hazard, evidence=evidence)
            found[found.index(finding)] = replace(finding, hazard=hazard)
    return found


class _Search:
    def __init__(self, chart: int, upgrade: Upgrade, lookups: Lookups) -> None:
        self._chart, self._upgrade, self._lookups, self._left = (
            chart,
            upgrade,
            lookups,
            _MOST_RENDERS,
        )

    def among(
        self, defaults: list[ChangedDefault], findings: list[Finding]
    ) -> Iterator[tuple[Finding, list[ChangedDefault]]]:
        """Halves the defaults for as long as a half cures the finding."""
        cured, middle = self._cured(findings, defaults), len(defaults) // 2
        for half in (defaults[:middle], defaults[middle:]) if cured and middle else ():
            for finding, narrowed in self.among(half, list(cured)):
                cured.remove(finding)
                yield finding, narrowed
        yield from ((finding, defaults) for finding in cured)

    def _cured(self, findings: list[Finding], defaults: list[ChangedDefault]) -> list[Finding]:
        if not findings or not defaults or self._left <= 0:
            return []
        self._left -= 1
        twice = any(finding.traits.needs_second_render for finding in findings)
        if not (renders := self._lookups.with_defaults(self._chart, defaults, twice)):
            return []
        new = replace(self._upgrade.new, objects=renders[0], second_render=renders[-1])
        left = run_rules(Analysis(replace(self._upgrade, new=new)), only={f.rule for f in findings})
        return [finding for finding in findings if finding.keys.isdisjoint(left.alarm_keys)]
