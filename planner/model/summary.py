"""What an upgrade changes, in the terms that a reviewer asks in."""

from enum import Enum, auto

from planner.common.records import record
from planner.kube.resource import ResourceId
from planner.model.programs import ProgramChange


class Start(Enum):
    """What starts the sync after the merge."""

    ON_MERGE = auto()
    BY_HAND = auto()
    IN_A_WINDOW = auto()
    #: Automated sync starts none, for these reasons.
    ONLY_HOOKS_CHANGE = auto()
    ONLY_DROPS = auto()
    NO_DIFFERENCE = auto()
    HAS_FAILED = auto()
    #: A finding says why Argo CD does not get as far as an apply.
    REFUSED = auto()
    MAY_BE_REFUSED = auto()


@record
class Summary:
    images: tuple[ProgramChange, ...] = ()
    restarts: tuple[ResourceId, ...] = ()
    #: A phrase for each right, and for each way in, that is new.
    rights: tuple[str, ...] = ()
    exposure: tuple[str, ...] = ()
    #: None without an Application.
    start: Start | None = None
