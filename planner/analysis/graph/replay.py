"""The dependency graph of an upgrade, and Argo CD's sync replayed over it."""

from collections.abc import Iterable, Iterator
from contextvars import copy_context
from functools import cached_property
from typing import NamedTuple

from planner.analysis.graph.cycles import closed_chains
from planner.analysis.graph.direct_dependencies import DirectDependencies
from planner.analysis.graph.edge_groups import EdgeGroups, Hub
from planner.analysis.graph.schema_jobs import schema_dependencies
from planner.analysis.graph.service_dependencies import ServiceDependencies
from planner.analysis.states import States
from planner.argocd.annotations import sync_options
from planner.common.groups import grouped
from planner.kube.references import Effect
from planner.kube.resource import ResourceId
from planner.model.dependency import Dependency, Order

SKIP_DRY_RUN = "SkipDryRunOnMissingResource=true"


class Violation(NamedTuple):
    dependency: Dependency
    #: The two share a wave, so a retry may find the needed one ready.
    race: bool


class _EveryDependency:
    """There can be the product of two counts of them, so they are listed only when asked for."""

    def __init__(self, states: States) -> None:
        # The context hides Secrets' values in the reasons.
        self._states, self._context = states, copy_context()

    def __iter__(self) -> Iterator[Dependency]:
        groups = EdgeGroups(self._states.schedule, keeps_all=True)
        return iter(self._context.run(_edges, self._states, groups))

    def __reduce__(self) -> tuple[type, tuple[list[Dependency]]]:
        """Another process gets the list."""
        return tuple, (list(self),)


def _edges(states: States, groups: EdgeGroups) -> list[Dependency]:
    direct = list(DirectDependencies(states, groups))
    found = [*direct, *ServiceDependencies(states, groups, direct)]
    found += schema_dependencies(states, groups)
    found += groups.restore_cycles(found)
    return [
        edge
        for edge in dict.fromkeys(found)
        if edge.dependent != edge.needed and edge.needed in states.desired
    ]


class Replay:
    def __init__(self, states: States) -> None:
        self.states, self.schedule = states, states.schedule

    @cached_property
    def _graph(self) -> tuple[list[Dependency], EdgeGroups]:
        groups = EdgeGroups(self.schedule)
        return _edges(self.states, groups), groups

    @property
    def dependencies(self) -> list[Dependency]:
        """The edges between two objects of the new version, but for those that `hubs` stand for."""
        return self._graph[0]

    @cached_property
    def hubs(self) -> list[Hub]:
        return self._graph[1].hubs()

    def every_dependency(self) -> Iterable[Dependency]:
        edges, groups = self._graph
        return _EveryDependency(self.states) if groups.left_some_out else tuple(edges)

    @cached_property
    def dependents(self) -> dict[ResourceId, list[Dependency]]:
        return grouped(self.dependencies, lambda dependency: dependency.needed)

    @cached_property
    def dependencies_of(self) -> dict[ResourceId, list[Dependency]]:
        return grouped(self.dependencies, lambda dependency: dependency.dependent)

    @cached_property
    def cycles(self) -> list[list[Dependency]]:
        """Closed chains of needs, unmet by the cluster, that no waves satisfy."""
        dependents = {dependency.dependent for dependency in self._unmet}
        if not any(d.order is Order.BEFORE and d.needed in dependents for d in self._unmet):
            return []
        return closed_chains(self._unmet)

    @cached_property
    def violations(self) -> list[Violation]:
        """The dependencies that the present waves violate, those of cycles aside."""
        found = filter(None, map(self._violation, self._unmet))
        cyclic = {dependency[:2] for cycle in self.cycles for dependency in cycle}
        return [violation for violation in found if violation.dependency[:2] not in cyclic]

    @cached_property
    def _unmet(self) -> list[Dependency]:
        return list(filter(_is_unmet, self.dependencies))

    def _violation(self, dependency: Dependency) -> Violation | None:
        start = self.schedule.first(dependency.dependent)
        other = self.schedule.first(dependency.needed)
        is_unknown = dependency.effect is Effect.UNKNOWN_KIND
        if is_unknown and not self.skips_dry_run(dependency.dependent):
            return Violation(dependency, race=False)
        if other < start or (other == start and dependency.order is not Order.BEFORE):
            return None
        harms = dependency.effect in (Effect.REFUSED, Effect.UNKNOWN_KIND, Effect.OLD_SCHEMA)
        if harms or self._holds_up(dependency):
            return Violation(dependency, race=other == start)
        return None

    def skips_dry_run(self, key: ResourceId) -> bool:
        policy, resource = self.states.policy, self.states.desired[key]
        on_application = SKIP_DRY_RUN in policy.options and policy.argocd >= (3, 1)
        return on_application or SKIP_DRY_RUN in sync_options(resource)

    def _holds_up(self, dependency: Dependency) -> bool:
        """Whether the sync waits for the dependent, or for something which in turn needs it."""
        if self.schedule.awaits(dependency.dependent):
            return True
        arrival = self.schedule.first(dependency.needed)
        return any(
            self.schedule.awaits(outer.dependent) and self.schedule.first(outer.dependent) < arrival
            for outer in self.dependents.get(dependency.dependent, ())
            if _is_unmet(outer)
        )


def _is_unmet(dependency: Dependency) -> bool:
    return dependency.binds and not dependency.met
