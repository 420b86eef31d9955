"""Runs a rehearsal, and gives its result."""

from typing import NamedTuple

from planner.analysis.states import States
from planner.common.text import shorten
from planner.kube import kinds
from planner.kube.resource import ResourceId
from planner.model import actions
from planner.model.plan import Planned
from planner.model.rehearsal import ArgoResult, Comparison, Observation, Rehearsal, StepResult
from planner.model.steps import Stage
from planner.model.summary import Start
from planner.rehearsal.api import Api
from planner.rehearsal.argocd import instance, manifests, results
from planner.rehearsal.argocd.instance import ArgoCD
from planner.rehearsal.argocd.upgrade import ArgoUpgrade, chain_of
from planner.rehearsal.control_plane import control_plane
from planner.rehearsal.observations import Seen
from planner.rehearsal.observer import Observer
from planner.rehearsal.predictions import Comparer
from planner.rehearsal.runbook import Runbook
from planner.rehearsal.sandbox import Sandbox
from planner.rehearsal.sync import Replayer

_NOTHING_RUNS = "No container, operator or webhook runs"
_CAVEATS = {
    "replay": "This is a replay of Argo CD's order on a real API server, not Argo CD. "
    f"{_NOTHING_RUNS}.",
    "olm": f"OLM installs an operator, so this is a replay and not Argo CD. {_NOTHING_RUNS}.",
    "argocd": f"{_NOTHING_RUNS}, so custom resources and load balancers count as healthy.",
}
#: No driver runs that could resize a volume.
PLUGINS_OFF = ("PersistentVolumeClaimResize",)


class Manner(NamedTuple):
    patched: bool = False
    under_argocd: bool = False
    #: Committing the patches is one of the steps, so this includes them.
    with_steps: bool = False
    unready: bool = False
    #: The upgrade is merged, and Argo CD has tried it, before anyone follows the steps.
    merged_first: bool = False


class _Run(NamedTuple):
    observer: Observer
    seen: list[Seen]
    steps: list[StepResult] | None
    argocd: ArgoResult | None = None


def rehearse(planned: Planned, manner: Manner) -> Rehearsal:
    is_real = (manner.under_argocd or manner.with_steps) and not planned.upgrade.new.by_olm
    if is_real:
        instance.require()
    with control_plane(plugins_off=PLUGINS_OFF, with_second=is_real) as plane:
        argocd = None
        if is_real:
            chain, upgrade = chain_of(planned, manner.with_steps), planned.upgrade
            sides = (upgrade.old.objects, upgrade.new.objects)
            settings = manifests.settings(upgrade.new.policy, sides)
            with_sets = any(one.id.type == kinds.APPLICATION_SET for one in chain)
            argocd = ArgoCD(plane, chain[-1].id.namespace, settings, with_sets)
        return rehearse_on(Api(plane), argocd, planned, manner)


def rehearse_on(api: Api, argocd: ArgoCD | None, planned: Planned, manner: Manner) -> Rehearsal:
    """On servers that are running already."""
    plan, patched = planned.plan, manner.patched or manner.with_steps
    states = States(planned.patched if patched else planned.upgrade)
    sandbox = Sandbox(api, states, planned.secrets)
    if argocd:
        run = _under_argocd(argocd, sandbox, states, planned, manner)
    else:
        run = _replayed(sandbox, states, planned, manner)
    not_reached = _not_reached(run.argocd, states)
    seen, gone = run.observer.observe(run.seen, not_reached)
    comparer = Comparer(states, seen, gone, patched, run.steps, run.argocd, not_reached)
    raised = [f for f in plan.findings if f.severity != "note" or f.accepted]
    observed = (
        Observation(
            s.resource, s.outcome, shorten(s.message, 700), comparer.was_predicted(s, raised)
        )
        for s in seen
    )
    compared = dict.fromkeys(Comparison(f.rule, f.resource, comparer.status(f)) for f in raised)
    caveat = _CAVEATS["argocd" if argocd else "olm" if states.by_olm else "replay"]
    return Rehearsal(
        plan,
        patched,
        f"1.{api.minor}",
        tuple(observed),
        tuple(compared),
        tuple(sandbox.stand_ins),
        (caveat, *sandbox.notes, *_other_versions(api, argocd, states)),
        None if run.steps is None else tuple(run.steps),
        tuple(run.observer.volumes()),
        run.argocd,
    )


def _replayed(sandbox: Sandbox, states: States, planned: Planned, manner: Manner) -> _Run:
    sandbox.prepare()
    sandbox.add_old(planned.upgrade.old.policy)
    sandbox.add_live()
    observer, seen = Observer(sandbox, states), list[Seen]()
    replayer = Replayer(sandbox, states, observer.broken)
    if not manner.with_steps:
        return _Run(observer, replayer.sync(), None)
    runbook = Runbook(planned, sandbox, manner.unready)
    return _Run(observer, seen, runbook.under_olm(lambda: seen.extend(replayer.sync())))


def _under_argocd(
    argocd: ArgoCD, sandbox: Sandbox, states: States, planned: Planned, manner: Manner
) -> _Run:
    waits = actions.WaitForVersion | actions.WaitUntilApplied
    is_pinned = any(isinstance(a, waits) for step in planned.plan.steps for a in step.actions)
    chain, steps = chain_of(planned, manner.with_steps), None
    argo = ArgoUpgrade(argocd, sandbox, states.upgrade, chain, is_pinned)
    argo.install()
    observer = Observer(sandbox, states)
    if manner.with_steps:
        argo.hand_over()
        steps = Runbook(planned, sandbox, manner.unready).under_argocd(argo, manner.merged_first)
    else:
        argo.merge()
        argo.apply_by_hand()
        argo.sync(by_hand=any(s.stage is Stage.START and s.actions for s in planned.plan.steps))
    result = argo.result()
    should_start = planned.plan.summary.start not in (Start.IN_A_WINDOW, Start.NO_DIFFERENCE)
    seen = (
        s
        for s in results.faults(result, states.application, should_start)
        if s.resource not in observer.broken
    )
    return _Run(observer, list(seen), steps, result)


def _not_reached(result: ArgoResult | None, states: States) -> set[ResourceId]:
    """Argo CD stops at the first wave that fails."""
    if result is None or result.phase == "succeeded":
        return set()
    reached = {one.resource for one in result.resources if one.result not in ("", "SyncFailed")}
    return {resource.id for resource in (*states.old, *states.new)} - reached


def _other_versions(api: Api, argocd: ArgoCD | None, states: States) -> list[str]:
    found, minor = [], states.cluster.kube_minor
    if api.minor != minor:
        found.append(
            f"The server on PATH is Kubernetes 1.{api.minor}, and the plan is for 1.{minor}."
        )
    wanted = ".".join(map(str, states.policy.argocd))
    if argocd and not f"{argocd.version}.".startswith(f"{wanted}."):
        found.append(
            f"The Argo CD on PATH is {argocd.version}, and the plan is for {wanted}; "
            "`--argocd-version` sets that."
        )
    return found
