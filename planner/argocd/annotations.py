"""What Argo CD reads from an object's annotations: hook phases, wave and sync options."""

import re
from enum import IntEnum
from typing import NamedTuple

from planner.kube.resource import Resource, ResourceId, per_resource

HOOK = "argocd.argoproj.io/hook"
HOOK_DELETE_POLICY = "argocd.argoproj.io/hook-delete-policy"
SYNC_OPTIONS = "argocd.argoproj.io/sync-options"
SYNC_WAVE = "argocd.argoproj.io/sync-wave"
TRACKING_ID = "argocd.argoproj.io/tracking-id"
HELM_HOOK = "helm.sh/hook"
HELM_DELETE_POLICY = "helm.sh/hook-delete-policy"
HELM_WEIGHT = "helm.sh/hook-weight"
WHOLE_NUMBER = re.compile(r"[+-]?[0-9]{1,18}")
HOOK_KEYS = (HOOK, HOOK_DELETE_POLICY, HELM_HOOK, HELM_DELETE_POLICY)
#: The annotations that the planner's patches may set or remove.
PATCHED_KEYS = (*HOOK_KEYS, SYNC_OPTIONS, SYNC_WAVE)


class Phase(IntEnum):
    PreSync = -1
    Sync = 0
    PostSync = 1


class Position(NamedTuple):
    phase: Phase
    wave: int

    def __str__(self) -> str:
        if self.phase is Phase.Sync:
            return f"wave {self.wave}"
        return self.phase.name + (f" wave {self.wave}" if self.wave else "")


_HELM_PHASES = {
    "pre-install": Phase.PreSync,
    "pre-upgrade": Phase.PreSync,
    "post-install": Phase.PostSync,
    "post-upgrade": Phase.PostSync,
}
_DELETE_POLICIES = {
    "before-hook-creation": "BeforeHookCreation",
    "hook-succeeded": "HookSucceeded",
    "hook-failed": "HookFailed",
}


def words(resource: Resource, key: str) -> list[str]:
    text = resource.annotation(key)
    return [word.strip() for word in text.split(",") if word.strip()] if text else []


def is_skipped(resource: Resource) -> bool:
    return set(words(resource, HOOK)) == {"Skip"}


@per_resource
def is_hook(resource: Resource) -> bool:
    if HOOK in resource.annotations:
        return not is_skipped(resource)
    return HELM_HOOK in resource.annotations and resource.annotation(HELM_HOOK) != "crd-install"


@per_resource
def phases(resource: Resource) -> tuple[Phase, ...]:
    """The phases that apply it: none for `Skip`, or for a test, delete or unknown hook."""
    if not is_hook(resource):
        return () if is_skipped(resource) else (Phase.Sync,)
    own = set(words(resource, HOOK))
    if own & {*Phase.__members__, "SyncFail", "Skip"}:
        return tuple(phase for phase in Phase if phase.name in own)
    helm = {_HELM_PHASES.get(word) for word in words(resource, HELM_HOOK)}
    return tuple(phase for phase in Phase if phase in helm)


@per_resource
def wave(resource: Resource) -> int:
    """A Helm weight counts on any object, hook or not; a non-integer is passed over."""
    for key in (SYNC_WAVE, HELM_WEIGHT):
        if WHOLE_NUMBER.fullmatch(resource.annotation(key)):
            return int(resource.annotation(key))
    return 0


def delete_policies(hook: Resource) -> set[str]:
    named = {word for word in words(hook, HOOK_DELETE_POLICY) if word in _DELETE_POLICIES.values()}
    named |= {_DELETE_POLICIES[w] for w in words(hook, HELM_DELETE_POLICY) if w in _DELETE_POLICIES}
    return named or {"BeforeHookCreation"}


def outlives_sync(resource: Resource) -> bool:
    """Whether it is in the cluster after a sync that succeeded."""
    if not phases(resource):
        return False
    return not is_hook(resource) or "HookSucceeded" not in delete_policies(resource)


def tracking_id(application: str, key: ResourceId, namespace: str) -> str:
    """An object without a namespace is marked with that of the destination."""
    return f"{application}:{key.group}/{key.kind}:{key.namespace or namespace}/{key.name}"


def sync_options(resource: Resource) -> list[str]:
    return words(resource, SYNC_OPTIONS)


def with_options(
    resource: Resource, add: tuple[str, ...] = (), remove: tuple[str, ...] = ()
) -> dict[str, str | None]:
    """The annotation patch that changes some sync options and keeps the others."""
    wanted = dict.fromkeys([*sync_options(resource), *add])
    options = [word for word in wanted if word not in remove]
    return {SYNC_OPTIONS: ",".join(options) or None}


def refresh_annotation(key: ResourceId) -> tuple[str, str]:
    """Has an Application or an ApplicationSet read Git again. The controller then takes it away."""
    if key.kind == "Application":
        return "argocd.argoproj.io/refresh", "normal"
    return "argocd.argoproj.io/application-set-refresh", "true"
