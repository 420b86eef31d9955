"""Steps that keep a volume, or hand it from one claim to another."""

import json
import shlex
from typing import NamedTuple

from planner.kube import kubectl
from planner.kube.fields import Body, get, integer, mapping, strings
from planner.kube.quantity import quantity
from planner.kube.resource import Resource, ResourceId
from planner.model.plan import Step
from planner.rules.rule import Evidence, after, paused

RETENTION = "persistentVolumeClaimRetentionPolicy"


class Claim(NamedTuple):
    id: ResourceId
    spec: Body


def claim_users(claim: ResourceId, evidence: Evidence) -> list[Resource]:
    return list(dict.fromkeys(user for user, _ in evidence.upgrade.before.holders.get(claim, ())))


def keep_claims(workload: Resource) -> list[str]:
    """Stops a StatefulSet from deleting its claims when it is scaled down or deleted."""
    retain = {"spec": {RETENTION: {"whenDeleted": "Retain", "whenScaled": "Retain"}}}
    deletes = "Delete" in mapping(workload.spec, RETENTION).values()
    return [kubectl.patch(workload.id, retain)] * deletes


def _volume_of(claim: ResourceId) -> str:
    return f'"$({kubectl.on(claim, "get", "-o", "jsonpath={.spec.volumeName}")})"'


def _patch_volume(volume: str, **spec: object) -> str:
    change = shlex.quote(json.dumps({"spec": spec}, separators=(",", ":")))
    return f"kubectl patch pv {volume} --type=merge -p {change}"


def retain_volume(claim: ResourceId) -> str:
    return _patch_volume(_volume_of(claim), persistentVolumeReclaimPolicy="Retain")


def _fits(old: Body, new: Body) -> bool:
    """Whether the new claim would bind to the old one's volume."""
    had, wants = (
        quantity(get(spec, "resources", "requests", "storage")) or 0 for spec in (old, new)
    )
    return (
        wants <= had
        and set(strings(new, "accessModes")) <= set(strings(old, "accessModes"))
        and all(old.get(key) == new.get(key) for key in ("storageClassName", "selector"))
        and (old.get("volumeMode") or "Filesystem") == (new.get("volumeMode") or "Filesystem")
        and not new.get("volumeName")
    )


def hand_over(
    pairs: list[tuple[Claim, Claim]], users: list[Resource], evidence: Evidence
) -> tuple[Step, ...]:
    """Reserves each old claim's volume for the new claim. Nothing, if one of them would not bind.

    No claim is deleted unless its volume has just been set to stay.
    """
    stoppable = all(user.id.kind in ("Deployment", "StatefulSet", "DaemonSet") for user in users)
    if not stoppable or not all(_fits(old.spec, new.spec) for old, new in pairs):
        return ()
    commands, restarts = [], []
    for user in users:
        stop = ("delete",) if user.id.kind == "DaemonSet" else ("scale", "--replicas=0")
        commands.append(" && ".join([*keep_claims(user), kubectl.on(user.id, *stop)]))
        new = evidence.upgrade.after.get(user.id)
        rendered = user.id in evidence.upgrade.desired
        if new and user.id.kind != "DaemonSet" and not (rendered and "replicas" in new.spec):
            count = integer((evidence.upgrade.live.get(user.id) or user).spec, "replicas") or 1
            restarts.append(kubectl.on(user.id, "scale", f"--replicas={count}"))
    for old, heir in pairs:
        reference = {
            "namespace": heir.id.namespace,
            "name": heir.id.name,
            "uid": None,
            "resourceVersion": None,
        }
        chain = (
            f"volume={_volume_of(old.id)}",
            _patch_volume('"$volume"', persistentVolumeReclaimPolicy="Retain"),
            kubectl.on(old.id, "delete"),
            _patch_volume('"$volume"', claimRef=reference),
        )
        commands.append(" && ".join(chain))
    first = pairs[0][0].id
    steps = [
        paused("hand each volume to its new claim; its pods stop until the sync", first, *commands)
    ]
    return (
        *steps,
        *[after("Scale the stopped workloads up again", first, *restarts)] * bool(restarts),
    )
