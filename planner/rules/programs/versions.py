"""Rules on the versions in the tags."""

from collections.abc import Iterator
from typing import NamedTuple

from planner.analysis.analysis import Analysis
from planner.analysis.programs.paths import journeys
from planner.analysis.programs.table import numbers_in, path_of, version_fields
from planner.analysis.workloads.data_versions import over_data
from planner.common.groups import grouped
from planner.common.text import code
from planner.kube import pods
from planner.kube.containers import main_container
from planner.kube.images import Image
from planner.kube.resource import Resource, named
from planner.model.findings import Hazard
from planner.rules.registry import rule


class _Main(NamedTuple):
    """A workload's main container."""

    workload: Resource
    old: Image
    new: Image
    command: str

    @property
    def moves(self) -> bool:
        """Another variant of the same version is no move."""
        was, now = numbers_in(self.old), numbers_in(self.new)
        is_other = was != now if was and now else self.old.tag != self.new.tag
        return self.old.name == self.new.name and is_other


@rule("major-upgrade", rank=226, forward_only=True)
def major_upgrade(analysis: Analysis) -> Iterator[Hazard]:
    """A program goes to another major version.

    That is where its authors allow themselves to break settings, APIs and data. The first number
    of the tag decides. A date and a digest are no versions, nor is a bare number such as `v12`,
    unless the table of programs has the image. Where `data-format-upgrade` or `required-stop`
    tells of the same program, this rule is silent.

    Fix: read the program's upgrade notes. Then merge, or accept the finding.
    """
    if not (majors := [update for update in analysis.program_updates if update.step == "major"]):
        return
    with_data = {change.new.image for change in over_data(analysis) if change.endangers_data}
    stopping = {journey.path for journey in journeys(analysis) if journey.stops}
    for first, *rest in grouped(majors, lambda one: (one.resource.id, one.old, one.new)).values():
        is_told = first.new in with_data or path_of(first.new.repository) in stopping
        if not is_told and not version_fields(first.resource.type):
            (was, *_), (now, *_) = first.numbers
            yield Hazard(
                "warning",
                first.resource.id,
                f"will take {code(first.new.name)} {'back ' if now < was else ''}to version {now}",
                f"{code(first.old.shown())} → {code(first.new.shown())}.",
                f"Read the upgrade notes of {code(first.new.name)} {now}.",
                headline=f"{code(first.new.name)} goes {'back ' if now < was else ''}from "
                f"{code(first.old.tag)} to {code(first.new.tag)}, another major version",
                origins=(first.new.repository, (first.old.tag, first.new.tag)),
                subjects=tuple(update.subject for update in (first, *rest)),
            )


@rule("version-skew", rank=227, forward_only=True)
def version_skew(analysis: Analysis) -> Iterator[Hazard]:
    """Workloads that ran one image get different tags.

    A server and its workers usually share a database or a protocol. One is left behind when a
    chart gives it a key of its own for the image, or when a bump misses one manifest. Only the
    main container of each counts, so a helper's image does not. Nor do two that run an image of
    Docker's library with the same command.

    Fix: give them all the same tag.
    """
    mains = [
        _Main(pair.new, was.image, now.image, now.command_line)
        for pair in analysis.workload_updates.values()
        if (was := main_container(pair.old)) and (now := main_container(pair.new))
    ]
    for old, alike in grouped(mains, lambda main: main.old).items():
        moved = [main for main in alike if main.moves]
        if not any(pods.keeps_running(main.workload) for main in moved):
            continue
        # Two caches, or two web servers, from Docker's library have nothing to do with each other.
        is_stock = old.address.startswith("docker.io/library/")
        twins = {main.command for main in moved} if is_stock else set()
        for main in (m for m in alike if m.new.tag == old.tag and m.command not in twins):
            yield Hazard(
                "warning",
                main.workload.id,
                f"will stay on {code(old.shown(short=True))} while others move on",
                f"{named([one.workload.id for one in moved], 3)} had that image too, and gets "
                f"{code(moved[0].new.tag)}.",
                "Give them all the same tag.",
            )
