"""The programs of an upgrade that the table has a path for."""

from collections.abc import Iterator
from typing import NamedTuple

from planner.analysis.analysis import Analysis
from planner.analysis.programs.table import UpgradePath, numbers_in, path_of, paths
from planner.analysis.workloads.data_versions import over_data
from planner.kube import pods
from planner.kube.images import Image
from planner.kube.inventory import Inventory
from planner.kube.resource import ResourceId
from planner.model.programs import Version


class Journey(NamedTuple):
    path: UpgradePath
    was: Version
    now: Version
    #: What runs it, or else the Application.
    resource: ResourceId
    #: The chart's versions are those of the program.
    is_charts_own: bool = False

    @property
    def stops(self) -> list[Version]:
        return self.path.passing(self.was, self.now)


def journeys(analysis: Analysis) -> list[Journey]:
    """One for each program and pair of versions. An image says more than a chart's `appVersion`."""
    if not analysis.upgrade.knows_paths or not analysis.old:
        return []
    by_chart = list(_by_chart(analysis))
    own = {journey[:3] for journey in by_chart if journey.is_charts_own}
    found: dict[tuple[object, ...], Journey] = {}
    for journey in _by_image(analysis):
        found.setdefault(journey[:3], journey._replace(is_charts_own=journey[:3] in own))
    # Where the user pins the image, the chart's word does not hold.
    named = {path_of(image.repository) for image in _images(analysis.desired)}
    rest = (j for j in by_chart if j.path not in named and not j.path.needs_data)
    return [*found.values(), *rest]


def _by_image(analysis: Analysis) -> Iterator[Journey]:
    with_data = {change.new.image for change in over_data(analysis)}
    running_first = sorted(
        analysis.program_updates, key=lambda u: not pods.keeps_running(u.resource)
    )
    for update in running_first:
        path, (was, now) = path_of(update.new.repository), update.numbers
        has_data = update.new in with_data or update.containers is None
        if path and was and (has_data or not path.needs_data):
            yield Journey(path, was, now, update.resource.id)


def _by_chart(analysis: Analysis) -> Iterator[Journey]:
    for packaged in (one for chart in analysis.upgrade.charts for one in chart.programs):
        was, now = (numbers_in(Image("", text, "")) for text in packaged.app_versions)
        charts = tuple(numbers_in(Image("", text, "")) for text in packaged.chart_versions)
        for path in (path for path in paths() if packaged.chart in path.charts and was and now):
            yield Journey(path, was, now, analysis.application, charts == (was, now))


def _images(objects: Inventory) -> Iterator[Image]:
    return (image for workload in objects.workloads for image in pods.images(workload).values())


def version_in(objects: Inventory, path: UpgradePath) -> Version:
    """Empty if no workload runs that program."""
    own = (image for image in _images(objects) if path_of(image.repository) is path)
    return max(map(numbers_in, own), default=())
