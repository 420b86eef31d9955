"""All that an Application takes at a version: charts, Git tags, pinned URLs and images."""

from collections.abc import Iterator
from typing import NamedTuple

from planner.argocd.application import renders, revision_of
from planner.common import versions
from planner.load.context import RenderContext
from planner.load.target import VersionedSource
from planner.render.kustomize.pinned import PinnedImage, pinned_images, pinned_remotes
from planner.render.source import InnerChart, all_pinnable_charts, locate
from planner.sources.choose import open_source
from planner.sources.git import same_repository
from planner.sources.source import Source
from planner.yamlio.fields import string


class Versioned(NamedTuple):
    name: str
    #: As it is written, so perhaps a range.
    current: str
    source: VersionedSource

    @property
    def is_image(self) -> bool:
        return isinstance(self.source.source, PinnedImage)

    def running(self, listed: list[str]) -> str | None:
        """None if the range takes none of them."""
        is_exact = self.is_image or versions.is_exact(self.current)
        return self.current if is_exact else versions.highest(self.current, listed)


def versioned_in(context: RenderContext) -> Iterator[Versioned]:
    app, side, workspace = context.application, context.repositories, context.workspace
    assert app is not None
    for index, entry in enumerate(app.sources):
        url, revision = string(entry, "repoURL"), revision_of(entry)
        if not renders(entry):
            continue
        if side.follows_checkout(url, revision):
            folder, inside = locate(app, index, side), list[tuple[str, str, Source]]()
            for name, dependency in all_pinnable_charts(folder).items():
                chart = InnerChart(folder, dependency, workspace)
                inside.append((name, chart.current, chart))
            inside += ((one.name, one.current, one) for one in pinned_remotes(folder, side))
            inside += ((i.image.repository, i.current, i) for i in pinned_images(folder, workspace))
            for name, current, source in inside:
                yield Versioned(
                    name, current, VersionedSource(source, entry, index, context, False)
                )
        elif entry.get("chart") or versions.parse(revision) or versions.is_range(revision):
            name = string(entry, "chart") or same_repository(url).rpartition("/")[2]
            own = VersionedSource(open_source(entry, side), entry, index, context)
            yield Versioned(name, revision, own)
