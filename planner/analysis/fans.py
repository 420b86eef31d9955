"""Keeps the graph small where many objects have the same edges to many others.

Think of a thousand ConfigMaps that pass the same forty webhooks. The first few get all their edges.
Each of the rest gets one edge of every sort, which is all that a replay tells apart. For what needs
whole paths, such as waves and cycles, a hub stands between the two sides.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from planner.argocd.schedule import Schedule
from planner.grouping import grouped
from planner.kube.resource import ResourceId
from planner.model.dependency import Dependency, Order

Other = TypeVar("Other")
#: With up to this many others, an object always gets all its edges.
FEW = 8
#: So do the members of a fan, until they make this many pairs with the others.
MOST_PAIRS = 500


@dataclass
class _Fan:
    others: Sequence[object]
    first: ResourceId
    #: Those of the first member.
    edges: list[Dependency]
    #: The place among the others of one of each sort.
    samples: list[int]
    pairs: int = 0
    #: The members that got only the samples.
    thinned: list[ResourceId] = field(default_factory=list)


@dataclass(frozen=True)
class Hub:
    """A node that is no object. Each of the members has each of the edges through it."""

    id: ResourceId
    members: list[ResourceId]
    #: As another object of the fan has them.
    edges: list[Dependency]
    #: False if the members are what is needed.
    are_dependents: bool

    def far_edges(self) -> list[Dependency]:
        """Between the hub and the others."""
        return self.edges_of(self.id)

    def near_edges(self) -> list[Dependency]:
        """Between the members and the hub."""
        link = Dependency(self.id, self.id, Order.NO_LATER, "", soft=self.edges[0].soft)
        if self.are_dependents:
            return [link._replace(dependent=member) for member in self.members]
        return [link._replace(needed=member) for member in self.members]

    def edges_of(self, member: ResourceId) -> list[Dependency]:
        if self.are_dependents:
            return [edge._replace(dependent=member) for edge in self.edges]
        return [edge._replace(needed=member) for edge in self.edges]


def terms(edge: Dependency) -> Hashable:
    """All of an edge but its ends and its wording."""
    return edge.order, edge.effect, edge.met, edge.certain, edge.soft


class Fans:
    def __init__(self, schedule: Schedule) -> None:
        self._schedule = schedule
        self._fans: dict[Hashable, _Fan] = {}

    def edges(
        self,
        member: ResourceId,
        others: Sequence[Other],
        connect: Callable[[Other], Iterable[Dependency]],
        traits: Hashable,
    ) -> Iterator[Dependency]:
        """`connect` gives the edges between the member and one of the others.

        Objects form a fan if they are of one kind, wave and `traits`, and are given the very same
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
    ) -> list[tuple[Other, list[Dependency]]]:
        if len(others) <= FEW:
            return [(other, list(connect(other))) for other in others]
        key = (id(others), member.type, self._schedule.first(member), traits)
        fan = self._fans.get(key)
        if fan and fan.pairs >= MOST_PAIRS:
            fan.thinned.append(member)
            return [(others[place], list(connect(others[place]))) for place in fan.samples]
        found = [(other, list(connect(other))) for other in others]
        if fan is None:
            samples: dict[Hashable, int] = {}
            for place, (_, edges) in enumerate(found):
                samples.setdefault(frozenset(self._sort(edge, member) for edge in edges), place)
            every = [edge for _, edges in found for edge in edges]
            fan = self._fans[key] = _Fan(others, member, every, list(samples.values()))
        fan.pairs += len(others)
        return found

    def _sort(self, edge: Dependency, member: ResourceId) -> Hashable:
        far = edge.needed if edge.dependent == member else edge.dependent
        position = self._schedule.first(far) if far in self._schedule.applies else None
        return edge.dependent == member, edge.needed == member, far.type, position, terms(edge)

    def hubs(self) -> list[Hub]:
        """They stand for the edges that were left out, as far as those order anything."""
        found: list[Hub] = []
        for fan in self._fans.values():
            if not fan.thinned:
                continue
            ordering = [
                edge
                for edge in fan.edges
                if edge.order is not Order.NONE
                and edge.dependent in self._schedule.applies
                and edge.needed in self._schedule.applies
            ]
            needs = [edge for edge in ordering if edge.dependent == fan.first]
            needed = [edge for edge in ordering if edge.dependent != fan.first]
            for are_dependents, side in ((True, needs), (False, needed)):
                for edges in grouped(side, lambda edge: edge.soft).values():
                    key = ResourceId("", "", "", str(len(found)))
                    found.append(Hub(key, fan.thinned, edges, are_dependents))
        return found
