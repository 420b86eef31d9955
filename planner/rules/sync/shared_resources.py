"""The rule on objects that two Applications claim."""

from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.analysis.states import first_names
from planner.argocd import annotations
from planner.common.text import code
from planner.kube import kinds
from planner.kube.resource import Resource, ResourceId
from planner.model.findings import Hazard
from planner.rules.hazards import failure
from planner.rules.registry import rule


@rule("shared-resource", rank=135, standing=True, argocd_only=True)
def shared_resource(analysis: Analysis) -> Iterator[Hazard]:
    """The Application renders an object that another Application tracks.

    With `FailOnSharedResource=true` the whole sync fails before it applies anything, also if the
    other Application is about to give the object up. Without it, the two take the object from each
    other on every sync. The other is known from the live object, or from the same pull request;
    with that option, also from the rest of the repository. CRDs are not tracked.

    Fix: render the object in one Application only. To move it, sync the one that gives it up first.
    """
    fails = "FailOnSharedResource=true" in analysis.policy.options
    others = analysis.cluster.rest.rendered if analysis.cluster.rest and fails else {}
    owners = first_names(others.items())
    leavers = first_names((other.name, other.old) for other in analysis.cluster.neighbours)
    for resource in analysis.desired:
        if resource.type == kinds.CRD or annotations.is_hook(resource):
            continue
        keeper = analysis.new_owner(resource.id) or owners.get(resource.id, "")
        leaver = leavers.get(resource.id, "")
        is_moving = bool(leaver and not keeper)
        if (fails or not is_moving) and (other := keeper or leaver or _tracker(resource, analysis)):
            is_new = resource.id not in analysis.old or bool(keeper and not leaver)
            yield _shared(resource.id, other, fails, is_moving, is_new)


def _shared(key: ResourceId, other: str, fails: bool, is_moving: bool, is_new: bool) -> Hazard:
    what, option = "be taken back and forth between two Applications", ""
    if fails:
        what, option = "fail the whole sync", ", and `FailOnSharedResource=true` is set"
    evidence = f"Application {code(other)} has it too{option}."
    fix = "Render it in one Application only. To move it, sync the other one first."
    return failure(fails and not is_moving, key, what, evidence, fix, new=is_new)


def _tracker(resource: Resource, analysis: Analysis) -> str:
    """The other Application whose mark the live object has."""
    live, policy = analysis.live.get(resource.id), analysis.policy
    if live is None or not policy.application:
        return ""
    if policy.tracks_by_label:
        name = str(live.labels.get(policy.instance_label, ""))
    else:
        name, _, place = live.annotation(annotations.TRACKING_ID).partition(":")
        # A mark that was copied from another object counts for nothing.
        name = name if place.endswith(f"/{resource.id.name}") else ""
    own = {policy.application, f"{policy.home}_{policy.application}", analysis.upgrade.old.name}
    return "" if name in own or policy.application[:63] == name else name
