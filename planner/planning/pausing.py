"""Which steps Argo CD would undo, and how to pause and resume an Application so that it lasts."""

from collections.abc import Callable
from typing import NamedTuple

from planner.analysis.states import States
from planner.argocd import owners
from planner.argocd.annotations import SYNC_OPTIONS
from planner.argocd.application import Application
from planner.argocd.installation import Version
from planner.argocd.owners import AUTOMATED, IGNORED_IN_APPLICATIONS, Owner
from planner.argocd.policy import policy_of
from planner.kube import kinds, pods
from planner.kube.resource import Resource, ResourceId
from planner.kube.server.merge import Mode
from planner.model import actions
from planner.model.actions import Action
from planner.model.release import Release
from planner.model.steps import Stage, Step
from planner.text import code, listing
from planner.yamlio.fields import Body, FieldPath, get, has, leaves, pointer, put, sequence


class Pause(NamedTuple):
    off: Step
    #: None if there is nothing left to resume.
    on: Step | None


def self_heal_undoes(action: Action, running: Release) -> bool:
    """Whether it changes what the manifests of the running version set."""
    if isinstance(action, actions.RetainVolume):
        volumes = running.objects.of_kind(kinds.VOLUME)
        return any(v.spec.get("persistentVolumeReclaimPolicy") == "Delete" for v in volumes)
    target = getattr(action, "target", None)
    manifest = running.objects.get(target) if target else None
    if manifest is None or running.by_olm:
        return False
    paths = _changed_fields(action, manifest)
    if paths and running.policy.mode(manifest) is Mode.REPLACE:
        return True
    return any(has(manifest.body, path) for path in paths)


def _changed_fields(action: Action, manifest: Resource) -> list[FieldPath]:
    match action:
        case actions.MergePatch(change=change):
            return [path for path, _ in leaves(change)]
        case actions.ReplaceField(path=path):
            return [path]
        case actions.SetSyncOptions():
            return [("metadata", "annotations", SYNC_OPTIONS)]
        case actions.SetServiceAccount():
            spec = (*pods.template_path(manifest), "spec")
            return [(*spec, "serviceAccountName"), (*spec, "serviceAccount")]
        case actions.Scale():
            return [("spec", "replicas")]
        case actions.Delete():
            return [("metadata",)]
        case actions.MigrateStoredObjects(switch_among=versions) if versions:
            return [("spec", "versions")]
        case _:
            return []


#: With no Application at hand, there is nothing to put into a command.
_UNNAMED = Pause(
    Step(
        Stage.PAUSE,
        "Turn automated sync off, and in any parent or ApplicationSet that would turn it "
        "back on; with `--application`, the plan has the commands",
    ),
    Step(Stage.RESUME, "Turn automated sync on again, in any parent first"),
)


def pause_for(
    states: States, given: Application | None, find_owners: Callable[[], list[Owner]]
) -> Pause | None:
    """None if no sync starts by itself. The owners are its own, that one's, and so on."""
    if given is None:
        return _UNNAMED
    key, policy, leaving = owners.identify(given.body), states.policy, states.departure
    application = Resource(key._replace(name=leaving.name) if leaving else key, given.body)
    holds, managers = _Holds(application, policy.argocd), find_owners()
    nearest = managers[0].body if managers else None
    if nearest and owners.rolling_steps(nearest):
        holds.stop_rolling_sync(managers[0].id, nearest)
        managers = managers[1:]
    elif policy.automated or states.upgrade.old.policy.automated:
        resumed = policy.automation if policy.automated and not leaving else None
        holds.stop_automation(application, resumed)
    else:
        return None
    for owner in managers:
        if not holds.stop_owner(owner):
            break
    return holds.as_steps(has_owner=bool(nearest or managers))


