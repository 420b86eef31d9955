"""`planner rehearse`: plans an upgrade, and tries it on a throw-away control plane."""

from planner.model.rehearsal import Rehearsal
from planner.rehearsal import outcome
from planner.rehearsal.outcome import Manner
from planner.system.workspace import Workspace
from planner.workflows.options import Flags
from planner.workflows.plan import load_to_act_on, plan_in_checkout, target_for


def rehearse(flags: Flags, manner: Manner) -> Rehearsal:
    with Workspace() as workspace:
        target, policy = target_for(flags, workspace)
        planned = plan_in_checkout(load_to_act_on(target), policy)
        return outcome.rehearse(planned, manner)
