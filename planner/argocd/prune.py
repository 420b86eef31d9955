"""Which objects that left the render Argo CD deletes."""

from enum import Enum

from planner.argocd import annotations
from planner.argocd.policy import SyncPolicy
from planner.kube import kinds
from planner.kube.resource import Resource
from planner.yamlio.fields import string

KEEP_POLICY = "helm.sh/resource-policy"


class Removal(Enum):
    PRUNED = "pruned"
    #: Pruning is off: it stays, OutOfSync, until someone syncs with pruning.
    AWAITS_PRUNE = "awaits-prune"
    #: `Prune=false`: a prune task exists, and is skipped.
    PROTECTED = "protected"
    #: Not Argo CD's to prune: a hook, an owned object, an untracked CRD, what its project denies.
    LEFT = "left"


def removal(live: Resource, policy: SyncPolicy) -> Removal:
    """Options come from the live object; the new version cannot reach what it does not render."""
    if annotations.is_hook(live) or annotations.is_skipped(live) or live.owners:
        return Removal.LEFT
    if live.type == kinds.CRD and not crd_is_tracked(live, policy):
        return Removal.LEFT
    if policy.project and policy.project.hides(live.id, policy.address):
        return Removal.LEFT
    if _has_option("Prune=false", live, policy):
        return Removal.PROTECTED
    return Removal.PRUNED if policy.prune else Removal.AWAITS_PRUNE


def waits_for_approval(live: Resource, policy: SyncPolicy) -> bool:
    return _has_option("Prune=confirm", live, policy)


def _has_option(option: str, live: Resource, policy: SyncPolicy) -> bool:
    prefix = option.partition("=")[0] + "="
    own = [word for word in annotations.sync_options(live) if word.startswith(prefix)]
    return option in (own or (policy.options if policy.argocd >= (3, 4) else ()))


def is_deleted_with_application(live: Resource, policy: SyncPolicy) -> bool:
    """By the Application's finalizer. It never deletes a CRD, and ignores `Prune=false`."""
    kept = _has_option("Delete=false", live, policy) or live.annotation(KEEP_POLICY) == "keep"
    return not (kept or live.type == kinds.CRD or live.owners)


def crd_is_tracked(crd: Resource, policy: SyncPolicy) -> bool:
    """Argo CD marks no CRD as its own, but two accidents do."""
    if policy.tracks_by_label:
        label = crd.labels.get(policy.instance_label)
        return bool(label) and policy.application in ("", label)
    namespaced = bool(string(crd.body, "metadata", "namespace")) and policy.argocd >= (3, 0)
    return namespaced or annotations.TRACKING_ID in crd.annotations
