"""How an Application syncs: its policy, and the settings of its Argo CD."""

from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from functools import cached_property
from typing import Any

from planner.argocd import annotations
from planner.argocd.application import LOCAL_NAME, LOCAL_SERVER
from planner.argocd.installation import DEFAULT_VERSION, KNOWN_SETTINGS, Version, is_before_3_3_13
from planner.argocd.projects import Address, Project
from planner.common import globs
from planner.common.groups import grouped
from planner.common.records import record
from planner.kube import kinds
from planner.kube.kinds import Kind
from planner.kube.resource import Resource, ResourceId
from planner.kube.server.merge import Mode
from planner.yamlio import reader
from planner.yamlio.fields import (
    Body,
    FieldPath,
    Json,
    get,
    integer,
    mapping,
    mappings,
    string,
    strings,
)
from planner.yamlio.writer import as_text

RESPECT = "RespectIgnoreDifferences=true"
COMPARE_OPTIONS = "argocd.argoproj.io/compare-options"
#: Argo CD never watches or syncs these.
_ALWAYS_EXCLUDED: tuple[Body, ...] = (
    {"apiGroups": ["events.k8s.io", "metrics.k8s.io"]},
    {"apiGroups": [""], "kinds": ["Event"]},
    {"apiGroups": ["coordination.k8s.io"], "kinds": ["Lease"]},
)
_CUSTOMIZATIONS = "resource.customizations"


@record
class ApplicationEdits:
    """Single changes to an Application, which leave the rest of its lists alone."""

    add_options: tuple[str, ...] = ()
    remove_options: tuple[str, ...] = ()
    add_ignores: tuple[Mapping[str, Any], ...] = ()

    def __bool__(self) -> bool:
        return bool(self.add_options or self.remove_options or self.add_ignores)


