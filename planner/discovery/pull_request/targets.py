"""An Application at the merge base and at the head, as an upgrade to plan."""

from dataclasses import replace

from planner.argocd.application import renders, revision_of
from planner.argocd.projects import deleted
from planner.common import versions
from planner.common.errors import PlannerError
from planner.common.text import code
from planner.discovery.contexts import context_of
from planner.discovery.members import DiscoveredApplication, Fleet, arguments_for
from planner.discovery.pull_request.affected import Pair, identity
from planner.discovery.pull_request.sides import PullRequest
from planner.discovery.releases import releases_of
from planner.load.context import RenderContext
from planner.load.target import Side, UpgradeTarget, VersionedSource
from planner.model.arguments import Arguments
from planner.model.not_checked import NotChecked, Reason
from planner.render.source import ResolvedSource, locate_all, pinnable_charts
from planner.sources.choose import open_source
from planner.sources.repositories import Repositories
from planner.yamlio.writer import as_text


def target_for(pair: Pair, pull: PullRequest, flags: Arguments | None) -> UpgradeTarget:
    """`flags` are those of `pr`, for the printed `planner apply`."""
    old = _side(pair.old, pair, pull, pull.branch.base, pull.base)
    new = _side(pair.new, pair, pull, pull.branch.head, pull.head)
    (was, now), index = _labels(old.sources, new.sources), _bumped_source(pair)
    versioned, arguments = _versioned(pair, index, new.context), _apply_arguments(pair, index, pull)
    return UpgradeTarget(
        replace(old, version=was),
        replace(new, version=now),
        versioned,
        arguments and arguments + flags,
    )


def without_the_base(
    pair: Pair, pull: PullRequest, flags: Arguments | None, error: PlannerError
) -> UpgradeTarget:
    """For an Application that does not render at the base, so that what it runs is not known."""
    assert pair.old is not None
    target, was = (
        target_for(Pair(None, pair.new), pull, flags) if pair.new else None,
        pair.old.application,
    )
    context = replace(pull.context_of(pair.old), repositories=pull.branch.base)
    old = Side(context, None, [], application=identity(pair.old))
    target = target or UpgradeTarget(old, Side(pull.context_of(pair.old), "removed", []))
    cause = code(pull.public(error))
    message = f"What runs today is not known, since it does not render at the base: {cause}"
    # With another version, the old one may only be out of our reach, and be running well.
    is_mended = pair.new and releases_of(was, pull.branch.base) == releases_of(
        pair.new.application, pull.branch.head
    )
    fix = (
        ""
        if is_mended or not (pair.new or was.cascades)
        else "Compare it with the cluster in Argo CD."
    )
    return replace(target, old=old, not_checked=(NotChecked(Reason.UNREADABLE, message, fix),))


def _side(
    member: DiscoveredApplication | None,
    pair: Pair,
    pull: PullRequest,
    files: Repositories,
    fleet: Fleet,
) -> Side:
    """A side that lacks the Application renders nothing, with the other side's settings."""
    shared = replace(pull.context, repositories=files)
    if member is None:
        context = pull.context_of(pair.member)
        return Side(replace(context, repositories=files), None, [])
    # Both are judged for the cluster that it goes to.
    to = pull.context_of(pair.member)
    context = replace(
        context_of(member, fleet, shared), kube_context=to.kube_context, listed_kube=to.listed_kube
    )
    if member is pair.new and pull.loses_its_project(pair):
        context = replace(
            context, projects=(*context.projects, deleted(member.application.project))
        )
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
    old, new = (member.application.sources if member else [] for member in pair.sides)
    both = enumerate(zip(old, new, strict=False))
    return next((n for n, (a, b) in both if renders(b) and revision_of(a) != revision_of(b)), None)


def _versioned(pair: Pair, index: int | None, context: RenderContext) -> VersionedSource | None:
    if index is None:
        return None
    was, now = (member.application.sources[index] for member in pair.sides if member)
    if not (versions.is_exact(revision_of(was)) and versions.is_exact(revision_of(now))):
        return None
    return VersionedSource(open_source(now, context.repositories), now, index, context)


def _apply_arguments(pair: Pair, index: int | None, pull: PullRequest) -> Arguments | None:
    app = pair.member.application
    if not pair.new or not (sources := [source for source in app.sources if renders(source)]):
        return None
    source = sources[0] if index is None else app.sources[index]
    return arguments_for(app, source, pull.names.label(pair.new), pull.branch.base_name)
