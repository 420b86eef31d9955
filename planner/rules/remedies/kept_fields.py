"""Why an apply leaves a field that the manifest has dropped."""

from planner.analysis.analysis import Analysis
from planner.common.text import code, listing
from planner.kube.resource import Resource


def why_kept(new: Resource, analysis: Analysis) -> str:
    """A sentence. It is empty if Argo CD owns all that the old manifest set, and owns it alone."""
    if (old := analysis.old.get(new.id)) is None:
        return ""
    first = analysis.admission.ownerships(new)[0]
    if first.own is None:
        was, now = analysis.upgrade.old.policy.mode(old), analysis.policy.mode(new, old)
        if was is not now:
            return f"It was written with {was.value}, so {now.value} does not know its old fields."
    names = listing(code(name) for name in dict(first.others))
    return f"Fields of it are owned by {names} too." if names else ""
