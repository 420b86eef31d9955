"""How the Applications of one change, on one cluster, bear on each other."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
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
from planner.kube.resource import ResourceId
from planner.model.release import Neighbour, Upgrade

_FEW = 8
_WORD = re.compile(r"[a-z0-9-]+")
_ONLY_BY_NAME = ("ClusterRole", "ClusterRoleBinding", "Namespace")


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


class Reach:
    """Which of many upgrades can bear on each other, without a look at every pair.

    One bears on another only if that names a namespace or a role which it changes, or if either
    has something that acts on the whole cluster.
    """

    def __init__(self, upgrades: Mapping[int, Upgrade]) -> None:
        self._all, self._wide = sorted(upgrades), set[int]()
        self._near: dict[int, set[int]] = {number: set() for number in upgrades}
        owners: dict[str, list[int]] = defaultdict(list)
        for number, upgrade in upgrades.items() if len(upgrades) > _FEW else ():
            for word in _places(upgrade):
                owners[word].append(number)
        for number, upgrade in upgrades.items():
            sides = (upgrade.old.objects, upgrade.new.objects)
            text = repr([one.body for side in sides for one in side]) if owners else ""
            if not owners or "amespaceSelector" in text or _acts_on_all(upgrade):
                self._wide.add(number)
            for word in owners.keys() & {*_WORD.findall(text), *_places(upgrade)}:
                self._near[number].update(owners[word])
                for other in owners[word]:
                    self._near[other].add(number)

    def of(self, number: int) -> list[int]:
        near = self._all if number in self._wide else sorted(self._near[number] | self._wide)
        return [other for other in near if other != number]


def _changed(upgrade: Upgrade) -> Iterator[ResourceId]:
    old, new = upgrade.old.objects, upgrade.new.objects
    yield from (one.id for one in old if one.id not in new)
    yield from (one.id for one in new if one.id not in old or old[one.id].body != one.body)


def _places(upgrade: Upgrade) -> set[str]:
    homes = upgrade.old.objects.namespaces | upgrade.new.objects.namespaces
    named = (key.name for key in _changed(upgrade) if not key.namespace)
    return {max(_WORD.findall(name) or [name], key=len) for name in (*homes, *named)}


def _acts_on_all(upgrade: Upgrade) -> bool:
    return any(
        is_policy(key.type) or not (key.namespace or key.kind in _ONLY_BY_NAME)
        for key in _changed(upgrade)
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
