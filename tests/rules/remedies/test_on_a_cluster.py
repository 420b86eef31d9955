"""`rehearse --steps`: every remedy runs, and does what its text promises."""

from dataclasses import replace

import pytest

from planner.kube.inventory import Inventory
from planner.load.upgrade import load
from planner.model import actions
from planner.model.release import Release, Upgrade
from planner.model.steps import Stage
from planner.rehearsal.argocd.instance import PROGRAMS
from planner.rehearsal.outcome import Manner, rehearse
from planner.system.workspace import Workspace
from planner.workflows.plan import plan_in_checkout, target_for
from planner.workflows.planning import plan_loaded
from tests.rules.remedies import cases
from tests.support import objects as o
from tests.support.cli import ROOT, short

pytestmark = pytest.mark.needs(*PROGRAMS)


def name(claim):
    return claim and claim.rpartition("/")[2]


@pytest.mark.parametrize(
    ("make", "flag"),
    [
        *((make, "--steps") for make in (*cases.WITH_PODS, *cases.WITHOUT_PODS)),
        *((make, "--unready") for make in cases.WITH_PODS),
    ],
)
def test_the_steps_succeed_and_the_sync_goes_through(cli, make, flag):
    case = make(cli)
    result = cli.json(*case.words, flag, verb="rehearse")
    with_command = [step for step in result["steps"] if step["command"] not in (None, "exit 9")]
    assert with_command and [step for step in with_command if step["status"] != "ran"] == []
    assert {short(seen["resource"]) for seen in result["observed"]} == case.refused
    assert {name(v["claim"]): name(v["now_in"]) for v in result["volumes"]} == case.claims
    blockers = {
        (f["rule"], f["resource"]) for f in result["plan"]["findings"] if f["severity"] == "blocker"
    }
    for finding in result["findings"]:
        if (finding["rule"], finding["resource"]) in blockers:
            left = short(finding["resource"]) in case.refused
            assert finding["status"] in (["confirmed"] if left else ["cured", "cannot show"]), (
                finding
            )
    guides = [step["status"] for step in result["steps"] if step["command"] == "exit 9"]
    assert guides == (["not run"] if make is cases.live_objects else [])


def test_the_example_is_cured(cli, monkeypatch):
    monkeypatch.chdir(ROOT)
    said = cli.run("rehearse", "--from=0.0.15", "--to=0.4.0", "--steps", "--fail-on=blocker").stdout
    assert "no fault observed" in said and "Cured\n  - dangling-reference" in said


def planned(workspace, beside=(), **flags):
    target, policy = target_for(flags, workspace)
    loaded = load(target)
    return (
        plan_loaded(loaded, policy, beside=beside) if beside else plan_in_checkout(loaded, policy)
    )


def plan_of(cli, old, new, workspace, beside=()):
    cli.inputs(old, new, app=cases.healing())
    return planned(
        workspace, beside, from_="from.yaml", to="to.yaml", application="application.yaml"
    )


def with_steps(made, steps):
    return replace(made, plan=replace(made.plan, steps=tuple(steps)))


def test_what_moves_to_another_application_is_kept(cli):
    with Workspace() as workspace:
        made = plan_of(cli, [o.claim(), o.account()], [o.account()], workspace)
        nothing = Release(Inventory(), "default", name="other")
        claims = (found for found in made.upgrade.old.objects if found.id.name == "data")
        other = Upgrade(nothing, replace(nothing, objects=Inventory(claims)))
        made = plan_of(cli, [o.claim(), o.account()], [o.account()], workspace, [other])
        assert [finding.rule for finding in made.plan.findings] == ["object-moved"]
        result = rehearse(made, Manner(with_steps=True))
    assert (result.observed, result.failed) == ((), [])
    assert [volume.now_in.name for volume in result.volumes] == ["data"]


def test_steps_that_do_harm_are_shown_to(cli):
    """The plan's own steps, without the pause, and with one command that cannot work."""
    guarded = o.noted(o.claim(), {o.OPTIONS: "Delete=false"})
    with Workspace() as workspace:
        made = plan_of(cli, [guarded, o.account()], [o.account()], workspace)
        (protect,) = (
            s
            for s in made.plan.steps
            if isinstance(next(iter(s.actions), None), actions.SetSyncOptions)
        )
        absent = protect.resources[0]._replace(name="absent")
        wrong = replace(
            protect,
            stage=Stage.PREPARE,
            actions=(actions.Scale(absent._replace(group="apps", kind="Deployment"), 0),),
        )
        result = rehearse(with_steps(made, [protect, wrong]), Manner(with_steps=True))
    assert [(step.number, "not found" in step.reason) for step in result.failed] == [(2, True)]
    assert [(seen.outcome.value, seen.resource.name) for seen in result.observed] == [
        ("deleted", "data")
    ]
    assert [finding.status for finding in result.findings] == ["confirmed"]


def test_a_pause_that_leaves_the_owner_out_is_undone(cli):
    cases.under_a_set_and_a_parent(cli)
    with Workspace() as workspace:
        made = planned(workspace, from_="old", to="new", application="apps/set.yaml")
        steps = [
            replace(step, actions=step.actions[-1:]) if step.stage is Stage.PAUSE else step
            for step in made.plan.steps
            if step.stage is not Stage.RESUME
        ]
        result = rehearse(with_steps(made, steps), Manner(with_steps=True))
    assert ("deleted", "data") in {(s.outcome.value, s.resource.name) for s in result.observed}
    assert [volume.exists for volume in result.volumes] == [True]


def test_data_that_must_be_copied_is_not_called_cured(cli):
    larger = {
        "metadata__name": "orders",
        "spec__volumeClaimTemplates__0__spec": o.claim_spec("9Gi"),
    }
    old = o.stateful_set()
    new = o.changed(cases.relabelled(o.changed(old, **larger)), spec__serviceName="orders")
    result = cli.json(*cli.inputs([old], [new]), "--steps", verb="rehearse")
    assert [(f["rule"], f["status"]) for f in result["findings"]] == [("data-loss", "left to do")]
    assert result["plan"]["verdict"] == "blocked"
    assert [(name(v["now_in"]), v["mounted"]) for v in result["volumes"]] == [("data-db-0", False)]
