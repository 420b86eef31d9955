"""`--app NAME` with no `--application`: the Application is found as `check` finds it."""

from contextlib import suppress
from dataclasses import replace

from planner.argocd.application import renders, revision_of
from planner.common.errors import PlannerError
from planner.discovery import naming, work_tree
from planner.load import from_request
from planner.load.context import RenderContext
from planner.load.options import HelmOverrides, UpgradeRequest
from planner.load.target import UpgradeTarget
from planner.system.workspace import Workspace
from planner.workflows.options import options_for


def tree_of(context: RenderContext) -> work_tree.WorkTree:
    return context.workspace.once("the work tree's Applications", lambda: work_tree.of(context))


def target_for(
    request: UpgradeRequest, helm: HelmOverrides, context: RenderContext
) -> UpgradeTarget:
    """With no `--to`, the new side is the Application as the work tree has it."""
    tree = tree_of(context)
    member = tree.names.find(str(request.app))
    app, file = member.application, naming.file_of(member, tree)
    if not request.to:
        sources = [s for s in app.sources if renders(s)]
        wanted = (
            s
            for s in sources
            if request.chart in (None, s.get("chart")) and request.path in (None, s.get("path"))
        )
        first = max(wanted, key=lambda source: bool(source.get("chart")), default={})
        request = replace(
            request,
            to=revision_of(first) or "HEAD",
            is_revision=True,
            chart=request.chart or first.get("chart"),
            path=request.path or first.get("path"),
        )
    if file:
        request = replace(request, application=file, app=app.name)
    known = tree.context_of(member)
    side = replace(context.repositories, argocd=tree.context.repositories.argocd)
    context = replace(
        context, installed_apis=known.installed_apis, projects=known.projects, repositories=side
    )
    return from_request.target_for(request, helm, context, naming.named(member, tree))


def labels(clusters: str | None) -> list[str]:
    """For the shell's completion, which has no way to show an error."""
    with suppress(PlannerError), Workspace() as workspace:
        options = options_for({"clusters": clusters})
        tree = work_tree.read(options.environment, options.repository, (), workspace)
        return [tree.names.label(member) for member in tree.members()]
    return []
