"""The cycles that no waves can satisfy: those in which something must come strictly first."""

from collections.abc import Iterable
from itertools import pairwise

from planner.analysis.graph import directed
from planner.common.groups import grouped
from planner.kube.resource import ResourceId
from planner.model.dependency import Dependency, Order


def strict_cycles(edges: Iterable[Dependency]) -> list[set[ResourceId]]:
    graph: directed.Graph[ResourceId] = {}
    for edge in edges:
        directed.add(graph, edge.dependent, edge.needed, edge.order is Order.BEFORE)
    return directed.strict_cycles(graph)


def closed_chains(edges: list[Dependency]) -> list[list[Dependency]]:
    """One for each cycle, starting with a strict edge."""
    if not (cycles := strict_cycles(edges)):
        return []
    import networkx

    # Of two dependencies between the same objects, the stronger is told.
    told = {e[:2]: e for e in sorted(edges, key=lambda e: (e.certain, e.order is Order.BEFORE))}
    graph: networkx.DiGraph[ResourceId] = networkx.DiGraph(list(told))
    cycle_of = {key: number for number, keys in enumerate(cycles) for key in keys}
    strict = (edge for edge in edges if edge.order is Order.BEFORE)
    inside = (e for e in strict if cycle_of.get(e.dependent, -1) == cycle_of.get(e.needed))
    found = []
    for first, *_ in grouped(inside, lambda edge: cycle_of[edge.needed]).values():
        path = networkx.shortest_path(graph, first.needed, first.dependent)
        found.append([first, *(told[step] for step in pairwise(path))])
    return sorted(found, key=lambda chain: chain[0].dependent)
