"""One side of an upgrade, the cluster that it runs in, and the upgrade as a pair of sides."""

from collections.abc import Mapping
from dataclasses import field, replace
from typing import NamedTuple

from planner.argocd.policy import SyncPolicy
from planner.argocd.projects import MissingProject
from planner.common.records import record
from planner.common.text import code, count, listing
from planner.kube.images import Image
from planner.kube.inventory import Inventory
from planner.kube.kinds import Kind
from planner.kube.resource import Resource, ResourceId
from planner.model.findings import Baseline
from planner.model.guide import Component, Fact
from planner.model.not_checked import NotChecked
from planner.model.operators import Bundle, Operator
from planner.model.programs import LookedUp, Version
from planner.model.values import ChartChange, Setting
from planner.yamlio.fields import FieldPath

DEFAULT_KUBE_MINOR = 34
ANY_COMMIT = "0" * 40


class ApplicationIdentity(NamedTuple):
    """The Application as an object of its own, which a pull request can delete."""

    name: str
    #: The ApplicationSet that makes it. Deleting that deletes the Application.
    application_set: str
    #: It has the finalizer that deletes its objects with it.
    cascades: bool
    #: False if it would go only once someone prunes its parent.
    is_pruned: bool


class SpecChange(NamedTuple):
    """The upgrade changes, or may change, the Application object itself."""

    #: Its `targetRevision` and the new value, if that is known to change.
    field: FieldPath = ()
    version: str = ""


@record
class Release:
    objects: Inventory
    namespace: str
    #: The Application, chart or package, for titles.
    name: str = "app"
    #: None for the empty side of a first install.
    version: str | None = None
    policy: SyncPolicy = field(default_factory=SyncPolicy)
    bundle: Bundle | None = None
    #: Known only in a pull request, and None there on the side that lacks the Application.
    application: ApplicationIdentity | None = None
    #: Another render of the same input, which shows what is random.
    second_render: Inventory | None = None
    #: The version of each chart and package in it, and what the guides say of those versions.
    components: Mapping[Component, str] = field(default_factory=dict)
    facts: tuple[Fact, ...] = ()
    #: The destination, by its server where that is known. Empty without an Application.
    cluster: str = ""
    #: What Argo CD calls the revision that it syncs. With several sources, it has none.
    sync_revision: str = ANY_COMMIT
    #: The Application's destination names no namespace.
    lacks_namespace: bool = False
    #: Its AppProject is not among those of the repository or the cluster.
    missing_project: MissingProject | None = None
    #: The cluster shows that Argo CD has tried to sync just this, and failed.
    has_failed: bool = False
    #: The booleans among the values that the user writes, those of a chart of their own included.
    switches: Mapping[FieldPath, bool] = field(default_factory=dict)
    #: The words in the user's Helm values. None if no chart was rendered for it.
    own_words: frozenset[str] | None = None
    #: In a revert, the names and keys that it referred to when it ran.
    ran_with: frozenset[str] = frozenset()
    #: By file, why Argo CD fails on what the planner could render all the same.
    render_faults: Mapping[str, str] = field(default_factory=dict)
    #: The scripts of a plugin that a pull request changes. It was rendered with the base's.
    scripts_not_run: tuple[str, ...] = ()

    @property
    def by_olm(self) -> bool:
        """OLM applies it, so there is no sync, no wave and no patch."""
        return self.bundle is not None

    def at(self, version: str, objects: Inventory) -> "Release":
        """The same Application at another version, of which only the objects are known."""
        return Release(
            objects, self.namespace, self.name, version, self.policy, self.bundle, self.application
        )


class Neighbour(NamedTuple):
    """Another Application that the same pull request changes, on the same cluster."""

    name: str
    old: Inventory
    new: Inventory


