"""All that follows from one upgrade. Each fact is worked out once, when first asked for."""

from collections.abc import Mapping

from planner.analysis.admission import Admission
from planner.analysis.drift import Written, written_fields
from planner.analysis.renames import Rename, renames
from planner.analysis.replay import Replay
from planner.analysis.states import States
from planner.argocd.diff import deltas
from planner.kube.resource import Resource, ResourceId
from planner.model.release import Upgrade
from planner.yamlio.fields import FieldPath


class Analysis(States):
    """Rules read it, and change nothing."""

    def __init__(self, upgrade: Upgrade, known: Mapping[ResourceId, Rename] | None = None) -> None:
        """`known` are the renames, if an upgrade with the same names has been analysed."""
        super().__init__(upgrade)
        self.renames = renames(self) if known is None else known
        self.replay, self.admission = Replay(self), Admission(self)
        self._random: dict[ResourceId, list[FieldPath]] = {}
        self._written: dict[ResourceId, list[Written]] = {}

    def successor(self, key: ResourceId) -> ResourceId | None:
        return self.renames[key].new if key in self.renames else None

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
