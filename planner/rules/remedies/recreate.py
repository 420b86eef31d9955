"""The least harmful way to make an object again."""

from planner.analysis.analysis import Analysis
from planner.argocd import annotations
from planner.kube import crds, kinds, pods
from planner.kube.resource import Resource
from planner.kube.selectors import selects
from planner.kube.server.merge import Mode
from planner.model import actions
from planner.model.steps import Step, paused, protecting
from planner.rules.remedies.volumes import growing
from planner.yamlio.fields import get, mappings, string

Remedy = tuple[str, tuple[Step, ...]]
_COSTS = {
    kinds.SERVICE: "it is unreachable until the sync, and gets new addresses",
    kinds.JOB: "it will run again",
    kinds.POD: "it is down until the sync",
}


def recreation(old: Resource, new: Resource, analysis: Analysis) -> Remedy:
    key = new.id
    if pods.keeps_running(new) and new.type != kinds.POD:
        fix, steps = _workload(old, new)
        return fix, (*steps, *growing(old, new, analysis))
    if new.type in (kinds.CLAIM, kinds.JOB) and analysis.policy.mode(new, old) is Mode.REPLACE:
        cause = "`Replace=true` drops what the cluster filled in, on every sync."
        return f"{cause} Stop replacing this object.", ()
    if new.type == kinds.CLAIM:
        return "Keep the old value, or make a claim under another name and copy the data to it.", ()
    if annotations.is_hook(new):
        return "Add `BeforeHookCreation` to its delete policy, so that each sync makes it anew.", ()
    if new.type == kinds.CRD:
        fix = (
            "Deleting the CRD deletes all its objects. Save them, delete it, sync, "
            "and restore them."
        )
        save = actions.BackUp(actions.every(crds.defined_kind(old.body)))
        return fix, (protecting("Save the objects of each CRD that must be deleted", key, save),)
    if new.type == kinds.VOLUME or key.group not in kinds.BUILTIN_GROUPS:
        fix = (
            "Keep the old value, or make it again under another name: "
            "deleting it may delete what it manages."
        )
        step = protecting("Save each object that must be made again", key, actions.BackUp(key))
        return fix, (step,)
    cost = _COSTS.get(new.type, "what needs it cannot start until the sync")
    step = paused(f"delete the {key.kind}; {cost}", key, actions.Delete(key))
    fix = "Delete it, and let the sync make it again."
    if new.type == kinds.JOB:
        fix += " A Job that should run on each upgrade is better made a hook."
    return fix, (step,)


def _workload(old: Resource, new: Resource) -> Remedy:
    """Orphaned pods keep serving. The new object adopts them only if its selector matches them."""
    key = new.id
    had, has = (
        [get(c, "spec", "resources") for c in mappings(side.spec, "volumeClaimTemplates")]
        for side in (old, new)
    )
    resize = ""
    if had and has and had != has:
        resize = " Existing claims keep their size until each is resized."
    if not selects(new.spec.get("selector"), pods.pod_labels(old)):
        fix = "The new selector would not adopt its pods, so delete it with them."
    elif not _templates(new) <= _templates(old):
        fix = "Its pods cannot be given a new claim while they run, so delete it with them."
    else:
        what = "delete the workload but keep its pods running"
        step = paused(what, key, actions.Delete(key, keep_pods=True))
        return f"Delete it with `--cascade=orphan`; the new one adopts its pods.{resize}", (step,)
    what = "delete the workload; its pods stop until the sync, and any claims stay"
    return fix + resize, (paused(what, key, actions.Delete(key)),)


def _templates(workload: Resource) -> set[str]:
    claims = mappings(workload.spec, "volumeClaimTemplates")
    return {string(claim, "metadata", "name") for claim in claims}
