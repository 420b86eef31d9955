"""Solves for wave numbers within one phase. It knows nodes and edges, and nothing of Kubernetes.

The author's positions form ordered layers. Three passes follow:

1. Where a need points to a later layer, a minimum cut chooses between moving its prerequisites
   down and its dependants up.
2. Within a layer, the graph is condensed, and longest paths over the strict edges give levels.
3. The (layer, level) slots get rising numbers that leave most nodes' numbers as they are.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from graphlib import TopologicalSorter
from itertools import pairwise
from typing import NamedTuple, TypeVar

from planner.analysis.graph.directed import (
    Graph,
    add,
    circles,
    part,
    reached,
    reverse,
    strict_cycles,
)
from planner.common.groups import grouped

Key = TypeVar("Key", bound=Hashable)
Slot = tuple[int, int]
#: Past this many soft edges in one cycle, the rest are given up untried.
_SOFT_TRIES = 300


class Node(NamedTuple):
    #: Its place in the author's order.
    layer: int
    #: The number that it has without a patch.
    wave: int
    #: What it costs to sync it earlier, or later, than its layer.
    down: int = 2
    up: int = 3
    #: What it costs to give it another number.
    renumber: int = 4
    #: It only passes edges on, and gets no number.
    is_hub: bool = False


def hub(layer: int) -> Node:
    return Node(layer, 0, down=0, up=0, renumber=0, is_hub=True)


class Edge(NamedTuple):
    dependent: Hashable
    needed: Hashable
    strict: bool
    #: Kept only if it closes no impossible cycle. Earlier soft edges win over later ones.
    soft: bool = False


def solve(nodes: Mapping[Key, Node], edges: Iterable[Edge]) -> dict[Key, int]:
    """Meets every edge but the strict ones inside a cycle. The order of `nodes` breaks ties."""
    index: dict[Hashable, int] = {key: number for number, key in enumerate(nodes)}
    listed = list(nodes.values())
    numbered = [(index[e.dependent], index[e.needed], e.strict, e.soft) for e in edges]
    graph = _feasible(len(listed), numbered)
    layers = _layers(graph, listed)
    slots: dict[int, Slot] = {}
    for layer, found in grouped(layers, layers.__getitem__).items():
        inner = graph if len(found) == len(graph) else part(graph, found)
        slots |= {node: (layer, level) for node, level in _levels(inner, listed).items()}
    slots = {node: slot for node, slot in slots.items() if not listed[node].is_hub}
    numbers = _numbers(slots, listed)
    return {key: numbers[slots[index[key]]] for key in nodes if index[key] in slots}


def _feasible(size: int, edges: list[tuple[int, int, bool, bool]]) -> Graph[int]:
    graph: Graph[int] = {node: {} for node in range(size)}
    for dependent, needed, strict, soft in edges:
        if not soft:
            add(graph, dependent, needed, strict)
    for cycle in strict_cycles(graph):
        for node in cycle:
            graph[node] |= dict.fromkeys(cycle.intersection(graph[node]), False)
    wishes = [edge[:3] for edge in edges if edge[3]]
    hopeful = part(graph, graph) if wishes else {}
    for wish in wishes:
        add(hopeful, *wish)
    cycles = strict_cycles(hopeful)
    cycle_of = {node: number for number, cycle in enumerate(cycles) for node in cycle}
    doubtful = defaultdict(list)
    for wish in wishes:
        if wish[0] in cycle_of and cycle_of[wish[0]] == cycle_of.get(wish[1]):
            doubtful[cycle_of[wish[0]]].append(wish)
        else:
            add(graph, *wish)
    for number, tried in doubtful.items():
        inner = part(graph, cycles[number])
        for wish in tried[:_SOFT_TRIES]:
            add(trial := part(inner, inner), *wish)
            if not strict_cycles(trial):
                inner = trial
                add(graph, *wish)
    return graph


def _layers(graph: Graph[int], nodes: list[Node]) -> dict[int, int]:
    at = {number: node.layer for number, node in enumerate(nodes)}
    for here, above in pairwise(sorted(set(at.values()))):
        if broken := [(a, b) for a in graph for b in graph[a] if at[a] <= here < at[b]]:
            early = reverse(part(graph, (node for node in at if at[node] == here)))
            late = part(graph, (node for node in at if at[node] > here))
            dependants = reached((a for a, _ in broken), early)
            needed = reached((b for _, b in broken), late)
            low = _cheapest_to_be_low(graph, dependants, needed, nodes)
            at |= dict.fromkeys(needed & low, here) | dict.fromkeys(dependants - low, above)
    return at


def _cheapest_to_be_low(
    graph: Graph[int], dependants: set[int], needed: set[int], nodes: list[Node]
) -> set[int]:
    import networkx

    low, high, inner = -1, -2, part(graph, sorted(dependants | needed))
    # Edges without a capacity cannot be cut.
    network: networkx.DiGraph[int] = networkx.DiGraph({a: list(inner[a]) for a in inner})
    for node in sorted(dependants):
        network.add_edge(low, node, capacity=nodes[node].up)
    for node in sorted(needed):
        network.add_edge(node, high, capacity=nodes[node].down)
    return set(networkx.minimum_cut(network, low, high)[1][0])


def _levels(graph: Graph[int], nodes: list[Node]) -> dict[int, int]:
    """Level 0 is the layer itself. Each connected part keeps there whatever is dearest to move."""
    levels, back = dict[int, int](), reverse(graph)
    for first in (node for node in graph if node not in levels):
        members = reached([first], graph, back)
        if not any(strict for node in members for strict in graph[node].values()):
            levels |= dict.fromkeys(members, 0)
            continue
        group, dag = _condensed(part(graph, members))
        flipped = [{n: -level for n, level in option.items()} for option in _options(reverse(dag))]

        def cost(option: dict[int, int], group: dict[int, int] = group) -> tuple[int, int]:
            moves = [(option[group[node]], nodes[node]) for node in group if option[group[node]]]
            return sum(n.up if level > 0 else n.down for level, n in moves), max(option.values())

        best = min([*_options(dag), *flipped], key=cost)
        levels |= {node: best[group[node]] for node in members}
    return levels


def _condensed(graph: Graph[int]) -> tuple[dict[int, int], Graph[int]]:
    """The number of each node's circle, and the graph of those."""
    group = {node: number for number, nodes in enumerate(circles(graph)) for node in nodes}
    dag: Graph[int] = {number: {} for number in group.values()}
    for a, needs in graph.items():
        for b in (b for b in needs if group[a] != group[b]):
            add(dag, group[a], group[b], needs[b])
    return group, dag


