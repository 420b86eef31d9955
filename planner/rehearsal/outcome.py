"""Runs a rehearsal, and gives its result."""

from planner.analysis.states import States
from planner.common.text import shorten
from planner.model.plan import Planned
from planner.model.rehearsal import Comparison, Observation, Rehearsal
from planner.rehearsal.api import Api
from planner.rehearsal.control_plane import control_plane
from planner.rehearsal.predictions import Comparer
from planner.rehearsal.runbook import Runbook
from planner.rehearsal.sandbox import Sandbox
from planner.rehearsal.sync import Replayer

CAVEAT = (
    "This is a replay of Argo CD's order on a real API server, not Argo CD. "
    "No container, operator or webhook runs."
)


def rehearse(
    planned: Planned, patched: bool, with_steps: bool = False, unready: bool = False
) -> Rehearsal:
    """Committing the patches is one of the steps, so `with_steps` includes them."""
    plan, patched, results = planned.plan, patched or with_steps, None
    states = States(planned.patched if patched else planned.upgrade)
    # No driver runs that could resize a volume.
    with control_plane(plugins_off=["PersistentVolumeClaimResize"]) as plane:
        sandbox = Sandbox(Api(plane), states, planned.secrets)
        replayer = Replayer(sandbox, states, planned.upgrade.old.policy)
        if with_steps:
            results = tuple(Runbook(planned, sandbox, replayer, unready).follow())
        else:
            replayer.sync()
        (seen, gone), volumes = replayer.observe(), replayer.volumes()
    comparer = Comparer(states, seen, gone, patched, results)
    raised = [f for f in plan.findings if f.severity != "note" or f.accepted]
    observed = (
        Observation(
            s.resource, s.outcome, shorten(s.message, 700), comparer.was_predicted(s, raised)
        )
        for s in seen
    )
    compared = dict.fromkeys(Comparison(f.rule, f.resource, comparer.status(f)) for f in raised)
    notes, minor = [CAVEAT, *sandbox.notes], sandbox.api.minor
    if minor != plan.kube_minor:
        notes.append(
            f"The server on PATH is Kubernetes 1.{minor}, and the plan is for 1.{plan.kube_minor}."
        )
    return Rehearsal(
        plan,
        patched,
        f"1.{minor}",
        tuple(observed),
        tuple(compared),
        tuple(sandbox.stand_ins),
        tuple(notes),
        results,
        tuple(volumes),
    )
