"""From options to a plan, or to migrated values: what several commands and the API share."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from planner import trace
from planner.argocd.owners import Owner
from planner.errors import PlannerError
from planner.load.context import RenderContext
from planner.load.from_flags import target_for
from planner.load.options import Options
from planner.load.render import Refused
from planner.load.upgrade import load
from planner.model.plan import Plan
from planner.planning.assembly import Planned, plan_upgrade
from planner.sources import git
from planner.sources.workspace import Workspace
from planner.text import code

if TYPE_CHECKING:
    from planner.edit.migrating import Migrated


def planned(options: Options, workspace: Workspace, despite_failure: bool = False) -> Planned:
    """If the new chart refuses the values, the plan is only good for reading."""
    with trace.timed("fetch"):
        target = target_for(options, workspace)
    loaded = load(target)
    if loaded.failure and not despite_failure:
        raise PlannerError(f"{loaded.failure}. See `planner plan`, and `planner migrate`")
    if options.children:
        from planner.fleet.children import with_children

        loaded = with_children(loaded)
    return plan_upgrade(loaded, partial(_owners, loaded.context))


def migrated(
    options: Options, keep_defaults: bool, workspace: Workspace
) -> tuple["Migrated", Plan, tuple[str, ...] | None]:
    """Also the plan after the edits, and the arguments with which other commands then see it."""
    from planner.edit.migrating import prepare
    from planner.fleet.readers import Readers

    target = target_for(options, workspace)
    notes = []
    try:
        loaded = load(target)
    except Refused as refused:
        # After a first run, the values may suit only the new chart.
        if options.application and target.current != options.to:
            raise
        loaded = load(replace(target, old=target.new))
        notes.append(f"Nothing was compared, since only the new chart renders: {code(refused)}")
    result = prepare(loaded, keep_defaults, Readers(loaded.context).of)
    result.notes += notes
    plan = plan_upgrade(result.after, partial(_owners, loaded.context)).plan
    if not result.changes.after or options.base:
        return result, plan, options.as_arguments()
    # From now on, only Git has the values that the old version runs with.
    checkout = loaded.context.repositories.checkout
    if not checkout or not all(git.is_committed(checkout.root, p) for p in result.changes.after):
        return result, plan, None
    from_ = None if options.application else options.from_
    return result, plan, replace(options, base="HEAD", from_=from_).as_arguments()


def _owners(context: RenderContext) -> list[Owner]:
    """Few plans ask, so the others need not load what finds Applications."""
    from planner.fleet.ownership import owners_in_checkout

    return owners_in_checkout(context)
