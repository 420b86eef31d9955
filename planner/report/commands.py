"""Actions as commands for a POSIX shell, in the form that the cluster's own kubectl takes."""

import re
import shlex
from collections.abc import Sequence
from typing import assert_never

from planner.argocd.annotations import SYNC_OPTIONS
from planner.common.groups import grouped
from planner.common.text import one_line
from planner.kube import kinds
from planner.kube.resource import ResourceId
from planner.model import actions
from planner.model.actions import Action
from planner.model.operators import INSTALL_PLAN
from planner.report import argocd_commands, kubectl
from planner.yamlio.fields import pointer

_EMPTY_PATCH = "kubectl patch -f - --type=merge -p '{}'"
# The first minor version of kubectl that has each flag.
_SUBRESOURCE = 24
_WAIT_FOR_CREATE = 31

_ACCOUNT_COLUMNS = "NAME:.metadata.name,ACCOUNT:.spec.template.spec.serviceAccountName"


def command(action: Action, kube_minor: int) -> str | None:
    """One line. Where a later part is safe only after an earlier one, `&&` joins them."""
    if isinstance(action, actions.ArgoAction):
        return argocd_commands.command(action, kube_minor)
    match action:
        case actions.MergePatch(target, change):
            return kubectl.patch(target, change)
        case actions.ReplaceField(target, path, old, new):
            test = {"op": "test", "path": pointer(path), "value": old}
            return kubectl.patch(target, [test, {**test, "op": "replace", "value": new}])
        case actions.SetSyncOptions(target, options):
            return kubectl.on(target, "annotate", "--overwrite", f"{SYNC_OPTIONS}={options}")
        case actions.SetServiceAccount(target, account):
            return kubectl.on(target, "set serviceaccount", account)
        case actions.Scale(target, replicas):
            return kubectl.on(target, "scale", f"--replicas={replicas}")
        case actions.Delete():
            return _delete(action, kube_minor)
        case actions.RetainVolume(claim):
            return _patch_volume(_volume_of(claim), persistentVolumeReclaimPolicy="Retain")
        case actions.HandOverVolume(claim, new_claim):
            return _hand_over(claim, new_claim)
        case actions.MigrateStoredObjects():
            return _migrate(action, kube_minor)
        case actions.BackUp(target):
            # `set -C` keeps a second run from emptying the backup of something that is gone.
            return f"(set -C; {kubectl.get(target, '-o', 'yaml')} > {_backup_file(target)})"
        case actions.Show(target):
            return kubectl.get(target, "-o", "wide") if target.name else kubectl.get(target)
        case actions.ShowServiceAccounts(namespace):
            columns = f"custom-columns={_ACCOUNT_COLUMNS}"
            return kubectl.command(namespace, "get", "deployments,statefulsets", "-o", columns)
        case actions.WaitForRollout(target):
            return kubectl.on(target, "rollout status", kubectl.TIMEOUT)
        case actions.WaitForOperator(target):
            if kube_minor < _WAIT_FOR_CREATE:
                return kubectl.poll(target, ".status.phase", "Succeeded")
            created = kubectl.on(target, "wait", "--for=create", kubectl.TIMEOUT)
            return f"{created} && {kubectl.wait(target, '.status.phase', 'Succeeded', kube_minor)}"
        case actions.ApproveInstallPlan(target, bundle):
            offered = kubectl.wait(target, ".status.currentCSV", bundle, kube_minor)
            name = kubectl.get(target, "-o", "jsonpath={.status.installPlanRef.name}")
            patch = kubectl.command(target.namespace, "patch", kubectl.type_name(INSTALL_PLAN))
            approval = shlex.quote(kubectl.compact({"spec": {"approved": True}}))
            return f'{offered} && {patch} "$({name})" --type=merge -p {approval}'
        case actions.WaitForExtension(target, bundle):
            return kubectl.wait(target, ".status.install.bundle.name", bundle, kube_minor)
        case actions.MigrateValues(arguments):
            return shlex.join(arguments.command("migrate"))
        case actions.WritePatches(arguments):
            return shlex.join(arguments.command("apply"))
        case actions.GuideCommand(text):
            return text
        case actions.SyncFirst():
            return None
        case _:
            assert_never(action)


def in_one_line(alike: Sequence[actions.Action], kube_minor: int) -> tuple[str, ...]:
    """Nothing, unless they are several of one sort that a loop can do."""
    waits = [one.target for one in alike if isinstance(one, actions.WaitForRollout)]
    if len(alike) == len(waits) > 1:
        return (_all_rollouts(waits),)
    stored = [one for one in alike if isinstance(one, actions.MigrateStoredObjects)]
    is_plain = not any(one.switch_among for one in stored) and kube_minor >= _SUBRESOURCE
    if len(alike) == len(stored) > 2 and is_plain:
        by_version = grouped(stored, lambda one: one.version).items()
        return tuple(_migrate_all([one.target for one in own], v) for v, own in by_version)
    return ()


