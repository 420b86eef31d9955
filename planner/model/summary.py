"""What an upgrade changes, in the terms that a reviewer asks in."""

from dataclasses import dataclass

from planner.kube.resource import ResourceId
from planner.model.programs import ProgramChange


@dataclass(frozen=True)
class Summary:
    images: tuple[ProgramChange, ...] = ()
    restarts: tuple[ResourceId, ...] = ()
    #: A phrase for each right, and for each way in, that is new.
    rights: tuple[str, ...] = ()
    exposure: tuple[str, ...] = ()
    #: None without an Application.
    syncs_by_itself: bool | None = None