class OtherApplications(NamedTuple):
    """Those of the repository on the same cluster, as they will be after the merge."""

    #: By name, those that could rely on what the upgrade takes away.
    rendered: Mapping[str, Inventory]
    #: Those that could, and did not render.
    unread: tuple[str, ...]
    total: int
    #: False if an ApplicationSet could not be expanded.
    are_all: bool

    def of_kind(self, kind: Kind) -> list[Resource]:
        return [found for objects in self.rendered.values() for found in objects.of_kind(kind)]

    def checked(self, kind: Kind | None = None) -> str:
        """A sentence on how much was looked at."""
        number = len(self.of_kind(kind)) if kind else sum(map(len, self.rendered.values()))
        what = count(number, f"{code(kind[1])} object" if kind else "object")
        checked = f"Checked {what} in {count(self.total - len(self.unread), 'other Application')}."
        return (
            f"{checked} {listing(map(code, self.unread))} did not render."
            if self.unread
            else checked
        )


class Child(NamedTuple):
    """An Application that an app of apps renders."""

    cluster: str
    objects: Inventory
    #: What `CreateNamespace=true` makes.
    created_namespace: str


@record
class Cluster:
    kube_minor: int = DEFAULT_KUBE_MINOR
    #: A partial view: what it lacks may still exist.
    live: Inventory = field(default_factory=Inventory)
    #: The kinds of which `live` holds every object.
    complete: frozenset[Kind] = frozenset()
    #: None if the cluster was not asked.
    served_kinds: frozenset[Kind] | None = None
    neighbours: tuple[Neighbour, ...] = ()
    #: What else was looked for. An empty name stands for all of a kind in that namespace.
    searched: frozenset[ResourceId] = frozenset()
    #: Known only in a pull request that takes something away from them.
    rest: OtherApplications | None = None
    #: The release of Kubernetes that it comes from, if the upgrade is of Kubernetes itself.
    earlier_minor: int | None = None

    @property
    def minor_before(self) -> int:
        return self.earlier_minor or self.kube_minor

    def shows_all(self, kind: Kind, namespace: str) -> bool:
        return kind in self.complete or ResourceId(*kind, namespace, "") in self.searched

    def is_without(self, key: ResourceId) -> bool:
        """The cluster was asked for it, and has none."""
        asked = key in self.searched or self.shows_all(key.type, key.namespace)
        return asked and key not in self.live

    def lacks(self, kind: Kind) -> bool:
        return self.served_kinds is not None and kind not in self.served_kinds


class StorageMigrationRelease(NamedTuple):
    """A release in between that serves both a CRD's stored version and its successor."""

    #: As that release renders it.
    crd: Resource
    release: str
    #: The version to store the objects in.
    version: str


@record
class Upgrade:
    """Syncing the old version again, a hop and a rollback are other pairs of the same Releases."""

    old: Release
    new: Release
    cluster: Cluster = field(default_factory=Cluster)
    storage_migrations: tuple[StorageMigrationRelease, ...] = ()
    #: What the new release of each Helm chart does to the user's values.
    charts: tuple[ChartChange, ...] = ()
    #: For each image that takes data to a new major version, the values that keep the old one.
    image_pins: Mapping[Image, tuple[Setting, ...]] = field(default_factory=dict)
    #: Of an app of apps, if they were rendered.
    children: Mapping[ResourceId, Child] = field(default_factory=dict)
    #: Findings that are beside the point of this plan, and are left out of it.
    left_out: Baseline = field(default_factory=Baseline)
    operator: Operator | None = None
    #: What decides the sync, and could not be judged.
    passed_over: tuple[NotChecked, ...] = ()
    #: Whether the table of upgrade paths counts. Like the guides, it knows programs by name.
    knows_paths: bool = False
    #: By program and by a version that it must pass through, the chart's last release of that.
    chart_stops: Mapping[tuple[str, Version], str] = field(default_factory=dict)
    looked_up: LookedUp = field(default_factory=LookedUp)

    def without(self, more: Baseline) -> "Upgrade":
        return replace(self, left_out=Baseline(self.left_out.faults | more.faults))


class Rename(NamedTuple):
    old: ResourceId
    new: ResourceId
    evidence: str
