"""What a step does, as values. `report.commands` prints them as commands."""

from dataclasses import dataclass

from planner.kube.kinds import Kind
from planner.kube.resource import Resource, ResourceId
from planner.model.arguments import Arguments
from planner.yamlio.fields import Body, FieldPath, Json


@dataclass(frozen=True)
class MergePatch:
    target: ResourceId
    change: Body


@dataclass(frozen=True)
class ReplaceField:
    """Fails unless the field still has its old value, since a list may have been reordered."""

    target: ResourceId
    path: FieldPath
    old: Json
    new: Json


@dataclass(frozen=True)
class SetSyncOptions:
    target: ResourceId
    #: The whole value of the annotation.
    options: str


@dataclass(frozen=True)
class SetServiceAccount:
    """For a built-in workload."""

    target: ResourceId
    account: str


@dataclass(frozen=True)
class Scale:
    target: ResourceId
    replicas: int


@dataclass(frozen=True)
class Delete:
    """A StatefulSet's claims always stay, whatever its retention policy says."""

    target: ResourceId
    keep_pods: bool = False
    #: The upgrade prunes it, so a sync that failed halfway may have done so.
    may_be_gone: bool = False


@dataclass(frozen=True)
class RetainVolume:
    claim: ResourceId


@dataclass(frozen=True)
class HandOverVolume:
    """Deletes the old claim, and reserves its volume for the new one, which must not exist yet."""

    claim: ResourceId
    new_claim: ResourceId


@dataclass(frozen=True)
class MigrateStoredObjects:
    """Rewrites every object of a CRD in one version, and trims `status.storedVersions` to it."""

    target: ResourceId
    kind: Kind
    version: str
    #: The CRD's versions in order, if `version` must first be made the storage version.
    switch_among: tuple[str, ...] = ()


@dataclass(frozen=True)
class BackUp:
    """To a file. An empty name stands for every object of the kind."""

    target: ResourceId


@dataclass(frozen=True)
class Show:
    """An empty name stands for every object of the kind."""

    target: ResourceId


@dataclass(frozen=True)
class ShowServiceAccounts:
    """Which one each workload of the namespace runs as."""

    namespace: str


@dataclass(frozen=True)
class WaitForRollout:
    target: ResourceId


@dataclass(frozen=True)
class WaitForOperator:
    #: The ClusterServiceVersion.
    target: ResourceId


@dataclass(frozen=True)
class ApproveInstallPlan:
    #: The Subscription.
    target: ResourceId
    #: Only the plan for this ClusterServiceVersion is approved.
    bundle: str


@dataclass(frozen=True)
class WaitForExtension:
    target: ResourceId
    bundle: str


@dataclass(frozen=True)
class PauseSync:
    target: ResourceId


@dataclass(frozen=True)
class ResumeSync:
    target: ResourceId
    #: `syncPolicy.automated` as it is written.
    automated: Body


@dataclass(frozen=True)
class WaitUntilIdle:
    """Until the Application runs no sync. One that has failed and waits for a retry is ended."""

    target: ResourceId


@dataclass(frozen=True)
class Refresh:
    """Has an Application or ApplicationSet read Git again, and waits until it has."""

    target: ResourceId


@dataclass(frozen=True)
class WaitForVersion:
    target: ResourceId
    #: The Application's `targetRevision`.
    field: FieldPath
    version: str


@dataclass(frozen=True)
class WaitUntilApplied:
    """Until a parent Application finds its child in sync."""

    target: ResourceId
    child: ResourceId


@dataclass(frozen=True)
class WaitForOutOfSync:
    """Fails if the merge never comes, or if the upgrade has gone through already."""

    target: ResourceId


@dataclass(frozen=True)
class StartSync:
    """Unless one is running, or nothing is left to sync. Argo CD never retries a failed commit."""

    target: ResourceId
    prune: bool
    options: tuple[str, ...]
    retry: Body
    even_if_synced: bool = False


@dataclass(frozen=True)
class WaitForSync:
    target: ResourceId


@dataclass(frozen=True)
class ApprovePrunes:
    target: ResourceId


@dataclass(frozen=True)
class SyncFirst:
    """These objects are shipped in an earlier commit. It has no command."""

    objects: tuple[Resource, ...]


@dataclass(frozen=True)
class MigrateValues:
    arguments: Arguments


@dataclass(frozen=True)
class WritePatches:
    arguments: Arguments


@dataclass(frozen=True)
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
