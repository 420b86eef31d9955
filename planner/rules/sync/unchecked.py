"""Rules on what decides a sync, and could not be judged."""

from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.common import limits
from planner.common.groups import grouped
from planner.common.text import code, listing, verbatim
from planner.kube import kinds
from planner.kube.resource import Resource, named
from planner.model.findings import Hazard
from planner.model.values import ValueProblem, key_name
from planner.rules.registry import rule


@rule("unchecked-change", rank=334, forward_only=True)
def unchecked_change(analysis: Analysis) -> Iterator[Hazard]:
    """Something that decides the sync changes, and the planner could not judge it.

    That is a part of a values schema that could not be fetched, a Helm value that could not be
    tried, a field of the Application that the planner does not go by, a file in Git LFS, a child
    Application in another repository, a running version that cannot be read, a step of OLM's route,
    or what a policy of Cilium, Calico or a mesh lets through. Where the old version had the same
    and it does not change, it is only listed under "Not checked".

    Fix: the finding says how to let the planner see it, or what to check yourself.
    """
    for note in analysis.upgrade.passed_over:
        consequence, subjects = (
            "may sync otherwise than this plan shows",
            (note.reason.name.lower(),),
        )
        yield Hazard(
            "warning", analysis.application, consequence, note.message, note.fix, subjects=subjects
        )
    broken = (value for chart in analysis.upgrade.charts for value in chart.broken)
    if unjudged := [value for value in broken if value.problem is ValueProblem.NOT_JUDGED]:
        names = listing((verbatim(key_name(value.key)) for value in unjudged), 12)
        yield Hazard(
            "warning",
            analysis.application,
            "may lose Helm values that could not be judged",
            f"Whether the new chart reads {names} is not known: a chart fails without them, or "
            f"{limits.VALUE_TRIALS} trial renders were too few.",
            "Look them up in the new chart's `values.yaml`.",
            subjects=("values_not_tried",),
            location=unjudged[0].location,
        )
    if analysis.old:
        yield from _of_other_policies(analysis)


def _of_other_policies(analysis: Analysis) -> Iterator[Hazard]:
    if not (
        policies := analysis.after.of_kind(*filter(kinds.is_other_policy, analysis.after.by_kind))
    ):
        return
    moved = (pair.new.id for pair in analysis.changed_pods if pair.moves_a_port)
    by_namespace = grouped(moved, lambda key: key.namespace)
    for policy in policies:
        old, movers = analysis.old_object(policy.id), by_namespace.get(policy.id.namespace)
        if old is None or _rules_of(old) != _rules_of(policy):
            evidence = f"It {'changes' if old else 'is new'}, and its kind is not judged."
        elif movers:
            evidence = f"A port of {named(movers, 3)} moves, and this kind of policy is not judged."
        else:
            continue
        fix = "See that it lets through what the new pods need."
        yield Hazard("warning", policy.id, "may block traffic that works today", evidence, fix)


def _rules_of(policy: Resource) -> object:
    return policy.spec, policy.body.get("specs")


@rule("plugin-script-changed", rank=335, forward_only=True)
def plugin_script_changed(analysis: Analysis) -> Iterator[Hazard]:
    """A pull request changes a script that the Application's plugin may run.

    Whoever can open a pull request must not be able to run code on your runner. So the plugin's
    command gets each script as the base has it, and the plan does not show what the changed one
    renders.

    Fix: read the change. If you trust it, run `planner check` on the branch, which uses the scripts
    of the work tree. If the plugin does not use that script, list what it does use under its
    `reads` in planner.yaml.
    """
    if scripts := analysis.upgrade.new.scripts_not_run:
        yield Hazard(
            "warning",
            analysis.application,
            "may render something else than this plan shows",
            f"The branch changes {listing(map(code, scripts))}. The plugin ran with the base's.",
            "Read the change, and run `planner check` on the branch if you trust it.",
            subjects=scripts,
        )
