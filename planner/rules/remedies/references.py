"""The step that points a live object at the successor of what it names."""

from planner.analysis.analysis import Analysis
from planner.common.text import code
from planner.kube import kinds
from planner.kube.references import Reference
from planner.kube.resource import Resource
from planner.kube.server import verdict
from planner.kube.server.merge import Mode
from planner.model import actions
from planner.model.actions import Action
from planner.model.steps import Step, after, before
from planner.yamlio.fields import FieldPath, get, mapping, put, string


def repoint(referrer: Resource, ref: Reference, analysis: Analysis) -> Step | None:
    """Before the sync if the successor is there already; otherwise only after it."""
    successor = analysis.successor(ref.target)
    if successor is None or successor.namespace != ref.target.namespace:
        return None
    path, old = _name_field(referrer, ref)
    new = old.removesuffix(ref.target.name) + successor.name
    changed = Resource(referrer.id, put(referrer.body, path, new))
    refusals = verdict.refusals(changed, referrer, None, Mode.CLIENT, analysis.cluster.kube_minor)
    if any(refusal.immutable for refusal in refusals):
        return None
    action: Action
    if ref.verb == "runs as" and referrer.id.group in kinds.BUILTIN_GROUPS:
        action = actions.SetServiceAccount(referrer.id, successor.name)
    elif any(isinstance(step, int) for step in path):
        action = actions.ReplaceField(referrer.id, path, old, new)
    else:
        action = actions.MergePatch(referrer.id, put({}, path, new))
    title = f"Point what uses {code(ref.target.name)} at {code(successor.name)}"
    when = before if successor in analysis.before else after
    return when(title, referrer.id, action)


def _name_field(referrer: Resource, ref: Reference) -> tuple[FieldPath, str]:
    """The field that holds the target's name, and its text, which may start with a namespace."""
    value = get(referrer.body, *ref.path)
    for key, name in mapping(value).items():
        if name == ref.target.name and key.lower().endswith("name"):
            return (*ref.path, key), name
    return ref.path, string(value) or ref.target.name
