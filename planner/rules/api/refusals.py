"""Rules on what the API server refuses."""

from collections.abc import Iterator
from dataclasses import replace

from planner.analysis.analysis import Analysis
from planner.argocd import annotations
from planner.argocd.annotations import TRACKING_ID
from planner.argocd.diff import deltas
from planner.common.text import code, verbatim
from planner.kube import kinds, secrets
from planner.kube.resource import Resource, ResourceId
from planner.kube.server import custom, size, verdict
from planner.kube.server.merge import Mode
from planner.kube.server.refusal import Refusal
from planner.model import actions
from planner.model.findings import Hazard, Outcome, field_origin
from planner.model.steps import before, paused
from planner.rules.hazards import failure
from planner.rules.registry import rule
from planner.rules.remedies.kept_fields import why_kept
from planner.rules.remedies.recreate import recreation
from planner.yamlio.fields import dotted, get, within

_CORRECT = "Correct the value or the chart."
_NAMING = ("spec.selector", "spec.serviceName", "spec.storageClassName", "roleRef", "provisioner")


def _evidence(refusals: list[Refusal]) -> str:
    sentences = [refusal.sentence for refusal in refusals[:4]]
    more = f" There are {len(refusals) - 4} more." if len(refusals) > 4 else ""
    return " ".join(sentences) + more


def _refused(key: ResourceId, refusals: list[Refusal], what: str, fix: str) -> Hazard:
    certain, fields = not all(r.unless for r in refusals), tuple(r.field for r in refusals)
    evidence, outcome = _evidence(refusals), None
    if refusals[0].in_comparison:
        what, outcome = "fail Argo CD's comparison, which comes before any sync", Outcome.NO_SYNC
    own = tuple(field_origin(key.kind, key.name, field.split(".")) for field in fields)
    return failure(certain, key, what, evidence, fix, subjects=fields, outcome=outcome, origins=own)


def _first_change(old: Resource, new: Resource, field: str) -> str:
    """What differs in a field. Values are shown only where they are names and never secret."""
    for path, was, now in deltas(old, new):
        if within(path, tuple(field.split("."))) and not secrets.is_secret(new.body):
            where = "It" if dotted(path) == field else verbatim(dotted(path, new.body))
            if field in _NAMING and not any(isinstance(v, dict | list) for v in (was, now)):
                sides = ("none" if v is None else code(v) for v in (was, now))
                return f" {where} changes: {' → '.join(sides)}."
            return "" if where == "It" else f" {where} differs."
    return ""


@rule("immutable-field", rank=70, standing=True, needs_one_hop=True, server_decides=True)
def immutable_field(analysis: Analysis) -> Iterator[Hazard]:
    """The upgrade changes a field that the API server refuses to update.

    Both sides are compared as the server stores them, so a default that is spelled out, or `1Gi`
    written as `1024Mi`, is no change. The answer depends on `--kube-version` and on the way of
    applying: a binding's `roleRef` passes under client-side apply only, and `Replace=true` passes
    nothing. In a custom resource it is a CEL rule that reads `oldSelf`. With `ServerSideDiff=true`
    the change fails the comparison, so no sync starts. A hook with the policy `HookFailed` is
    deleted by its own refusal, and is only a warning if the sync is tried again.

    Fix: the object must be made again. The plan gives the least harmful way, such as an orphaning
    delete, and never adds `Force=true`.
    """
    for resource in analysis.desired:
        found = [refusal for refusal in analysis.admission.refusals(resource) if refusal.immutable]
        if found and not analysis.admission.is_forced_through(resource):
            old = analysis.before[resource.id]
            fix, steps = recreation(old, resource, analysis)
            if analysis.upgrade.operator and resource.type != kinds.CRD:
                fix, steps = "Once the new bundle hangs, delete this; OLM makes it anew.", ()
            hazard = _refused(resource.id, found, "be refused: the change needs a new object", fix)
            change = _first_change(old, resource, found[0].field)
            if found[0].in_comparison:
                change += " `ServerSideDiff=true` tries the change before Force or Replace can act."
            elif analysis.admission.passes_on_a_retry(resource):
                consequence = "will fail the first try of the sync, and pass on the retry"
                hazard = replace(hazard, severity="warning", consequence=consequence)
            yield replace(hazard, evidence=hazard.evidence + change, steps=steps)