@record
class SyncPolicy:
    argocd: Version = DEFAULT_VERSION
    #: The Application's name; empty when none was given and the defaults are assumed.
    application: str = ""
    #: The namespace that the Application itself is in.
    home: str = ""
    #: The destination's URL. Empty if the Application names its cluster otherwise.
    server: str = LOCAL_SERVER
    #: The destination's name. Empty if the Application names its cluster otherwise.
    cluster_name: str = LOCAL_NAME
    #: The `repoURL` of each source.
    repositories: tuple[str, ...] = field(default=(), compare=False)
    #: None if its AppProject is not known.
    project: Project | None = field(default=None, compare=False)
    #: Argo CD does not prune by itself, but whoever syncs by hand may.
    automated: bool = True
    #: `syncPolicy.automated` as it is written.
    automation: Body | None = None
    prune: bool = True
    retries: bool = True
    options: tuple[str, ...] = ()
    ignores: tuple[Body, ...] = ()
    compare_options: tuple[str, ...] = ()
    #: `managedNamespaceMetadata`. None if the destination Namespace is not managed.
    namespace_metadata: Body | None = None
    # From argocd-cm:
    settings: Mapping[str, str] = field(default_factory=dict)
    global_projects: tuple[Body, ...] = ()
    tracking: str = ""
    instance_label: str = "app.kubernetes.io/instance"
    global_ignores: tuple[Body, ...] = ()
    health_checks: tuple[Kind, ...] = ()
    exclusions: tuple[Body, ...] = ()
    inclusions: tuple[Body, ...] = ()
    #: The fields that each jq expression gives in each object, unless it is a plain path.
    jq_results: Mapping[tuple[str, ResourceId], Sequence[FieldPath]] = field(default_factory=dict)

    @property
    def tracks_by_label(self) -> bool:
        return self.tracking == "label" or (not self.tracking and self.argocd < (3, 0))

    @property
    def writes_label(self) -> bool:
        return self.tracks_by_label or self.tracking == "annotation+label"

    @property
    def namespace_labels(self) -> Body | None:
        return (
            None if self.namespace_metadata is None else mapping(self.namespace_metadata, "labels")
        )

    @property
    def server_side_diff(self) -> bool:
        is_default = self.settings.get("controller.diff.server.side") == "true"
        is_wanted = is_default or "ServerSideDiff=true" in self.compare_options
        return is_wanted and "ServerSideDiff=false" not in self.compare_options

    def compares_by_schema(self, desired: Resource) -> bool:
        """Server-side apply brings that, and `ServerSideApply=false` on the object leaves it on."""
        return self.enabled("ServerSideApply=true", desired) and not self.server_side_diff

    @property
    def refuses_to_prune_all(self) -> bool:
        return self.automated and self.prune and not get(self.automation, "allowEmpty")

    @property
    def address(self) -> Address:
        return Address(self.cluster_name, self.server)

    @property
    def tracked_name(self) -> str:
        """What its objects are marked with. Without an Application, any name will do."""
        return self.application or "app"

    @property
    def respects_ignores(self) -> bool:
        return RESPECT in self.options

    def ignores_for(self, name: str, own: bool = False) -> list[Body]:
        """The entries that have this name, or none. `own` leaves out those of argocd-cm."""
        numbered = [*self._ignores_by_name.get("", ()), *self._ignores_by_name.get(name, ())]
        numbered.sort(key=lambda pair: pair[0])
        return [entry for number, entry in numbered if not own or number < len(self.ignores)]

    @cached_property
    def _ignores_by_name(self) -> dict[str, list[tuple[int, Body]]]:
        numbered = enumerate(self.ignores + self.global_ignores)
        return grouped(numbered, lambda pair: string(pair[1], "name"))

    def enabled(self, option: str, resource: Resource) -> bool:
        """For the options that either the Application or the object can turn on."""
        return option in self.options or option in annotations.sync_options(resource)

    def mode(self, desired: Resource, live: Resource | None = None) -> Mode:
        if "Replace=true" in self.options + self._own(desired, live):
            return Mode.REPLACE
        return Mode.SERVER if self.server_side(desired) else Mode.CLIENT

    def server_side(self, desired: Resource) -> bool:
        opted_out = "ServerSideApply=false" in annotations.sync_options(desired)
        return self.enabled("ServerSideApply=true", desired) and not opted_out

    def forces(self, desired: Resource, live: Resource | None = None) -> bool:
        return "Force=true" in self._own(desired, live)

    def always_recreates(self, desired: Resource, live: Resource | None = None) -> bool:
        """Replace with Force deletes and creates on every sync, except a CRD or Namespace."""
        recreates = self.forces(desired, live) and self.mode(desired, live) is Mode.REPLACE
        return recreates and desired.type not in (kinds.CRD, kinds.NAMESPACE)

    def reconciles_rbac(self, mode: Mode) -> bool:
        """Whether `kubectl auth reconcile` runs first, recreating a binding with a new role."""
        if mode is Mode.SERVER:
            return is_before_3_3_13(self.argocd)
        return mode is Mode.CLIENT or self.argocd < (3, 4)

    @property
    def refuses_force_on_the_server(self) -> bool:
        """Earlier releases pass over `Force=true` under server-side apply."""
        return self.argocd >= (3, 1, 4) or (3, 0, 16) <= self.argocd < (3, 1)

    def excludes(self, kind: Kind) -> bool:
        """Once anything is included for this cluster, everything else is excluded."""

        def has_glob(entry: Body, key: str, value: str) -> bool:
            return any(globs.matches(value, glob) for glob in strings(entry, key) or ["*"])

        def here(entries: tuple[Body, ...]) -> list[Body]:
            return [entry for entry in entries if has_glob(entry, "clusters", self.server)]

        def lists(entry: Body) -> bool:
            is_named = not {"*", kind[1]}.isdisjoint(strings(entry, "kinds") or ["*"])
            return is_named and has_glob(entry, "apiGroups", kind[0])

        included = here(self.inclusions)
        is_left_out = bool(included) and not any(map(lists, included))
        return is_left_out or any(map(lists, here(_ALWAYS_EXCLUDED + self.exclusions)))

    def edited(self, edits: ApplicationEdits) -> "SyncPolicy":
        """An option replaces one of the same name, as `PruneLast=true` does `PruneLast=false`."""
        names = {option.partition("=")[0] for option in edits.add_options}
        kept = [
            option
            for option in self.options
            if option not in edits.remove_options
            and (option in edits.add_options or option.partition("=")[0] not in names)
        ]
        added = [dict(entry) for entry in edits.add_ignores if entry not in self.ignores]
        options = tuple(dict.fromkeys([*kept, *edits.add_options]))
        return replace(self, options=options, ignores=(*self.ignores, *added))

    def _own(self, desired: Resource, live: Resource | None) -> tuple[str, ...]:
        """Since 3.3, Replace and Force count on the live object too."""
        also = annotations.sync_options(live) if live and self.argocd >= (3, 3) else []
        return (*annotations.sync_options(desired), *also)


