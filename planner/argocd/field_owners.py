"""Who owns which field of a live object, and so what an apply by Argo CD removes from it.

Client-side apply knows its own fields from the annotation that it left, and server-side apply from
its entry in `managedFields`. Neither reads the other's record, and Replace leaves none.
"""

from planner.argocd.policy import SyncPolicy
from planner.kube.resource import Resource
from planner.kube.server import managed_fields
from planner.kube.server.merge import Mode, Ownership
from planner.kube.server.size import LAST_APPLIED
from planner.yamlio.fields import Body, has, mapping, string

MANAGER = "argocd-controller"
_KUBECTL = "kubectl-client-side-apply"
_RECORD = ("fieldsV1", "f:metadata", "f:annotations", f"f:{LAST_APPLIED}")


def ownerships(
    old: Resource | None, live: Resource | None, was: Mode, mode: Mode, policy: SyncPolicy
) -> list[Ownership]:
    """One for each request of the apply. `was` is how `old` was applied.

    After a server-side apply has succeeded, kubectl takes over what client-side apply owned, and
    applies once more.
    """
    manifest = old.body if old else None
    entries = managed_fields.entries(live.body) if live else []
    is_seen = any(entry.get("manager") == MANAGER for entry in entries)
    has_record = any(has(entry, _RECORD) for entry in entries) if is_seen else was is Mode.CLIENT
    if mode is not Mode.SERVER:
        return [Ownership(manifest if has_record else None)]
    has_entry = any(map(_is_own, entries)) if is_seen else was is Mode.SERVER
    migrates = policy.argocd >= (3, 1) and "ClientSideApplyMigration=false" not in policy.options
    others = [
        entry
        for entry in entries
        if not _is_own(entry) and not (migrates and entry.get("manager") == _KUBECTL)
    ]
    first = Ownership(manifest if has_entry else None, _by_manager(others))
    if not has_record and not any(has(entry, _RECORD) for entry in others):
        return [first]
    return [first, Ownership(manifest, _by_manager([e for e in others if not has(e, _RECORD)]))]


def _is_own(entry: Body) -> bool:
    return (entry.get("manager"), entry.get("operation")) == (MANAGER, "Apply")


def _by_manager(entries: list[Body]) -> tuple[tuple[str, Body], ...]:
    found = ((string(entry, "manager"), mapping(entry, "fieldsV1")) for entry in entries)
    return tuple((name, fields) for name, fields in found if fields)
