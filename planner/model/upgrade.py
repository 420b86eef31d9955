"""Everything that is known about one upgrade, before any of it is judged."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from planner.argocd import annotations
from planner.argocd.policy import SyncPolicy
from planner.argocd.pruning import Fate, fate, is_deleted_with_application
from planner.kube.inventory import Inventory
from planner.kube.kinds import Kind
from planner.kube.resource import Resource, ResourceId
from planner.model.guide import Fact

DEFAULT_KUBE_MINOR = 34


class IgnoredValue(NamedTuple):
    """A Helm value that the user sets, and that only the old chart reads."""

    key: str
    #: An object that it changed in the old version.
    resource: ResourceId
    likely_key: str


class Bridge(NamedTuple):
    """A release in between that serves both a CRD's stored version and its successor."""

    #: As that release renders it.
    crd: Resource
    release: str
    #: The version to store the objects in.
    version: str


class Neighbour(NamedTuple):
    """Another Application that the same pull request changes, on the same cluster."""

    name: str
    old: Inventory
    new: Inventory


class Departure(NamedTuple):
    """The old Application is deleted: for good, or because it gets another name."""

    name: str
    #: It has the finalizer that deletes its objects with it.
    cascades: bool
    #: An Application takes its place, under another name or from another ApplicationSet.
    renamed: bool
    #: False if it goes only once someone prunes its parent.
    certain: bool = True


@dataclass(frozen=True)
class Upgrade:
    old: Inventory
    new: Inventory
    namespace: str
    #: The chart, package or Application, for titles.
    name: str = "app"
    policy: SyncPolicy = field(default_factory=SyncPolicy)
    #: A partial view of the cluster: what it lacks may still exist.
    live: Inventory = field(default_factory=Inventory)
    #: The kinds of which `live` holds every object of the cluster.
    complete: frozenset[Kind] = frozenset()
    #: The kinds of the new version that the cluster was seen not to serve.
    unserved: frozenset[Kind] = frozenset()
    #: A second render of the new version.
    again: Inventory | None = None
    kube_minor: int = DEFAULT_KUBE_MINOR
    facts: tuple[Fact, ...] = ()
    ignored_values: tuple[IgnoredValue, ...] = ()
    bridges: tuple[Bridge, ...] = ()
    neighbours: tuple[Neighbour, ...] = ()
    departure: Departure | None = None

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
    def removed(self) -> dict[ResourceId, Fate]:
        """What becomes of each object that the old version applied and the new one does not."""
        return {
            resource.id: self.fate_of(self.as_live(resource))
            for resource in self.old
            if annotations.outlives_sync(resource)
            and resource.id not in self.desired
            and not (resource.id in self.new and annotations.is_skipped(self.new[resource.id]))
        }

    @cached_property
    def pruned(self) -> dict[ResourceId, Fate]:
        """What this sync deletes, or leaves for the next sync that prunes."""
        going = (Fate.PRUNED, Fate.AWAITS_PRUNE)
        return {key: fate for key, fate in self.removed.items() if fate in going}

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

    def fate_of(self, live: Resource) -> Fate:
        if self.departure:
            deleted = self.departure.cascades and is_deleted_with_application(live, self.policy)
            return (
                Fate.LEFT
                if not deleted
                else Fate.PRUNED
                if self.departure.certain
                else Fate.AWAITS_PRUNE
            )
        return fate(live, self.policy)

    def heir(self, key: ResourceId) -> str:
        """The other Application that renders this object from now on, if any does."""
        return next((other.name for other in self.neighbours if key in other.new), "")

    def as_live(self, old: Resource) -> Resource:
        """The old manifest, with the annotations that someone has since put on the live object."""
        live = self.live.get(old.id)
        return old.annotated(live.annotations) if live else old