def policy_of(application: Body | None, argocd: Version) -> SyncPolicy:
    if application is None:
        return SyncPolicy(argocd)
    sync = mapping(application, "spec", "syncPolicy")
    automated = sync.get("automated") is not None and (
        get(sync, "automated", "enabled") is not False or argocd < (3, 1)
    )
    compare = string(application, "metadata", "annotations", COMPARE_OPTIONS)
    destination = mapping(application, "spec", "destination")
    name, server = string(destination, "name"), string(destination, "server")
    is_local = name in ("", LOCAL_NAME) and server in ("", LOCAL_SERVER)
    managed = sync.get("managedNamespaceMetadata")
    manages = "CreateNamespace=true" in strings(sync, "syncOptions")
    return SyncPolicy(
        argocd,
        application=string(application, "metadata", "name"),
        home=string(application, "metadata", "namespace") or "argocd",
        server=LOCAL_SERVER if is_local else server,
        cluster_name=LOCAL_NAME if is_local else name,
        automated=automated,
        automation=mapping(sync, "automated"),
        prune=not automated or get(sync, "automated", "prune") is True,
        retries=bool(integer(sync, "retry", "limit")) if mapping(sync, "retry") else automated,
        options=tuple(strings(sync, "syncOptions")),
        ignores=tuple(mappings(application, "spec", "ignoreDifferences")),
        compare_options=tuple(word.strip() for word in compare.split(",")),
        namespace_metadata=mapping(managed) if manages and managed is not None else None,
    )


def with_settings(policy: SyncPolicy, data: Body, origin: str) -> SyncPolicy:
    """`data` is that of `argocd-cm`."""

    def nested(text: Json, key: str) -> Json:
        return reader.single(string(text), f"{origin}: argocd-cm {key}")

    custom: dict[tuple[str, Kind], Json] = {}
    for name, entry in mapping(nested(data.get(_CUSTOMIZATIONS), _CUSTOMIZATIONS)).items():
        for topic, value in mapping(entry).items():
            custom[topic.removesuffix(".lua"), _kind(name, "/")] = value
    for key, value in data.items():
        if key.startswith(f"{_CUSTOMIZATIONS}."):
            topic, _, name = key.removeprefix(f"{_CUSTOMIZATIONS}.").partition(".")
            custom[topic, ("*", "*") if name == "all" else _kind(name, "_")] = value
    return replace(
        policy,
        settings={key: as_text(v) for key, v in data.items() if KNOWN_SETTINGS.fullmatch(key)},
        global_projects=tuple(mappings(nested(data.get("globalProjects"), "globalProjects"))),
        tracking=string(data, "application.resourceTrackingMethod"),
        instance_label=string(data, "application.instanceLabelKey") or policy.instance_label,
        health_checks=tuple(kind for topic, kind in custom if topic == "health"),
        global_ignores=tuple(
            {**mapping(nested(value, topic)), "group": group, "kind": kind}
            for (topic, (group, kind)), value in custom.items()
            if topic == "ignoreDifferences"
        ),
        exclusions=tuple(mappings(nested(data.get("resource.exclusions"), "resource.exclusions"))),
        inclusions=tuple(mappings(nested(data.get("resource.inclusions"), "resource.inclusions"))),
    )


def _kind(name: str, separator: str) -> Kind:
    group, _, kind = name.rpartition(separator)
    return group, kind
