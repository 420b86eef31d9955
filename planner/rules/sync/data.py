"""The rule on data that an upgrade deletes or strands."""

from collections.abc import Iterator
from typing import NamedTuple

from planner.analysis.analysis import Analysis
from planner.argocd import annotations
from planner.argocd.prune import KEEP_POLICY, Removal
from planner.common.text import count, listing
from planner.kube import crds, kinds
from planner.kube.resource import Resource, ResourceId
from planner.model import actions
from planner.model.findings import Hazard, Outcome, Severity
from planner.model.steps import Stage, Step, paused
from planner.rules.registry import rule
from planner.rules.remedies.volumes import (
    RETENTION,
    Claim,
    Claims,
    claim_users,
    claims_of,
    declares_storage,
    hand_over,
    protect,
    retain,
    running_replicas,
)
from planner.yamlio.fields import string

_LOSSES = {
    kinds.NAMESPACE: "everything inside",
    kinds.CRD: "every object of the kind, in every namespace",
    kinds.CLAIM: "the volume's data",
    kinds.VOLUME: "the way to the volume's data",
}
_HAND_OVER = (
    "Keep the old name (many charts have `existingClaim`), or hand the volume to the new claim."
)
_COPY = (
    "Keep the old name, or keep the old claim and copy the data: "
    "the new one cannot take its volume."
)


def _on_revert(_: Analysis, found: list[Hazard]) -> Iterator[Hazard]:
    for hazard in (hazard for hazard in found if hazard.outcome is Outcome.DELETED):
        evidence = "The upgrade deletes it, and a revert makes a new one."
        fix = "Keep it or back it up first. To go back, revert, and then restore it."
        yield Hazard(hazard.severity, hazard.resource, "will come back empty", evidence, fix)


@rule("data-loss", rank=20, steps_decide=True, may_show=(Outcome.DELETED,), on_revert=_on_revert)
def data_loss(analysis: Analysis) -> Iterator[Hazard]:
    """The upgrade deletes or strands something that holds data.

    That is a pruned Namespace, claim, volume or tracked CRD; a claim that its workload stops
    mounting; a StatefulSet whose claims get other names; a pruned custom resource that declares
    storage; or `Force=true` on any of them. A new version that renders nothing but hooks is one
    too. `helm.sh/resource-policy: keep` does not stop a prune.

    Fix: put `Prune=false` on the live object, since the new version cannot reach it, or hand the
    volume to the new claim. The plan has the commands. No patch claims to cure this.
    """
    had, has = (
        not all(map(annotations.is_hook, side)) for side in (analysis.old, analysis.desired)
    )
    if analysis.old and (not analysis.desired or (had and not has)) and not analysis.departure:
        yield Hazard(
            "blocker",
            analysis.application,
            "will have nothing left: the new version renders "
            + ("only hooks" if analysis.desired else "no object"),
            f"The old version has {count(len(analysis.old), 'object')}.",
            "Check the path, the version and the values.",
            outcome=Outcome.NO_SYNC if analysis.policy.refuses_to_prune_all else None,
        )
    for old in analysis.old:
        new = analysis.desired.get(old.id)
        moves = not new and analysis.new_owner(old.id)
        if old.id not in analysis.before or annotations.is_hook(old) or moves:
            continue
        if old.type == kinds.STATEFUL_SET:
            yield from _stateful_claims(old, new, analysis)
        elif old.id in analysis.pruned:
            yield from _pruned(old, analysis)
        elif new and old.type in _LOSSES and _is_recreated(old, new, analysis):
            yield Hazard(
                "blocker",
                old.id,
                f"will be deleted and made again, with {_LOSSES[old.type]}",
                "`Force=true` has Argo CD delete it instead of updating it.",
                "Remove `Force=true`.",
                recurring=True,
                outcome=Outcome.DELETED,
            )
        elif old.type == kinds.CLAIM:
            yield from _unmounted(old, analysis)


