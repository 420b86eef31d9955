"""What planning is given. It renders and fetches nothing itself."""

from collections.abc import Callable, Sequence
from typing import Protocol

from planner.argocd.application import Application
from planner.argocd.owners import Owner
from planner.common.records import record
from planner.kube.images import Image
from planner.kube.inventory import Inventory
from planner.kube.redaction import SecretRegister
from planner.kube.resource import ResourceId
from planner.model.arguments import Arguments
from planner.model.not_checked import NotChecked
from planner.model.programs import LookedUp, Question
from planner.model.release import Release, SpecChange, Upgrade
from planner.model.values import ChangedDefault, Setting
from planner.yamlio.fields import Body, FieldPath
from planner.yamlio.places import Location


class ReleasesBetween(Protocol):
    not_checked: list[NotChecked]

    @property
    def versions(self) -> list[str]: ...

    def release(self, version: str) -> Release | None: ...

    def first(self, holds: Callable[[Release], bool], most_renders: int) -> int | None: ...


class Lookups(Protocol):
    """What costs a render or a search, and is asked for only by the plans that need it."""

    @property
    def between(self) -> ReleasesBetween: ...

    def owners(self) -> list[Owner]:
        """What manages the Application."""

    def place_of(self, key: ResourceId) -> Location | None:
        """Where a plain manifest of the new version has it."""

    def image_pin(self, old: Image, new: Image) -> tuple[Setting, ...]:
        """The Helm values that keep the old image. Empty if there are none."""

    def value_keys(
        self, key: ResourceId, name: str, texts: set[str], is_new: bool
    ) -> list[FieldPath]:
        """The user's Helm values that put one of the texts into a field of that name."""

    def programs(self, images: list[Image], questions: list[Question]) -> LookedUp | None:
        """What their registries and upstream say. None if look-ups are off."""

    def with_defaults(
        self, chart: int, defaults: list[ChangedDefault], twice: bool
    ) -> list[Inventory]:
        """The new version's renders with these old defaults. Empty if there can be none."""


@record
class PlanInput:
    upgrade: Upgrade
    lookups: Lookups
    secrets: SecretRegister
    not_checked: Sequence[NotChecked]
    application: Application | None
    spec_change: SpecChange | None
    #: Under OLM, the bundles before the last.
    on_the_way: Sequence[Release]
    #: The user's merged values for each source that is a chart.
    old_values: Sequence[Body]
    new_values: Sequence[Body]
    #: The new version does not render, and has the old version's objects instead.
    is_unknown: bool
    #: With these, `planner apply` writes the patches. None if no command can.
    arguments: Arguments | None
