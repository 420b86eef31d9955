"""What a step does, as values. `report.commands` prints them as commands."""

from planner.common.records import record
from planner.kube.kinds import Kind
from planner.kube.resource import Resource, ResourceId
from planner.model.arguments import Arguments
from planner.yamlio.fields import Body, FieldPath, Json


@record
class MergePatch:
    target: ResourceId
    change: Body


@record
class ReplaceField:
    """Fails unless the field still has its old value, since a list may have been reordered."""

    target: ResourceId
    path: FieldPath
    old: Json
    new: Json


@record
class SetSyncOptions:
    target: ResourceId
    #: The whole value of the annotation.
    options: str


@record
class SetServiceAccount:
    """For a built-in workload."""

    target: ResourceId
    account: str


@record
class Scale:
    target: ResourceId
    replicas: int


@record
class Delete:
    """A StatefulSet's claims always stay, whatever its retention policy says."""

    target: ResourceId
    keep_pods: bool = False
    #: The upgrade prunes it, so a sync that failed halfway may have done so.
    may_be_gone: bool = False


@record
class RetainVolume:
    claim: ResourceId


@record
class HandOverVolume:
    """Deletes the old claim, and reserves its volume for the new one, which must not exist yet."""

    claim: ResourceId
    new_claim: ResourceId


@record
class MigrateStoredObjects:
    """Rewrites every object of a CRD in one version, and trims `status.storedVersions` to it."""

    target: ResourceId
    kind: Kind
    version: str
    #: The CRD's versions in order, if `version` must first be made the storage version.
    switch_among: tuple[str, ...] = ()


@record
class BackUp:
    """To a file. An empty name stands for every object of the kind."""

    target: ResourceId


@record
class Show:
    """An empty name stands for every object of the kind."""

    target: ResourceId


@record
class ShowServiceAccounts:
    """Which one each workload of the namespace runs as."""

    namespace: str


@record
class WaitForRollout:
    target: ResourceId


@record
class WaitForOperator:
    #: The ClusterServiceVersion.
    target: ResourceId


@record
class ApproveInstallPlan:
    #: The Subscription.
    target: ResourceId
    #: Only the plan for this ClusterServiceVersion is approved.
    bundle: str


@record
class WaitForExtension:
    target: ResourceId
    bundle: str


@record
class PauseSync:
    target: ResourceId


@record
class ResumeSync:
    target: ResourceId
    #: `syncPolicy.automated` as it is written.
    automated: Body


@record
class WaitUntilIdle:
    """Until the Application runs no sync. One that has failed and waits for a retry is ended."""

    target: ResourceId


@record
class Refresh:
    """Has an Application or ApplicationSet read Git again, and waits until it has."""

    target: ResourceId


@record
class WaitForVersion:
    target: ResourceId
    #: The Application's `targetRevision`.
    field: FieldPath
    version: str


@record
class WaitUntilApplied:
    """Until a parent Application finds its child in sync."""

    target: ResourceId
    child: ResourceId


@record
class WaitForOutOfSync:
    """Fails if the merge never comes, or if the upgrade has gone through already."""

    target: ResourceId


@record
class StartSync:
    """Unless one is running, or nothing is left to sync. Argo CD never retries a failed commit."""

    target: ResourceId
    prune: bool
    options: tuple[str, ...]
    retry: Body
    even_if_synced: bool = False


@record
class WaitForSync:
    target: ResourceId


@record
class ApprovePrunes:
    target: ResourceId


@record
class SyncFirst:
    """These objects are shipped in an earlier commit. It has no command."""

    objects: tuple[Resource, ...]


@record
class MigrateValues:
    arguments: Arguments


@record
class WritePatches:
    arguments: Arguments


@record
class GuideCommand:
    """Text from a guide, which the planner prints and never runs."""

    command: str


#: Those that steer Argo CD itself.
ArgoAction = (
    PauseSync
    | ResumeSync
    | WaitUntilIdle
    | Refresh
    | WaitForVersion
    | WaitUntilApplied
    | WaitForOutOfSync
    | StartSync
    | WaitForSync
    | ApprovePrunes
)
KubectlAction = (
    MergePatch
    | ReplaceField
    | SetSyncOptions
    | SetServiceAccount
    | Scale
    | Delete
    | RetainVolume
    | HandOverVolume
    | MigrateStoredObjects
    | BackUp
    | Show
    | ShowServiceAccounts
    | WaitForRollout
    | WaitForOperator
    | ApproveInstallPlan
    | WaitForExtension
    | ArgoAction
)
Action = KubectlAction | SyncFirst | MigrateValues | WritePatches | GuideCommand


def every(kind: Kind) -> ResourceId:
    return ResourceId(*kind, "", "")
