"""From options to a plan: what several commands and the API share."""

from functools import partial

from planner.argocd.owners import Owner
from planner.common import trace
from planner.common.errors import PlannerError
from planner.load.context import RenderContext
from planner.load.from_flags import target_for
from planner.load.options import Options
from planner.load.upgrade import LoadedUpgrade, load
from planner.planning.assembly import Planned, plan_upgrade
from planner.system.workspace import Workspace


def planned(options: Options, workspace: Workspace, despite_failure: bool = False) -> Planned:
    """If the new chart refuses the values, the plan is only good for reading."""
    with trace.timed("fetch"):
        target = target_for(options, workspace)
    loaded = load(target)
    if loaded.failure and not despite_failure:
        raise PlannerError(f"{loaded.failure}. See `planner plan`, and `planner migrate`")
    if options.children:
        from planner.discovery.children import with_children

        loaded = with_children(loaded)
    return plan_of(loaded)


def plan_of(loaded: LoadedUpgrade) -> Planned:
    return plan_upgrade(loaded, partial(_owners, loaded.context))


def _owners(context: RenderContext) -> list[Owner]:
    """Few plans ask, so the others need not load what finds Applications."""
    from planner.discovery.ownership import owners_in_checkout

    return owners_in_checkout(context)
