"""Gives each object a phase and a wave, and says so as annotation patches."""

from collections.abc import Mapping

from planner.argocd import annotations
from planner.argocd.annotations import HOOK, SYNC_WAVE, Phase, Position
from planner.graph import waves
from planner.graph.need import Need, Order
from planner.graph.replay import Replay
from planner.kube import kinds, pods
from planner.kube.references import references
from planner.kube.resource import Resource, ResourceId
from planner.model.plan import Patch

#: More pairs of a Job and a workload than this are left to the layers alone to keep in order.
_MOST_PAIRS = 20_000
_IMMOVABLE = 10**6

Origins = Mapping[ResourceId, Position]


def declared(resource: Resource) -> Position:
    return Position(annotations.phases(resource)[0], annotations.wave(resource))


def place(replay: Replay, authors: Origins) -> dict[ResourceId, Patch]:
    """`authors` has each object's position before any patch made a hook an ordinary object."""
    desired = replay.upgrade.desired
    origins = {resource.id: authors[resource.id] for resource in desired if not resource.by_olm}
    needs = [n for n in replay.needs if n.order is not Order.NONE and {*n[:2]} <= origins.keys()]
    phases = _phases(replay, origins, [need for need in needs if need.binds])
    positions: dict[ResourceId, Position] = {}
    for phase in Phase:
        members = {key: origins[key] for key in origins if phases[key] is phase}
        numbers = _waves(replay, members, needs, phase)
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
            patches[key] = Patch(str(key), changes, _reason(key, replay, origins, positions))
    return patches


def _runs(resource: Resource) -> bool:
    """Whether the author's order is likely to be about it: it runs code, or makes something run."""
    return pods.starts_pods(resource) or resource.id.group not in kinds.BUILTIN_GROUPS


def _phases(replay: Replay, origins: Origins, needs: list[Need]) -> dict[ResourceId, Phase]:
    """An ordinary object cannot leave the Sync phase, so a hook on the wrong side comes into it."""
    desired = replay.upgrade.desired
    phases = {key: declared(desired[key]).phase for key in origins}
    jobs = [
        key for key in origins if phases[key] is not Phase.Sync and pods.runs_once(desired[key])
    ]
    while True:
        moving = {
            key
            for need in needs
            if phases[need.needer] < phases[need.needed]
            for key in need[:2]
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
            for n in needs
            if origins[n.needer].phase < origins[n.needed].phase or n.needer in left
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


def _waves(replay: Replay, members: Origins, needs: list[Need], phase: Phase) -> dict[object, int]:
    upgrade = replay.upgrade
    fixed = {
        key: position
        for key, position in replay.schedule.prunes.items()
        if phase is Phase.Sync
        and not upgrade.policy.enabled("PruneLast=true", upgrade.as_live(upgrade.old[key]))
    }
    layers = {at: n for n, at in enumerate(sorted({*members.values(), *fixed.values()}))}
    nodes: dict[object, waves.Node] = {}
    for key, origin in members.items():
        resource, old = upgrade.desired[key], upgrade.old.get(key)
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
    inside = [need for need in needs if need.needer in members and need.needed in members]
    edges = [waves.Edge(n.needer, n.needed, n.order is Order.BEFORE) for n in inside if not n.soft]
    runners = [key for key in members if _runs(upgrade.desired[key])]
    jobs = [key for key in runners if pods.runs_once(upgrade.desired[key])]
    for job in jobs if len(jobs) * len(runners) <= _MOST_PAIRS else ():
        for other in (key for key in runners if members[key] != members[job]):
            earlier, later = sorted((job, other), key=members.__getitem__)
            edges.append(waves.Edge(later, earlier, strict=True, soft=True))
    edges += [
        waves.Edge(need.needer, need.needed, strict=False, soft=True)
        for need in inside
        if need.soft and members[need.needed] <= members[need.needer]
    ]
    return waves.solve(nodes, edges)


def _reason(key: ResourceId, replay: Replay, origins: Origins, placed: Origins) -> str:
    """The need that best explains the move."""
    later = placed[key] > origins[key]
    own = [need for need in replay.needs_of.get(key, ()) if need.needed in placed]
    others = [need for need in replay.needers.get(key, ()) if need.needer in placed]

    def pressing(need: Need) -> bool:
        """Whether the need would be broken if this object had stayed."""
        needer, needed = (origins[k] if k == key else placed[k] for k in need[:2])
        return needed > needer or (needed == needer and need.order is Order.BEFORE)

    candidates = [
        n for n in (own if later else others) if n.order is not Order.NONE and pressing(n)
    ]
    if not candidates:
        return "Keeps its place in the order of the other objects."
    need = min(
        candidates, key=lambda need: (need.soft, not need.certain, need.order is not Order.BEFORE)
    )
    return f"It {need.reason}." if later else f"{need.needer.shown} {need.reason}."
