"""The rule on pods that a Namespace's Pod Security level refuses."""

from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.analysis.workloads.namespaces import labels_after, labels_before
from planner.analysis.workloads.obstacles import container_or_pod
from planner.common.groups import grouped
from planner.common.text import listing
from planner.kube import kinds, pods
from planner.kube.pod_security import Violation, level_of, violations
from planner.kube.resource import Resource, ResourceId
from planner.model.findings import Hazard, Outcome
from planner.rules.hazards import failure
from planner.rules.registry import rule

_OPENSHIFT = "openshift.io/sa.scc.uid-range"


@rule("pod-security-rejected", rank=55)
def pod_security_rejected(analysis: Analysis) -> Iterator[Hazard]:
    """The Namespace's Pod Security level refuses a workload's pods.

    The workload itself is accepted, so the old pods stay and the rollout hangs. The level is the
    `enforce` label of the rendered or the live Namespace, or of `managedNamespaceMetadata`. It is a
    warning if the pods are refused only at their next restart, if the old ones broke the same
    rules, or on OpenShift, which fills in what a pod leaves out. The API server's exemptions are
    not known.

    Fix: change the pod's settings, or lower the level of the Namespace.
    """
    minor, fresh = analysis.cluster.kube_minor, set(analysis.fresh_workloads)
    for namespace, workloads in grouped(analysis.after.workloads, lambda w: w.id.namespace).items():
        level = level_of(labels_after(namespace, analysis) or {}, minor)
        if level.name == "privileged":
            continue
        earlier = level_of(labels_before(namespace, analysis) or {}, analysis.cluster.minor_before)
        for new in (w for w in workloads if not pods.is_made_by_workload(w)):
            is_idle = new not in fresh and (level == earlier or pods.runs_once(new))
            if is_idle or not (found := violations(pods.template(new), level)):
                continue
            old = analysis.old_object(new.id)
            had = {one.what for one in violations(pods.template(old), earlier)} if old else set()
            added = [one for one in found if one.what not in had]
            yield _hazard(new, level.name, added or found, bool(added), new in fresh, analysis)


def _hazard(
    new: Resource, level: str, found: list[Violation], is_new: bool, rolls: bool, analysis: Analysis
) -> Hazard:
    home = ResourceId(*kinds.NAMESPACE, "", new.id.namespace)
    live = analysis.live.get(home)
    may_be_filled = live and live.annotation(_OPENSHIFT) and all(v.is_omission for v in found)
    certain = is_new and rolls and not may_be_filled and new.spec.get("replicas") != 0
    sentences = [
        f"{container_or_pod(name)} {listing(v.what for v in own)}."
        for name, own in grouped(found, lambda violation: violation.container).items()
    ]
    when = "" if rolls else " at their next restart"
    return failure(
        certain,
        new.id,
        f"have pods refused by Pod Security{when}",
        f"{home.shown} enforces `{level}`. {' '.join(sentences[:3])}"
        + ("" if is_new else " The old pods do too, so they are exempt or older than the label."),
        "Change these settings, or lower the level of the Namespace.",
        subjects=tuple(violation.container for violation in found),
        new=is_new,
        outcome=Outcome.NO_PODS if certain and pods.starts_pods(new) else None,
    )
