"""The releases that an Application takes from elsewhere, found without a download."""

from contextlib import suppress
from typing import NamedTuple

from planner.argocd.application import Application, renders, revision_of
from planner.common import versions
from planner.common.errors import PlannerError
from planner.render.source import all_pinnable_charts, locate
from planner.sources.git import same_repository
from planner.sources.repositories import Repositories
from planner.yamlio.fields import string
from planner.yamlio.writer import as_text


class Upstream(NamedTuple):
    """A chart, or a folder of a Git repository."""

    name: str
    repository: str


def releases_of(application: Application, side: Repositories) -> dict[Upstream, str]:
    """Each with its version, as it is written."""
    found = {}
    for index, source in enumerate(application.sources):
        url, revision = string(source, "repoURL"), revision_of(source)
        if renders(source) and side.follows_checkout(url, revision):
            with suppress(PlannerError):
                for name, chart in all_pinnable_charts(locate(application, index, side)).items():
                    found[Upstream(name, same_repository(string(chart, "repository")))] = as_text(
                        chart.get("version")
                    )
        elif renders(source) and (source.get("chart") or versions.parse_range(revision or "HEAD")):
            name = (
                string(source, "chart")
                or string(source, "path").strip("./")
                or same_repository(url).rpartition("/")[2]
            )
            found[Upstream(name, same_repository(url))] = revision
    return found
