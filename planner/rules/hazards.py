"""Hazards whose severity and wording follow from how sure they are."""

from typing import Any

from planner.kube.resource import ResourceId
from planner.model.findings import Hazard


def failure(
    certain: bool, resource: ResourceId, what: str, evidence: str, fix: str, **more: Any
) -> Hazard:
    """A blocker that "will" do `what`, or a warning that "may". `more` are fields of `Hazard`."""
    if certain:
        return Hazard("blocker", resource, f"will {what}", evidence, fix, **more)
    return Hazard("warning", resource, f"may {what}", evidence, fix, **more)
