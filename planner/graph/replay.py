"""The dependency graph of an upgrade, and Argo CD's sync replayed over it."""

from functools import cached_property
from typing import NamedTuple

from planner.argocd.annotations import sync_options
from planner.argocd.pruning import Fate
from planner.argocd.schedule import Schedule
from planner.graph.controllers import Controllers
from planner.graph.need import Need, Order
from planner.graph.needs import DirectNeeds
from planner.graph.served import ServedNeeds
from planner.grouping import grouped
from planner.kube.references import Effect
from planner.kube.resource import ResourceId
from planner.model.upgrade import Upgrade

SKIP_DRY_RUN = "SkipDryRunOnMissingResource=true"


class Trip(NamedTuple):
    need: Need
    #: The two share a wave, so a retry may find the needed one ready.
    race: bool


class Replay:
    def __init__(self, upgrade: Upgrade) -> None:
        self.upgrade = upgrade
        tasks = [key for key, fate in upgrade.removed.items() if fate is not Fate.LEFT]
        prunes = [upgrade.as_live(upgrade.old[key]) for key in tasks]
        self.schedule = Schedule(upgrade.desired, prunes, upgrade.policy, upgrade.namespace)
        self.controllers = Controllers(upgrade.desired)

    @cached_property
    def needs(self) -> list[Need]:
        """Every edge between two objects of the new version."""
        parts, desired = (self.upgrade, self.schedule, self.controllers), self.upgrade.desired
        direct = list(DirectNeeds(*parts))
        found = dict.fromkeys([*direct, *ServedNeeds(*parts, direct)])
        return [need for need in found if need.needer != need.needed and need.needed in desired]

    @cached_property
    def needers(self) -> dict[ResourceId, list[Need]]:
        return grouped(self.needs, lambda need: need.needed)

    @cached_property
    def needs_of(self) -> dict[ResourceId, list[Need]]:
        return grouped(self.needs, lambda need: need.needer)

    @cached_property
    def cycles(self) -> list[list[Need]]:
        """Closed chains of needs, unmet by the cluster, that no waves satisfy."""
        unmet = self._unmet
        strict = [need for need in unmet if need.order is Order.BEFORE]
        needers = {need.needer for need in unmet}
        if not any(need.needed in needers for need in strict):
            return []
        import networkx as nx

        graph: nx.DiGraph[ResourceId] = nx.DiGraph()
        for need in sorted(unmet, key=lambda need: (need.certain, need.order is Order.BEFORE)):
            graph.add_edge(need.needer, need.needed, need=need)
        found = []
        for knot in nx.strongly_connected_components(graph):
            inside = [need for need in strict if need.needer in knot and need.needed in knot]
            if inside:
                path = nx.shortest_path(graph, inside[0].needed, inside[0].needer)
                found.append(
                    [inside[0], *(graph.edges[e]["need"] for e in nx.utils.pairwise(path))]
                )
        return sorted(found, key=lambda cycle: cycle[0].needer)

    @cached_property
    def trips(self) -> list[Trip]:
        """The needs that the sync trips on with the waves as they are, those of cycles aside."""
        found = [trip for need in self._unmet if (trip := self._trip(need))]
        cyclic = {need[:2] for cycle in self.cycles for need in cycle}
        return [trip for trip in found if trip.need[:2] not in cyclic]

    @cached_property
    def _unmet(self) -> list[Need]:
        """OLM orders what it applies by itself."""
        desired = self.upgrade.desired
        return [n for n in self.needs if n.binds and not n.met and not desired[n.needer].by_olm]

    def _trip(self, need: Need) -> Trip | None:
        start, other = self.schedule.first(need.needer), self.schedule.first(need.needed)
        if need.effect is Effect.UNKNOWN_KIND and not self.skips_dry_run(need.needer):
            return Trip(need, race=False)
        if other < start or (other == start and need.order is not Order.BEFORE):
            return None
        refused = need.effect in (Effect.REFUSED, Effect.UNKNOWN_KIND)
        return Trip(need, other == start) if refused or self._holds_up(need) else None

    def skips_dry_run(self, key: ResourceId) -> bool:
        policy, resource = self.upgrade.policy, self.upgrade.desired[key]
        on_application = SKIP_DRY_RUN in policy.options and policy.argocd >= (3, 1)
        return on_application or SKIP_DRY_RUN in sync_options(resource)

    def _holds_up(self, need: Need) -> bool:
        """Whether the sync waits for the needer, or for something which in turn needs it."""
        if self.schedule.awaits(need.needer):
            return True
        arrival = self.schedule.first(need.needed)
        return any(
            self.schedule.awaits(outer.needer) and self.schedule.first(outer.needer) < arrival
            for outer in self.needers.get(need.needer, ())
            if outer.binds and not outer.met
        )
