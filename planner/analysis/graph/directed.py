"""Directed graphs as plain dicts. Most plans need no more, and networkx is slow to load."""

from collections.abc import Hashable, Iterable
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

T = TypeVar("T", bound=Hashable)
#: For each node, what it needs, and whether that must come strictly first.
Graph = dict[T, dict[T, bool]]


def add(graph: Graph[T], dependent: T, needed: T, strict: bool) -> None:
    graph.setdefault(needed, {})
    needs = graph.setdefault(dependent, {})
    needs[needed] = strict or needs.get(needed, False)


def part(graph: Graph[T], members: Iterable[T]) -> Graph[T]:
    inside = dict.fromkeys(members)
    return {a: {b: strict for b, strict in graph[a].items() if b in inside} for a in inside}


def reverse(graph: Graph[T]) -> Graph[T]:
    found: Graph[T] = {node: {} for node in graph}
    for dependent, needs in graph.items():
        for needed, strict in needs.items():
            found[needed][dependent] = strict
    return found


def reached(starts: Iterable[T], *graphs: Graph[T]) -> set[T]:
    found = set(waiting := list(starts))
    for node in waiting:
        fresh = {other for graph in graphs for other in graph[node]} - found
        found |= fresh
        waiting += fresh
    return found


def circles(graph: Graph[T]) -> list[set[T]]:
    """Its strongly connected components."""
    try:
        return [{node} for node in TopologicalSorter(graph).static_order()]
    except CycleError:
        import networkx

        listed = {node: list(needs) for node, needs in graph.items()}
        return list(networkx.strongly_connected_components(networkx.DiGraph(listed)))


def strict_cycles(graph: Graph[T]) -> list[set[T]]:
    """The nodes of each cycle in which something must come strictly first."""
    return [
        nodes
        for nodes in circles(graph)
        if any(strict and b in nodes for a in nodes for b, strict in graph[a].items())
    ]
