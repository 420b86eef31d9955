"""Each workload beside the one that it takes over from, down to containers and volumes."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property

from planner.analysis.states import States
from planner.argocd import annotations
from planner.argocd.diff import deltas
from planner.common.groups import paired
from planner.kube import pods, volumes
from planner.kube.containers import Container, containers_of, main_container, ports_of
from planner.kube.resource import Resource, ResourceId
from planner.kube.volumes import Store
from planner.model.release import Rename
from planner.yamlio.fields import within


@dataclass(frozen=True, eq=False)
class WorkloadUpdate:
    old: Resource
    new: Resource
    #: The new name of each claim that is renamed.
    claims: Mapping[str, str]

    @cached_property
    def pods_change(self) -> bool:
        if pods.template(self.old) == pods.template(self.new):
            return False
        if self.old.type != self.new.type:
            return True
        at = pods.template_path(self.new)
        return any(within(delta.path, at) for delta in deltas(self.old, self.new))

    @property
    def replaces_pods(self) -> bool:
        return self.old.id != self.new.id or annotations.is_hook(self.new) or self.pods_change

    @property
    def moves_a_port(self) -> bool:
        was, now = ports_of(self.old).keys(), ports_of(self.new).keys()
        return bool(was - now and now - was)

    @cached_property
    def containers(self) -> list[tuple[Container, Container]]:
        """By name, then by image, then the two main ones."""
        mains = (main_container(self.old), main_container(self.new))
        found = paired(
            containers_of(self.old),
            containers_of(self.new),
            lambda container: container.name,
            lambda container: (container.is_init, container.image.name),
            lambda container: container in mains or None,
        )
        return [(found[now], now) for now in containers_of(self.new) if now in found]

    @cached_property
    def stores(self) -> dict[Store, Store]:
        """Each old store whose files the new pods have, or are meant to be handed."""
        had, has = (set(volumes.stores(side).values()) for side in (self.old, self.new))
        kept = {}
        for store in sorted(had):
            is_claim = store.source == volumes.CLAIM
            renamed = store._replace(name=self.claims.get(store.name, "") if is_claim else "")
            if found := has & {store} or has & {renamed}:
                kept[store] = found.pop()
        gone, come = had - kept.keys(), has - set(kept.values())
        if len(gone) == len(come) == 1 and {s.source for s in gone | come} == {volumes.TEMPLATE}:
            kept[gone.pop()] = come.pop()
        return kept

    def shared_stores(self, old: Container, new: Container) -> list[Store]:
        """Those that the old container could write, and that the new one mounts."""
        had, has = volumes.stores(self.old), volumes.stores(self.new)
        written = {had.get(mount.volume) for mount in old.mounts if not mount.read_only}
        read = {has.get(mount.volume) for mount in new.mounts}
        return [store for store, kept in self.stores.items() if store in written and kept in read]


def workload_updates(
    states: States, renames: Mapping[ResourceId, Rename]
) -> dict[ResourceId, WorkloadUpdate]:
    """By the new id."""
    claims: dict[str, dict[str, str]] = {}
    for old_id, new_id, _ in renames.values():
        if old_id.kind == "PersistentVolumeClaim":
            claims.setdefault(old_id.namespace, {})[old_id.name] = new_id.name
    running = [old for old in states.old.workloads if annotations.phases(old)]
    pairs = {old.id: old for old in running if old.id in states.desired}
    gone = [old for old in running if old.id not in pairs]
    come = [new for new in states.desired.workloads if new.id not in pairs]
    pairs |= {new.id: old for new, old in _successors(gone, come, renames).items()}
    return {
        key: WorkloadUpdate(pairs[key], states.desired[key], claims.get(key.namespace, {}))
        for key in sorted(pairs)
    }


def _successors(
    gone: list[Resource], come: list[Resource], renames: Mapping[ResourceId, Rename]
) -> dict[Resource, Resource]:
    """A Deployment that becomes a StatefulSet is no rename, and yet it is the same program."""

    def by_name(workload: Resource) -> Hashable:
        return workload.id[2:], pods.keeps_running(workload)

    def by_rename(workload: Resource) -> Hashable:
        return renames[workload.id].new if workload.id in renames else workload.id

    def by_store(workload: Resource) -> Hashable:
        stores = frozenset(volumes.stores(workload).values())
        return (workload.id.namespace, stores) if stores and pods.keeps_running(workload) else None

    def by_image(workload: Resource) -> Hashable:
        place = (workload.id.namespace, pods.image_names(workload))
        return place if pods.keeps_running(workload) else None

    return paired(gone, come, by_name, by_rename, by_store, by_image)
