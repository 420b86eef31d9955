"""The rule on data that an upgrade deletes or strands."""

from collections.abc import Iterator

from planner.argocd import annotations
from planner.argocd.pruning import KEEP_POLICY, Fate
from planner.kube import crds, kinds
from planner.kube.fields import integer, string
from planner.kube.resource import Resource, ResourceId
from planner.model import actions
from planner.model.plan import Severity
from planner.model.steps import Stage, Step
from planner.rules.refusals import is_forced_through, refusals_of
from planner.rules.rule import Evidence, Hazard, paused, protecting, rule
from planner.rules.volumes import (
    RETENTION,
    Claim,
    Claims,
    claim_users,
    claims_of,
    declares_storage,
    hand_over,
    retain,
)
from planner.text import count, listing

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


@rule("data-loss")
def data_loss(evidence: Evidence) -> Iterator[Hazard]:
    """The upgrade deletes or strands something that holds data.

    That is a pruned Namespace, claim, volume or tracked CRD; a claim that its workload stops
    mounting; a StatefulSet whose claims get other names; a pruned custom resource that declares
    storage; or `Force=true` on any of them. A new version that renders nothing is one too.
    `helm.sh/resource-policy: keep` does not stop a prune.

    Fix: put `Prune=false` on the live object, since the new version cannot reach it, or hand the
    volume to the new claim. The plan has the commands. No patch claims to cure this.
    """
    upgrade = evidence.upgrade
    if upgrade.old and not upgrade.desired and not upgrade.departure:
        yield Hazard(
            "blocker",
            evidence.whole,
            "will have nothing left: the new version renders no object",
            f"The old version has {count(len(upgrade.old), 'object')}.",
            "Check the path, the version and the values.",
        )
    for old in upgrade.old:
        new = upgrade.desired.get(old.id)
        if (
            old.id not in upgrade.before
            or annotations.is_hook(old)
            or (not new and upgrade.heir(old.id))
        ):
            continue
        if old.type == kinds.STATEFUL_SET:
            yield from _stateful_claims(old, new, evidence)
        elif old.id in evidence.pruned:
            yield from _pruned(old, evidence)
        elif new and old.type in _LOSSES and _is_recreated(old, new, evidence):
            consequence = f"will be deleted and made again, with {_LOSSES[old.type]}"
            told = "`Force=true` has Argo CD delete it instead of updating it."
            yield Hazard(
                "blocker", old.id, consequence, told, "Remove `Force=true`.", recurring=True
            )
        elif old.type == kinds.CLAIM:
            yield from _unmounted(old, evidence)


def _is_recreated(old: Resource, new: Resource, evidence: Evidence) -> bool:
    forced = is_forced_through(new, evidence) and bool(refusals_of(new, evidence))
    return forced or evidence.policy.always_recreates(new, old)


def protect(
    old: Resource, evidence: Evidence, title: str = "Keep what holds data from being deleted"
) -> Step:
    """The option is read from the live object, which the new version cannot reach."""
    option = "Delete" if evidence.upgrade.departure else "Prune"
    live = evidence.upgrade.as_live(old)
    others = [word for word in annotations.sync_options(live) if not word.startswith(f"{option}=")]
    options = ",".join([*others, f"{option}=false"])
    if option == "Prune" and not evidence.upgrade.heir(old.id):
        title += "; the Application is OutOfSync until you delete it yourself"
    return protecting(title, old.id, actions.SetSyncOptions(old.id, options))


def _pruned(old: Resource, evidence: Evidence) -> Iterator[Hazard]:
    upgrade, key = evidence.upgrade, old.id
    now = evidence.pruned[key] is Fate.PRUNED
    verb = "will be deleted" if now else "will be deleted by the next prune"
    told, successor = "The new version does not render it.", evidence.successor(key)
    if old.type not in _LOSSES:
        if declares_storage(old):
            told += " It declares storage, which its operator may delete with it."
            yield Hazard(
                "warning",
                key,
                f"{verb}, perhaps with data",
                told,
                "Back it up, or keep it.",
                (protect(old, evidence),),
            )
        return
    steps, fix = [protect(old, evidence)], "Protect the live object first."
    if old.type == kinds.CLAIM:
        steps.append(retain([key]))
        if successor:
            told = f"Its successor, {successor.shown}, starts empty."
            moving = _moving(old, successor, evidence)
            steps = list(moving) or [*steps, _copying([(key, successor)])]
            fix = _HAND_OVER if moving else _COPY
    elif old.type == kinds.CRD:
        kind = crds.defined_kind(old.body)
        if kind in upgrade.complete and not upgrade.live.of_kind(kind):
            return
        told += " Argo CD tracks this CRD as its own." + _along(
            [r.id for r in upgrade.after.of_kind(kind)]
        )
    elif old.type == kinds.NAMESPACE:
        told += _along([r.id for r in upgrade.after if r.id.namespace == key.name])
    if old.annotation(KEEP_POLICY) == "keep":
        told += " `helm.sh/resource-policy: keep` does not stop a prune."
    retained = (
        old.type == kinds.VOLUME and string(old.spec, "persistentVolumeReclaimPolicy") != "Delete"
    )
    severity: Severity = "blocker" if now and not retained else "warning"
    yield Hazard(severity, key, f"{verb}, with {_LOSSES[old.type]}", told, fix, tuple(steps))


