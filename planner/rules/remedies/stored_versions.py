"""Moving a CRD's objects out of a version that is about to be dropped."""

from planner.kube import crds
from planner.kube.resource import Resource
from planner.model import actions
from planner.model.steps import Step, before, paused


def migration(crd: Resource, version: str) -> Step:
    """Self-heal would undo a switch of the storage version, but nothing else in it."""
    what = "the stored objects and trim `storedVersions`"
    switch = version != crds.storage_version(crd)
    among = tuple(crds.versions(crd)) if switch else ()
    action = actions.MigrateStoredObjects(crd.id, crds.defined_kind(crd.body), version, among)
    if switch:
        return paused(f"rewrite {what}", crd.id, action)
    return before(f"Rewrite {what}", crd.id, action)
