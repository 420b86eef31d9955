"""The rule on rollouts that cannot finish."""

from collections.abc import Iterator
from itertools import chain

from planner.analysis.analysis import Analysis
from planner.analysis.workloads.node_obstacles import node_obstacles
from planner.analysis.workloads.obstacles import Obstacle
from planner.analysis.workloads.quota_obstacles import quota_obstacles
from planner.common.groups import grouped
from planner.kube import pods
from planner.kube.resource import Resource
from planner.model.findings import Hazard, Outcome, Severity
from planner.rules.registry import rule


@rule("rollout-stuck", rank=58)
def rollout_stuck(analysis: Analysis) -> Iterator[Hazard]:
    """A workload is accepted, and its new pods cannot start.

    A ResourceQuota or a LimitRange refuses them, or leaves no room for the extra pod of a rolling
    update. Or no old pod goes before a new one is ready, which is the default for up to three
    replicas, and the old pod holds what the new one needs: a ReadWriteOnce volume, a host port, or
    the last node that a required anti-affinity allows. Or no node has the labels or the size that
    the new pods want; an autoscaler may add one, so that stays a warning.

    Nodes, StorageClasses, quotas and LimitRanges come from the manifests, `--live` or `--context`.
    What the old version has too is marked as not new.

    Fix: as the finding says. For a held volume, that is the `Recreate` strategy.
    """
    found = chain(quota_obstacles(analysis), node_obstacles(analysis))
    for (workload, _), alike in grouped(found, _reported_together).items():
        obstacles = [obstacle for _, obstacle in alike]
        first = obstacles[0]
        certain = first.certain and workload.spec.get("replicas") != 0
        severity: Severity = "blocker" if certain else "note" if first.is_unlikely else "warning"
        what = "have new pods refused" if first.is_refusal else "never finish rolling out"
        is_shown = certain and first.is_refusal and pods.starts_pods(workload)
        yield Hazard(
            severity,
            workload.id,
            f"{'will' if certain else 'may'} {what}",
            " ".join(obstacle.evidence for obstacle in obstacles[:3]),
            first.fix,
            subjects=tuple(obstacle.subject for obstacle in obstacles),
            new=first.is_new,
            outcome=Outcome.NO_PODS if is_shown else None,
        )


def _reported_together(found: tuple[Resource, Obstacle]) -> tuple[Resource, Obstacle]:
    """Obstacles of one workload that differ in nothing but their subject and evidence."""
    workload, obstacle = found
    return workload, obstacle._replace(subject="", evidence="")
