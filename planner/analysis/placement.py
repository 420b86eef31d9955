"""Gives each object a phase and a wave, and says so as annotation patches."""

from collections.abc import Mapping

from planner.analysis import waves
from planner.analysis.replay import Replay
from planner.argocd import annotations
from planner.argocd.annotations import HOOK, SYNC_WAVE, Phase, Position
from planner.kube import kinds, pods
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
    dependencies = [
        n for n in replay.dependencies if n.order is not Order.NONE and {*n[:2]} <= origins.keys()
    ]
    phases = _phases(
        replay, origins, [dependency for dependency in dependencies if dependency.binds]
    )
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
            others += [
                word
                for word in annotations.words(desired[key], HOOK)
                if word not in Phase.__members__
            ]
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
    jobs = [
        key for key in origins if phases[key] is not Phase.Sync and pods.runs_once(desired[key])
    ]
    while True:
        moving = {
            key
            for dependency in dependencies
            if phases[dependency.dependent] < phases[dependency.needed]
            for key in dependency[:2]
            if phases[key] is not Phase.Sync
        }
        # A Job that ran after something which left PreSync, or before something which left
        # PostSync of its own accord, follows it.
        left = [
            key
            for key in origins
            if phases[key] is Phase.Sync and origins[key].phase is not Phase.Sync
        ]
        pulled = {
            n.needed
            for n in dependencies
            if origins[n.dependent].phase < origins[n.needed].phase or n.dependent in left
        }
        pre = [origins[key] for key in left if origins[key].phase is Phase.PreSync]
        post = [
            origins[key]
            for key in left
            if origins[key].phase is Phase.PostSync and key not in pulled
        ]
        moving |= {
            job
            for job in jobs
            if (phases[job] is Phase.PreSync and pre and origins[job] >= min(pre))
            or (phases[job] is Phase.PostSync and post and origins[job] < max(post))
        }
        if not moving:
            return phases
        phases |= dict.fromkeys(moving, Phase.Sync)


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
        resource, old = states.desired[key], states.old.get(key)
        chosen = origin != (Phase.Sync, 0)
        if pods.starts_pods(resource):
            down, up = (20, 21) if chosen else (6, 3)
        else:
            down, up = (4, 5) if chosen else (2, 3)
        # Later than now, it would still be using what the sync has already pruned.
        if old and any(ref.target in fixed for ref in references(old)):
            up += 40
        patched_anyway = origin.phase is not phase
        nodes[key] = waves.Node(
            layers[origin], annotations.wave(resource), down, up, 1 if patched_anyway else 100
        )
    for position in sorted(set(fixed.values())):
        nodes[position] = waves.Node(layers[position], position.wave, *[_IMMOVABLE] * 3)
    inside = [
        dependency
        for dependency in dependencies
        if dependency.dependent in members and dependency.needed in members
    ]
    edges = [
        waves.Edge(n.dependent, n.needed, n.order is Order.BEFORE) for n in inside if not n.soft
    ]
    runners = [key for key in members if _runs(states.desired[key])]
    jobs = [key for key in runners if pods.runs_once(states.desired[key])]
    for job in jobs if len(jobs) * len(runners) <= _MOST_PAIRS else ():
        for other in (key for key in runners if members[key] != members[job]):
            earlier, later = sorted((job, other), key=members.__getitem__)
            edges.append(waves.Edge(later, earlier, strict=True, soft=True))
    edges += [
        waves.Edge(dependency.dependent, dependency.needed, strict=False, soft=True)
        for dependency in inside
        if dependency.soft and members[dependency.needed] <= members[dependency.dependent]
    ]
    return waves.solve(nodes, edges)


def _reason(key: ResourceId, replay: Replay, origins: Origins, placed: Origins) -> str:
    """The need that best explains the move."""
    later = placed[key] > origins[key]
    own = [
        dependency
        for dependency in replay.dependencies_of.get(key, ())
        if dependency.needed in placed
    ]
    others = [
        dependency
        for dependency in replay.dependents.get(key, ())
        if dependency.dependent in placed
    ]

    def pressing(dependency: Dependency) -> bool:
        """Whether the need would be broken if this object had stayed."""
        dependent, needed = (origins[k] if k == key else placed[k] for k in dependency[:2])
        return needed > dependent or (needed == dependent and dependency.order is Order.BEFORE)

    candidates = [
        n for n in (own if later else others) if n.order is not Order.NONE and pressing(n)
    ]
    if not candidates:
        return "Keeps its place in the order of the other objects."
    dependency = min(
        candidates,
        key=lambda dependency: (
            dependency.soft,
            not dependency.certain,
            dependency.order is not Order.BEFORE,
        ),
    )
    return (
        f"It {dependency.reason}."
        if later
        else f"{dependency.dependent.shown} {dependency.reason}."
    )
