"""`planner plan`: from flags to the plan of one upgrade."""

import re
from dataclasses import replace
from pathlib import Path

from planner.argocd.owners import Owner
from planner.common import trace
from planner.common.errors import PlannerError
from planner.load import from_request
from planner.load.context import RenderContext, context_for
from planner.load.target import UpgradeTarget
from planner.load.upgrade import LoadedUpgrade, load
from planner.model.plan import Plan, Planned, PlanPolicy
from planner.sources.repositories import Checkout, Repositories
from planner.system import files
from planner.system.workspace import Workspace
from planner.workflows.options import Flags, as_arguments, options_for
from planner.workflows.planning import plan_loaded


def plan(flags: Flags) -> tuple[Plan, str]:
    """Also why the new chart refuses the values, if it does. The plan is then only for reading."""
    with Workspace() as workspace:
        target, policy = target_for(flags, workspace)
        loaded = load(target)
        return plan_in_checkout(loaded, policy).plan, loaded.failure


def target_for(flags: Flags, workspace: Workspace) -> tuple[UpgradeTarget, PlanPolicy]:
    request, helm, environment, repository, policy = options_for(flags)
    near = Path(request.application).parent if request.application else Path.cwd()
    repositories = Repositories(workspace, Checkout.around(near) or Checkout.around(Path.cwd()))
    with trace.timed("fetch"):
        context = context_for(environment, repository, repositories)
        if request.app and not request.application:
            from planner.workflows import naming

            target = naming.target_for(request, helm, context)
        elif request.to:
            context = _with_projects(context, request.application)
            target = from_request.target_for(request, helm, context)
        else:
            raise PlannerError("give the new version or path as --to")
    return replace(target, apply_arguments=as_arguments(flags)), policy


def _with_projects(context: RenderContext, file: str | None) -> RenderContext:
    """Those of the checkout, which is searched only if the Application names one of its own."""
    if not file or not context.repositories.checkout:
        return context
    if not re.search(r"""project["']?: *["']?(?!default\b)[\w{]""", files.read_text(Path(file))):
        return context
    from planner.discovery.projects import projects_in_checkout

    return replace(context, projects=projects_in_checkout(context))


def load_to_act_on(target: UpgradeTarget) -> LoadedUpgrade:
    if (loaded := load(target)).failure:
        raise PlannerError(f"{loaded.failure}. See `planner plan`, and `planner migrate`")
    return loaded


def plan_in_checkout(loaded: LoadedUpgrade, policy: PlanPolicy) -> Planned:
    """Few plans need the other Applications, so what finds them is imported on demand."""
    if loaded.target.request.children:
        from planner.discovery.children import with_children

        loaded = with_children(loaded)

    def owners() -> list[Owner]:
        from planner.discovery.ownership import owners_in_checkout

        return owners_in_checkout(loaded.context)

    return plan_loaded(loaded, policy, owners)
