"""Puts random upgrades through one Argo CD, several at a time, each in a namespace of its own."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from planner.argocd.policy import policy_of
from planner.kube import kinds
from planner.kube.resource import ResourceId
from planner.load.upgrade import load
from planner.model.summary import Start
from planner.rehearsal.api import Api
from planner.rehearsal.argocd.instance import ArgoCD
from planner.rehearsal.control_plane import control_plane
from planner.rehearsal.outcome import PLUGINS_OFF, Manner, rehearse_on
from planner.system.workspace import Workspace
from planner.workflows.plan import plan_in_checkout, target_for
from planner.yamlio.fields import mappings
from tests.conformance import upgrades
from tests.support.cli import write

AT_ONCE = 8
STARTED = ("succeeded", "failed", "hangs")
#: By what the plan says of the start, the ends that belie it. Otherwise, it says that none starts.
IMPOSSIBLE = {
    **dict.fromkeys((None, Start.BY_HAND, Start.IN_A_WINDOW, Start.MAY_BE_REFUSED), ()),
    Start.ON_MERGE: ("not started",),
    Start.REFUSED: ("succeeded",),
}


class Judged(NamedTuple):
    number: int
    #: How Argo CD's sync ended.
    phase: str
    #: Empty if the plan and Argo CD agree.
    differences: list
    false_blockers: list


def judge(number, rehearsal):
    """A warning counts as a prediction. One that should have shown and did not is a difference."""
    plan, real = rehearsal.plan, rehearsal.argocd
    differences = [
        f"not predicted: {seen.outcome.value} {seen.resource.label}: {seen.message}"
        for seen in rehearsal.observed
        if not seen.predicted
    ]
    unseen = {(f.rule, f.resource) for f in rehearsal.findings if f.status == "not confirmed"}
    differences += (f"not confirmed: {rule} {key.label}" for rule, key in sorted(unseen))
    automated = real.phase if real.automated else "not started"
    if automated in IMPOSSIBLE.get(start := plan.summary.start, STARTED):
        differences.append(f"the plan says {start.name}, and automated sync: {automated}")
    blockers = [(f.rule, f.resource) for f in plan.findings if f.severity == "blocker"]
    false = [f"{b[0]} {b[1].label}" for b in blockers if b in unseen or not rehearsal.observed]
    return Judged(
        number, real.phase, differences + [f"false blocker: {one}" for one in false], false
    )


class OneNamespace(Api):
    def __init__(self, api, namespace):
        self.plane, self.served, self.minor, self._namespace = (
            api.plane,
            api.served,
            api.minor,
            namespace,
        )

    def discover(self, groups=None):
        """No random upgrade has a CRD."""

    def all(self, kind):
        return mappings(
            self.call("GET", self.path(ResourceId(*kind, self._namespace, ""))).json(), "items"
        )


def planned(upgrade, folder, argocd_version, workspace):
    files = {"from_": upgrade.old, "to": upgrade.new, "application": upgrade.applications[1]}
    flags = {name: write(folder / f"{name}.yaml", content) for name, content in files.items()}
    target, policy = target_for(
        {**flags, "argocd_version": argocd_version, "offline": True}, workspace
    )
    loaded = load(target)
    old = replace(
        loaded.upgrade.old,
        policy=policy_of(upgrade.applications[0], target.new.context.environment.argocd),
    )
    return plan_in_checkout(replace(loaded, upgrade=replace(loaded.upgrade, old=old)), policy)


def compare(seed, numbers):
    """Yields the version of Argo CD, and then each result."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        chdir(scratch),
        control_plane(plugins_off=PLUGINS_OFF, with_second=True) as plane,
        ThreadPoolExecutor(AT_ONCE) as pool,
    ):
        argocd, api = ArgoCD(plane, "argocd", {}, with_sets=False), Api(plane)
        yield argocd.version

        def run(number):
            name = f"case-{number}"
            with Workspace() as workspace:
                made = planned(
                    upgrades.make(seed, number), Path(scratch, name), argocd.version, workspace
                )
                result = rehearse_on(
                    OneNamespace(api, name), argocd, made, Manner(under_argocd=True)
                )
            argocd.api.delete(ResourceId(*kinds.APPLICATION, "argocd", name))
            return judge(number, result)

        yield from pool.map(run, numbers)
