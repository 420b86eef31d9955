"""Steps that keep what holds data, or hand a volume from one claim to another."""

from collections.abc import Iterator
from typing import NamedTuple

from planner.analysis.analysis import Analysis
from planner.analysis.diff.drift import REPLICAS
from planner.argocd import annotations, ignore
from planner.common.errors import PlannerError
from planner.kube import kinds
from planner.kube.quantity import quantity
from planner.kube.resource import Resource, ResourceId
from planner.model import actions
from planner.model.actions import Action
from planner.model.steps import Stage, Step, after, paused, protecting
from planner.yamlio.fields import (
    Body,
    get,
    integer,
    leaves,
    mapping,
    mappings,
    put,
    string,
    strings,
)

RETENTION = "persistentVolumeClaimRetentionPolicy"
_SIZE = ("resources", "requests", "storage")
#: Each claim gets its own commands, so a larger StatefulSet is refused rather than half protected.
_MOST_REPLICAS = 10_000
_STORAGE_FIELDS = set("storage volumeClaimTemplate volumeClaimTemplates persistence volume".split())


class Claim(NamedTuple):
    id: ResourceId
    spec: Body


#: By template and ordinal.
Claims = dict[tuple[str, int], Claim]


def claims_of(workload: Resource, at_least: int) -> Claims:
    """A StatefulSet's claim is named TEMPLATE-STATEFULSET-ORDINAL."""
    first = integer(workload.spec, "ordinals", "start") or 0
    replicas = max(integer(workload.spec, "replicas") or 1, at_least)
    templates = mappings(workload.spec, "volumeClaimTemplates")
    if templates and replicas > _MOST_REPLICAS:
        raise PlannerError(
            f"{workload.id.label}: more than the limit of {_MOST_REPLICAS:,} replicas with claims"
        )
    return {
        (name, ordinal): Claim(
            ResourceId(*kinds.CLAIM, workload.id.namespace, f"{name}-{workload.id.name}-{ordinal}"),
            mapping(template, "spec"),
        )
        for template in templates
        if (name := string(template, "metadata", "name"))
        for ordinal in range(first, first + replicas)
    }


def running_replicas(workload: Resource, analysis: Analysis) -> int:
    """At least one. The live object knows better than the manifest."""
    return integer((analysis.live.get(workload.id) or workload).spec, "replicas") or 1


def growing(old: Resource, new: Resource, analysis: Analysis) -> tuple[Step, ...]:
    """A larger claim template reaches only the claims that are made from now on."""
    running = running_replicas(old, analysis)
    wanted, patches = claims_of(new, running), []
    for slot, claim in claims_of(old, running).items():
        size = get(wanted[slot].spec, *_SIZE) if slot in wanted else None
        known = analysis.after.storage_class(string(claim.spec, "storageClassName"))
        can_grow = known is None or known.body.get("allowVolumeExpansion") is True
        if can_grow and (quantity(size) or 0) > (quantity(get(claim.spec, *_SIZE)) or 0):
            patches.append(actions.MergePatch(claim.id, put({}, ("spec", *_SIZE), size)))
    title = "Grow the existing claims, if their class allows it; they cannot shrink again"
    return (after(title, old.id, *patches),) if patches else ()


def claim_users(claim: ResourceId, analysis: Analysis) -> list[Resource]:
    return list(dict.fromkeys(user for user, _ in analysis.before.referrers.get(claim, ())))


def declares_storage(resource: Resource) -> bool:
    """A custom resource whose operator may delete data with it."""
    if resource.id.group in kinds.BUILTIN_GROUPS:
        return False
    return any(not _STORAGE_FIELDS.isdisjoint(path) for path, _ in leaves(resource.spec))


def retain(claims: list[ResourceId]) -> Step:
    keep = tuple(actions.RetainVolume(claim) for claim in claims)
    return Step(Stage.PROTECT, "Keep each volume even if its claim goes", tuple(claims), keep)


def _fits(old: Body, new: Body) -> bool:
    """Whether the new claim would bind to the old one's volume."""
    had, wants = (quantity(get(spec, *_SIZE)) or 0 for spec in (old, new))
    return (
        wants <= had
        and set(strings(new, "accessModes")) <= set(strings(old, "accessModes"))
        and all(old.get(key) == new.get(key) for key in ("storageClassName", "selector"))
        and (old.get("volumeMode") or "Filesystem") == (new.get("volumeMode") or "Filesystem")
        and not new.get("volumeName")
    )


def hand_over(
    pairs: list[tuple[Claim, Claim]], users: list[Resource], analysis: Analysis
) -> tuple[Step, ...]:
    """Reserves each old claim's volume for the new claim. Nothing, if that could not be done."""
    stops = [stop for user in users if (stop := _stop(user, analysis))]
    if len(stops) < len(users) or not all(_fits(old.spec, new.spec) for old, new in pairs):
        return ()
    first = pairs[0][0].id
    moves = [actions.HandOverVolume(old.id, new.id) for old, new in pairs]
    what = (
        "hand each volume to its new claim; its pods stop until the sync. If a sync has made the "
        "new claim already, the command fails: copy the data instead"
    )
    steps = [retain([old.id for old, _ in pairs]), paused(what, first, *stops, *moves)]
    if restarts := [scale for user in users for scale in _restart(user, analysis)]:
        steps.append(after("Scale the stopped workloads up again", first, *restarts))
    return tuple(steps)


def _stop(user: Resource, analysis: Analysis) -> Action | None:
    """A StatefulSet does not scale down past a pod that is not ready, so it is deleted."""
    if user.type == kinds.DEPLOYMENT:
        return actions.Scale(user.id, 0)
    is_ours = user.id in analysis.old
    if is_ours and user.id.group == "apps" and user.id.kind in ("StatefulSet", "DaemonSet"):
        return actions.Delete(user.id)
    return None


def _restart(user: Resource, analysis: Analysis) -> Iterator[Action]:
    """For a workload whose number of pods the sync will not set."""
    new = analysis.after.get(analysis.new_id(user.id))
    if new is None or new.id.kind not in ("Deployment", "StatefulSet"):
        return
    scaled_down = new.id == user.id and user.type == kinds.DEPLOYMENT
    frozen = analysis.policy.respects_ignores and ignore.covers(analysis.ignored(new), REPLICAS)
    if new.id in analysis.desired and "replicas" in new.spec and not (frozen and scaled_down):
        return
    running = running_replicas(user, analysis)
    if scaled_down or running > 1:
        yield actions.Scale(new.id, running)


def protect(
    old: Resource, analysis: Analysis, title: str = "Keep what holds data from being deleted"
) -> Step:
    """The option is read from the live object, which the new version cannot reach."""
    option = "Delete" if analysis.departure else "Prune"
    live = analysis.as_live(old)
    others = [word for word in annotations.sync_options(live) if not word.startswith(f"{option}=")]
    options = ",".join([*others, f"{option}=false"])
    if option == "Prune" and not analysis.new_owner(old.id):
        title += "; the Application is OutOfSync until you delete it yourself"
    return protecting(title, old.id, actions.SetSyncOptions(old.id, options))
