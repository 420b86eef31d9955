"""The steps around the merge: pause, see that Argo CD has the merge, resume, and sync.

They assume nothing of when the merge came, or of when Argo CD saw it. Each waits for a state.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

from planner.analysis.states import States
from planner.argocd import annotations, owners
from planner.argocd.application import LOCAL_NAME, Application
from planner.argocd.owners import Owner
from planner.argocd.policy import SyncPolicy, policy_of
from planner.common import versions
from planner.common.text import code, listing
from planner.kube import kinds
from planner.kube.resource import Resource, ResourceId
from planner.model import actions
from planner.model.actions import Action
from planner.model.release import SpecChange
from planner.model.steps import Stage, Step
from planner.planning.auto_sync import Holds, holds_for
from planner.yamlio.fields import Body, mapping


class Runbook:
    """For a plan with no Application, in which no such step can have a command."""

    def pause(self) -> list[Step]:
        title = (
            "Turn automated sync off, and in any parent or ApplicationSet that would turn it "
            "back on; with `--application`, the plan has the commands"
        )
        return [Step(Stage.PAUSE, title)]

    def merge(self, stop: str = "", guards: bool = False) -> list[Step]:
        """`stop` is a release on the way. With `guards`, a step that disturbs follows."""
        return [Step(Stage.MERGE, _merge_title(stop))]

    def resume(self, stop: str = "") -> list[Step]:
        title = (
            "Turn automated sync on again once Argo CD has the new version, in any parent first. "
            "Start a sync if none starts: one that has failed is not tried again"
        )
        return [Step(Stage.RESUME, title)]

    def without_pause(self) -> list[Step]:
        """The merge and its sync, for a plan whose other steps come after that."""
        return []

    def start_by_hand(self, title: str) -> Step:
        return Step(Stage.START, title)

    def await_sync(self) -> list[Step]:
        return []

    def sync_again(self) -> list[Step]:
        """Brings back what a step after the sync has deleted."""
        return []


class ApplicationRunbook(Runbook):
    def __init__(
        self,
        states: States,
        application: Application,
        change: SpecChange | None,
        find_owners: Callable[[], list[Owner]],
    ) -> None:
        """`states` are with the plan's patches. The owners are looked for only when needed."""
        self._states, self._change, self._find_owners = states, change, find_owners
        self._policy, self._leaves = states.policy, states.departure is not None
        key = owners.identify(application.body)
        self._id = key._replace(name=states.departure.name) if states.departure else key
        self._body, self._is_remote = application.body, application.cluster != LOCAL_NAME

    @cached_property
    def _chain(self) -> list[Owner]:
        """From the topmost owner down to the Application."""
        return [*reversed(self._find_owners()), Owner(self._id, self._body)]

    @cached_property
    def _parents(self) -> list[Owner]:
        return [owner for owner in self._chain[:-1] if owner.id.type == kinds.APPLICATION]

    @cached_property
    def _holds(self) -> Holds:
        is_resumed = self._policy.automated and not self._leaves
        return holds_for(
            Resource(self._id, self._body),
            self._find_owners(),
            self._states.upgrade.old.policy,
            self._policy.automation if is_resumed else None,
        )

    def pause(self) -> list[Step]:
        """From the top down, so that nothing is undone in between."""
        if not self._holds.held:
            return []
        commands: list[Action] = []
        for hold in reversed(self._holds.held):
            commands.append(hold.off)
            if hold.id.type == kinds.APPLICATION and hold.id != self._id:
                commands.append(actions.WaitUntilIdle(hold.id))
        commands.append(actions.WaitUntilIdle(self._id))
        return [self._step(Stage.PAUSE, self._pause_title(), commands)]

    def merge(self, stop: str = "", guards: bool = False) -> list[Step]:
        return [self._merge(self._holds, stop, guards)]

    def resume(self, stop: str = "") -> list[Step]:
        return self._resume(self._holds, stop)

    def without_pause(self) -> list[Step]:
        return [self._merge(Holds([]), "", False), *self._resume(Holds([]), "")]

    def start_by_hand(self, title: str) -> Step:
        sync = replace(_sync(self._id, self._body, self._policy), even_if_synced=True)
        return self._step(Stage.START, title, [actions.Refresh(self._id), sync])

    def await_sync(self) -> list[Step]:
        wait = [actions.WaitForSync(self._id)]
        title = "Wait until the sync has succeeded"
        return [] if self._leaves else [self._step(Stage.AFTER, title, wait)]

    def sync_again(self) -> list[Step]:
        commands = [*self._start(), actions.WaitForSync(self._id)]
        return [self._step(Stage.AFTER, "Sync again, to bring back what was deleted", commands)]

    def _start(self) -> list[Action]:
        """Automated sync refuses to prune everything, and so must the sync that a step starts."""
        is_empty = all(map(annotations.is_hook, self._states.desired))
        may_prune = not (is_empty and self._policy.refuses_to_prune_all)
        policy = replace(self._policy, prune=self._policy.prune and may_prune)
        return [actions.Refresh(self._id), _sync(self._id, self._body, policy)]

    def _merge(self, holds: Holds, stop: str, guards: bool) -> Step:
        """Each Application is refreshed, so that none goes on with the commit before the merge."""
        is_held_back = self._is_held_back(holds)
        commands: list[Action] = [actions.Refresh(parent.id) for parent in self._parents]
        title = f"{_merge_title(stop)}, unless that is done. Then wait until Argo CD has seen it"
        if not is_held_back:
            commands += self._arrival(stop)
        if not self._leaves:  # One that the merge deletes cannot be asked anything.
            commands.append(actions.Refresh(self._id))
        if guards and not self._leaves and not (self._change and is_held_back):
            commands.append(actions.WaitForOutOfSync(self._id))
            then = "turning sync on again" if holds.held else "the sync"
            title += f". If the Application stays Synced, go straight to {then}"
        return self._step(Stage.MERGE, title, commands)

    def _resume(self, holds: Holds, stop: str) -> list[Step]:
        """The Application is let go only once it is the new one, or it would sync the old."""
        turn_on = {hold.id: hold.on for hold in holds.held if hold.on}
        own_set = [m.id for m in self._chain[-2:-1] if m.id.type == kinds.APPLICATION_SET]
        commands: list[Action] = []
        for owner in (m for m in self._chain[:-1] if m.id in turn_on and m.id not in own_set):
            commands += [turn_on[owner.id], actions.Refresh(owner.id)]
            if owner in self._parents and self._change and not self._leaves:
                commands.append(_sync(owner.id, owner.body or {}, self._policy_of(owner)))
        if self._is_held_back(holds):
            commands += self._arrival(stop)
        for key in (key for key in own_set if key in turn_on):
            commands += [turn_on[key], actions.Refresh(key)]
        if not self._leaves:
            commands += [*filter(None, [turn_on.get(self._id)]), *self._start()]
        return [self._step(Stage.RESUME, self._resume_title(holds), commands)] if commands else []

    def _policy_of(self, owner: Owner) -> SyncPolicy:
        return policy_of(owner.body, self._policy.argocd)

    def _is_held_back(self, holds: Holds) -> bool:
        """Whether a change of the Application's own file reaches the cluster only at the resume."""
        paused = _paused_owners(holds, self._id)
        return not self._parents or any(
            parent.id in paused or not parent.body or not self._policy_of(parent).automated
            for parent in self._parents
        )

    def _arrival(self, stop: str) -> Iterator[Action]:
        """Waits until the cluster's Application is the new one."""
        if self._change is None or self._leaves:
            return
        field, version = self._change
        for owner, child in pairwise(self._chain):
            if owner.id.type == kinds.APPLICATION_SET:
                yield actions.Refresh(owner.id)  # Its Git generator may have the version.
            elif not field:
                yield actions.WaitUntilApplied(owner.id, child.id)
        if stop and versions.parse(stop):  # Spelled as the last version is.
            version = "v" * version.startswith("v") + stop.removeprefix("v")
        if field:
            yield actions.WaitForVersion(self._id, field, version)

    def _step(self, stage: Stage, title: str, commands: Sequence[Action]) -> Step:
        if self._is_remote:
            title += ". These commands are for Argo CD's own cluster, and not for the destination"
        targets = (
            action.target
            for action in commands
            if isinstance(action, actions.ArgoAction | actions.MergePatch)
        )
        return Step(stage, title, tuple(dict.fromkeys([self._id, *targets])), tuple(commands))

    def _pause_title(self) -> str:
        title, owner = "Turn automated sync off", self._holds.left_to_user
        if names := listing(map(_named, _paused_owners(self._holds, self._id))):
            title += f", starting with {names}, which would otherwise sync it or turn it back on"
        if owner and owner.body is None:
            title = (
                f"Pause {_named(owner.id)} by hand, or give it in `--live` for the commands: "
                f"it would undo this step. Then {_lower(title)}"
            )
        elif owner:
            title += f". Do not sync {_named(owner.id)} yet: it would undo this"
        elif len(self._chain) == 1:
            title += ". If a parent Application applies it, turn it off there first"
        return f"{title}. Wait until no sync is running; terminate one that hangs"

    def _resume_title(self, holds: Holds) -> str:
        title = "Start the sync, if Argo CD does not"
        if any(hold.on for hold in holds.held):
            names = listing(map(_named, _paused_owners(holds, self._id)))
            title = "Turn automated sync on again" + (names and f", starting with {names}")
            title += "" if self._leaves else ", and start the sync if Argo CD does not"
        elif not self._policy.automated:
            title = "Sync the Application now; this command does not prune"
        if (owner := holds.left_to_user) and owner.body is None:
            return f"Resume {_named(owner.id)}, and let it sync. Then {_lower(title)}"
        by_hand = [m.id for m in self._parents if m.body and not self._policy_of(m).automated]
        if by_hand and (owner or self._change):
            return f"Sync {listing(map(_named, by_hand))}. Then {_lower(title)}"
        if not self._parents and (self._change or self._states.upgrade.old.policy != self._policy):
            top = _named(self._chain[0].id)
            return f"{title}. If you apply {top} by hand, do so just before these commands"
        return title


def _paused_owners(holds: Holds, application: ResourceId) -> list[ResourceId]:
    return [hold.id for hold in reversed(holds.held) if hold.id != application]


def _sync(key: ResourceId, body: Body, policy: SyncPolicy) -> actions.StartSync:
    """As automated sync would start it. An Application that is synced by hand is not pruned."""
    retry = mapping(body, "spec", "syncPolicy", "retry") or {"limit": 5 if policy.automated else 0}
    return actions.StartSync(key, policy.automated and policy.prune, policy.options, retry)


def _merge_title(stop: str) -> str:
    return f"Merge the upgrade to {code(stop)}" if stop else "Merge the upgrade"


def _named(key: ResourceId) -> str:
    return f"{key.kind} {code(key.name)}"


def _lower(sentence: str) -> str:
    return sentence[0].lower() + sentence[1:]
