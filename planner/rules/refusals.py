"""Rules on what the API server refuses."""

from collections.abc import Iterator

from planner.argocd import annotations
from planner.argocd.annotations import TRACKING_ID
from planner.diff.fields import deltas
from planner.kube import kinds, secrets
from planner.kube.fields import dotted, get, string, within
from planner.kube.quantity import quantity
from planner.kube.resource import Resource, ResourceId
from planner.kube.server import custom, size, verdict
from planner.kube.server.merge import Mode
from planner.kube.server.refusal import Refusal
from planner.model import actions
from planner.model.plan import Severity
from planner.rules.recreating import recreation
from planner.rules.rule import Evidence, Hazard, before, paused, rule
from planner.text import code, verbatim

_STORAGE = ("spec", "resources", "requests", "storage")
_NAMING = ("spec.selector", "spec.serviceName", "spec.storageClassName", "roleRef", "provisioner")


def refusals_of(resource: Resource, evidence: Evidence) -> list[Refusal]:
    if resource.id not in evidence.refusals:
        evidence.refusals[resource.id] = _refusals(resource, evidence)
    return evidence.refusals[resource.id]


def _refusals(resource: Resource, evidence: Evidence) -> list[Refusal]:
    upgrade, policy = evidence.upgrade, evidence.policy
    present = upgrade.before.get(resource.id)
    mode = policy.mode(resource, present)
    fresh = annotations.is_hook(resource) and (
        "BeforeHookCreation" in annotations.delete_policies(resource)
        or not string(resource.body, "metadata", "name")
    )
    if (
        fresh
        or policy.always_recreates(resource, present)
        or (resource.by_olm and resource.type != kinds.CRD)
    ):
        present = None
    old, live = (side.get(resource.id) if present else None for side in (upgrade.old, upgrade.live))
    new = evidence.as_applied(resource) if present else resource
    found = verdict.refusals(new, old, live, mode, upgrade.kube_minor)
    if crd := upgrade.after.crds.get(resource.type):
        found = found + custom.violations(new, crd, present, upgrade.kube_minor)
        unknown = custom.unknown_fields(new, crd) if mode is Mode.SERVER else []
        found += [Refusal(dotted(path, new.body), "is not in the CRD's schema") for path in unknown]
    if resource.type == kinds.CLAIM and present:
        found = [
            *filter(lambda r: _unsettled(r, resource, evidence), found),
            *_growth(present, new, evidence),
        ]
    if resource.type in kinds.BINDINGS and policy.reconciles_rbac(mode):
        found = [refusal for refusal in found if not refusal.immutable]
    if policy.forces(resource, present) and mode is Mode.SERVER and policy.argocd >= (3, 2):
        found = [*found, Refusal("Force=true", "cannot be used with server-side apply")]
    if (used := size.annotation_bytes(resource.annotations)) > size.ANNOTATION_BYTES:
        reason = f"is {used:,} bytes, and may be at most {size.ANNOTATION_BYTES:,}"
        found = [*found, Refusal("metadata.annotations", reason)]
    return found


def _unsettled(refusal: Refusal, claim: Resource, evidence: Evidence) -> bool:
    """Naming a class for the first time is no change if it is the cluster's default."""
    default = evidence.upgrade.after.storage_class("")
    first = refusal.field == "spec.storageClassName" and refusal.unless
    return not (first and default and default.id.name == claim.spec.get("storageClassName"))


def _growth(old: Resource, new: Resource, evidence: Evidence) -> Iterator[Refusal]:
    had, wants = (quantity(get(side.body, *_STORAGE)) for side in (old, new))
    if not had or not wants or wants <= had:
        return
    live = evidence.upgrade.live.get(new.id)
    known = evidence.upgrade.after.storage_class(string((live or new).spec, "storageClassName"))
    if live and get(live.body, "status", "phase") == "Pending":
        yield Refusal(dotted(_STORAGE), "cannot grow while the claim is not bound", True)
    elif new.spec.get("storageClassName") == "" or (
        known and known.body.get("allowVolumeExpansion") is not True
    ):
        yield Refusal(
            dotted(_STORAGE), "cannot grow, since its class does not allow expansion", True
        )


def _told(refusals: list[Refusal]) -> tuple[Severity, str]:
    sentences = [
        f"{verbatim(r.field)} {r.reason}{f', unless {r.unless}' if r.unless else ''}."
        for r in refusals[:4]
    ]
    more = f" There are {len(refusals) - 4} more." if len(refusals) > 4 else ""
    return "warning" if all(r.unless for r in refusals) else "blocker", " ".join(sentences) + more


def _first_change(old: Resource, new: Resource, field: str) -> str:
    """What differs in a field. Values are shown only where they are names and never secret."""
    for path, was, now in deltas(old, new):
        if within(path, tuple(field.split("."))) and not secrets.is_secret(new.body):
            where = "It" if dotted(path) == field else verbatim(dotted(path, new.body))
            if field in _NAMING and not any(isinstance(v, dict | list) for v in (was, now)):
                sides = ("none" if v is None else code(v) for v in (was, now))
                return f" {where} changes: {' → '.join(sides)}."
            return f" {where} differs." * (where != "It")
    return ""


