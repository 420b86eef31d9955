"""One edge of the dependency graph."""

from enum import Enum
from typing import NamedTuple

from planner.kube.references import Effect
from planner.kube.resource import ResourceId


class Order(Enum):
    #: The dependent is refused, or turns Degraded, unless the other is healthy.
    BEFORE = "before"
    #: The dependent cannot become healthy until the other is applied.
    NO_LATER = "no-later"
    #: They belong together, but a sync does not depend on their order.
    NONE = "none"


class Dependency(NamedTuple):
    dependent: ResourceId
    needed: ResourceId
    order: Order
    #: Completes "It …".
    reason: str
    effect: Effect = Effect.WAITS
    #: The cluster already has what is needed, so this sync cannot violate it.
    met: bool = False
    certain: bool = True
    #: A guess: it is never a finding, but new waves keep its order if they can.
    soft: bool = False

    @property
    def binds(self) -> bool:
        return self.order is not Order.NONE and not self.soft
