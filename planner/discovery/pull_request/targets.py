"""An Application at the merge base and at the head, as an upgrade to plan."""

from dataclasses import replace

from planner.argocd.application import renders, revision_of
from planner.common import versions
from planner.discovery.members import DiscoveredApplication, arguments_for
from planner.discovery.pull_request.affected import Pair, identity
from planner.discovery.pull_request.branch import Branch
from planner.load.context import RenderContext
from planner.load.target import Side, UpgradeTarget, VersionedSource
from planner.model.arguments import Arguments
from planner.render.source import ResolvedSource, locate_all, pinnable_charts
from planner.sources.choose import open_source
from planner.sources.repositories import Repositories
from planner.yamlio.writer import as_text


def target_for(
    pair: Pair, branch: Branch, common: RenderContext, flags: Arguments | None, file: str | None
) -> UpgradeTarget:
    """For the printed `planner apply`: `flags` are those of `pr`, `file` the Application's."""
    old, new = (
        _side(pair.old, pair, branch.base, common),
        _side(pair.new, pair, branch.head, common),
    )
    was, now = _labels(old.sources, new.sources)
    index = _bumped_source(pair)
    return UpgradeTarget(
        replace(old, version=was),
        replace(new, version=now),
        _versioned(pair, index, new.context),
        _apply_arguments(pair, index, branch, flags, file),
    )


def _side(
    member: DiscoveredApplication | None, pair: Pair, files: Repositories, common: RenderContext
) -> Side:
    """A side that lacks the Application renders nothing, with the other side's settings."""
    context = replace(common, repositories=files, application=(member or pair.member).application)
    if member is None:
        return Side(context, None, [])
    return Side(context, None, locate_all(member.application, files), application=identity(member))


def _labels(old: list[ResolvedSource], new: list[ResolvedSource]) -> tuple[str | None, str]:
    """The versions that differ, of a source or of a chart inside one; else the first source's."""

    def named(located: list[ResolvedSource]) -> list[str]:
        inner = [
            as_text(chart.get("version"))
            for at in located
            if not at.source.get("chart")
            for chart in pinnable_charts(at).values()
        ]
        return [*(at.revision for at in located), *inner]

    was, now = named(old), named(new)
    differing = [two for two in zip(was, now, strict=False) if two[0] != two[1]]
    return differing[0] if differing else (was[0] if was else None, now[0] if now else "removed")


def _bumped_source(pair: Pair) -> int | None:
    """The first source whose `targetRevision` changes."""
    old, new = (member.application.sources if member else [] for member in pair)
    both = enumerate(zip(old, new, strict=False))
    return next((n for n, (a, b) in both if renders(b) and revision_of(a) != revision_of(b)), None)


def _versioned(pair: Pair, index: int | None, context: RenderContext) -> VersionedSource | None:
    if index is None:
        return None
    was, now = (member.application.sources[index] for member in pair if member)
    if not (versions.is_exact(revision_of(was)) and versions.is_exact(revision_of(now))):
        return None
    return VersionedSource(open_source(now, context.repositories), now, index, context)


def _apply_arguments(
    pair: Pair, index: int | None, branch: Branch, flags: Arguments | None, file: str | None
) -> Arguments | None:
    """As run from the root of the repository."""
    if not pair.new or not file:
        return None
    app = pair.new.application
    if not (sources := [source for source in app.sources if renders(source)]):
        return None
    source = sources[0] if index is None else app.sources[index]
    return arguments_for(app, source, file, branch.base_name) + flags
