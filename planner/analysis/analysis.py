"""All that follows from one upgrade. Each fact is worked out once, when first asked for."""

from collections.abc import Mapping
from functools import cached_property

from planner.analysis.admission import Admission
from planner.analysis.drift import Written, written_fields
from planner.analysis.renames import Rename, renames
from planner.analysis.replay import Replay
from planner.analysis.states import States
from planner.analysis.successions import Succession, successions
from planner.argocd.diff import deltas
from planner.kube import kinds, pods, updates
from planner.kube.resource import Resource, ResourceId
from planner.model.release import Upgrade
from planner.yamlio.fields import FieldPath, integer


class Analysis(States):
    """Rules read it, and change nothing."""

    def __init__(self, upgrade: Upgrade, known: Mapping[ResourceId, Rename] | None = None) -> None:
        """`known` are the renames, if an upgrade between the same names has been analysed."""
        super().__init__(upgrade)
        self.renames = renames(self) if known is None else known
        self.replay, self.admission = Replay(self), Admission(self)
        self._random: dict[ResourceId, list[FieldPath]] = {}
        self._written: dict[ResourceId, list[Written]] = {}

    def successor(self, key: ResourceId) -> ResourceId | None:
        return self.renames[key].new if key in self.renames else None

    @cached_property
    def successions(self) -> dict[ResourceId, Succession]:
        """Each workload of the new version that takes over from one of the old, by its new id."""
        return successions(self, self.renames)

    @cached_property
    def changed_pods(self) -> list[Succession]:
        return [pair for pair in self.successions.values() if pair.pods_change]

    @cached_property
    def fresh_workloads(self) -> list[Resource]:
        """Those that make new pods because of this sync: new, renamed, changed, or a hook."""
        return [
            workload
            for workload in self.desired.workloads
            if (pair := self.successions.get(workload.id)) is None or pair.replaces_pods
        ]

    @cached_property
    def has_operator(self) -> bool:
        """The new version has an object of a kind that a known CRD defines."""
        custom = (kind for kind in self.desired.by_kind if kind[0] not in kinds.BUILTIN_GROUPS)
        return any(kind in self.after.crds for kind in custom)

    def pod_count(self, workload: Resource) -> int:
        """Where a manifest leaves it open, the live object or an autoscaler's minimum decides."""
        if "replicas" in workload.spec or not pods.keeps_running(workload):
            return updates.replicas(workload)
        if live := self.live.get(workload.id):
            return integer(live.body, "status", "desiredNumberScheduled") or updates.replicas(live)
        scalers = (user for user, _ in self.after.referrers.get(workload.id, ()))
        return max((integer(scaler.spec, "minReplicas") or 1 for scaler in scalers), default=1)

    def heir(self, old: ResourceId) -> Resource | None:
        """What an object of today is after the sync, under whichever name or kind."""
        key = self._new_workloads.get(old) or self.successor(old) or old
        return self.after.get(key)

    def forerunner(self, new: ResourceId) -> Resource | None:
        """What an object is today, under whichever name or kind."""
        if pair := self.successions.get(new):
            return pair.old
        return self.in_use.get(self._old_names.get(new, new))

    @cached_property
    def _new_workloads(self) -> dict[ResourceId, ResourceId]:
        return {pair.old.id: key for key, pair in self.successions.items()}

    @cached_property
    def _old_names(self) -> dict[ResourceId, ResourceId]:
        return {rename.new: rename.old for rename in self.renames.values()}

    def random_fields(self, resource: Resource) -> list[FieldPath]:
        """Those in which a second render differs."""
        if resource.id not in self._random:
            again = self.second_render.get(resource.id) if self.second_render else None
            self._random[resource.id] = [d.path for d in deltas(again, resource)] if again else []
        return self._random[resource.id]

    def written_fields(self, resource: Resource) -> list[Written]:
        """Those that something in the cluster writes."""
        if resource.id not in self._written:
            self._written[resource.id] = list(written_fields(resource, self))
        return self._written[resource.id]
