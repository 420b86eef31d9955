"""The labels of a Namespace, which the cluster, a manifest and the Application can each give."""

from planner.analysis.states import States
from planner.kube import kinds
from planner.kube.resource import ResourceId
from planner.model.release import Release
from planner.yamlio.fields import Body


def _declared(namespace: str, release: Release) -> Body | None:
    """Argo CD leaves a Namespace that the Application renders to that manifest."""
    if rendered := release.objects.get(ResourceId(*kinds.NAMESPACE, "", namespace)):
        return rendered.labels
    return release.policy.namespace_labels if namespace == release.namespace else None


def labels_before(namespace: str, states: States) -> Body | None:
    """None if nothing is known of it."""
    live = states.live.get(ResourceId(*kinds.NAMESPACE, "", namespace))
    return live.labels if live else _declared(namespace, states.upgrade.old)


def labels_after(namespace: str, states: States) -> Body | None:
    had, has = (_declared(namespace, side) for side in (states.upgrade.old, states.upgrade.new))
    labels = labels_before(namespace, states)
    if has is None:
        return labels
    return {key: value for key, value in (labels or {}).items() if key not in (had or {})} | has
