"""An upgrade under a real Argo CD: the first install, the merges, and what is done by hand."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import takewhile

from planner.argocd import owners
from planner.argocd.owners import DEFAULT_HOME, Owner
from planner.argocd.policy import SyncPolicy
from planner.common import progress
from planner.common.text import code, shorten
from planner.kube import kinds
from planner.kube.resource import Resource, ResourceId
from planner.model import actions
from planner.model.actions import Action
from planner.model.plan import Planned
from planner.model.rehearsal import ArgoResult
from planner.model.release import Upgrade
from planner.rehearsal import stand_ins
from planner.rehearsal.argocd import manifests, results
from planner.rehearsal.argocd.controls import Controls, operation_of
from planner.rehearsal.argocd.instance import ArgoCD
from planner.rehearsal.argocd.manifests import OPEN_PROJECT, Source
from planner.rehearsal.argocd.repository import BRANCH, Repository
from planner.rehearsal.control_plane import ControlPlane
from planner.rehearsal.sandbox import Sandbox
from planner.yamlio.fields import Body, get, string

#: With no Application. Without self-heal, any other commit would undo a step just the same.
_ASSUMED_AUTOMATION = {"prune": True, "selfHeal": True}


def chain_of(planned: Planned, with_owners: bool) -> list[Owner]:
    """The Application, then what manages it, and so on."""
    if (application := planned.application) is None:
        name = planned.upgrade.new.policy.tracked_name
        return [Owner(ResourceId(*kinds.APPLICATION, DEFAULT_HOME, name), None)]
    own = Owner(owners.identify(application.body), application.body)
    return [own, *(planned.owners() if with_owners else ())]


class ArgoUpgrade:
    def __init__(
        self,
        argocd: ArgoCD,
        sandbox: Sandbox,
        upgrade: Upgrade,
        chain: Sequence[Owner],
        is_pinned: bool = False,
    ) -> None:
        """With `is_pinned`, the version is in the Application, which else follows a branch."""
        self._argocd, self._sandbox, self._upgrade = argocd, sandbox, upgrade
        self._chain, self._is_pinned = chain, is_pinned
        self._repository, self._commits = Repository(argocd.servers.home), 0
        self._controls = [Controls(argocd, one.id, sandbox.kubelet.tick) for one in chain]
        self._own = self._controls[0]
        self._running = {resource.id: resource for resource in upgrade.old.objects}
        self._policy = upgrade.old.policy
        #: The Application and its owners as Git has them, and the first as it was before a merge.
        self._written: list[Body] = []
        self._before_merge: Body = {}

    def install(self) -> None:
        """By hand and with no project, since the old version runs today however it got there."""
        sandbox, old = self._sandbox, self._upgrade.old
        sandbox.prepare()
        for home in {one.id.namespace for one in self._chain}:
            self._argocd.api.ensure_namespace(home)
        self._apply(manifests.open_project(self._argocd.namespace))
        self._commit()
        progress.say("Argo CD installs the old version")
        by_hand = replace(old.policy, automated=False, retries=True, project=None)
        self._apply(self._application(by_hand))
        if old.objects:
            self._own.sync()
            if not self._own.wait_until_idle():
                self._own.terminate()
            sandbox.api.discover()
            if (state := operation_of(self._own.live)).get("phase") != "Succeeded":
                said = sandbox.register.message(results.plain(string(state, "message")))
                sandbox.notes.append(
                    "Argo CD could not install the old version from nothing, so the rest of it was "
                    f"applied directly: {code(shorten(said, 200))}"
                )
                sandbox.add_old(old.policy)
        sandbox.add_live()

    def hand_over(self) -> None:
        """To its own automation and to its owners, still at the old version."""
        self._apply(manifests.project(self._policy, self._argocd.namespace))
        self.apply_by_hand()
        self._refresh_from_the_top()
        self._own.wait_until_idle()

    def merge(self, objects: Iterable[Resource] | None = None) -> None:
        """The new version, or else an earlier commit with these objects. Argo CD is not told."""
        self._before_merge = self._own.live
        if objects is None:
            self._running = {resource.id: resource for resource in self._upgrade.new.objects}
            self._policy = self._upgrade.new.policy
        else:
            self._running |= {resource.id: resource for resource in objects}
        self._apply(manifests.project(self._policy, self._argocd.namespace))
        self._commit()

    def apply_by_hand(self) -> None:
        """What nothing else applies, and the sync of each parent that has no automation."""
        self._apply(self._written[-1])
        for number in range(len(self._chain) - 1, 0, -1):
            if self._chain[number].id.type == kinds.APPLICATION and self._is_manual(number):
                self._controls[number].sync()
                self._controls[number].wait_until_idle()

    def sync(self, by_hand: bool = False) -> None:
        """Has Argo CD see the last commit, and waits.

        If no sync starts, a person starts one: with `by_hand`, or if there is no automation.
        """
        self._refresh_from_the_top()
        is_unsynced = not self._own.last_sync_since(self._before_merge)
        if (by_hand or self._is_manual(0)) and is_unsynced and "operation" not in self._own.live:
            self._own.sync()
        self._own.wait_until_idle()
        self._sandbox.api.discover()

    def ship(self, objects: Iterable[Resource]) -> str:
        """In an earlier commit. Returns Argo CD's message if its sync does not succeed."""
        self.merge(objects)
        self.apply_by_hand()
        self.sync()
        state = self._own.last_sync_since(self._before_merge)
        return "" if state.get("phase") == "Succeeded" else results.plain(string(state, "message"))

    def pause(self) -> None:
        """For a plan with no Application, whose step has no command. Applying it resumes it."""
        self._own.turn_automation_off()
        self._own.wait_until_idle()

    def plane_for(self, action: Action) -> ControlPlane:
        is_own = getattr(action, "target", None) in [one.id for one in self._chain]
        return (self._argocd.api if is_own else self._sandbox.api).plane

    def adapted(self, action: Action) -> Action:
        """To the rehearsal's own repository, and to its one quick retry."""
        if isinstance(action, actions.WaitForVersion):
            return replace(action, field=("spec", "source", "targetRevision"), version=self._tag)
        if isinstance(action, actions.StartSync):
            return replace(action, retry=manifests.retry(bool(action.retry.get("limit"))))
        return action

    def result(self) -> ArgoResult:
        operation = self._own.outcome_since(self._before_merge)
        if results.only_hooks_failed_on_a_retry(operation):
            first = self._own.first_try_since(self._before_merge) or operation
            operation = {**first, "phase": operation["phase"]}
        self._sandbox.settle()
        self._own.refresh()
        # Its cache may be a moment behind the last pod or CRD.
        for _ in takewhile(lambda _: not results.is_well(self._own.live), range(4)):
            self._sandbox.settle(at_least=0.5)
            self._own.refresh()
        return results.read(
            self._argocd.version, self._own.live, operation, self._upgrade, self._sandbox.register
        )

    @property
    def _tag(self) -> str:
        return f"commit-{self._commits}"

    def _is_manual(self, number: int) -> bool:
        is_rolling = any(map(owners.rolling_steps, self._written[number + 1 : number + 2]))
        return get(self._written[number], *owners.AUTOMATED) is None and not is_rolling

    def _apply(self, body: Body) -> None:
        self._argocd.api.apply(owners.identify(body), body)

    def _application(self, policy: SyncPolicy) -> Body:
        if self._chain[0].body is None:
            policy = replace(policy, automation=_ASSUMED_AUTOMATION)
        source = Source(self._repository.url, "app", self._tag if self._is_pinned else BRANCH)
        project = policy.project.name if policy.project else OPEN_PROJECT
        new = self._upgrade.new
        destination = manifests.in_cluster("" if new.lacks_namespace else new.namespace)
        return manifests.application(self._chain[0], policy, source, destination, project)

    def _commit(self) -> None:
        self._commits += 1
        folders = {"app": [stand_ins.harmless(r) for r in self._running.values()]}
        self._written = [self._application(self._policy)]
        for owner in self._chain[1:]:
            child = self._written[-1]
            if owner.id.type == kinds.APPLICATION_SET:
                self._written.append(manifests.application_set(owner, child))
                continue
            source = Source(self._repository.url, f"parent-{len(folders)}", BRANCH)
            folders[source.path] = [child]
            server = self._argocd.own_cluster
            self._written.append(manifests.parent(owner, child, source, server, self._policy))
        self._repository.commit(folders, self._tag)

    def _refresh_from_the_top(self) -> None:
        for controls in reversed(self._controls[1:]):
            controls.wait_until(bool)
            if controls.key.type == kinds.APPLICATION:
                controls.wait_until_idle()
            else:
                controls.refresh()
        self._own.refresh()
