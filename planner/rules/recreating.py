"""The least harmful way to make an object again, or to carry a volume over to another claim."""

import json
import shlex

from planner.kube import crds, kinds, kubectl, pods
from planner.kube.fields import get, mappings, string
from planner.kube.resource import Resource, ResourceId
from planner.kube.selectors import selects
from planner.kube.server.refusal import Refusal
from planner.model.plan import Step
from planner.rules.rule import Evidence, before

Remedy = tuple[str, tuple[Step, ...]]
_JUST_BEFORE = "Turn automated sync off first, or it will make the old object again."


def volume_of(claim: ResourceId) -> str:
    """A shell expression for the name of a claim's volume."""
    return f'"$({kubectl.on(claim, "get", "-o", "jsonpath={.spec.volumeName}")})"'


def retain_volume(claim: ResourceId) -> str:
    change = shlex.quote('{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}')
    return f"kubectl patch pv {volume_of(claim)} --type=merge -p {change}"


def rebind_volume(old: ResourceId, new: ResourceId, users: list[ResourceId]) -> Step:
    """Reserves the old claim's volume for the new claim, which the sync then makes."""
    reference = {"namespace": new.namespace, "name": new.name, "uid": None, "resourceVersion": None}
    reserve = shlex.quote(json.dumps({"spec": {"claimRef": reference}}, separators=(",", ":")))
    scalable = [user for user in users if user.kind in ("Deployment", "StatefulSet")]
    return before(
        "With automated sync off, hand each volume to its new claim; its pods stop until the sync",
        old,
        retain_volume(old),
        *(kubectl.on(user, "scale", "--replicas=0") for user in scalable),
        f"volume={volume_of(old)} && {kubectl.on(old, 'delete')} && "
        f'kubectl patch pv "$volume" --type=merge -p {reserve}',
    )


def claim_users(claim: ResourceId, evidence: Evidence) -> list[ResourceId]:
    return sorted({user.id for user, _ in evidence.upgrade.before.holders.get(claim, ())})


def recreation(old: Resource, new: Resource, refusals: list[Refusal], evidence: Evidence) -> Remedy:
    key = new.id
    if pods.keeps_running(new) and new.type != kinds.POD:
        return _workload(old, new)
    if new.type == kinds.CLAIM:
        if any(
            refusal.field.endswith(("storage", "storageClassName", "volumeMode"))
            for refusal in refusals
        ):
            fix = "Keep the old value, or make a claim under another name and copy the data to it."
            return fix, ()
        step = rebind_volume(key, key, claim_users(key, evidence))
        return "Keep the old value, or make the claim again on the same volume.", (step,)
    if new.type == kinds.CRD:
        step = before(
            "Save the objects of each CRD that must be deleted",
            key,
            kubectl.save_all(crds.defined_kind(old.body)),
        )
        return (
            "Deleting the CRD deletes all its objects. Save them, delete it, sync, "
            "and restore them.",
            (step,),
        )
    if new.type == kinds.VOLUME or key.group not in kinds.BUILTIN_GROUPS:
        fix = (
            "Keep the old value, or make it again under another name: "
            "deleting it may delete what it manages."
        )
        return fix, (before("Save each object that must be made again", key, kubectl.save(key)),)
    costs = {
        kinds.SERVICE: "it is unreachable until then, and gets new addresses",
        kinds.JOB: "it will run again",
        kinds.POD: "it is down until then",
    }
    cost = costs.get(new.type, "what needs it cannot be started until then")
    step = before(
        f"Just before the sync, delete the {key.kind}; {cost}", key, kubectl.on(key, "delete")
    )
    lasting = " A Job that should run on each upgrade is better made a hook." * (
        new.type == kinds.JOB
    )
    return f"Delete it, and let the sync make it again. {_JUST_BEFORE}{lasting}", (step,)


def _workload(old: Resource, new: Resource) -> Remedy:
    """Orphaned pods keep serving. The new object adopts them only if its selector matches them."""
    key = new.id
    orphan = kubectl.on(key, "delete", "--cascade=orphan")
    title = "Just before the sync, delete the workload but keep its pods running"
    if selects(new.spec.get("selector"), pods.pod_labels(old)):
        fix = f"Delete it with `--cascade=orphan`; the new one adopts its pods. {_JUST_BEFORE}"
        return fix + _resize_note(old, new), (before(title, key, orphan),)
    kept = ", but its claims stay" if mappings(old.spec, "volumeClaimTemplates") else ""
    commands = [kubectl.on(key, "delete")]
    if string(old.spec, "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete":
        retain = {"spec": {"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain"}}}
        commands.insert(0, kubectl.patch(key, retain))
    title = f"Just before the sync, delete the workload; its pods stop until then{kept}"
    fix = f"The new selector would not adopt its pods, so delete it with them. {_JUST_BEFORE}"
    return fix + _resize_note(old, new), (before(title, key, *commands),)


def _resize_note(old: Resource, new: Resource) -> str:
    had, has = (
        [get(claim, "spec", "resources") for claim in mappings(side.spec, "volumeClaimTemplates")]
        for side in (old, new)
    )
    return " Existing claims keep their size; resize each by hand." if had != has else ""
