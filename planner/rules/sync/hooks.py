"""The rule on hooks that are not throw-away."""

from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.argocd import annotations
from planner.common.text import code, listing
from planner.kube import kinds, pods
from planner.kube.inventory import Inventory
from planner.kube.rbac import accounts_of
from planner.kube.references import made_secrets
from planner.kube.resource import Resource, ResourceId
from planner.model.findings import Hazard, Outcome
from planner.rules.registry import rule

_HOLDS = {
    kinds.NAMESPACE: "everything inside",
    kinds.CRD: "every object of the kind",
    kinds.CLAIM: "the volume's data",
    kinds.VOLUME: "the volume's data",
}
# Kinds that exist to support a pod, and so may well be there for a hook Job alone.
_SUPPORT = """
    ClusterRole ClusterRoleBinding CiliumNetworkPolicy ConfigMap NetworkPolicy PodSecurityPolicy
    Role RoleBinding Secret SecurityContextConstraints ServiceAccount
    """.split()
_RUNS_TO_AN_END = {"Job", "Pod", "Workflow", "PipelineRun", "TaskRun", "AnalysisRun"}


@rule("hook-deletes-resource", rank=40, standing=True, may_show=(Outcome.DELETED, Outcome.NO_PODS))
def hook_deletes_resource(analysis: Analysis) -> Iterator[Hazard]:
    """A long-lived object is marked as a hook, so every sync deletes it.

    Argo CD runs Helm's install and upgrade hooks on each full sync, and by default deletes a hook
    before it creates it. No kind is exempt, and `Prune=false` does not help. Jobs, and the
    accounts, roles and settings that serve only hooks, are left alone.

    Fix: the patch removes the hook annotations, and waves keep the object's place in the order.
    """
    for hook in filter(annotations.is_hook, analysis.desired):
        if hook.id.kind in _RUNS_TO_AN_END:
            continue
        policies = annotations.delete_policies(hook)
        users = _users(hook, analysis)
        lasting = sorted(user.id for user in users if not annotations.is_hook(user))
        if not _is_long_lived(hook, bool(lasting), bool(users), analysis):
            continue
        if "HookSucceeded" in policies:
            consequence = "will be deleted at the end of every sync"
        elif "BeforeHookCreation" in policies:
            consequence = "will be deleted and made again on every sync"
        else:
            consequence = "will be deleted whenever a sync fails"
        lost = _HOLDS.get(hook.type)
        certain = policies != {"HookFailed"} and (lost or (lasting and "HookSucceeded" in policies))
        key = annotations.HOOK if annotations.HOOK in hook.annotations else annotations.HELM_HOOK
        names = listing(user.shown for user in lasting)
        used = f" {names} cannot do without it." if lasting else ""
        yield Hazard(
            "blocker" if certain else "warning",
            hook.id,
            consequence + (f", with {lost}" if lost else ""),
            f"{code(f'{key}: {hook.annotation(key)}')} makes it a hook.{used}",
            "Make it an ordinary object; `Prune=false` does not protect a hook.",
            annotations={name: None for name in annotations.HOOK_KEYS if name in hook.annotations},
            reorder=True,
            recurring=True,
            outcome=None if policies == {"HookFailed"} else Outcome.DELETED,
            involves=tuple(lasting),
        )


def _is_long_lived(
    hook: Resource, has_lasting_user: bool, is_used: bool, analysis: Analysis
) -> bool:
    old = analysis.old.get(hook.id)
    was_ordinary = bool(old and not annotations.is_hook(old))
    temporary = "HookSucceeded" in annotations.delete_policies(hook)
    if has_lasting_user or hook.type == kinds.CRD or (was_ordinary and hook.type in _HOLDS):
        return True
    if hook.id.kind in _SUPPORT or made_secrets(hook):
        return was_ordinary and not is_used and hook.type in kinds.DATA
    serves_hooks = is_used and hook.id.group not in kinds.BUILTIN_GROUPS
    return was_ordinary or not (temporary or serves_hooks)


def _users(hook: Resource, analysis: Analysis) -> set[Resource]:
    """What would miss it, directly or through other supporting hooks."""
    objects, found = analysis.after, set()
    queue, seen = [hook], {hook.id}
    while queue:
        for user in _direct_users(queue.pop(), analysis):
            if user in objects and user not in seen:
                seen.add(user)
                if objects[user].type not in kinds.BINDINGS:
                    found.add(objects[user])
                if annotations.is_hook(objects[user]) and not pods.runs_once(objects[user]):
                    queue.append(objects[user])
    return found


def _direct_users(used: Resource, analysis: Analysis) -> list[ResourceId]:
    objects = analysis.after
    if used.type == kinds.NAMESPACE:
        return [resource.id for resource in objects.by_namespace.get(used.id.name, ())]
    if used.type in kinds.BINDINGS:
        # Rights that a hook lends to an account are for the hook Job that runs as it, if any does.
        workloads = list(filter(pods.is_workload, _referrers(accounts_of(used), objects)))
        hooks = list(filter(annotations.is_hook, workloads))
        return [workload.id for workload in hooks or workloads]
    referrers = _referrers([used.id, *made_secrets(used)], objects)
    if used.id.group != kinds.RBAC:
        return [referrer.id for referrer in referrers if referrer.type not in kinds.BINDINGS]
    users = [referrer.id for referrer in referrers]
    for referrer in referrers:
        if referrer.type in kinds.BINDINGS and not annotations.is_hook(referrer):
            users += _direct_users(referrer, analysis)
    return users


def _referrers(targets: list[ResourceId], objects: Inventory) -> list[Resource]:
    return [referrer for target in targets for referrer, _ in objects.referrers.get(target, ())]
