"""Gives each object a phase and a wave, and says so as annotation patches."""

from collections.abc import Iterable, Mapping
from itertools import product

from planner.analysis.graph import waves
from planner.analysis.graph.replay import Replay
from planner.argocd import annotations
from planner.argocd.annotations import HOOK, SYNC_WAVE, Phase, Position
from planner.kube import kinds, pods
from planner.kube.inventory import Inventory
from planner.kube.references import references
from planner.kube.resource import Resource, ResourceId
from planner.model.dependency import Dependency, Order
from planner.model.plan import Patch

#: More pairs of a Job and a workload than this are left to the layers alone to keep in order.
_MOST_PAIRS = 20_000
_IMMOVABLE = 10**6

Origins = Mapping[ResourceId, Position]


def declared(resource: Resource) -> Position:
    return Position(annotations.phases(resource)[0], annotations.wave(resource))


def place(replay: Replay, authors: Origins) -> dict[ResourceId, Patch]:
    """`authors` has each object's position before any patch made a hook an ordinary object."""
    desired = replay.states.desired
    origins = {resource.id: authors[resource.id] for resource in desired}
    dependencies = [edge for edge in replay.dependencies if edge.order is not Order.NONE]
    phases = _phases(replay, origins, [edge for edge in dependencies if edge.binds])
    positions: dict[ResourceId, Position] = {}
    for phase in Phase:
        members = {key: origins[key] for key in origins if phases[key] is phase}
        numbers = _waves(replay, members, dependencies, phase)
        positions |= {key: Position(phase, numbers[key]) for key in members}
    patches = {}
    for key, position in positions.items():
        was, changes = declared(desired[key]), {}
        if position.phase != was.phase:
            others = [p.name for p in annotations.phases(desired[key])[1:]]
            words = annotations.words(desired[key], HOOK)
            others += [word for word in words if word not in Phase.__members__]
            changes[HOOK] = ",".join(dict.fromkeys(["Sync", *others]))
        if position.wave != was.wave:
            changes[SYNC_WAVE] = str(position.wave)
        if changes:
            patches[key] = Patch(key, changes, _reason(key, replay, origins, positions))
    return patches


def _runs(resource: Resource) -> bool:
    """Whether the author's order is likely to be about it: it runs code, or makes something run."""
    return pods.starts_pods(resource) or resource.id.group not in kinds.BUILTIN_GROUPS


def _phases(
    replay: Replay, origins: Origins, dependencies: list[Dependency]
) -> dict[ResourceId, Phase]:
    """An ordinary object cannot leave the Sync phase, so a hook on the wrong side comes into it."""
    desired = replay.states.desired
    phases = {key: declared(desired[key]).phase for key in origins}
    hooks = (key for key in origins if phases[key] is not Phase.Sync)
    jobs = [key for key in hooks if pods.runs_once(desired[key])]
    while True:
        moving = {
            key
            for dependency in dependencies
            if phases[dependency.dependent] < phases[dependency.needed]
            for key in dependency[:2]
            if phases[key] is not Phase.Sync
        }
        moving |= _jobs_that_follow(jobs, phases, origins, dependencies)
        if not moving:
            return phases
        phases |= dict.fromkeys(moving, Phase.Sync)


def _jobs_that_follow(
    jobs: list[ResourceId],
    phases: dict[ResourceId, Phase],
    origins: Origins,
    edges: list[Dependency],
) -> set[ResourceId]:
    """Those after something that left PreSync, or before something that left PostSync unasked."""
    in_sync = (key for key in origins if phases[key] is Phase.Sync)
    left = {key for key in in_sync if origins[key].phase is not Phase.Sync}
    pulled = {
        e.needed
        for e in edges
        if origins[e.dependent].phase < origins[e.needed].phase or e.dependent in left
    }
    pre = [origins[key] for key in left if origins[key].phase is Phase.PreSync]
    post = [origins[key] for key in left - pulled if origins[key].phase is Phase.PostSync]
    first, last = min(pre, default=None), max(post, default=None)

    def follows(job: ResourceId) -> bool:
        if phases[job] is Phase.PreSync:
            return first is not None and origins[job] >= first
        return phases[job] is Phase.PostSync and last is not None and origins[job] < last

    return set(filter(follows, jobs))