@rule("invalid-resource", rank=80, standing=True, server_decides=True)
def invalid_resource(analysis: Analysis) -> Iterator[Hazard]:
    """An object is one that the API server, or its CRD's schema, refuses.

    Built-in kinds are checked as they would be after the merge with the live object, so a default
    left over from the old version counts: a Deployment that turns to `Recreate` under server-side
    apply keeps its `rollingUpdate` block. So does a field that another manager owns, or that was
    applied in another way. A hook's `generateName` must leave room for what Argo CD adds. Custom
    resources, rendered and live, are validated against the new CRD. That includes its CEL rules;
    one that cannot be evaluated is a warning. Fields and values are judged by the cluster's release
    of Kubernetes, with its default feature gates.

    Fix: correct the value or the chart. For a left-over default, patch the live object first.
    """
    minor = analysis.cluster.kube_minor
    for resource in analysis.desired:
        found = [one for one in analysis.admission.refusals(resource) if not one.immutable]
        if not found:
            yield from _of_pods(resource, analysis)
            continue
        key, mode = resource.id, analysis.policy.mode(resource)
        hazard = _refused(key, found, "be refused as invalid", _CORRECT)
        merging = (
            key in analysis.before and resource.field_type.fields and found[0].field != "Force=true"
        )
        mode = Mode.SERVER if found[0].in_comparison else mode
        if not merging or verdict.refusals(resource, None, None, mode, minor):
            yield hazard
        elif not analysis.admission.is_forced_through(resource):
            yield _left_over(resource, found[0], hazard, why_kept(resource, analysis))
    for kind, crd in analysis.desired.crds.items():
        for live in analysis.live.of_kind(kind):
            stays = live.id in analysis.after and live.id not in analysis.desired
            is_same = (old := analysis.before.get(crd.id)) and old.spec == crd.spec
            if stays and not is_same and (found := custom.violations(live, crd, None, minor)):
                yield Hazard(
                    "warning",
                    live.id,
                    "cannot be created again, or changed there, under the new CRD",
                    _evidence(found),
                    "Correct it where it is defined, before this upgrade.",
                    subjects=tuple(refusal.field for refusal in found),
                )


def _of_pods(workload: Resource, analysis: Analysis) -> Iterator[Hazard]:
    if found := analysis.admission.refusals_of_pods(workload):
        hazard = _refused(workload.id, found, "have its pods refused as invalid", _CORRECT)
        yield replace(hazard, outcome=Outcome.NO_PODS)


def _left_over(resource: Resource, refusal: Refusal, hazard: Hazard, why: str) -> Hazard:
    """The manifest is valid by itself, and clashes only with what the live object keeps."""
    key = resource.id
    if refusal.field.endswith(".rollingUpdate"):
        name = refusal.field.split(".")[1]
        change = {"spec": {name: {"type": get(resource.spec, name, "type"), "rollingUpdate": None}}}
        fix, patch = "Patch the live object first.", actions.MergePatch(key, change)
        step = before("Switch the update strategy on the live object", key, patch)
    else:
        fix = "Write this object whole once, with `kubectl replace` or a sync with Replace."
        step = paused(f"replace {key.shown} with its new manifest", key)
    kept = "The live object keeps a value that the new manifest does not remove."
    kept = f"{kept} {why}".strip()
    return replace(hazard, evidence=f"{hazard.evidence} {kept}", fix=fix, steps=(step,))


@rule("too-large-to-apply", rank=100, standing=True, server_decides=True)
def too_large_to_apply(analysis: Analysis) -> Iterator[Hazard]:
    """An object is over the annotation limit of client-side apply.

    Client-side apply stores the object's JSON in an annotation, and all annotations together may
    not pass 262,144 bytes. Argo CD has no fallback. The size is worked out to the byte.

    Fix: the patch adds `ServerSideApply=true` to that one object.
    """
    policy = analysis.policy
    for resource in (r for r in analysis.desired if r.id not in analysis.skipped):
        if policy.mode(resource, analysis.before.get(resource.id)) is not Mode.CLIENT:
            continue
        used = size.client_side_bytes(resource, _tracking_marks(resource.id, analysis))
        if used > size.ANNOTATION_BYTES >= size.annotation_bytes(resource.annotations):
            yield Hazard(
                "blocker",
                resource.id,
                "will be refused as too large for client-side apply",
                f"Its annotations would take {used:,} bytes, of at most {size.ANNOTATION_BYTES:,}.",
                "Apply it server-side: this object, or the whole Application.",
                annotations=annotations.with_options(
                    resource, ("ServerSideApply=true",), ("ServerSideApply=false",)
                ),
            )


def _tracking_marks(key: ResourceId, analysis: Analysis) -> dict[str, dict[str, str]]:
    policy = analysis.policy
    if key.type == kinds.CRD:
        return {}
    if policy.tracks_by_label:
        return {"labels": {policy.instance_label: policy.tracked_name}}
    mark = annotations.tracking_id(policy.tracked_name, key, analysis.namespace)
    return {"annotations": {TRACKING_ID: mark}}
