"""An upgrade over several versions: where it must stop, and which version brings each blocker."""

from collections.abc import Iterator
from functools import partial

from planner.analysis.analysis import Analysis
from planner.analysis.programs.paths import journeys, version_in
from planner.analysis.programs.table import UpgradePath
from planner.analysis.states import States
from planner.common import versions
from planner.kube import crds, kinds
from planner.kube.resource import ResourceId
from planner.model.findings import Finding
from planner.model.guide import StopFact
from planner.model.programs import Version
from planner.model.release import Release, StorageMigrationRelease, Upgrade
from planner.planning.inputs import ReleasesBetween
from planner.planning.run_rules import run_rules

#: Renders spent on finding which version brings a blocker.
_MOST_RENDERS = 16


def storage_migrations(
    states: States, between: ReleasesBetween
) -> Iterator[StorageMigrationRelease]:
    """For each CRD that keeps none of its served versions, the last release that has both."""
    if states.by_olm:
        return
    for new in states.desired.of_kind(kinds.CRD):
        old, kept = states.old.get(new.id), crds.versions(new)
        if old is None or any(version in kept for version in crds.served(old)):
            continue
        stored = set(crds.stored_versions(old, states.live.get(old.id))[0])
        end = between.first(partial(_has_dropped, new.id, stored), 10 * _MOST_RENDERS)
        if end and (release := between.release(between.versions[end - 1])):
            crd = release.objects[new.id]
            if shared := [version for version in crds.served(crd) if version in kept]:
                storage = crds.storage_version(crd)
                version = storage if storage in shared else max(shared, key=crds.maturity)
                yield StorageMigrationRelease(crd, str(release.version), version)


def _has_dropped(crd: ResourceId, stored: set[str], release: Release) -> bool:
    return crd not in release.objects or not stored <= set(crds.served(release.objects[crd]))


def chart_stops(analysis: Analysis, between: ReleasesBetween) -> dict[tuple[str, Version], str]:
    """For each version that a program must pass through, the last release that has it."""
    found = {}
    for path, stop in ((one.path, stop) for one in journeys(analysis) for stop in one.stops):
        end = between.first(partial(_is_beyond, path, stop), 2 * _MOST_RENDERS)
        release = between.release(between.versions[end - 1]) if end else None
        if release and version_in(release.objects, path)[: len(stop)] == stop:
            found[path.name, stop] = str(release.version)
    return found


def _is_beyond(path: UpgradePath, stop: Version, release: Release) -> bool:
    return version_in(release.objects, path)[: len(stop)] > stop


def stops(states: States) -> list[str]:
    named = [fact.version for fact in states.facts if isinstance(fact, StopFact)]
    named += states.upgrade.chart_stops.values()
    return versions.ordered(
        {*named, *(migration.release for migration in states.upgrade.storage_migrations)}
    )


class Origins:
    """Finds the first version that has a blocker, when upgraded to from the old one."""

    def __init__(self, upgrade: Upgrade, between: ReleasesBetween) -> None:
        self._upgrade, self._between = upgrade, between
        self._blockers: dict[str | None, set[tuple[str, ResourceId]]] = {}

    def of(self, blocker: Finding) -> str | None:
        # Of a release in between, only the objects are known.
        if blocker.traits.about_route or not blocker.traits.about_objects:
            return None
        if not self._between.versions:
            return None
        index = self._between.first(partial(self._has, blocker), _MOST_RENDERS)
        if index is None:
            return None
        return [*self._between.versions, self._upgrade.new.version][index]

    def _has(self, blocker: Finding, release: Release) -> bool:
        if release.version not in self._blockers:
            hop = Analysis(Upgrade(self._upgrade.old, release, self._upgrade.cluster))
            found = [f for f in run_rules(hop).warnings_and_blockers if f.severity == "blocker"]
            self._blockers[release.version] = {(f.rule, f.resource) for f in found}
        return (blocker.rule, blocker.resource) in self._blockers[release.version]