def _node(
    resource: Resource, layer: int, origin: Position, phase: Phase, uses_pruned: bool
) -> waves.Node:
    chosen = origin != (Phase.Sync, 0)
    if pods.starts_pods(resource):
        down, up = (20, 21) if chosen else (6, 3)
    else:
        down, up = (4, 5) if chosen else (2, 3)
    # Later than now, it would still be using what the sync has already pruned.
    up += 40 if uses_pruned else 0
    patched_anyway = origin.phase is not phase
    return waves.Node(layer, annotations.wave(resource), down, up, 1 if patched_anyway else 100)


def _waves(
    replay: Replay, members: Origins, dependencies: list[Dependency], phase: Phase
) -> dict[object, int]:
    states = replay.states
    fixed = {
        key: position
        for key, position in replay.schedule.prunes.items()
        if phase is Phase.Sync
        and not states.policy.enabled("PruneLast=true", states.as_live(states.old[key]))
    }
    layers = {at: n for n, at in enumerate(sorted({*members.values(), *fixed.values()}))}
    nodes: dict[object, waves.Node] = {}
    for key, origin in members.items():
        old = states.old.get(key)
        uses_pruned = old is not None and any(ref.target in fixed for ref in references(old))
        nodes[key] = _node(states.desired[key], layers[origin], origin, phase, uses_pruned)
    for position in sorted(set(fixed.values())):
        nodes[position] = waves.Node(
            layers[position], position.wave, _IMMOVABLE, _IMMOVABLE, _IMMOVABLE
        )
    origins, dependencies = dict(members), list(dependencies)
    for hub in replay.hubs:
        if present := [members[key] for key in hub.members if key in members]:
            origins[hub.id] = min(present) if hub.are_dependents else max(present)
            nodes[hub.id] = waves.hub(layers[origins[hub.id]])
            dependencies += hub.links()
    of_jobs = _order_of_jobs(members, states.desired)
    return waves.solve(nodes, _edges(dependencies, origins, of_jobs))


def _edges(
    dependencies: list[Dependency], origins: Origins, of_jobs: Iterable[waves.Edge]
) -> list[waves.Edge]:
    inside = [edge for edge in dependencies if edge.dependent in origins and edge.needed in origins]
    hard = (waves.Edge(*edge[:2], edge.order is Order.BEFORE) for edge in inside if not edge.soft)
    kept = (e for e in inside if e.soft and origins[e.needed] <= origins[e.dependent])
    return [*hard, *of_jobs, *(waves.Edge(*edge[:2], strict=False, soft=True) for edge in kept)]


def _order_of_jobs(members: Origins, desired: Inventory) -> list[waves.Edge]:
    """Each Job keeps its side of whatever else runs."""
    runners = [key for key in members if _runs(desired[key])]
    jobs = [key for key in runners if pods.runs_once(desired[key])]
    if len(jobs) * len(runners) > _MOST_PAIRS:
        return []
    edges = []
    for job, other in product(jobs, runners):
        if members[job] != members[other]:
            earlier, later = sorted((job, other), key=members.__getitem__)
            edges.append(waves.Edge(later, earlier, strict=True, soft=True))
    return edges


def _reason(key: ResourceId, replay: Replay, origins: Origins, placed: Origins) -> str:
    """The need that best explains the move."""
    later = placed[key] > origins[key]
    related = (replay.dependencies_of if later else replay.dependents).get(key, ())

    def pressing(dependency: Dependency) -> bool:
        """Whether the need would be broken if this object had stayed."""
        dependent, needed = (origins[k] if k == key else placed[k] for k in dependency[:2])
        return needed > dependent or (needed == dependent and dependency.order is Order.BEFORE)

    candidates = [edge for edge in related if edge.order is not Order.NONE and pressing(edge)]
    if not candidates:
        return "Keeps its place in the order of the other objects."
    edge = min(candidates, key=lambda e: (e.soft, not e.certain, e.order is not Order.BEFORE))
    return f"{'It' if later else edge.dependent.shown} {edge.reason}."
