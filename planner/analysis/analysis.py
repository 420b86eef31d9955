"""All that follows from one upgrade. Each fact is worked out once, when first asked for."""

from collections.abc import Mapping
from functools import cached_property

from planner.analysis.admission import Admission
from planner.analysis.diff.drift import Written, written_fields
from planner.analysis.diff.renames import renames
from planner.analysis.diff.workload_updates import WorkloadUpdate, workload_updates
from planner.analysis.graph.replay import Replay
from planner.analysis.policy_checks import PolicyChecks
from planner.analysis.programs.updates import ProgramUpdate, program_updates
from planner.analysis.states import States
from planner.argocd import annotations, ignore
from planner.argocd.diff import deltas
from planner.kube import kinds, pods, updates
from planner.kube.nodes import Nodes
from planner.kube.resource import Resource, ResourceId
from planner.model.release import Rename, Upgrade
from planner.yamlio.fields import FieldPath, Json, has, integer


class Analysis(States):
    """Rules read it, and change nothing."""

    def __init__(self, upgrade: Upgrade, known: Mapping[ResourceId, Rename] | None = None) -> None:
        """`known` are the renames, if an upgrade between the same names has been analysed."""
        super().__init__(upgrade)
        self.renames = renames(self) if known is None else known
        self.replay, self.admission = Replay(self), Admission(self)
        self.policy_checks = PolicyChecks(self)
        self._random: dict[ResourceId, list[FieldPath]] = {}
        self._written: dict[ResourceId, list[Written]] = {}

    def successor(self, key: ResourceId) -> ResourceId | None:
        return self.renames[key].new if key in self.renames else None

    def new_id(self, key: ResourceId) -> ResourceId:
        """That of its successor, or its own if it is not renamed."""
        return self.successor(key) or key

    @cached_property
    def workload_updates(self) -> dict[ResourceId, WorkloadUpdate]:
        """Each workload of the new version that takes over from one of the old, by its new id."""
        return workload_updates(self, self.renames)

    @cached_property
    def changed_pods(self) -> list[WorkloadUpdate]:
        return [pair for pair in self.workload_updates.values() if pair.pods_change]

    @cached_property
    def program_updates(self) -> list[ProgramUpdate]:
        return program_updates(self.changed_pods, self.desired, self.old_object)

    @cached_property
    def fresh_workloads(self) -> list[Resource]:
        """Those that make new pods because of this sync: new, renamed, changed, or a hook."""
        return [
            workload
            for workload in self.desired.workloads
            if (pair := self.workload_updates.get(workload.id)) is None or pair.replaces_pods
        ]

    @cached_property
    def nodes(self) -> Nodes:
        return Nodes(self.live.of_kind(kinds.NODE))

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

    def new_object(self, old: ResourceId) -> Resource | None:
        """What an object of today is after the sync, under whichever name or kind."""
        return self.after.get(self._new_workloads.get(old) or self.new_id(old))

    def old_object(self, new: ResourceId) -> Resource | None:
        """What an object is today, under whichever name or kind."""
        if pair := self.workload_updates.get(new):
            return pair.old
        return self.in_use.get(self._old_names.get(new, new))

    @cached_property
    def _new_workloads(self) -> dict[ResourceId, ResourceId]:
        return {pair.old.id: key for key, pair in self.workload_updates.items()}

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

    def kept_as_well(self, resource: Resource) -> list[FieldPath]:
        """The fields that are not ignored, and that `RespectIgnoreDifferences=true` keeps too."""
        live = self.live.get(resource.id)
        return ignore.kept_as_well(resource, self.ignored(resource), live, self.policy.argocd)

    @cached_property
    def frozen_changes(self) -> dict[ResourceId, list[FieldPath]]:
        """What this upgrade changes, and `RespectIgnoreDifferences=true` would keep as it is."""
        found = {
            new.id: self._frozen(self.old[new.id], new)
            for new in self.desired
            if new.id in self.old and new.id in self.before and not annotations.is_hook(new)
        }
        return {key: paths for key, paths in found.items() if paths}

    @cached_property
    def frozen_later(self) -> list[tuple[Resource, FieldPath]]:
        """The fields in the manifests that no sync can change once that option is set."""
        applied = [resource for resource in self.desired if not annotations.is_hook(resource)]
        return [
            (resource, path)
            for fields_of in (self.kept_as_well, self.ignored)
            for resource in applied
            for path in fields_of(resource)
            if has(resource.body, path)
        ]

    def _frozen(self, old: Resource, new: Resource) -> list[FieldPath]:
        ignored, more = self.ignored(new), self.kept_as_well(new)
        if not ignored and not more:
            return []
        # Keeping the live value is the very purpose for random and controller-written fields.
        random = self.random_fields(new)
        written = [path for found in self.written_fields(new) for path in found.paths]

        def is_lost(path: FieldPath, was: Json, now: Json) -> bool:
            if not ignore.covers(ignored, path):
                return ignore.covers(more, path)
            generated = new.type == kinds.SECRET or path[-1] == "caBundle"
            maybe_random = ignore.covers(random, path) or (generated and self.second_render is None)
            is_meant = ignore.covers(written, path) or (was is not None and maybe_random)
            return now is not None and not is_meant

        return [delta.path for delta in deltas(old, new) if is_lost(*delta)]
