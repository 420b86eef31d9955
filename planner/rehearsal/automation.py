"""Plays Argo CD's controllers between the steps: self-heal, and owners that undo a pause."""

from itertools import pairwise

from planner.argocd import annotations, owners
from planner.argocd.owners import AUTOMATED, IGNORED_IN_APPLICATIONS, Owner
from planner.argocd.policy import policy_of
from planner.kube import kinds
from planner.kube.resource import Resource, ResourceId
from planner.model import actions
from planner.model.actions import Action
from planner.model.release import Release
from planner.rehearsal.sandbox import Sandbox
from planner.yamlio.fields import Body, FieldPath, get, mapping, put

#: What a step may change in an Application or an ApplicationSet.
_FIELDS: tuple[FieldPath, ...] = (
    AUTOMATED,
    ("spec", IGNORED_IN_APPLICATIONS),
    ("spec", "strategy"),
)
_SYNCED = {"status": "Synced"}


class Automation:
    def __init__(self, sandbox: Sandbox, running: Release, chain: list[Owner]) -> None:
        """`chain` is the Application and its owners. It is empty if none was given."""
        self._sandbox, self._policy = sandbox, running.policy
        managed = () if running.by_olm else running.objects
        self._running = {r.id: r for r in managed if annotations.outlives_sync(r)}
        self._chain = [Resource(key, body) for key, body in chain if body]
        for key, body in chain:
            sandbox.play(key, {"apiVersion": "argoproj.io/v1alpha1", "spec": mapping(body, "spec")})
        self._stamps = self._read_stamps()
        #: With no Application, no command pauses it, so the runbook says when that is done.
        self.assumed_on = True

    @property
    def is_on(self) -> bool:
        if not self._chain:
            return self.assumed_on
        live = [self._live(member) for member in self._chain[:2]]
        if steps := owners.rolling_steps(live[-1]):
            return any(step.get("maxUpdate") != 0 for step in steps)
        return policy_of(live[0], self._policy.argocd).automated

    def restore_children(self) -> None:
        """From the top down, each owner that is active puts back what it manages."""
        for child, owner in reversed(list(pairwise(self._chain))):
            live = self._live(owner)
            if owner.type == kinds.APPLICATION_SET:
                fields = [AUTOMATED] if owners.set_restores_automation(live, child) else []
            elif policy_of(live, self._policy.argocd).automated:
                argocd = self._policy.argocd
                fields = [at for at in _FIELDS if owners.parent_restores(live, child, at, argocd)]
            else:
                fields = []
            for at in fields:
                self._sandbox.api.patch(child.id, put({}, at, get(child.body, *at)))

    def answer(self, action: Action, is_merged: bool, is_synced: bool) -> None:
        """Writes what Argo CD would, for a command that waits for it."""
        api = self._sandbox.api
        match action:
            case actions.Refresh(target):
                api.patch(target, {"metadata": {"annotations": None}})
            case actions.WaitForVersion(target, field, version):
                api.patch(target, {"spec": put(api.get(target), field, version)["spec"]})
            case actions.WaitUntilApplied(target, child):
                api.patch(target, {"status": {"resources": [{"name": child.name, **_SYNCED}]}})
            case actions.WaitForOutOfSync(target) | actions.StartSync(target):
                state = {"status": "OutOfSync"} if is_merged and not is_synced else _SYNCED
                api.patch(target, {"status": {"sync": state}})
            case actions.ApprovePrunes(target):
                api.patch(target, {"status": {"operationState": {"phase": "Running"}}})
            case actions.WaitForSync(target) if is_synced:
                done = {"operationState": {"phase": "Succeeded"}}
                api.patch(target, {"operation": None, "status": done})

    def heal(self) -> None:
        """Applies the running version again, wherever its objects were touched."""
        now = self._read_stamps()
        touched = [self._running[key] for key in now if now[key] != self._stamps.get(key)]
        if touched:
            self._sandbox.apply(touched, self._policy)
            self._stamps = self._read_stamps()

    def ship(self, objects: tuple[Resource, ...]) -> dict[ResourceId, str]:
        """An earlier commit makes these part of the running version. Returns the refusals."""
        self._running |= {resource.id: resource for resource in objects}
        return self._sandbox.apply(list(objects), self._policy)

    def _live(self, member: Resource) -> Body:
        return self._sandbox.api.get(member.id) or {}

    def _read_stamps(self) -> dict[ResourceId, object]:
        return {
            key: get(self._sandbox.api.get(key), "metadata", "resourceVersion")
            for key, resource in self._running.items()
            if not annotations.is_hook(resource)
        }
