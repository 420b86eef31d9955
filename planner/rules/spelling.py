"""The rule on annotations that Argo CD passes over in silence."""

import re
from collections.abc import Iterator

from planner.argocd import annotations
from planner.kube.resource import Resource
from planner.rules.rule import Evidence, Hazard, rule
from planner.text import code

_ARGO_HOOKS = {"PreSync", "Sync", "PostSync", "SyncFail", "Skip", "PreDelete", "PostDelete"}
_HELM_HOOK = re.compile(r"(pre|post)-(install|upgrade|delete|rollback)|crd-install|test.*")
_OPTIONS = {
    f"{name}={value}".lower(): f"{name}={value}"
    for name in """
        ServerSideApply Replace Force Validate Prune PruneLast Delete SkipDryRunOnMissingResource
        ApplyOutOfSyncOnly CreateNamespace RespectIgnoreDifferences FailOnSharedResource
        """.split()
    for value in ("true", "false", "confirm")
}


@rule("annotation-ignored", standing=True)
def annotation_ignored(evidence: Evidence) -> Iterator[Hazard]:
    """A hook, wave or sync option is written in a way that Argo CD does not understand.

    Argo CD raises no error. An object with an unknown hook is dropped from the sync, and pruned if
    it was there. A wave that is not a whole number counts as none. Options are case-sensitive.

    Fix: correct the value.
    """
    for option in evidence.policy.options:
        if right := _meant(option):
            told = f"The sync option {code(option)} is not understood."
            yield Hazard(
                "warning",
                evidence.whole,
                "will sync without an option",
                told,
                f"Write {code(right)}.",
            )
    for resource in evidence.upgrade.new:
        if resource.annotations and not resource.by_olm:
            yield from _of_object(resource)


def _meant(option: str) -> str:
    right = _OPTIONS.get(option.lower().replace(" ", ""), option)
    return "" if right == option else right


def _of_object(resource: Resource) -> Iterator[Hazard]:
    key, wave = resource.id, resource.annotation(annotations.SYNC_WAVE)
    if annotations.is_hook(resource) and not annotations.phases(resource):
        argo, helm = (
            annotations.words(resource, name) for name in (annotations.HOOK, annotations.HELM_HOOK)
        )
        if _ARGO_HOOKS.isdisjoint(argo) and not any(map(_HELM_HOOK.fullmatch, helm)):
            told = f"The hook {code(','.join(argo + helm))} is not one that Argo CD knows."
            yield Hazard(
                "warning", key, "will be left out of every sync", told, "Correct the hook's name."
            )
    if wave and not annotations.WHOLE_NUMBER.fullmatch(wave):
        told = f"The wave {code(wave)} is not a whole number."
        yield Hazard(
            "warning",
            key,
            "will sync as if no wave were given",
            told,
            "Write a whole number, in quotes.",
        )
    for option in annotations.sync_options(resource):
        if right := _meant(option):
            told = f"The sync option {code(option)} is not understood."
            yield Hazard(
                "warning", key, "will sync without an option", told, f"Write {code(right)}."
            )