def _copying(pairs: list[tuple[ResourceId, ResourceId]]) -> Step:
    moves = listing((f"{old.shown} into {new.shown}" for old, new in pairs), 3)
    title = f"The new pods start on empty volumes. Stop them, and copy the data of {moves}"
    return Step(Stage.AFTER, title, tuple(old for old, _ in pairs))


def _along(lost: list[ResourceId]) -> str:
    return f" With it go {listing(key.shown for key in lost)}." if lost else ""


def _moving(old: Resource, successor: ResourceId, evidence: Evidence) -> tuple[Step, ...]:
    pair = (Claim(old.id, old.spec), Claim(successor, evidence.upgrade.after[successor].spec))
    return (
        hand_over([pair], claim_users(old.id, evidence), evidence)
        if successor in evidence.upgrade.desired
        else ()
    )


def _unmounted(claim: Resource, evidence: Evidence) -> Iterator[Hazard]:
    upgrade, users = evidence.upgrade, [user.id for user in claim_users(claim.id, evidence)]
    staying = [user for user in users if (evidence.successor(user) or user) in upgrade.desired]
    if staying and claim.id not in upgrade.after.holders:
        successor = evidence.successor(claim.id)
        yield Hazard(
            "warning",
            claim.id,
            "will keep the data, but no longer be mounted",
            f"{listing(user.shown for user in staying)} starts without it.",
            "Keep the claim in use, or carry the data over.",
            _moving(claim, successor, evidence) if successor else (),
        )


def _stateful_claims(old: Resource, new: Resource | None, evidence: Evidence) -> Iterator[Hazard]:
    upgrade = evidence.upgrade
    running = integer((upgrade.live.get(old.id) or old).spec, "replicas") or 1
    successor = new or upgrade.desired.get(evidence.successor(old.id) or old.id)
    shrinks = bool(
        new and string(new.spec, RETENTION, "whenScaled") == "Delete" and "replicas" in new.spec
    )
    had, has = (
        claims_of(old, running),
        claims_of(successor, 0 if shrinks else running) if successor else {},
    )
    going = evidence.pruned.get(old.id) is Fate.PRUNED or bool(
        new and _is_recreated(old, new, evidence)
    )
    deleted = going and string(old.spec, RETENTION, "whenDeleted") == "Delete"
    used = {claim.id for claim in has.values()}
    lost = {
        slot: c
        for slot, c in had.items()
        if deleted or not (c.id in used or c.id in upgrade.desired.holders)
    }
    if not lost or not (successor or old.id in evidence.pruned):
        return
    wanted = claims_of(successor, 0) if successor and "replicas" in successor.spec else has
    pairs = [
        (claim, heir)
        for slot, claim in lost.items()
        if (heir := _heir(slot, had, wanted)) and heir.id != claim.id
    ]
    names = listing((claim.id.shown for claim in lost.values()), 3)
    if deleted or (shrinks and not pairs):
        consequence, told = (
            "will have claims deleted, with their data",
            f"Its retention policy deletes {names}.",
        )
    elif pairs:
        consequence = "will start on new, empty claims"
        told = (
            f"Nothing will mount {names}: "
            f"the pods ask for {listing((heir.id.shown for _, heir in pairs), 3)}."
        )
    else:
        consequence, told = (
            "will leave claims behind that nothing mounts",
            f"The data stays in {names}.",
        )
    moving = hand_over(pairs, [old], evidence) if pairs else ()
    keeping = [retain([claim.id for claim in lost.values()])] if deleted or shrinks else []
    fix = _HAND_OVER if moving else _COPY if pairs else "Copy out what you need first."
    if new and evidence.policy.always_recreates(new, old) and deleted:
        fix = "Remove `Force=true`: with `Replace=true`, every sync deletes the StatefulSet."
    elif deleted:
        what = "delete the StatefulSet and its pods, but keep its claims"
        keeping += [] if new else [protect(old, evidence)]
        keeping.append(paused(what, old.id, actions.Delete(old.id)))
    if pairs:
        keeping.append(_copying([(claim.id, heir.id) for claim, heir in pairs]))
    yield Hazard(
        "blocker" if deleted or pairs or shrinks else "warning",
        old.id,
        consequence,
        told,
        fix,
        moving or tuple(keeping),
    )


def _heir(slot: tuple[str, int], had: Claims, has: Claims) -> Claim | None:
    """The new claim of the same template or, if just one template was renamed, of that one."""
    gone, come = (
        [s for s in one if s[1] == slot[1] and s not in other]
        for one, other in ((had, has), (has, had))
    )
    return has.get(slot) or (has[come[0]] if len(gone) == len(come) == 1 else None)
