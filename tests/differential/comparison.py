"""Applies each pair with the real kubectl, and plans it."""

import random
from collections import Counter
from dataclasses import dataclass, field

from planner.analysis.analysis import Analysis
from planner.argocd import objects
from planner.argocd.policy import SyncPolicy
from planner.kube.redaction import SecretRegister
from planner.kube.server.lacking import lacking
from planner.kube.server.structure import structure
from planner.model.findings import Outcome
from planner.model.release import Cluster, Release, Upgrade
from planner.planning.run_rules import run_rules
from planner.rehearsal.api import Api
from planner.rehearsal.applier import CLIENT_SIDE, SERVER_SIDE, Applier, Request, sendable
from planner.rehearsal.control_plane import control_plane
from planner.yamlio.fields import dotted, get, put, within
from planner.yamlio.reader import Document
from tests.differential.mutations import mutated
from tests.differential.seeds import SEEDS
from tests.support.objects import storage_class

RULES = ("immutable-field", "invalid-resource")
# These refuse for want of other objects, which a single pair does not have.
PLUGINS_OFF = (
    "ServiceAccount",
    "Priority",
    "RuntimeClass",
    "ResourceQuota",
)
BATCH = 100


@dataclass
class Tally:
    minor: int = 0
    counts: Counter = field(default_factory=Counter)
    missed: list = field(default_factory=list)
    false_blockers: list = field(default_factory=list)
    #: Fields of some releases only that the server stored, or dropped, against the table.
    wrong_fields: set = field(default_factory=set)

    @property
    def share_predicted(self):
        return 1 - len(self.missed) / self.counts["refused"]


def inventory(*bodies):
    return objects.rendered([Document(body, "pair", 1) for body in bodies], "default", {})


def pairs(seed):
    """Half start from a changed object, so that changes are also undone and combined."""
    chance = random.Random(seed)
    for number in range(10**9):
        base = put(chance.choice(SEEDS), ("metadata", "name"), f"pair-{number}")
        old = mutated(base, chance) if chance.random() < 0.5 else base
        new = base if old != base and chance.random() < 0.3 else mutated(old, chance)
        yield inventory(old), inventory(new), bool(number % 2)


def compare(wanted, seed=1):
    """A pair whose old object the server refuses does not count, and another takes its place."""
    tally, source = Tally(), pairs(seed)
    with control_plane(controllers=False, plugins_off=PLUGINS_OFF) as plane:
        api = Api(plane)
        tally.minor = api.minor
        while (left := wanted - tally.counts["pairs"]) > 0:
            _batch([next(source) for _ in range(min(BATCH, left))], api, tally)
    return tally


def _batch(batch, api, tally):
    applier = Applier(api, SecretRegister())

    def request(side, server_side):
        (resource,) = side
        return Request(resource.id, sendable(resource), SERVER_SIDE if server_side else CLIENT_SIDE)

    not_installed = applier.send([request(old, ssa) for old, _, ssa in batch])
    batch = [pair for pair in batch if next(iter(pair[0])).id not in not_installed]
    for old, new, ssa in batch:
        (was,), (now,) = old, new
        if was.id.kind == "PersistentVolumeClaim":
            size = was.spec["resources"]["requests"]
            if name := was.spec.get("storageClassName"):
                expandable = inventory(storage_class(name, allowVolumeExpansion=True))
                applier.send([request(expandable, True)])
            api.patch(was.id, {"status": {"phase": "Bound", "capacity": size}}, "/status")
        if was.id.kind.endswith("Binding") and not ssa:
            applier.reconcile_binding(now, api.get(was.id))
    refused = applier.send([request(new, ssa) for _, new, ssa in batch])
    for old, new, ssa in batch:
        (was,), (now,) = old, new
        policy = SyncPolicy(options=("ServerSideApply=true",) * ssa)
        sides = (Release(objects, "default", policy=policy) for objects in (old, new))
        alarms = run_rules(
            Analysis(Upgrade(*sides, Cluster(api.minor))), only=RULES
        ).warnings_and_blockers
        blocked = any(judged.severity == "blocker" for judged in alarms)
        if now.id not in refused and any(a.hazard.outcome is Outcome.NO_PODS for a in alarms):
            blocked = _takes_its_pods(now, api)
        case = {"server_side": ssa, "old": was.body, "new": now.body}
        tally.counts.update(
            pairs=1, refused=now.id in refused, as_blocker=blocked and now.id in refused
        )
        if now.id not in refused and not alarms:
            tally.wrong_fields.update(_wrong_fields(was, now, api))
        if now.id in refused and not alarms:
            tally.missed.append({**case, "said": refused[now.id]})
        elif blocked and now.id not in refused:
            tally.false_blockers.append({**case, "said": alarms[0].hazard.evidence})


def _wrong_fields(old, new, api):
    dated = [at for at, _ in structure(new).dated if get(new.body, *at) and not get(old.body, *at)]
    stored, dropped = api.get(new.id) if dated else None, lacking(new, api.minor)
    for at in dated:
        if (get(stored, *at) is None) != any(within(at, one.at) for one in dropped):
            yield f"{new.id.kind} {dotted(at)}"


def _takes_its_pods(stateful_set, api):
    spec = api.get(stateful_set.id)["spec"]
    pod = spec["template"]["spec"]
    claims = [
        {"name": claim["metadata"].get("name")} for claim in spec.get("volumeClaimTemplates", ())
    ]
    body = {
        "metadata": {"name": "one"},
        "spec": {**pod, "volumes": pod.get("volumes", []) + claims},
    }
    return api.plane.http.post("/api/v1/namespaces/default/pods?dryRun=All", json=body).ok
