"""Manifests that Argo CD finds OutOfSync even just after it has applied them."""

from collections.abc import Iterator
from typing import NamedTuple

from planner.analysis.analysis import Analysis
from planner.argocd import annotations, ignore
from planner.argocd.policy import SyncPolicy
from planner.common.text import listing, verbatim
from planner.kube import kinds
from planner.kube.resource import Resource
from planner.kube.server.merge import Mode
from planner.model.findings import Hazard, Outcome
from planner.yamlio.fields import FieldPath, dotted, get, integer, mappings


class _Mismatch(NamedTuple):
    path: FieldPath
    #: Completes a sentence that starts with the field.
    why: str
    fix: str = "Leave it out, or list it in `ignoreDifferences`."


def never_synced(new: Resource, analysis: Analysis) -> Iterator[Hazard]:
    policy, minor = analysis.policy, analysis.cluster.kube_minor
    found = [
        m
        for m in _mismatches(new, policy, minor)
        if not ignore.covers(analysis.ignored(new), m.path)
    ]
    if not found or annotations.is_hook(new) or analysis.admission.refusals(new):
        return
    old = analysis.old_object(new.id)
    had = {m.why for m in _mismatches(old, analysis.upgrade.old.policy, minor)} if old else set()
    alike = [one for one in found if one.why == found[0].why]
    fields = [dotted(one.path, new.body) for one in alike]
    loops = policy.automated and get(policy.automation, "selfHeal") is True
    yield Hazard(
        "warning",
        new.id,
        "will stay OutOfSync" + (", so self-heal syncs it again and again" if loops else ""),
        f"{listing(map(verbatim, fields))} {found[0].why}.",
        found[0].fix,
        subjects=tuple(fields),
        new=not had.issuperset(one.why for one in found),
        outcome=Outcome.OUT_OF_SYNC,
    )


def _mismatches(resource: Resource, policy: SyncPolicy, kube_minor: int) -> Iterator[_Mismatch]:
    yield from _null_labels(resource, policy)
    if resource.type == kinds.CRD and not policy.server_side_diff:
        yield from _of_crd(resource, policy)
    if resource.type == kinds.STATEFUL_SET and policy.compares_by_schema(resource):
        yield from _of_claim_templates(resource, policy.argocd < (3, 2) and kube_minor >= 34)
    seconds = integer(resource.spec, "ttlSecondsAfterFinished")
    if resource.type == kinds.JOB and seconds is not None and policy.application:
        yield _Mismatch(
            ("spec", "ttlSecondsAfterFinished"),
            "has the Job deleted once it is done, and the next sync runs it again",
            "Leave it out, or make the Job a hook.",
        )


def _null_labels(resource: Resource, policy: SyncPolicy) -> Iterator[_Mismatch]:
    """The server stores one as an empty text, but client-side apply drops it."""
    is_server_side = policy.server_side_diff or policy.compares_by_schema(resource)
    if not is_server_side or policy.mode(resource) is Mode.CLIENT:
        for name in (name for name, value in resource.labels.items() if value is None):
            yield _Mismatch(("metadata", "labels", name), "is null, which cannot be stored")


def _of_crd(crd: Resource, policy: SyncPolicy) -> Iterator[_Mismatch]:
    if policy.compares_by_schema(crd) and get(crd.body, "metadata", "labels") == {}:
        yield _Mismatch(("metadata", "labels"), "is an empty map, which the server drops")
    if crd.spec.get("preserveUnknownFields") is False and policy.argocd >= (3, 0):
        yield _Mismatch(("spec", "preserveUnknownFields"), "is false, which the server drops")


def _of_claim_templates(workload: Resource, is_too_old: bool) -> Iterator[_Mismatch]:
    """With `is_too_old`, no way of writing them matches what that Kubernetes stores."""
    at, claims = ("spec", "volumeClaimTemplates"), mappings(workload.spec, "volumeClaimTemplates")
    if claims and is_too_old:
        why = "is stored by Kubernetes 1.34 otherwise than this Argo CD expects"
        yield _Mismatch(at, why, "Set `ServerSideDiff=true`, or upgrade Argo CD.")
    for number, claim in enumerate(claims):
        for name in (name for name in ("apiVersion", "kind") if name not in claim):
            yield _Mismatch(
                (*at, number, name),
                "is filled in by the server, which Argo CD's diff does not expect",
                "Write both in each claim template, or set `ServerSideDiff=true`.",
            )
