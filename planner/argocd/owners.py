"""What manages an Application: its ApplicationSet or its parent, and theirs in turn."""

from typing import NamedTuple

from planner.argocd import annotations, ignore
from planner.argocd.installation import Version
from planner.argocd.policy import SyncPolicy, policy_of
from planner.kube import kinds
from planner.kube.resource import Resource, ResourceId
from planner.kube.server.merge import Mode
from planner.yamlio.fields import Body, FieldPath, has, mapping, mappings, string

AUTOMATED: FieldPath = ("spec", "syncPolicy", "automated")
IGNORED_IN_APPLICATIONS = "ignoreApplicationDifferences"
DEFAULT_HOME = "argocd"


class Owner(NamedTuple):
    id: ResourceId
    #: None if only its name is known.
    body: Body | None


def identify(body: Body) -> ResourceId:
    """Of an Application or an ApplicationSet."""
    kind, name = string(body, "kind"), string(body, "metadata", "name")
    home = string(body, "metadata", "namespace") or DEFAULT_HOME
    return ResourceId(kinds.APPLICATION[0], kind, home, name)


def marked_owner(live: Resource) -> ResourceId | None:
    """The owner that the cluster's copy of an Application or ApplicationSet names."""
    for kind, name in live.owners:
        if kind == kinds.APPLICATION_SET[1]:
            return ResourceId(*kinds.APPLICATION_SET, live.id.namespace, name)
    # An Application outside Argo CD's own namespace is tracked as NAMESPACE_NAME.
    home, _, name = live.annotation(annotations.TRACKING_ID).partition(":")[0].rpartition("_")
    return ResourceId(*kinds.APPLICATION, home or live.id.namespace, name) if name else None


def rolling_steps(application_set: Body) -> list[Body]:
    """With these, the set starts its Applications' syncs, and their own automation is off."""
    strategy = mapping(application_set, "spec", "strategy")
    if strategy.get("type") != "RollingSync":
        return []
    return mappings(strategy, "rollingSync", "steps")


def set_restores_automation(application_set: Body, application: Resource) -> bool:
    """Its controller undoes every change to an Application, but for those it is told to ignore."""
    ignored = [
        path
        for entry in mappings(application_set, "spec", IGNORED_IN_APPLICATIONS)
        if string(entry, "name") in ("", application.id.name)
        for path in ignore.entry_paths(entry, application, SyncPolicy())
    ]
    return not ignore.covers(ignored, AUTOMATED)


def parent_restores(parent: Body, child: Resource, path: FieldPath, argocd: Version) -> bool:
    """Whether a sync of the parent undoes a change to this field of its child."""
    policy = policy_of(parent, argocd)
    if policy.respects_ignores and ignore.covers(ignore.ignored_paths(child, policy), path):
        return False
    return has(child.body, path) or policy.mode(child) is Mode.REPLACE