def is_forced_through(resource: Resource, evidence: Evidence) -> bool:
    """Client-side apply with Force deletes and creates an object whose update is refused."""
    present = evidence.upgrade.before.get(resource.id)
    return (
        evidence.policy.forces(resource, present)
        and evidence.policy.mode(resource, present) is Mode.CLIENT
    )


@rule("immutable-field", standing=True)
def immutable_field(evidence: Evidence) -> Iterator[Hazard]:
    """The upgrade changes a field that the API server refuses to update.

    Both sides are compared as the server stores them, so a default that is spelled out, or `1Gi`
    written as `1024Mi`, is no change. The answer depends on `--kube-version` and on the way of
    applying: a binding's `roleRef` passes under client-side apply only, and `Replace=true` passes
    nothing. In a custom resource the rule reads `self == oldSelf`.

    Fix: the object must be made again. The plan gives the least harmful way, such as an orphaning
    delete, and never adds `Force=true`.
    """
    for resource in evidence.upgrade.desired:
        found = [refusal for refusal in refusals_of(resource, evidence) if refusal.immutable]
        if found and not is_forced_through(resource, evidence):
            severity, told = _told(found)
            old = evidence.upgrade.before[resource.id]
            told += _first_change(old, resource, found[0].field)
            fix, steps = recreation(old, resource, evidence)
            consequence = (
                f"{'will' if severity == 'blocker' else 'may'} be refused: "
                "the change needs a new object"
            )
            yield Hazard(severity, resource.id, consequence, told, fix, steps)


@rule("invalid-resource", standing=True)
def invalid_resource(evidence: Evidence) -> Iterator[Hazard]:
    """An object is one that the API server, or its CRD's schema, refuses.

    Built-in kinds are checked as they would be after the merge with the live object, so a default
    left over from the old version counts: a Deployment that turns to `Recreate` under server-side
    apply keeps its `rollingUpdate` block. Custom resources, rendered and live, are validated
    against the new CRD. CEL rules and admission webhooks are not evaluated.

    Fix: correct the value or the chart. For a left-over default, patch the live object first.
    """
    upgrade = evidence.upgrade
    for resource in upgrade.desired:
        found = [refusal for refusal in refusals_of(resource, evidence) if not refusal.immutable]
        if not found:
            continue
        severity, told = _told(found)
        consequence = f"{'will' if severity == 'blocker' else 'may'} be refused as invalid"
        mode = evidence.policy.mode(resource)
        merging = (
            resource.id in upgrade.before
            and resource.field_type.fields
            and found[0].field != "Force=true"
        )
        if merging and not verdict.refusals(resource, None, None, mode, upgrade.kube_minor):
            if not is_forced_through(resource, evidence):
                yield _left_over(resource, found[0], severity, consequence, told)
        else:
            yield Hazard(
                severity, resource.id, consequence, told, "Correct the value or the chart."
            )
    for kind, crd in upgrade.desired.crds.items():
        for live in upgrade.live.of_kind(kind):
            if (
                live.id in upgrade.after
                and live.id not in upgrade.desired
                and (found := custom.violations(live, crd, None, upgrade.kube_minor))
            ):
                yield Hazard(
                    "warning",
                    live.id,
                    "cannot be created again, or changed there, under the new CRD",
                    _told(found)[1],
                    "Correct it where it is defined, before this upgrade.",
                )


def _left_over(
    resource: Resource, refusal: Refusal, severity: Severity, consequence: str, told: str
) -> Hazard:
    """The manifest is valid by itself, and clashes only with what the live object keeps."""
    key = resource.id
    told += " The live object keeps a value that the new manifest does not remove."
    if refusal.field.endswith(".rollingUpdate"):
        name = refusal.field.split(".")[1]
        change = {"spec": {name: {"type": get(resource.spec, name, "type"), "rollingUpdate": None}}}
        step = before(
            "Switch the update strategy on the live object", key, actions.MergePatch(key, change)
        )
        return Hazard(severity, key, consequence, told, "Patch the live object first.", (step,))
    fix = "Sync this object once with Replace, which writes it whole."
    return Hazard(
        severity,
        key,
        consequence,
        told,
        fix,
        (paused(f"sync {key.shown} alone, with the Replace option", key),),
    )


@rule("too-large-to-apply", standing=True)
def too_large_to_apply(evidence: Evidence) -> Iterator[Hazard]:
    """An object is over the annotation limit of client-side apply.

    Client-side apply stores the object's JSON in an annotation, and all annotations together may
    not pass 262,144 bytes. Argo CD has no fallback. The size is worked out to the byte.

    Fix: the patch adds `ServerSideApply=true` to that one object.
    """
    policy = evidence.policy
    for resource in evidence.upgrade.desired:
        if policy.mode(resource, evidence.upgrade.before.get(resource.id)) is not Mode.CLIENT:
            continue
        used = size.client_side_bytes(resource, _tracking_marks(resource.id, evidence))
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


def _tracking_marks(key: ResourceId, evidence: Evidence) -> dict[str, dict[str, str]]:
    policy = evidence.policy
    name = policy.application or "app"
    if key.type == kinds.CRD:
        return {}
    if policy.tracks_by_label:
        return {"labels": {policy.instance_label: name}}
    place = f"{key.namespace or evidence.upgrade.namespace}/{key.name}"
    return {"annotations": {TRACKING_ID: f"{name}:{key.group}/{key.kind}:{place}"}}