def _migrate_all(crds: list[ResourceId], version: str) -> str:
    """It stops at the first that fails."""
    listed = 'kubectl get "$crd" --all-namespaces'
    trimmed = shlex.quote(kubectl.compact({"status": {"storedVersions": [version]}}))
    parts = (
        f"objects=$({listed} -o name)",
        f'{{ [ -z "$objects" ] || {listed} -o json | {_EMPTY_PATCH}; }}',
        f'kubectl patch "crd/$crd" --subresource=status --type=merge -p {trimmed}',
    )
    names = shlex.join(one_line(crd.name).lstrip("-") for crd in crds)
    return f"(for crd in {names}; do {' && '.join(parts)} || exit 1; done)"


def _all_rollouts(workloads: list[ResourceId]) -> str:
    """One line, which fails if any of them does."""

    def of_namespace(namespace: str, keys: list[ResourceId]) -> str:
        names = (one_line(f"{kubectl.type_name(key.type)}/{key.name}") for key in keys)
        wait = kubectl.command(namespace, "rollout", "status", kubectl.TIMEOUT)
        return f"{shlex.join(['echo', *names])} | xargs -n1 {wait}"

    by_namespace = grouped(workloads, lambda key: key.namespace)
    return " && ".join(of_namespace(*item) for item in by_namespace.items())


def _delete(action: actions.Delete, kube_minor: int) -> str:
    target, flags = action.target, ["--ignore-not-found"] * action.may_be_gone
    cascade = f"--cascade={'orphan' if kube_minor >= 20 else 'false'}"
    orphan = kubectl.on(target, "delete", cascade, *flags)
    if action.keep_pods:
        return orphan
    if target.type != kinds.STATEFUL_SET:
        return kubectl.on(target, "delete", *flags)
    # A plain delete takes the claims that the StatefulSet owns, and a new retention policy reaches
    # a claim only once the pods before it are ready. Orphaning frees them all at once. The pods are
    # then found by name, since their labels may be another StatefulSet's too.
    listed = kubectl.command(
        target.namespace, "get", "pods", "-l", "statefulset.kubernetes.io/pod-name", "-o", "name"
    )
    name = re.sub(r"[][\\.*^$]", r"\\\g<0>", one_line(target.name))
    own = shlex.join(["grep", "-x", f"pod/{name}-[0-9]*"])
    return f"{orphan} && {listed} | {own} | xargs -r {kubectl.command(target.namespace, 'delete')}"


def _volume_of(claim: ResourceId) -> str:
    return f'"$({kubectl.get(claim, "-o", "jsonpath={.spec.volumeName}")})"'


def _patch_volume(volume: str, **spec: object) -> str:
    change = shlex.quote(kubectl.compact({"spec": spec}))
    return f"kubectl patch pv {volume} --type=merge -p {change}"


def _hand_over(claim: ResourceId, new_claim: ResourceId) -> str:
    """The claim is deleted only if its volume has just been set to stay.

    A new claim that a sync has made already has another volume, and would never take this one.
    """
    taken = kubectl.get(new_claim, "--ignore-not-found", "-o", "name")
    reference = {
        "namespace": new_claim.namespace,
        "name": new_claim.name,
        "uid": None,
        "resourceVersion": None,
    }
    return " && ".join(
        [
            f'taken=$({taken}) && [ -z "$taken" ]',
            f"volume={_volume_of(claim)}",
            _patch_volume('"$volume"', persistentVolumeReclaimPolicy="Retain"),
            kubectl.on(claim, "delete"),
            _patch_volume('"$volume"', claimRef=reference),
        ]
    )


def _migrate(action: actions.MigrateStoredObjects, kube_minor: int) -> str:
    """An empty patch makes the server store an object anew, and changes none of its fields."""
    parts = []
    if action.switch_among:
        flags: list[dict[str, object]] = []
        for index, name in enumerate(action.switch_among):
            at = f"/spec/versions/{index}"
            flags.append({"op": "test", "path": f"{at}/name", "value": name})
            flags.append({"op": "add", "path": f"{at}/storage", "value": name == action.version})
        # Each API server takes a moment to start storing in the new version.
        parts += [kubectl.patch(action.target, flags), "sleep 3"]
    listed = kubectl.get(actions.every(action.kind))
    rewrite = f"{listed} -o json | {_EMPTY_PATCH}"
    parts += [f"objects=$({listed} -o name)", f'{{ [ -z "$objects" ] || {rewrite}; }}']
    return " && ".join([*parts, _trim_stored_versions(action.target, action.version, kube_minor)])


def _trim_stored_versions(crd: ResourceId, version: str, kube_minor: int) -> str:
    if kube_minor >= _SUBRESOURCE:
        return kubectl.patch(crd, {"status": {"storedVersions": [version]}}, "--subresource=status")
    url = f"/apis/{crd.group}/v1/customresourcedefinitions/{crd.name}/status"
    plain = re.sub(r"[^a-z0-9-]", "", version)
    edit = shlex.join(["sed", rf's/"storedVersions":\[[^]]*\]/"storedVersions":["{plain}"]/'])
    write = kubectl.command("", "replace", "--raw", url, "-f", "-")
    return f"{kubectl.command('', 'get', '--raw', url)} | {edit} | {write} > /dev/null"


def _backup_file(target: ResourceId) -> str:
    name = "-".join(filter(None, [kubectl.type_name(target.type), target.namespace, target.name]))
    return "backup-" + re.sub(r"[^a-z0-9.-]", "_", name.lower()) + ".yaml"
