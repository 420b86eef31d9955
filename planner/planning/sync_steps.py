"""The steps of a plan: those of its findings, the commit, the sync itself, and the checks."""

from collections import Counter
from collections.abc import Iterator

from planner.argocd.prune import Removal
from planner.common.groups import grouped
from planner.common.text import count, listing
from planner.kube import pods
from planner.kube.resource import named
from planner.model import actions
from planner.model.plan import PAST_TENSE, Change
from planner.model.steps import Stage, Step
from planner.planning.inputs import PlanInput
from planner.planning.patches import Patched
from planner.planning.run_rules import Results
from planner.yamlio.fields import get

_ROLLING = ("Deployment", "DaemonSet", "StatefulSet")
_MOST_CHECKS = 40


def of_findings(results: Results) -> list[Step]:
    """An accepted finding has none."""
    notes = [f for f in results.findings if f.severity == "note" and not f.accepted]
    return [
        step
        for finding in (*results.warnings_and_blockers, *notes)
        for step in finding.hazard.steps
    ]


def commit(patched: Patched, given: PlanInput) -> Iterator[Step]:
    what = []
    if patched.patches:
        what.append(count(len(patched.patches), "annotation patch", "annotation patches"))
    if patched.edits:
        what.append("the Application patch")
    if not what:
        return
    title = f"Commit {listing(what)} with the new version"
    arguments, migrates = given.arguments, any(chart.edits for chart in given.upgrade.charts)
    # If `migrate` rewrites what the old side is read from, the arguments no longer fit.
    if migrates and not (arguments and arguments.has_base):
        title += "; go on with the command that `planner migrate` prints"
        arguments = None
    elif not arguments:
        title += "; `planner apply` writes them, given the same inputs"
    if given.new_values and patched.patches:
        title += ". If the chart has no value for one, add `--wrap DIR`"
    write = (actions.WritePatches(arguments),) if arguments else ()
    yield Step(Stage.COMMIT, title, tuple(sorted(patched.patches)), write)


def waves(results: Results, changes: list[Change]) -> Iterator[Step]:
    analysis = results.analysis
    schedule = analysis.schedule
    outcomes = {change.resource: PAST_TENSE[change.action] for change in changes}
    going = [key for key in schedule.prunes if analysis.pruned.get(key) is Removal.PRUNED]
    steps = (step for finding in results.warnings_and_blockers for step in finding.hazard.steps)
    kept = {
        a.target for step in steps for a in step.actions if isinstance(a, actions.SetSyncOptions)
    }
    going = [key for key in going if key not in kept]
    prunes = grouped(going, schedule.prunes.__getitem__)
    for position in schedule.positions:
        if gone := prunes.get(position):
            yield Step(Stage.PRUNE, named(gone, 3), tuple(gone), position=position)
        if keys := [resource.id for resource in schedule.applied_at.get(position, ())]:
            done = Counter(outcomes.get(key, "unchanged") for key in keys)
            tally = ", ".join(
                f"{done[word]} {word}" for word in (*PAST_TENSE.values(), "unchanged") if done[word]
            )
            title = named(keys, 3) if len(keys) <= 3 else f"{len(keys)} objects: {tally}"
            yield Step(Stage.WAVE, title, tuple(keys), position=position)


def checks(results: Results, changes: list[Change]) -> Iterator[Step]:
    """The workloads that were at risk, then those that changed, if they roll out by themselves."""
    objects = results.analysis.after
    keys = [finding.hazard.resource for finding in results.warnings_and_blockers]
    keys += [change.resource for change in changes]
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
