"""The rule on annotations that Argo CD passes over in silence."""

import re
from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.argocd import annotations
from planner.common.text import code
from planner.kube.resource import Resource, ResourceId
from planner.model.findings import Hazard
from planner.rules.registry import rule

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


@rule("annotation-ignored", rank=320, standing=True, argocd_only=True)
def annotation_ignored(analysis: Analysis) -> Iterator[Hazard]:
    """A hook, wave or sync option is written in a way that Argo CD does not understand.

    Argo CD raises no error. An object with an unknown hook is dropped from the sync, and pruned if
    it was there. A wave that is not a whole number counts as none. Options are case-sensitive.

    Fix: correct the value.
    """
    for option in analysis.policy.options:
        if right := _meant(option):
            yield _unknown_option(analysis.application, option, right)
    for resource in analysis.new:
        if resource.annotations:
            yield from _of_object(resource)


def _meant(option: str) -> str:
    right = _OPTIONS.get(option.lower().replace(" ", ""), option)
    return "" if right == option else right


def _of_object(resource: Resource) -> Iterator[Hazard]:
    key, wave = resource.id, resource.annotation(annotations.SYNC_WAVE)
    if annotations.is_hook(resource) and not annotations.phases(resource):
        argo = annotations.words(resource, annotations.HOOK)
        helm = annotations.words(resource, annotations.HELM_HOOK)
        if _ARGO_HOOKS.isdisjoint(argo) and not any(map(_HELM_HOOK.fullmatch, helm)):
            yield Hazard(
                "warning",
                key,
                "will be left out of every sync",
                f"The hook {code(','.join(argo + helm))} is not one that Argo CD knows.",
                "Correct the hook's name.",
                subjects=(annotations.HOOK if argo else annotations.HELM_HOOK,),
            )
    if wave and not annotations.WHOLE_NUMBER.fullmatch(wave):
        yield Hazard(
            "warning",
            key,
            "will sync as if no wave were given",
            f"The wave {code(wave)} is not a whole number.",
            "Write a whole number, in quotes.",
            subjects=(annotations.SYNC_WAVE,),
        )
    for option in annotations.sync_options(resource):
        if right := _meant(option):
            yield _unknown_option(key, option, right)


def _unknown_option(key: ResourceId, option: str, right: str) -> Hazard:
    evidence, fix = f"The sync option {code(option)} is not understood.", f"Write {code(right)}."
    return Hazard("warning", key, "will sync without an option", evidence, fix, subjects=(option,))
