"""How the Applications of one change, on one cluster, bear on each other."""

from collections.abc import Sequence
from dataclasses import replace

from planner.analysis.diff.removals import (
    narrowed_crds,
    removed_keys,
    removed_labels,
    removed_ports,
)
from planner.analysis.states import States
from planner.kube.inventory import Inventory
from planner.kube.policies.enforcing import is_policy
from planner.model.release import Neighbour, Upgrade


def looks_outward(upgrade: Upgrade) -> bool:
    """Whether it gives an object up, or asks for something that it did not ask for before."""
    states = States(upgrade)
    old, new = states.old, states.desired
    fresh = any(r.id not in old or old[r.id].version != r.version for r in new)
    takes_away = (narrowed_crds, removed_keys, removed_ports, removed_labels)
    return (
        fresh
        or bool(states.removed)
        or not new.referrers.keys() <= old.referrers.keys()
        or any(any(True for _ in find(states)) for find in takes_away)
    )


def among(upgrade: Upgrade, beside: Sequence[Upgrade]) -> Upgrade:
    """An object that comes over from another Application is in the cluster already."""
    has_policies = any(is_policy(kind) for other in beside for kind in other.old.objects.by_kind)
    if not beside or not (has_policies or looks_outward(upgrade)):
        return upgrade
    others = tuple(Neighbour(o.new.name, o.old.objects, States(o).desired) for o in beside)
    fresh = [r.id for r in upgrade.new.objects if r.id not in upgrade.old.objects]
    arriving = [other.old[key] for other in others for key in fresh if key in other.old]
    live = Inventory([*arriving, *upgrade.cluster.live])
    return replace(upgrade, cluster=replace(upgrade.cluster, live=live, neighbours=others))
