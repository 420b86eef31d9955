"""The user's Application, project, owners and settings, pointed at a rehearsal's own servers."""

from collections.abc import Iterable
from typing import NamedTuple

from planner.argocd.application import LOCAL_SERVER
from planner.argocd.health import has_health
from planner.argocd.owners import AUTOMATED, IGNORED_IN_APPLICATIONS, Owner
from planner.argocd.policy import COMPARE_OPTIONS, SyncPolicy, policy_of
from planner.argocd.projects import fits
from planner.kube import kinds
from planner.kube.inventory import Inventory
from planner.kube.resource import ResourceId
from planner.yamlio.fields import Body, mapping, mappings, pointer, string, strings

#: The project that allows everything. The owners are in it, and so is the first install.
OPEN_PROJECT = "rehearsal"
_ANYTHING = [dict.fromkeys(("group", "kind", "server", "namespace"), "*")]
_OPEN = {
    "sourceRepos": ["*"],
    "sourceNamespaces": ["*"],
    "destinations": _ANYTHING,
    "clusterResourceWhitelist": _ANYTHING,
}
_KIND_LISTS = [
    f"{scope}Resource{color}list"
    for scope in ("cluster", "namespace")
    for color in ("White", "Black")
]
#: Their health comes from a controller that does not run here.
_UNTENDED = (kinds.SERVICE, kinds.INGRESS, kinds.AUTOSCALER, kinds.API_SERVICE)


class Source(NamedTuple):
    url: str
    path: str
    revision: str


def retry(policy_retries: bool) -> Body:
    """Once, and soon: Argo CD's five would take five minutes to show the same."""
    return {"limit": int(policy_retries), "backoff": {"duration": "1s"}}


def _object(key: ResourceId, spec: Body, **metadata: object) -> Body:
    own = {"name": key.name, "namespace": key.namespace}
    own_and_more = {**own, **{name: value for name, value in metadata.items() if value}}
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": key.kind,
        "metadata": own_and_more,
        "spec": spec,
    }


def application(
    own: Owner, policy: SyncPolicy, source: Source, destination: Body, project: str
) -> Body:
    sync = {
        "automated": policy.automation if policy.automated else None,
        "syncOptions": list(policy.options) or None,
        "managedNamespaceMetadata": policy.namespace_metadata,
        "retry": retry(policy.retries),
    }
    spec = {
        "project": project,
        "source": {"repoURL": source.url, "path": source.path, "targetRevision": source.revision},
        "destination": destination,
        "syncPolicy": {key: value for key, value in sync.items() if value is not None},
        **({"ignoreDifferences": list(policy.ignores)} if policy.ignores else {}),
    }
    compare = {COMPARE_OPTIONS: "ServerSideDiff=true"} if policy.server_side_diff else {}
    return _object(
        own.id, spec, labels=mapping(own.body, "metadata", "labels"), annotations=compare
    )


def in_cluster(namespace: str) -> Body:
    return {"server": LOCAL_SERVER, "namespace": namespace}


def parent(own: Owner, child: Body, source: Source, server: str, like: SyncPolicy) -> Body:
    """It applies that child alone. One that is known only by name is synced by hand."""
    destination = {"server": server, "namespace": string(child, "metadata", "namespace")}
    policy = policy_of(own.body or {}, like.argocd)
    return application(own, policy, source, destination, OPEN_PROJECT)


def application_set(own: Owner, child: Body) -> Body:
    """It makes that child alone. One that is known only by name is taken to be paused by hand."""
    written = mapping(own.body, "spec") or {
        IGNORED_IN_APPLICATIONS: [{"jsonPointers": [pointer(AUTOMATED)]}]
    }
    kept = ("strategy", "syncPolicy", "preservedFields", IGNORED_IN_APPLICATIONS)
    spec = {
        **{key: written[key] for key in kept if key in written},
        "generators": [{"list": {"elements": [{"only": "one"}]}}],
        "template": {"metadata": child["metadata"], "spec": child["spec"]},
    }
    return _object(own.id, spec)


def open_project(namespace: str) -> Body:
    return _object(ResourceId(*kinds.APP_PROJECT, namespace, OPEN_PROJECT), _OPEN)


def project(policy: SyncPolicy, namespace: str) -> Body:
    """The rehearsal has another cluster and repository, so patterns for those are settled here."""
    if (known := policy.project) is None:
        return open_project(namespace)
    at = policy.address

    def settled(pattern: str, *values: str) -> str:
        bare = pattern.removeprefix("!")
        is_meant = bare and (not all(values) or any(fits(value, bare) for value in values))
        return pattern.removesuffix(bare) + ("*" if is_meant else bare and "another-cluster")

    destinations = [
        {**entry, **{key: settled(string(entry, key), getattr(at, key)) for key in at._fields}}
        for entry in mappings(known.spec, "destinations")
    ]
    windows = [
        {**window, "clusters": [settled(one, *at) for one in strings(window, "clusters")]}
        for window in mappings(known.spec, "syncWindows")
    ]
    spec = {
        **{key: known.spec[key] for key in _KIND_LISTS if key in known.spec},
        "sourceRepos": ["*"] if all(map(known.permits_source, policy.repositories)) else [],
        "sourceNamespaces": ["*"],
        "destinations": destinations,
        "syncWindows": windows,
    }
    return _object(ResourceId(*kinds.APP_PROJECT, namespace, known.name), spec)


def settings(policy: SyncPolicy, sides: Iterable[Inventory]) -> dict[str, str]:
    """The user's, with each kind healthy that only an absent controller could make so."""
    used = {kind for side in sides for kind in side.by_kind if has_health(kind, policy)}
    untended = (k for k in used if k in _UNTENDED or k[0] not in kinds.BUILTIN_GROUPS)
    names = ("_".join(filter(None, kind)) for kind in untended)
    own = {key: value for key, value in policy.settings.items() if ".health." not in key}
    healthy = 'return {status = "Healthy"}'
    return own | {f"resource.customizations.health.{name}": healthy for name in names}