def _is_recreated(old: Resource, new: Resource, analysis: Analysis) -> bool:
    if new.id in analysis.skipped:
        return False
    forced = analysis.admission.is_forced_through(new) and bool(analysis.admission.refusals(new))
    return forced or analysis.policy.always_recreates(new, old)


def _pruned(old: Resource, analysis: Analysis) -> Iterator[Hazard]:
    key = old.id
    now = analysis.pruned[key] is Removal.PRUNED
    verb = "will be deleted" if now else "will be deleted by the next prune"
    outcome = Outcome.DELETED if now else None
    evidence, successor = "The new version does not render it.", analysis.successor(key)
    if old.type not in _LOSSES:
        if declares_storage(old):
            evidence += " It declares storage, which its operator may delete with it."
            yield Hazard(
                "warning",
                key,
                f"{verb}, perhaps with data",
                evidence,
                "Back it up, or keep it.",
                (protect(old, analysis),),
                outcome=outcome,
            )
        return
    steps, fix = [protect(old, analysis)], "Protect the live object first."
    if old.type == kinds.CLAIM:
        steps.append(retain([key]))
        if successor:
            evidence = f"Its successor, {successor.shown}, starts empty."
            moving = _moving(old, successor, analysis)
            steps = list(moving) or [*steps, _copying([(key, successor)])]
            fix = _HAND_OVER if moving else _COPY
    elif old.type == kinds.CRD:
        kind = crds.defined_kind(old.body)
        if kind in analysis.cluster.complete and not analysis.live.of_kind(kind):
            return
        evidence += " Argo CD tracks this CRD as its own." + _along(analysis.after.of_kind(kind))
    elif old.type == kinds.NAMESPACE:
        evidence += _along(analysis.after.by_namespace.get(key.name, []))
    if old.annotation(KEEP_POLICY) == "keep":
        evidence += " `helm.sh/resource-policy: keep` does not stop a prune."
    reclaim = string(old.spec, "persistentVolumeReclaimPolicy")
    retained = old.type == kinds.VOLUME and reclaim != "Delete"
    severity: Severity = "blocker" if now and not retained else "warning"
    consequence = f"{verb}, with {_LOSSES[old.type]}"
    yield Hazard(severity, key, consequence, evidence, fix, tuple(steps), outcome=outcome)


def _copying(pairs: list[tuple[ResourceId, ResourceId]]) -> Step:
    moves = listing((f"{old.shown} into {new.shown}" for old, new in pairs), 3)
    title = f"The new pods start on empty volumes. Stop them, and copy the data of {moves}"
    return Step(Stage.AFTER, title, tuple(old for old, _ in pairs))


def _along(lost: list[Resource]) -> str:
    return f" With it go {listing(one.id.shown for one in lost)}." if lost else ""


def _moving(old: Resource, successor: ResourceId, analysis: Analysis) -> tuple[Step, ...]:
    if successor not in analysis.desired:
        return ()
    pair = (Claim(old.id, old.spec), Claim(successor, analysis.after[successor].spec))
    return hand_over([pair], claim_users(old.id, analysis), analysis)


def _unmounted(claim: Resource, analysis: Analysis) -> Iterator[Hazard]:
    users = [user.id for user in claim_users(claim.id, analysis)]
    staying = [user for user in users if analysis.new_id(user) in analysis.desired]
    if staying and claim.id not in analysis.after.referrers:
        successor = analysis.successor(claim.id)
        yield Hazard(
            "warning",
            claim.id,
            "will keep the data, but no longer be mounted",
            f"{listing(user.shown for user in staying)} starts without it.",
            "Keep the claim in use, or carry the data over.",
            _moving(claim, successor, analysis) if successor else (),
        )


class _ClaimLoss(NamedTuple):
    lost: list[ResourceId]
    #: Each lost claim that the pods replace with a new, empty one.
    replaced: list[tuple[Claim, Claim]]
    #: The retention policy deletes them: with the StatefulSet, or when it scales down.
    is_deleted: bool
    shrinks: bool