def _options(dag: Graph[int]) -> list[dict[int, int]]:
    """For each depth: deeper nodes rise above level 0, and the rest sink only if they must."""
    order, back = list(TopologicalSorter(dag).static_order()), reverse(dag)
    depth: dict[int, int] = {}
    for node in order:
        depth[node] = max((depth[b] + strict for b, strict in dag[node].items()), default=0)
    options = []
    for anchor in range(max(depth.values()) + 1):
        level: dict[int, int] = {}
        for node in reversed(order):
            ceilings = [level[a] - strict for a, strict in back[node].items()]
            level[node] = min([max(depth[node] - anchor, 0), *ceilings])
        options.append(level)
    return options


def _numbers(slots: dict[int, Slot], nodes: list[Node]) -> dict[Slot, int]:
    """A heaviest rising subsequence, with room left for the slots between two kept numbers."""
    ordered = sorted(set(slots.values()))
    rank = {slot: number for number, slot in enumerate(ordered)}
    kept: Counter[tuple[int, int]] = Counter()
    for node, slot in slots.items():
        stayed = slot == (nodes[node].layer, 0)
        kept[rank[slot], nodes[node].wave] += nodes[node].renumber * (3 if stayed else 2)
    chains: list[tuple[int, list[tuple[int, int]]]] = []
    for place, wave in sorted(kept):
        fitting = (c for c in chains if 0 < place - c[1][-1][0] <= wave - c[1][-1][1])
        weight, chain = max(fitting, default=(0, []))
        chains.append((weight + kept[place, wave], [*chain, (place, wave)]))
    fixed = dict(max(chains, default=(0, []))[1])
    numbers: list[int] = []
    for place in range(len(ordered)):
        following = numbers[-1] + 1 if numbers else fixed[min(fixed)] - min(fixed)
        numbers.append(fixed.get(place, following))
    return dict(zip(ordered, numbers, strict=True))
