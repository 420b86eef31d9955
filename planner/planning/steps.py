"""Puts the steps of a plan in order."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import takewhile

from planner.argocd.pruning import Fate
from planner.grouping import grouped
from planner.kube import kubectl, pods
from planner.kube.resource import ResourceId, named
from planner.model.plan import PAST_TENSE, Change, Step
from planner.planning.curing import Cure
from planner.rules.rule import PAUSED
from planner.sources.olm import Bundle
from planner.text import code, count, listing

_ROLLING = ("Deployment", "DaemonSet", "StatefulSet")
_MOST_CHECKS = 40


def steps(
    cure: Cure,
    changes: list[Change],
    apply_command: str | None,
    bundles: list[Bundle],
    is_chart: bool,
) -> list[Step]:
    """`bundles` are those that OLM installs in turn, where it does the upgrade."""
    manual = _merged(step for judged in cure.judgement.alarms for step in judged.hazard.steps)
    manual += _merged(
        s
        for j in cure.judgement.found
        if j.severity == "note" and not j.accepted
        for s in j.hazard.steps
    )
    stages = grouped(manual, lambda step: step.stage)
    patching = []
    if cure.patches or cure.edits:
        what = [count(len(cure.patches), "annotation patch", "annotation patches")] * bool(
            cure.patches
        )
        title = (
            f"Commit {listing(what + ['the Application patch'] * bool(cure.edits))} with the "
            "new version"
        )
        hint = "" if apply_command else "; `planner apply` writes them, given the same inputs"
        hint += ". If the chart has no value for one, add `--wrap DIR`" * bool(
            is_chart and cure.patches
        )
        resources = tuple(map(str, sorted(cure.patches)))
        patching = [
            Step(
                "before",
                title + hint,
                resources,
                (apply_command,) if apply_command else (),
                manual=False,
            )
        ]
    # What disturbs the running version comes last, once review and CI are done.
    ahead = stages.get("before", [])
    calm = list(takewhile(lambda step: not step.title.startswith(PAUSED), ahead))
    disturbing = ahead[len(calm) :]
    return [
        *stages.get("earlier sync", ()),
        *calm,
        *patching,
        *(_with_sync_off(disturbing, cure) if disturbing else ()),
        *(_hops(bundles, cure) if bundles else _waves(cure, changes)),
        *stages.get("after", ()),
        *_checks(cure, changes),
    ]


def _with_sync_off(disturbing: list[Step], cure: Cure) -> list[Step]:
    """Self-heal would otherwise make a deleted object again, at the old version."""
    evidence = cure.judgement.evidence
    policy = evidence.policy
    merge = Step("before", "Merge the upgrade")
    if not policy.automated:
        return [merge, *disturbing]

    def step(title: str, automated: object) -> Step:
        command = kubectl.patch(evidence.whole, {"spec": {"syncPolicy": {"automated": automated}}})
        return Step("before", title, (), (command,) if policy.application else ())

    return [
        step("Turn automated sync off, and in any parent that would turn it back on", None),
        merge,
        *disturbing,
        step("Turn automated sync on again, in any parent first", policy.automation),
    ]


def _merged(found: Iterable[Step]) -> list[Step]:
    return [
        Step(
            stage,
            title,
            tuple(dict.fromkeys(key for step in alike for key in step.resources)),
            tuple(dict.fromkeys(command for step in alike for command in step.commands)),
        )
        for (stage, title), alike in grouped(found, lambda step: (step.stage, step.title)).items()
    ]


def _hops(bundles: list[Bundle], cure: Cure) -> Iterator[Step]:
    namespace = cure.judgement.evidence.upgrade.namespace
    for bundle in bundles:
        wait = ("--for=create", "--for=jsonpath={.status.phase}=Succeeded", "--timeout=10m")
        command = kubectl.command(namespace, "wait", f"csv/{bundle.name}", *wait)
        title = (
            f"OLM installs {code(bundle.version)}; approve its InstallPlan if approval is manual"
        )
        yield Step("upgrade", title, (), (command,), manual=False)


def _waves(cure: Cure, changes: list[Change]) -> Iterator[Step]:
    evidence = cure.judgement.evidence
    schedule, actions = (
        evidence.replay.schedule,
        {change.resource: change.action for change in changes},
    )
    going = [key for key in schedule.prunes if evidence.pruned.get(key) is Fate.PRUNED]
    prunes = grouped(going, schedule.prunes.__getitem__)
    for position in schedule.positions:
        if gone := prunes.get(position):
            yield Step("prune", named(gone, 3), tuple(map(str, gone)), manual=False)
        if keys := [resource.id for resource in schedule.applied_at.get(position, ())]:
            done = Counter(PAST_TENSE.get(actions.get(str(key), ""), "unchanged") for key in keys)
            tally = ", ".join(
                f"{done[word]} {word}" for word in (*PAST_TENSE.values(), "unchanged") if done[word]
            )
            title = named(keys, 3) if len(keys) <= 3 else f"{len(keys)} objects: {tally}"
            yield Step(str(position), title, tuple(map(str, keys)), manual=False)


def _checks(cure: Cure, changes: list[Change]) -> Iterator[Step]:
    """The workloads that were at risk, then those that changed."""
    objects = cure.judgement.evidence.upgrade.after
    keys = [judged.hazard.resource for judged in cure.judgement.alarms]
    keys += [ResourceId.parse(change.resource) for change in changes]
    rolling = [
        key
        for key in dict.fromkeys(keys)
        if key.kind in _ROLLING
        and key in objects
        and pods.keeps_running(objects[key])
        and "OnDelete" not in str(objects[key].spec.get("updateStrategy"))
    ][:_MOST_CHECKS]
    if rolling:
        commands = tuple(kubectl.on(key, "rollout status", "--timeout=10m") for key in rolling)
        yield Step(
            "check",
            "See that the workloads roll out",
            tuple(map(str, rolling)),
            commands,
            manual=False,
        )
