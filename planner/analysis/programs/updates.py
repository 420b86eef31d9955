"""Each image that the upgrade replaces with another, wherever it is named."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from planner.analysis.diff.workload_updates import WorkloadUpdate
from planner.analysis.programs.table import numbers_in, program_in
from planner.argocd.diff import deltas
from planner.common import versions
from planner.kube import kinds, pods
from planner.kube.containers import Container
from planner.kube.images import Image
from planner.kube.inventory import Inventory
from planner.kube.resource import Resource, ResourceId
from planner.model.programs import Step, Version

_NAMES_AN_IMAGE = (("image",), ("imageName",))
_FIRST_SHORT_YEAR = 20


def is_same_program(old: Image, new: Image) -> bool:
    """It may move to another registry, or gain an edition's name as `app` becomes `app-server`."""
    if (known := program_in(old.name)) != program_in(new.name):
        return False
    short, long = sorted((old.name, new.name), key=len)
    is_edition = old.home == new.home and long.startswith(f"{short}-")
    return bool(known.name) or short == long or is_edition


@dataclass(frozen=True, eq=False)
class ProgramUpdate:
    #: The new workload, or the custom resource that names the image.
    resource: Resource
    old: Image
    new: Image
    #: The old and the new one. None for a custom resource.
    containers: tuple[Container, Container] | None = None

    @property
    def is_same_program(self) -> bool:
        return is_same_program(self.old, self.new)

    @cached_property
    def numbers(self) -> tuple[Version, Version]:
        """Both are empty unless the tags name two versions of one program."""
        was, now = numbers_in(self.old), numbers_in(self.new)
        return (was, now) if was and now and self.is_same_program else ((), ())

    @property
    def step(self) -> Step:
        """A new year of a calendar version is no major."""
        was, now = self.numbers
        place = next(
            (n for n, two in enumerate(zip(was, now, strict=False)) if two[0] != two[1]), None
        )
        if not was or (place is None and self.old.tag == self.new.tag):
            return "unknown"
        if place == 0 and not _is_calendar(was, now):
            return "major"
        return "minor" if place in (0, 1) else "patch"

    @property
    def subject(self) -> str:
        return self.containers[1].name if self.containers else self.new.name


def _is_calendar(was: Version, now: Version) -> bool:
    """With a year of two digits, it shows in a late month that gives way to an early one."""
    if not (versions.major(was, dates=False) and versions.major(now, dates=False)):
        return True
    is_next_year = was[0] >= _FIRST_SHORT_YEAR and now[0] == was[0] + 1
    return is_next_year and (7,) <= was[1:2] <= (12,) and (1,) <= now[1:2] <= (6,)


def program_updates(
    changed_pods: list[WorkloadUpdate],
    desired: Inventory,
    old_object: Callable[[ResourceId], Resource | None],
) -> list[ProgramUpdate]:
    found = [
        ProgramUpdate(pair.new, old.image, new.image, (old, new))
        for pair in changed_pods
        for old, new in pair.containers
    ]
    for new in desired:
        is_custom = new.id.group not in kinds.BUILTIN_GROUPS and not pods.is_workload(new)
        if is_custom and (old := old_object(new.id)) and old.spec != new.spec:
            found += _of_custom_resource(old, new)
    return [update for update in found if update.old != update.new]


def _of_custom_resource(old: Resource, new: Resource) -> Iterator[ProgramUpdate]:
    for path, was, now in deltas(old, new):
        if path[-1:] in _NAMES_AN_IMAGE and isinstance(was, str) and isinstance(now, str):
            yield ProgramUpdate(new, Image.parse(was), Image.parse(now))
