"""Solves for wave numbers within one phase. It knows nodes and edges, and nothing of Kubernetes.

The author's positions form ordered layers. Three passes follow:

1. Where a need points to a later layer, a minimum cut chooses between moving its prerequisites
   down and its dependants up.
2. Within a layer, the graph is condensed, and longest paths over the strict edges give levels.
3. The (layer, level) slots get rising numbers that leave most nodes' numbers as they are.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple, TypeVar

import networkx as nx

from planner.analysis.graph.cycles import strict_cycles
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
        members = set(found)
        inner = graph if len(members) == len(graph) else _part(graph, members)
        slots |= {node: (layer, level) for node, level in _levels(inner, listed).items()}
    slots = {node: slot for node, slot in slots.items() if not listed[node].is_hub}
    numbers = _numbers(slots, listed)
    return {key: numbers[slots[index[key]]] for key in nodes if index[key] in slots}


def _part(graph: "nx.DiGraph[int]", members: set[int]) -> "nx.DiGraph[int]":
    part: nx.DiGraph[int] = nx.DiGraph()
    part.add_nodes_from(sorted(members))
    part.add_edges_from(edge for edge in graph.edges(list(part), data=True) if edge[1] in members)
    return part


def _add(graph: "nx.DiGraph[int]", dependent: int, needed: int, strict: bool) -> None:
    already = graph.has_edge(dependent, needed) and graph.edges[dependent, needed]["strict"]
    graph.add_edge(dependent, needed, strict=strict or already)


def _strict_edges(graph: "nx.DiGraph[int]", members: set[int]) -> list[tuple[int, int]]:
    return [(a, b) for a, b, data in graph.edges(members, True) if data["strict"] and b in members]


def _strict_cycles(graph: "nx.DiGraph[int]") -> list[set[int]]:
    edges = graph.edges(data=True)
    return strict_cycles(graph, ((a, b) for a, b, data in edges if data["strict"] and a != b))


def _feasible(size: int, edges: list[tuple[int, int, bool, bool]]) -> "nx.DiGraph[int]":
    graph: nx.DiGraph[int] = nx.DiGraph()
    graph.add_nodes_from(range(size))
    for dependent, needed, strict, soft in edges:
        if not soft:
            _add(graph, dependent, needed, strict)
    for cycle in _strict_cycles(graph):
        inside = [edge for edge in graph.edges(cycle) if edge[1] in cycle]
        graph.add_edges_from(inside, strict=False)
    wishes = [edge[:3] for edge in edges if edge[3]]
    hopeful = graph.copy() if wishes else graph
    for wish in wishes:
        _add(hopeful, *wish)
    cycles = _strict_cycles(hopeful) if wishes else []
    cycle_of = {node: number for number, cycle in enumerate(cycles) for node in cycle}
    doubtful = defaultdict(list)
    for wish in wishes:
        if wish[0] in cycle_of and cycle_of[wish[0]] == cycle_of.get(wish[1]):
            doubtful[cycle_of[wish[0]]].append(wish)
        else:
            _add(graph, *wish)
    for number, tried in doubtful.items():
        inner = _part(graph, cycles[number])
        for wish in tried[:_SOFT_TRIES]:
            _add(trial := inner.copy(), *wish)
            if not _strict_cycles(trial):
                inner = trial
                _add(graph, *wish)
    return graph


def _layers(graph: "nx.DiGraph[int]", nodes: list[Node]) -> dict[int, int]:
    at = {number: node.layer for number, node in enumerate(nodes)}
    low, high = -1, -2
    for here, above in nx.utils.pairwise(sorted(set(at.values()))):
        broken = [(a, b) for a, b in graph.edges if at[a] <= here < at[b]]
        if not broken:
            continue
        early = _part(graph, {node for node in at if at[node] == here}).reverse(copy=False)
        late = _part(graph, {node for node in at if at[node] > here})
        dependants = {
            n for level in nx.bfs_layers(early, list({a for a, _ in broken})) for n in level
        }
        needed = {n for level in nx.bfs_layers(late, list({b for _, b in broken})) for n in level}
        network = _part(graph, dependants | needed)  # Edges without a capacity cannot be cut.
        for node in sorted(dependants):
            network.add_edge(low, node, capacity=nodes[node].up)
        for node in sorted(needed):
            network.add_edge(node, high, capacity=nodes[node].down)
        _, (stay_low, go_high) = nx.minimum_cut(network, low, high)
        at |= dict.fromkeys(needed & stay_low, here) | dict.fromkeys(dependants & go_high, above)
    return at


def _levels(graph: "nx.DiGraph[int]", nodes: list[Node]) -> dict[int, int]:
    """Level 0 is the layer itself. Each connected part keeps there whatever is dearest to move."""
    levels = dict.fromkeys(graph, 0)
    for members in nx.weakly_connected_components(graph):
        strict = _strict_edges(graph, members)
        if not strict:
            continue
        dag = nx.condensation(_part(graph, members))
        group: dict[int, int] = dag.graph["mapping"]
        nx.set_edge_attributes(dag, 0, "gap")
        dag.add_edges_from(((group[a], group[b]) for a, b in strict), gap=1)
        flipped = [{n: -level for n, level in option.items()} for option in _options(dag.reverse())]

        def cost(option: dict[int, int], group: dict[int, int] = group) -> tuple[int, int]:
            moves = [(option[group[node]], nodes[node]) for node in group if option[group[node]]]
            return sum(n.up if level > 0 else n.down for level, n in moves), max(option.values())

        best = min([*_options(dag), *flipped], key=cost)
        levels |= {node: best[group[node]] for node in members}
    return levels


def _options(dag: "nx.DiGraph[int]") -> list[dict[int, int]]:
    """For each depth: deeper nodes rise above level 0, and the rest sink only if they must."""
    order = list(nx.topological_sort(dag))
    depth: dict[int, int] = {}
    for node in reversed(order):
        depth[node] = max((depth[b] + edge["gap"] for b, edge in dag.succ[node].items()), default=0)
    options = []
    for anchor in range(max(depth.values()) + 1):
        level: dict[int, int] = {}
        for node in order:
            ceilings = [level[a] - edge["gap"] for a, edge in dag.pred[node].items()]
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
