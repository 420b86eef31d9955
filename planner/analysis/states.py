"""The cluster before and after the sync, and what the sync does in between."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from planner.analysis.controllers import Controllers
from planner.argocd import annotations, ignore
from planner.argocd.diff import deltas
from planner.argocd.prune import Removal, is_deleted_with_application, removal
from planner.argocd.schedule import Schedule
from planner.common import versions
from planner.kube import kinds
from planner.kube.inventory import Inventory
from planner.kube.resource import Resource, ResourceId
from planner.model.guide import Fact, StopFact
from planner.model.release import Upgrade
from planner.yamlio.fields import FieldPath


class Departure(NamedTuple):
    """The old Application is deleted: for good, or because it gets another name."""

    name: str
    #: It has the finalizer that deletes its objects with it.
    cascades: bool
    #: An Application takes its place, under another name or from another ApplicationSet.
    renamed: bool
    #: False if it goes only once someone prunes its parent.
    certain: bool


def first_names(applications: Iterable[tuple[str, Inventory]]) -> dict[ResourceId, str]:
    """For each object, the first of the Applications that has it."""
    found: dict[ResourceId, str] = {}
    for name, objects in applications:
        for resource in objects:
            found.setdefault(resource.id, name)
    return found


class States:
    def __init__(self, upgrade: Upgrade) -> None:
        self.upgrade, self.cluster = upgrade, upgrade.cluster
        self.old, self.new, self.live = upgrade.old.objects, upgrade.new.objects, self.cluster.live
        #: The new release is the one that is synced, so these are its own.
        self.policy, self.namespace = upgrade.new.policy, upgrade.new.namespace
        self.second_render, self.by_olm = upgrade.new.second_render, upgrade.new.by_olm
        self._ignored: dict[ResourceId, list[FieldPath]] = {}

    @property
    def application(self) -> ResourceId:
        """The resource of a finding that is about the upgrade as a whole."""
        return ResourceId(*kinds.APPLICATION, self.policy.home, self.upgrade.new.name)

    @cached_property
    def departure(self) -> Departure | None:
        old, new = self.upgrade.old.application, self.upgrade.new.application
        if old is None or (
            new and (new.name, new.application_set) == (old.name, old.application_set)
        ):
            return None
        return Departure(old.name, old.cascades, new is not None, old.is_pruned)

    @cached_property
    def desired(self) -> Inventory:
        """The objects of the new version that a sync applies."""
        applied = [resource for resource in self.new if annotations.phases(resource)]
        return self.new if len(applied) == len(self.new) else Inventory(applied)

    @cached_property
    def before(self) -> Inventory:
        """What is known to be in the cluster when the sync starts."""
        installed = [resource for resource in self.old if annotations.outlives_sync(resource)]
        if not self.live and len(installed) == len(self.old):
            return self.old
        return Inventory([*self.live, *installed])

    @cached_property
    def in_use(self) -> Inventory:
        """As `before`, with the old version's hooks that are there only during its syncs."""
        hooks = [r for r in self.old if r.id not in self.before and annotations.phases(r)]
        return Inventory([*self.before, *hooks]) if hooks else self.before

    @cached_property
    def removed(self) -> dict[ResourceId, Removal]:
        """What becomes of each object that the old version applied and the new one does not."""
        return {
            resource.id: self.removal_of(self.as_live(resource))
            for resource in self.old
            if annotations.outlives_sync(resource)
            and resource.id not in self.desired
            and not (resource.id in self.new and annotations.is_skipped(self.new[resource.id]))
        }

    @cached_property
    def becoming_hooks(self) -> dict[ResourceId, Removal]:
        """To Argo CD the ordinary object has left the manifests, so it is pruned like any other."""
        hooks = (new.id for new in self.desired if annotations.is_hook(new) and new.id in self.old)
        found = {key: self.removal_of(self.as_live(self.old[key])) for key in hooks}
        return {key: how for key, how in found.items() if how is not Removal.LEFT}

    @cached_property
    def adds_or_removes(self) -> bool:
        """Whether the Application is OutOfSync even if no object is compared."""
        is_added = (r.id not in self.before and not annotations.is_hook(r) for r in self.desired)
        leaving = {*self.removed.values(), *self.becoming_hooks.values()} - {Removal.LEFT}
        return any(is_added) or bool(leaving and self.policy.prune)

    @cached_property
    def pruned(self) -> dict[ResourceId, Removal]:
        """What this sync deletes, or leaves for the next sync that prunes."""
        going = (Removal.PRUNED, Removal.AWAITS_PRUNE)
        return {key: how for key, how in self.removed.items() if how in going}

    @cached_property
    def after(self) -> Inventory:
        """What is known to be in the cluster once the sync, and its prunes, are done."""
        owners = {(key.kind, key.name) for key in self.pruned}
        staying = [
            resource
            for resource in self.before
            if resource.id not in self.desired
            and resource.id not in self.pruned
            and owners.isdisjoint(resource.owners)
        ]
        return Inventory([*staying, *self.desired]) if staying else self.desired

    @cached_property
    def schedule(self) -> Schedule:
        leaving = self.removed | self.becoming_hooks
        tasks = [key for key, how in leaving.items() if how is not Removal.LEFT]
        prunes = [self.as_live(self.old[key]) for key in tasks]
        staying = {key for key in tasks if leaving[key] is not Removal.PRUNED}
        return Schedule(self.desired, prunes, self.policy, self.namespace, staying, self.skipped)

    @cached_property
    def skipped(self) -> set[ResourceId]:
        """What `ApplyOutOfSyncOnly` leaves alone: not applied, and not waited for."""
        if "ApplyOutOfSyncOnly=true" not in self.policy.options:
            return set()
        return {
            new.id
            for new in self.desired
            if (old := self.old.get(new.id))
            and not annotations.is_hook(new)
            and not annotations.is_hook(old)
            and old.annotations == new.annotations
            and all(ignore.covers(self.ignored(new), delta.path) for delta in deltas(old, new))
        }

    @cached_property
    def controllers(self) -> Controllers:
        return Controllers(self.desired)

    @cached_property
    def facts(self) -> list[Fact]:
        """What the guides say of the new release, as far as it holds when coming from the old."""
        return [fact for fact in self.upgrade.new.facts if self._holds(fact)]

    def _holds(self, fact: Fact) -> bool:
        old = self.upgrade.old.components.get(fact.component)
        if not fact.holds_from(old):
            return False
        if isinstance(fact, StopFact):
            new = self.upgrade.new.components[fact.component]
            return bool(old and versions.between(old, new, [fact.version]))
        return True

    def updated_crds(self) -> Iterator[tuple[Resource, Resource]]:
        """Each CRD of the cluster that the sync applies, as it is and as it will be."""
        for new in self.desired.of_kind(kinds.CRD):
            if old := self.before.get(new.id):
                yield old, new

    def object_named(self, kind: str, name: str) -> ResourceId | None:
        """Of the old version, or else of the new one."""
        return self._by_name.get((kind, name))

    @cached_property
    def _by_name(self) -> dict[tuple[str, str], ResourceId]:
        return {(r.id.kind, r.id.name): r.id for r in (*self.desired, *self.old)}

    def is_left_over(self, key: ResourceId) -> bool:
        return key in self.old and key not in self.desired

    def removal_of(self, live: Resource) -> Removal:
        is_managed = self.policy.namespace_metadata is not None
        if (
            is_managed
            and live.id == ResourceId(*kinds.NAMESPACE, "", self.namespace)
            and not self.departure
        ):
            return Removal.LEFT
        if self.departure is None:
            return removal(live, self.policy)
        if not self.departure.cascades or not is_deleted_with_application(live, self.policy):
            return Removal.LEFT
        return Removal.PRUNED if self.departure.certain else Removal.AWAITS_PRUNE

    def new_owner(self, key: ResourceId) -> str:
        """The other Application that renders this object from now on, if any does."""
        return self._new_owners.get(key, "")

    @cached_property
    def _new_owners(self) -> dict[ResourceId, str]:
        return first_names((other.name, other.new) for other in self.cluster.neighbours)

    def as_live(self, old: Resource) -> Resource:
        """The old manifest, with the annotations that someone has since put on the live object."""
        live = self.live.get(old.id)
        return old.annotated(live.annotations) if live else old

    def ignored(self, resource: Resource) -> list[FieldPath]:
        if resource.id not in self._ignored:
            live = self.live.get(resource.id)
            self._ignored[resource.id] = ignore.ignored_paths(resource, self.policy, live)
        return self._ignored[resource.id]
