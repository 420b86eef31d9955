"""One step of an upgrade, and the stages that steps fall into."""

from enum import Enum, auto

from planner.argocd.annotations import Position
from planner.common.records import record
from planner.kube.resource import ResourceId
from planner.model.actions import (
    Action,
    WaitForExtension,
    WaitForOperator,
)


class Stage(Enum):
    #: Keeps data safe, whatever goes wrong later.
    PROTECT = auto()
    EARLIER_SYNC = auto()
    #: Harmless to the running version.
    PREPARE = auto()
    COMMIT = auto()
    PAUSE = auto()
    MERGE = auto()
    #: Disturbs the running version, so it waits until review and CI are done.
    WHILE_PAUSED = auto()
    RESUME = auto()
    #: Automated sync does not start at once.
    START = auto()
    PRUNE = auto()
    WAVE = auto()
    OLM = auto()
    DURING_SYNC = auto()
    AFTER = auto()
    CHECK = auto()


_LABELS = {
    Stage.EARLIER_SYNC: "earlier sync",
    Stage.PRUNE: "prune",
    Stage.OLM: "upgrade",
    Stage.DURING_SYNC: "after",
    Stage.AFTER: "after",
    Stage.CHECK: "check",
}
#: What Argo CD or OLM does by itself.
SYNC_STAGES = (Stage.PRUNE, Stage.WAVE, Stage.OLM)
_WAITS = (WaitForOperator, WaitForExtension)


@record
class Step:
    stage: Stage
    title: str
    resources: tuple[ResourceId, ...] = ()
    actions: tuple[Action, ...] = ()
    #: For a wave or a prune.
    position: Position | None = None
    #: The release in between that it belongs to.
    stop: str = ""
    #: A range of versions. On a route with stops, it goes before or after the first that is in it.
    at_first_of: str = ""

    @property
    def label(self) -> str:
        """The stage, as a plan names it."""
        if self.stage is Stage.WAVE:
            return str(self.position)
        return _LABELS.get(Stage.EARLIER_SYNC if self.stop else self.stage, "before")

    @property
    def manual(self) -> bool:
        if self.stage is Stage.OLM:
            return not self.actions or not all(isinstance(a, _WAITS) for a in self.actions)
        return self.stage not in (*SYNC_STAGES, Stage.COMMIT, Stage.CHECK)


def protecting(title: str, resource: ResourceId, *actions: Action) -> Step:
    """A step that keeps data safe. It comes first of all."""
    return Step(Stage.PROTECT, title, (resource,), actions)


def before(title: str, resource: ResourceId | None, *actions: Action) -> Step:
    """A step ahead of the sync. If self-heal would undo it, the plan pauses automated sync."""
    return Step(Stage.PREPARE, title, (resource,) if resource else (), actions)


def paused(what: str, resource: ResourceId, *actions: Action) -> Step:
    """A step that disturbs the running version. It comes between the merge and the sync."""
    return Step(Stage.WHILE_PAUSED, f"With automated sync off, {what}", (resource,), actions)


def after(title: str, resource: ResourceId, *actions: Action) -> Step:
    return Step(Stage.AFTER, title, (resource,), actions)


def earlier_sync(title: str, resource: ResourceId, *actions: Action) -> Step:
    return Step(Stage.EARLIER_SYNC, title, (resource,), actions)