class _Holds:
    """The changes that keep the Application from syncing, collected from it upwards."""

    def __init__(self, application: Resource, argocd: Version) -> None:
        self._application, self._argocd = application, argocd
        self._off: list[Action] = []
        self._on: list[Action] = []
        #: The last object that was changed, and the field. Its owner may undo that.
        self._child, self._field = application, AUTOMATED
        self._paused_owners: list[ResourceId] = []
        #: An owner that no command here pauses.
        self._left_to_user: Owner | None = None
        #: A parent is known to carry the merge to the cluster's Application or ApplicationSet.
        self._is_applied = False

    def stop_automation(self, application: Resource, resumed: Body | None) -> None:
        self._off.append(actions.PauseSync(application.id))
        if resumed is not None:
            self._on.append(actions.ResumeSync(application.id, resumed))
        self._child, self._field = application, AUTOMATED

    def stop_rolling_sync(self, key: ResourceId, body: Body) -> None:
        steps = [{**step, "maxUpdate": 0} for step in owners.rolling_steps(body)]
        self._patch_set(key, body, ("spec", "strategy", "rollingSync", "steps"), steps)

    def stop_owner(self, owner: Owner) -> bool:
        """Whether the owner had to be changed, so that its own owner matters too."""
        if owner.body is None:
            self._left_to_user = owner
            return False
        if owner.id.type == kinds.APPLICATION_SET:
            if not owners.set_restores_automation(owner.body, self._child):
                return False
            at = ("spec", IGNORED_IN_APPLICATIONS)
            entry = {"name": self._child.id.name, "jsonPointers": [pointer(AUTOMATED)]}
            self._patch_set(owner.id, owner.body, at, [*sequence(owner.body, *at), entry])
            return True
        self._is_applied = True
        if not owners.parent_restores(owner.body, self._child, self._field, self._argocd):
            return False
        policy = policy_of(owner.body, self._argocd)
        if not policy.automated:
            self._left_to_user = owner
            return False
        self._resume_only_after(owner.id)
        self._paused_owners.append(owner.id)
        self.stop_automation(Resource(owner.id, owner.body), policy.automation)
        return True

    def _patch_set(self, key: ResourceId, body: Body, field: FieldPath, value: list[Body]) -> None:
        self._off.append(actions.MergePatch(key, put({}, field, value)))
        self._on.append(actions.MergePatch(key, put({}, field, get(body, *field))))
        self._paused_owners.append(key)
        self._child, self._field = Resource(key, body), field

    def _resume_only_after(self, parent: ResourceId) -> None:
        """Resumed before its parent has synced, it would sync its old version."""
        self._on = [
            action if isinstance(action, actions.OnceSynced) else actions.OnceSynced(parent, action)
            for action in self._on
        ]

    def as_steps(self, has_owner: bool) -> Pause:
        """Both go from the top down, so that nothing is undone in between."""
        off, on = "Turn automated sync off", "Turn automated sync on again"
        if self._paused_owners:
            names = listing(_named(key) for key in reversed(self._paused_owners))
            off += f", starting with {names}, which would otherwise sync it or turn it back on"
            on += f", starting with {names}"
        if (owner := self._left_to_user) and owner.body is None:
            off = (
                f"Pause {_named(owner.id)} by hand, or give it in `--live` for the commands: "
                f"it would undo this step. Then {off[0].lower()}{off[1:]}"
            )
            on = f"Resume {_named(owner.id)}, and let it sync. Then {on[0].lower()}{on[1:]}"
        elif owner:
            off += f". Do not sync {_named(owner.id)} yet: it would undo this"
            on = f"Sync {_named(owner.id)}. Then {on[0].lower()}{on[1:]}"
        elif not has_owner:
            off += ". If a parent Application applies it, turn it off there first"
        if not self._left_to_user and not self._is_applied:
            on += (
                f". If the upgrade changes {_named(self._child.id)} and you apply that by hand, "
                "apply it just before these commands, or the old version is synced"
            )
        resources = (self._application.id, *self._paused_owners)
        return Pause(
            Step(Stage.PAUSE, off, resources, tuple(reversed(self._off))),
            Step(Stage.RESUME, on, resources, tuple(reversed(self._on))) if self._on else None,
        )


def _named(key: ResourceId) -> str:
    return f"{key.kind} {code(key.name)}"
