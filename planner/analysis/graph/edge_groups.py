"""Keeps the graph small where many objects have the same edges to many others.

Think of a thousand ConfigMaps that pass the same forty webhooks. The first few get all their edges.
Each of the rest gets one edge of every sort, which is all that a replay tells apart. For what needs
whole paths, as waves do, a hub stands between the two sides.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from planner.analysis.graph.cycles import strict_cycles
from planner.argocd.schedule import Schedule
from planner.common.groups import grouped
from planner.common.records import record
from planner.kube.resource import ResourceId
from planner.model.dependency import Dependency, Order

Other = TypeVar("Other")
_Connect = Callable[[Any], Iterable[Dependency]]
#: With up to this many others, an object always gets all its edges.
FEW = 8
#: So do the members of a group, until they make this many pairs with the others.
MOST_PAIRS = 500


@dataclass
class _Group:
    others: Sequence[object]
    first: ResourceId
    #: Those of the first member.
    edges: list[Dependency]
    #: The place among the others of one of each sort.
    samples: list[int]
    pairs: int = 0
    #: The members that got only the samples, each with the way to its other edges.
    thinned: dict[ResourceId, _Connect] = field(default_factory=dict)


@record
class Hub:
    """A node that is no object. Each of the members has each of the edges through it."""

    id: ResourceId
    members: list[ResourceId]
    #: As another object of the group has them.
    edges: list[Dependency]
    #: False if the members are what is needed.
    are_dependents: bool

    def links(self) -> list[Dependency]:
        """Its own edges: with the members, and with the others."""
        link = Dependency(self.id, self.id, Order.NO_LATER, "", soft=self.edges[0].soft)
        if self.are_dependents:
            near = [link._replace(dependent=member) for member in self.members]
            return near + [edge._replace(dependent=self.id) for edge in self.edges]
        near = [link._replace(needed=member) for member in self.members]
        return near + [edge._replace(needed=self.id) for edge in self.edges]


def terms(edge: Dependency) -> Hashable:
    """All of an edge but its ends and its wording."""
    return edge.order, edge.effect, edge.met, edge.certain, edge.soft


class EdgeGroups:
    def __init__(self, schedule: Schedule, keeps_all: bool = False) -> None:
        self._schedule, self._keeps_all = schedule, keeps_all
        self._groups: dict[Hashable, _Group] = {}

    def edges(
        self,
        member: ResourceId,
        others: Sequence[Other],
        connect: Callable[[Other], Iterable[Dependency]],
        traits: Hashable,
    ) -> Iterator[Dependency]:
        """`connect` gives the edges between the member and one of the others.

        Objects form a group if they are of one kind, wave and `traits`, and are given the very same
        list. So `traits` must hold whatever else decides which edges there are.
        """
        for _, edges in self.edges_by_other(member, others, connect, traits):
            yield from edges

    def edges_by_other(
        self,
        member: ResourceId,
        others: Sequence[Other],
        connect: Callable[[Other], Iterable[Dependency]],
        traits: Hashable,
        is_mutual: bool = False,
    ) -> list[tuple[Other, list[Dependency]]]:
        """With `is_mutual`, the members need each other and run already, so no hub orders them."""
        if self._keeps_all or len(others) <= FEW:
            return [(other, list(connect(other))) for other in others]
        key = (id(others), member.type, self._schedule.first(member), traits)
        group = self._groups.get(key)
        if group and group.pairs >= MOST_PAIRS:
            if not is_mutual:
                group.thinned[member] = connect
            return [(others[place], list(connect(others[place]))) for place in group.samples]
        found = [(other, list(connect(other))) for other in others]
        if group is None:
            samples: dict[Hashable, int] = {}
            for place, (_, edges) in enumerate(found):
                samples.setdefault(frozenset(self._sort(edge, member) for edge in edges), place)
            every = [edge for _, edges in found for edge in edges]
            group = self._groups[key] = _Group(others, member, every, list(samples.values()))
        group.pairs += len(others)
        return found

    def _sort(self, edge: Dependency, member: ResourceId) -> Hashable:
        far = edge.needed if edge.dependent == member else edge.dependent
        position = self._schedule.first(far) if far in self._schedule.applies else None
        return edge.dependent == member, edge.needed == member, far.type, position, terms(edge)

    @property
    def left_some_out(self) -> bool:
        return any(group.pairs >= MOST_PAIRS for group in self._groups.values())

    def restore_cycles(self, edges: list[Dependency]) -> list[Dependency]:
        """A hub would blur a cycle that no order meets, so its members get all their edges back."""
        links = [link for hub in self.hubs() for link in hub.links() if link.binds]
        cycles = strict_cycles([e for e in edges if e.binds] + links) if links else []
        cyclic = {key for cycle in cycles for key in cycle}
        restored: list[Dependency] = []
        for group in self._groups.values():
            for member in sorted(cyclic.intersection(group.thinned)):
                connect = group.thinned.pop(member)
                restored += (edge for other in group.others for edge in connect(other))
        return restored

    def hubs(self) -> list[Hub]:
        """They stand for the edges that were left out, as far as those order anything."""
        found: list[Hub] = []
        for group in self._groups.values():
            if not group.thinned:
                continue
            ordering = [
                edge
                for edge in group.edges
                if edge.order is not Order.NONE
                and edge.dependent in self._schedule.applies
                and edge.needed in self._schedule.applies
            ]
            needs = [edge for edge in ordering if edge.dependent == group.first]
            needed = [edge for edge in ordering if edge.dependent != group.first]
            for are_dependents, side in ((True, needs), (False, needed)):
                for edges in grouped(side, lambda edge: edge.soft).values():
                    key = ResourceId("", "", "", str(len(found)))
                    found.append(Hub(key, list(group.thinned), edges, are_dependents))
        return found
