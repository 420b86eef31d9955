"""The fields of a manifest that one release of Kubernetes does not have, or has turned off."""

from functools import reduce
from typing import NamedTuple

from planner.kube import builtin, kinds
from planner.kube.builtin import FieldHistory
from planner.kube.history import ALWAYS
from planner.kube.resource import Resource
from planner.kube.server.structure import structure
from planner.yamlio.fields import FieldPath, get, within, without

_RESTART_RULES = "ContainerRestartRules"


class Lacking(NamedTuple):
    at: FieldPath
    #: It is in the schema, so even server-side apply drops it without a word.
    is_known: bool = False
    #: Completes a sentence that starts with the field. Empty if no release has it.
    when: str = ""


def lacking(resource: Resource, minor: int) -> list[Lacking]:
    """Without those that are inside another."""
    form, found = structure(resource), list[Lacking]()
    for at, history in form.dated:
        history = _in_place(resource, at, history, minor)
        is_there = history.known.holds(minor) and history.kept.holds(minor)
        if not is_there and not any(within(at, outer.at) for outer in found):
            found.append(Lacking(at, history.known.holds(minor), _when(history, minor)))
    unknown = (at for at in form.unknown if not any(within(at, outer.at) for outer in found))
    return [*map(Lacking, unknown), *found]


def as_read(resource: Resource, minor: int) -> Resource:
    """Without the fields of other releases."""
    if not structure(resource).dated:
        return resource
    if (as_read, minor) not in resource.memo:
        gone = [field.at for field in lacking(resource, minor) if field.when]
        body = reduce(without, gone, resource.body)
        resource.memo[as_read, minor] = Resource(resource.id, body) if gone else None
    return resource.memo[as_read, minor] or resource


def _in_place(resource: Resource, at: FieldPath, history: FieldHistory, minor: int) -> FieldHistory:
    """Where the server treats a field otherwise than its gate says."""
    is_early_volume = resource.type == kinds.VOLUME and minor < 31
    if "volumeClaimTemplates" in at or (is_early_volume and at[-1] == "volumeAttributesClassName"):
        return history._replace(kept=ALWAYS)
    # Once a `restartPolicy` for any container is a feature, only a sidecar's does without it.
    if at[-1] != "restartPolicy" or minor < 34:
        return history
    is_sidecar = at[-3] == "initContainers" and get(resource.body, *at) == "Always"
    return history if is_sidecar else history._replace(kept=builtin.feature(_RESTART_RULES))


def _when(history: FieldHistory, minor: int) -> str:
    if removed := history.known.ended_by(minor):
        return f"was removed in Kubernetes 1.{removed}"
    if not history.kept.holds(builtin.MINOR):
        return "needs a feature gate that is off by default"
    first = max(part.starts_after(minor) or 0 for part in history)
    return f"needs Kubernetes 1.{first}"
