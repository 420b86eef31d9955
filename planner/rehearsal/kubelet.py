"""Plays the kubelet and the volume provisioner: a pod turns ready once what it needs exists."""

from planner.analysis.states import States
from planner.kube import kinds, pods
from planner.kube.references import references
from planner.kube.resource import Resource, ResourceId
from planner.rehearsal.api import Api, id_of
from planner.yamlio.fields import Body, get, integer, mapping, mappings, string

#: Long enough ago for any `minReadySeconds`.
_SINCE = "2000-01-01T00:00:00Z"
_MOUNTED = (kinds.SECRET, kinds.CONFIG_MAP, kinds.CLAIM)
_ROLLING = (kinds.DEPLOYMENT, kinds.STATEFUL_SET)


class Kubelet:
    def __init__(self, api: Api, states: States) -> None:
        self._api, self._states = api, states
        self._makers = states.old.makers | states.new.makers
        #: The workloads that have had a pod. A Secret outlasts the Job that made it.
        self._ran: set[ResourceId] = set()
        #: While it is set, no pod turns ready.
        self._failing = False

    def fail_pods(self, failing: bool) -> None:
        """Makes every running pod unready, or ready again."""
        self._failing = failing
        for body in self._api.all(kinds.POD):
            if get(body, "status", "phase") == "Running":
                self._api.patch(id_of(kinds.POD, body), self._running(), "/status")

    def _running(self) -> Body:
        ready = {"type": "Ready", "status": str(not self._failing), "lastTransitionTime": _SINCE}
        return {"status": {"phase": "Running", "conditions": [ready]}}

    def tick(self) -> bool:
        """Whether it had anything to do."""
        busy = self._tend_volumes()
        known: dict[ResourceId, bool] = {}
        for body in self._api.all(kinds.POD):
            pod = Resource(id_of(kinds.POD, body), body)
            if get(body, "metadata", "deletionTimestamp"):
                self._api.call("DELETE", self._api.path(pod.id), {"gracePeriodSeconds": 0})
                busy = True
            elif get(body, "status", "phase") == "Pending" and not self.lacks(pod, known):
                self._start(pod)
                busy = True
        return busy

    def _start(self, pod: Resource) -> None:
        """Only a pod that is on a node keeps its claims from being deleted."""
        states, labels = self._states, pod.labels.items()
        self._ran |= {
            workload.id
            for workload in (*states.old.workloads, *states.new.workloads)
            if pod.id.name.startswith(workload.id.name)
            and pods.pod_labels(workload).items() <= labels
        }
        binding = {"metadata": {"name": pod.id.name}, "target": {"name": "rehearsal"}}
        self._api.call("POST", self._api.path(pod.id) + "/binding", binding)
        done = {"status": {"phase": "Succeeded"}}
        self._api.patch(pod.id, done if pods.runs_once(pod) else self._running(), "/status")

    def _tend_volumes(self) -> bool:
        """Makes a volume for each new claim, and destroys those that are to go with their claim."""
        busy, reserved = False, set()
        for body in self._api.all(kinds.VOLUME):
            claim = mapping(body, "spec", "claimRef")
            if get(body, "status", "phase") not in ("Released", "Failed") or "uid" not in claim:
                reserved.add((claim.get("namespace"), claim.get("name")))
            elif get(body, "spec", "persistentVolumeReclaimPolicy") == "Delete":
                self._api.delete(id_of(kinds.VOLUME, body))
        for body in self._api.all(kinds.CLAIM):
            if get(body, "status", "phase") == "Pending" and not get(body, "spec", "volumeName"):
                if self._waits_for_a_pod(body):
                    continue
                if id_of(kinds.CLAIM, body)[2:] not in reserved:
                    self._provision(body)
                busy = True
        return busy

    def _waits_for_a_pod(self, claim: Body) -> bool:
        known = self._states.after.storage_class(string(claim, "spec", "storageClassName"))
        is_late = known and known.body.get("volumeBindingMode") == "WaitForFirstConsumer"
        return bool(is_late) and id_of(kinds.CLAIM, claim) not in self.mounted()

    def mounted(self) -> set[ResourceId]:
        """What the pods that exist refer to."""
        running = (Resource(id_of(kinds.POD, p), p) for p in self._api.all(kinds.POD))
        return {ref.target for pod in running for ref in references(pod)}

    def lacks(self, workload: Resource, known: dict[ResourceId, bool]) -> ResourceId | None:
        """The first missing Secret, ConfigMap or claim that it cannot start without."""
        for ref in references(workload):
            if ref.target.type in _MOUNTED and ref.certain and not ref.optional:
                if ref.target not in known:
                    known[ref.target] = self._exists(ref.target)
                if not known[ref.target]:
                    return ref.target
        return None

    def _exists(self, key: ResourceId) -> bool:
        """What neither version renders or makes is the user's own, and taken to be there."""
        states = self._states
        if self._api.get(key) is not None:
            return True
        if maker := self._makers.get(key):
            return self._api.get(maker.id) is not None
        if key in states.old or key in states.new:
            return False
        creators = [] if key in states.old.referrers else states.controllers.creators(key)
        return not creators or any(creator.id in self._ran for creator in creators)

    def _provision(self, claim: Body) -> None:
        spec, uid = mapping(claim, "spec"), string(claim, "metadata", "uid")
        key = id_of(kinds.CLAIM, claim)
        known = self._states.after.storage_class(string(spec, "storageClassName"))
        reclaim = string(known.body, "reclaimPolicy") if known else ""
        name, copied = f"pvc-{uid}", ("accessModes", "storageClassName", "volumeMode")
        own = {field: spec[field] for field in copied if field in spec} | {
            "capacity": get(spec, "resources", "requests"),
            "persistentVolumeReclaimPolicy": reclaim or "Delete",
            "csi": {"driver": "rehearsal.invalid", "volumeHandle": uid},
            "claimRef": {"namespace": key.namespace, "name": key.name, "uid": uid},
        }
        volume = {"metadata": {"name": name}, "spec": own}
        self._api.create(ResourceId(*kinds.VOLUME, "", name), volume)
        self._api.patch(key, {"spec": {"volumeName": name}})

    def is_rolling_out(self) -> bool:
        """Whether a workload is still on its way, or a Job still runs."""
        if not all(_rolled_out(body) for kind in _ROLLING for body in self._api.all(kind)):
            return True
        jobs = [body for body in self._api.all(kinds.JOB) if not get(body, "spec", "suspend")]
        return any(not mappings(job, "status", "conditions") for job in jobs)


def _rolled_out(body: Body) -> bool:
    """Ready pods count, so that nobody waits out a `minReadySeconds`."""
    status, wanted = mapping(body, "status"), integer(body, "spec", "replicas") or 0
    generation = integer(body, "metadata", "generation") or 0
    current = (integer(status, "observedGeneration") or 0) >= generation
    strategy = mapping(body, "spec", "updateStrategy")
    held = (
        strategy.get("type") == "OnDelete"
        or get(strategy, "rollingUpdate", "partition")
        or get(body, "spec", "paused")
    )
    updated = held or (status.get("updatedReplicas", 0) >= wanted >= status.get("replicas", 0))
    return bool(current and updated and status.get("readyReplicas", 0) >= wanted)
