"""Which steps Argo CD would undo, and how to pause an Application and its owners."""

from typing import NamedTuple

from planner.argocd import owners
from planner.argocd.annotations import SYNC_OPTIONS
from planner.argocd.owners import AUTOMATED, IGNORED_IN_APPLICATIONS, Owner
from planner.argocd.policy import SyncPolicy, policy_of
from planner.kube import kinds, pods
from planner.kube.resource import Resource, ResourceId
from planner.kube.server.merge import Mode
from planner.model import actions
from planner.model.actions import Action
from planner.model.release import Release
from planner.yamlio.fields import Body, FieldPath, get, has, leaves, pointer, put, sequence

_ROLLING_STEPS: FieldPath = ("spec", "strategy", "rollingSync", "steps")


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


class Hold(NamedTuple):
    """A change that keeps one Application or ApplicationSet from acting, and its reverse."""

    id: ResourceId
    off: Action
    #: None if the upgrade itself turns automated sync off.
    on: Action | None


class Holds(NamedTuple):
    #: From the Application upwards.
    held: list[Hold]
    #: The next owner above those, if it would undo them and no command can pause it.
    left_to_user: Owner | None = None


def holds_for(
    application: Resource, managers: list[Owner], was: SyncPolicy, resumed: Body | None
) -> Holds:
    """`managers` are its owner, that one's, and so on. `resumed` is its automation afterwards."""
    nearest = managers[0].body if managers else None
    if nearest and (steps := owners.rolling_steps(nearest)):
        child, field = Resource(managers[0].id, nearest), _ROLLING_STEPS
        held = [_patched(child, field, [{**step, "maxUpdate": 0} for step in steps])]
        managers = managers[1:]
    elif was.automated or resumed is not None:
        child, field, held = application, AUTOMATED, [_paused(application.id, resumed)]
    else:
        return Holds([])
    for owner in managers:
        if owner.body is None:
            return Holds(held, owner)
        if not _restores(owner.id, owner.body, child, field, was):
            break
        entry = {"name": child.id.name, "jsonPointers": [pointer(AUTOMATED)]}
        child, policy = Resource(owner.id, owner.body), policy_of(owner.body, was.argocd)
        if owner.id.type == kinds.APPLICATION_SET:
            field = ("spec", IGNORED_IN_APPLICATIONS)
            held.append(_patched(child, field, [*sequence(owner.body, *field), entry]))
        elif policy.automated:
            field = AUTOMATED
            held.append(_paused(owner.id, policy.automation))
        else:
            return Holds(held, owner)
    return Holds(held)


def _restores(
    owner: ResourceId, body: Body, child: Resource, field: FieldPath, policy: SyncPolicy
) -> bool:
    if owner.type == kinds.APPLICATION_SET:
        return owners.set_restores_automation(body, child)
    return owners.parent_restores(body, child, field, policy.argocd)


def _paused(key: ResourceId, resumed: Body | None) -> Hold:
    on = None if resumed is None else actions.ResumeSync(key, resumed)
    return Hold(key, actions.PauseSync(key), on)


def _patched(owner: Resource, field: FieldPath, value: list[Body]) -> Hold:
    off = actions.MergePatch(owner.id, put({}, field, value))
    return Hold(
        owner.id, off, actions.MergePatch(owner.id, put({}, field, get(owner.body, *field)))
    )
