"""Rules on the versions in the tags."""

from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.analysis.programs.paths import journeys
from planner.analysis.programs.table import path_of, version_fields
from planner.analysis.workloads.data_versions import over_data
from planner.common.groups import grouped
from planner.common.text import code
from planner.kube import pods
from planner.kube.containers import main_container
from planner.kube.resource import named
from planner.model.findings import Hazard
from planner.rules.registry import rule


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
                "Read the program's upgrade notes.",
                subjects=tuple(update.subject for update in (first, *rest)),
            )


@rule("version-skew", rank=227, forward_only=True)
def version_skew(analysis: Analysis) -> Iterator[Hazard]:
    """Workloads that ran one image get different tags.

    A server and its workers usually share a database or a protocol. One is left behind when a
    chart gives it a key of its own for the image, or when a bump misses one manifest. Only the
    main container of each counts, so a helper's image does not.

    Fix: give them all the same tag.
    """
    mains = [
        (pair.new, was.image, now.image)
        for pair in analysis.workload_updates.values()
        if (was := main_container(pair.old)) and (now := main_container(pair.new))
    ]
    for old, alike in grouped(mains, lambda main: main[1]).items():
        moved = [(w, now) for w, _, now in alike if now.name == old.name and now.tag != old.tag]
        if not any(pods.keeps_running(workload) for workload, _ in moved):
            continue
        for workload in (w for w, _, now in alike if now.tag == old.tag):
            yield Hazard(
                "warning",
                workload.id,
                f"will stay on {code(old.shown(short=True))} while others move on",
                f"{named([w.id for w, _ in moved], 3)} had that image too, and gets "
                f"{code(moved[0][1].tag)}.",
                "Give them all the same tag.",
            )
