"""The cycles that no waves can satisfy: those in which something must come strictly first."""

from collections.abc import Hashable, Iterable
from itertools import pairwise
from typing import TypeVar

import networkx as nx

from planner.common.groups import grouped
from planner.kube.resource import ResourceId
from planner.model.dependency import Dependency, Order

T = TypeVar("T", bound=Hashable)


def strict_cycles(graph: "nx.DiGraph[T]", strict: Iterable[tuple[T, T]]) -> list[set[T]]:
    """The nodes of each. `strict` are among its edges."""
    components = list(nx.strongly_connected_components(graph))
    number = {node: n for n, nodes in enumerate(components) for node in nodes}
    found = {number[one] for one, needed in strict if number[one] == number[needed]}
    return [components[n] for n in sorted(found)]


def graph_of(edges: Iterable[Dependency]) -> "nx.DiGraph[ResourceId]":
    """Of two dependencies between the same objects, the later one is on the edge."""
    graph: nx.DiGraph[ResourceId] = nx.DiGraph()
    graph.add_edges_from((edge.dependent, edge.needed, {"dependency": edge}) for edge in edges)
    return graph


def closed_chains(edges: list[Dependency]) -> list[list[Dependency]]:
    """One for each cycle, starting with a strict edge."""
    strict = [edge for edge in edges if edge.order is Order.BEFORE]
    graph = graph_of(sorted(edges, key=lambda edge: (edge.certain, edge.order is Order.BEFORE)))
    cycles = strict_cycles(graph, (edge[:2] for edge in strict))
    cycle_of = {key: number for number, keys in enumerate(cycles) for key in keys}
    inside = (e for e in strict if cycle_of.get(e.dependent, -1) == cycle_of.get(e.needed))
    found = []
    for first, *_ in grouped(inside, lambda edge: cycle_of[edge.needed]).values():
        path = nx.shortest_path(graph, first.needed, first.dependent)
        found.append([first, *(graph.edges[step]["dependency"] for step in pairwise(path))])
    return sorted(found, key=lambda chain: chain[0].dependent)
