"""The steps that no rule asks for: the commit of the patches, the sync itself, and the checks."""

from collections import Counter
from collections.abc import Iterator

from planner.argocd.pruning import Fate
from planner.grouping import grouped
from planner.kube import pods
from planner.kube.fields import get
from planner.kube.resource import ResourceId, named
from planner.model import actions
from planner.model.plan import PAST_TENSE, Change
from planner.model.steps import Stage, Step
from planner.planning.curing import Cure
from planner.sources.olm import CSV, Bundle
from planner.text import code, count, listing

_ROLLING = ("Deployment", "DaemonSet", "StatefulSet")
_MOST_CHECKS = 40


def commit(cure: Cure, apply_command: str | None, is_chart: bool) -> Iterator[Step]:
    what = []
    if cure.patches:
        what.append(count(len(cure.patches), "annotation patch", "annotation patches"))
    if cure.edits:
        what.append("the Application patch")
    if not what:
        return
    title = f"Commit {listing(what)} with the new version"
    if not apply_command:
        title += "; `planner apply` writes them, given the same inputs"
    if is_chart and cure.patches:
        title += ". If the chart has no value for one, add `--wrap DIR`"
    write = (actions.WritePatches(apply_command),) if apply_command else ()
    yield Step(Stage.COMMIT, title, tuple(sorted(cure.patches)), write)


def hops(bundles: list[Bundle], namespace: str) -> Iterator[Step]:
    for bundle in bundles:
        title = (
            f"OLM installs {code(bundle.version)}; approve its InstallPlan if approval is manual"
        )
        csv = ResourceId("operators.coreos.com", CSV, namespace, bundle.name)
        yield Step(Stage.OLM, title, (), (actions.WaitForOperator(csv),))


def waves(cure: Cure, changes: list[Change]) -> Iterator[Step]:
    evidence = cure.judgement.evidence
    schedule = evidence.replay.schedule
    outcomes = {change.resource: PAST_TENSE[change.action] for change in changes}
    going = [key for key in schedule.prunes if evidence.pruned.get(key) is Fate.PRUNED]
    steps = (step for judged in cure.judgement.alarms for step in judged.hazard.steps)
    kept = {
        a.target for step in steps for a in step.actions if isinstance(a, actions.SetSyncOptions)
    }
    going = [key for key in going if key not in kept]
    prunes = grouped(going, schedule.prunes.__getitem__)
    for position in schedule.positions:
        if gone := prunes.get(position):
            yield Step(Stage.PRUNE, named(gone, 3), tuple(gone), position=position)
        if keys := [resource.id for resource in schedule.applied_at.get(position, ())]:
            done = Counter(outcomes.get(str(key), "unchanged") for key in keys)
            tally = ", ".join(
                f"{done[word]} {word}" for word in (*PAST_TENSE.values(), "unchanged") if done[word]
            )
            title = named(keys, 3) if len(keys) <= 3 else f"{len(keys)} objects: {tally}"
            yield Step(Stage.WAVE, title, tuple(keys), position=position)


def checks(cure: Cure, changes: list[Change]) -> Iterator[Step]:
    """The workloads that were at risk, then those that changed, if they roll out by themselves."""
    objects = cure.judgement.evidence.upgrade.after
    keys = [judged.hazard.resource for judged in cure.judgement.alarms]
    keys += [ResourceId.parse(change.resource) for change in changes]
    rolling = [
        key
        for key in dict.fromkeys(keys)
        if key.kind in _ROLLING
        and key in objects
        and pods.keeps_running(objects[key])
        and get(objects[key].spec, "updateStrategy", "type") != "OnDelete"
        and not objects[key].spec.get("paused")
    ][:_MOST_CHECKS]
    if rolling:
        waits = tuple(actions.WaitForRollout(key) for key in rolling)
        yield Step(Stage.CHECK, "See that the workloads roll out", tuple(rolling), waits)