def _claim_loss(
    old: Resource, new: Resource | None, successor: Resource | None, analysis: Analysis
) -> _ClaimLoss:
    running = running_replicas(old, analysis)
    spec = new.spec if new else {}
    shrinks = string(spec, RETENTION, "whenScaled") == "Delete" and "replicas" in spec
    had = claims_of(old, running)
    has = claims_of(successor, 0 if shrinks else running) if successor else {}
    deleted = _deletes_its_claims(old, new, analysis)
    used = {claim.id for claim in has.values()}
    lost = {
        slot: c
        for slot, c in had.items()
        if deleted or not (c.id in used or c.id in analysis.desired.referrers)
    }
    wanted = claims_of(successor, 0) if successor and "replicas" in successor.spec else has
    replaced = [
        (was, now)
        for slot, was in lost.items()
        if (now := _new_claim(slot, had, wanted)) and now.id != was.id
    ]
    return _ClaimLoss([claim.id for claim in lost.values()], replaced, deleted, shrinks)


def _deletes_its_claims(old: Resource, new: Resource | None, analysis: Analysis) -> bool:
    is_pruned = analysis.pruned.get(old.id) is Removal.PRUNED
    going = (new and _is_recreated(old, new, analysis)) or is_pruned
    return going and string(old.spec, RETENTION, "whenDeleted") == "Delete"


def _stateful_claims(old: Resource, new: Resource | None, analysis: Analysis) -> Iterator[Hazard]:
    successor = new or analysis.desired.get(analysis.new_id(old.id))
    loss = _claim_loss(old, new, successor, analysis)
    if not loss.lost or not (successor or old.id in analysis.pruned):
        return
    names = listing((key.shown for key in loss.lost), 3)
    severity: Severity = "blocker"
    if loss.is_deleted or (loss.shrinks and not loss.replaced):
        consequence = "will have claims deleted, with their data"
        evidence = f"Its retention policy deletes {names}."
    elif loss.replaced:
        consequence = "will start on new, empty claims"
        asked = listing((claim.id.shown for _, claim in loss.replaced), 3)
        evidence = f"Nothing will mount {names}: the pods ask for {asked}."
    else:
        severity, consequence = "warning", "will leave claims behind that nothing mounts"
        evidence = f"The data stays in {names}."
    fix, steps = _keeping_the_data(old, new, loss, analysis)
    lost, own = tuple(loss.lost), (old.id,)
    yield Hazard(severity, old.id, consequence, evidence, fix, steps, involves=lost, origins=own)


def _keeping_the_data(
    old: Resource, new: Resource | None, loss: _ClaimLoss, analysis: Analysis
) -> tuple[str, tuple[Step, ...]]:
    moving = hand_over(loss.replaced, [old], analysis) if loss.replaced else ()
    keeping = [retain(loss.lost)] if loss.is_deleted or loss.shrinks else []
    fix = _HAND_OVER if moving else _COPY if loss.replaced else "Copy out what you need first."
    if new and analysis.policy.always_recreates(new, old) and loss.is_deleted:
        fix = "Remove `Force=true`: with `Replace=true`, every sync deletes the StatefulSet."
    elif loss.is_deleted:
        what = "delete the StatefulSet and its pods, but keep its claims"
        keeping += [] if new else [protect(old, analysis)]
        keeping.append(paused(what, old.id, actions.Delete(old.id, may_be_gone=True)))
    if loss.replaced:
        keeping.append(_copying([(was.id, now.id) for was, now in loss.replaced]))
    return fix, moving or tuple(keeping)


def _new_claim(slot: tuple[str, int], had: Claims, has: Claims) -> Claim | None:
    """The new claim of the same template or, if just one template was renamed, of that one."""
    ordinal = slot[1]
    gone = [other for other in had if other[1] == ordinal and other not in has]
    come = [other for other in has if other[1] == ordinal and other not in had]
    return has.get(slot) or (has[come[0]] if len(gone) == len(come) == 1 else None)
