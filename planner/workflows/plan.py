"""`planner plan`: from flags to the plan of one upgrade."""

from dataclasses import replace
from pathlib import Path

from planner.argocd.owners import Owner
from planner.common import trace
from planner.common.errors import PlannerError
from planner.load import from_request
from planner.load.context import context_for
from planner.load.target import UpgradeTarget
from planner.load.upgrade import LoadedUpgrade, load
from planner.model.plan import Plan, Planned, PlanPolicy
from planner.sources.repositories import Checkout, Repositories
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
            target = from_request.target_for(request, helm, context)
        else:
            raise PlannerError("give the new version or path as --to")
    return replace(target, apply_arguments=as_arguments(flags)), policy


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
