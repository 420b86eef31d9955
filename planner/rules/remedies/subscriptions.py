"""The steps that edit a Subscription, or a ClusterExtension."""

from planner.common.text import code
from planner.model import actions
from planner.model.operators import Subscription
from planner.model.steps import Step, before
from planner.yamlio.fields import Body

_IN_GIT = "; if Argo CD manages it, do that in Git"


def _edit(own: Subscription | None, title: str, change: Body) -> Step:
    if own is None:
        return before(title, None)
    spec = {"source": {"catalog": change}} if own.is_v1 else change
    return before(title + _IN_GIT, own.id, actions.MergePatch(own.id, {"spec": spec}))


def change_channel(own: Subscription | None, channel: str) -> Step:
    change: Body = {"channels": [channel]} if own and own.is_v1 else {"channel": channel}
    return _edit(own, f"Change to channel {code(channel)}", change)


def stop_at(own: Subscription, version: str) -> Step:
    if own.is_v1:
        return _edit(own, f"Allow versions up to {code(version)}", {"version": f"<={version}"})
    return _edit(own, "Set approval to `Manual`", {"installPlanApproval": "Manual"})
