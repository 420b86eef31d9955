"""A CRD's CEL rules, on the objects of this Application, of others, and of the cluster."""

import json
import sys

import pytest

from tests.support import objects as o
from tests.support.cli import shell, write
from tests.support.gitops import findings

NUMBERS = {"min": {"type": "integer", "default": 1}, "max": {"type": "integer"}}
ORDER = {"rule": "self.min <= self.max", "message": "min is over max"}
UNKNOWN = {"rule": "self.unheardOf()"}
CRD = "CustomResourceDefinition/widgets.example.com"


def ruled(*rules, properties=NUMBERS, **more):
    return o.crd({"properties": properties, "x-kubernetes-validations": list(rules), **more})


def between(cli, crd, old, new, *words):
    return cli.plan([crd, o.widget(**old)], [crd, o.widget(**new)], *words)


def test_a_broken_rule_is_a_blocker_with_its_own_message(cli):
    plan = between(cli, ruled(ORDER), {"max": 3}, {"max": 0})
    assert plan.alarms == {("blocker", "invalid-resource", "Widget/widget")}
    assert "`min is over max`" in str(plan.finding("invalid-resource"))
    assert not between(cli, ruled(ORDER), {"max": 3}, {"max": 1}).alarms


def test_a_message_expression_is_evaluated_and_stays_text(cli):
    rule = {**ORDER, "messageExpression": "'<b>max</b> is ' + string(self.max)"}
    assert "`<b>max</b> is 0`" in str(between(cli, ruled(rule), {"max": 3}, {"max": 0}))


def test_a_message_expression_gives_no_password_away(cli):
    rule = {"rule": "size(self.password) > 30", "messageExpression": "self.password + ' is short'"}
    crd = ruled(rule, properties={"password": {"type": "string"}})
    plan = between(cli, crd, {"password": "a" * 31}, {"password": "correct-horse-9"})
    assert plan["verdict"] == "blocked" and "correct-horse" not in str(plan)


@pytest.mark.parametrize(("size", "alarms"), [(2, {"immutable-field"}), (4, set())])
def test_a_transition_rule(cli, size, alarms):
    plan = between(cli, ruled({"rule": "self.max >= oldSelf.max"}), {"max": 3}, {"max": size})
    assert {rule for _, rule, _ in plan.alarms} == alarms


@pytest.mark.parametrize(("minor", "is_refused"), [(29, True), (30, False)])
def test_what_an_update_leaves_alone_may_stay_invalid(cli, minor, is_refused):
    positive = {"type": "integer", "x-kubernetes-validations": [{"rule": "self > 0"}]}
    crd = ruled(properties={**NUMBERS, "min": positive})
    plan = between(
        cli, crd, {"min": 0, "max": 1}, {"min": 0, "max": 2}, f"--kube-version=1.{minor}"
    )
    assert bool(plan.alarms) == is_refused


def test_a_rule_that_cannot_be_evaluated_warns_only_of_what_changes(cli):
    plan = between(cli, ruled(UNKNOWN), {"max": 3}, {"max": 4})
    assert plan.alarms == {("warning", "invalid-resource", "Widget/widget")}
    assert "could not be evaluated: it uses `unheardOf`" in str(plan)
    same = [ruled(UNKNOWN), o.widget(max=3)]
    assert not cli.plan(same, [*same, o.account()]).alarms


@pytest.mark.parametrize(
    ("rule", "size", "severity"), [(ORDER, 0, "blocker"), (UNKNOWN, 3, "warning")]
)
def test_a_new_rule_names_the_live_objects_that_it_refuses(cli, rule, size, severity):
    plan = cli.plan([ruled()], [ruled(rule)], live=[o.widget("small", max=size)])
    assert (severity, "crd-schema-breaking", CRD) in plan.alarms
    assert "demo/small" in str(plan.finding("crd-schema-breaking"))


def platform(repo, old, new, *used):
    repo.app("platform", [old])
    repo.app("shop", list(used))
    repo.branch()
    write("platform/all.yaml", [new])
    return {found[1:] for found in findings(repo.report())}


@pytest.mark.parametrize(("size", "is_refused"), [(0, True), (3, False)])
def test_a_new_rule_is_tried_on_the_other_applications(repo, size, is_refused):
    found = platform(repo, ruled(), ruled(ORDER), o.widget(max=size))
    assert (("blocker", "breaks-other-application", "Widget/widget") in found) == is_refused
    assert is_refused or found == {("note", "crd-schema-breaking", CRD)}


@pytest.mark.parametrize(("spec", "relies"), [({"max": 3}, True), ({"min": 1, "max": 3}, False)])
def test_a_withdrawn_default_names_what_relies_on_it(repo, spec, relies):
    plain = {**NUMBERS, "min": {"type": "integer"}}
    found = platform(repo, ruled(ORDER), ruled(ORDER, properties=plain), o.widget(**spec))
    assert (("warning", "default-changed", CRD) in found) == relies
    assert (("blocker", "breaks-other-application", "Widget/widget") in found) == relies


@pytest.mark.parametrize("is_set", [False, True])
@pytest.mark.parametrize("is_server_side", [False, True])
def test_a_live_object_shows_a_default_that_it_never_set(cli, is_set, is_server_side):
    sent = {"max": 3} | ({"min": 1} if is_set else {})
    live = o.widget(min=1, max=3)
    if is_server_side:
        owned = {"f:spec": {f"f:{name}": {} for name in sent}}
        live = o.changed(live, metadata__managedFields=[{"operation": "Apply", "fieldsV1": owned}])
    else:
        applied = json.dumps(o.widget(**sent))
        live = o.noted(live, {"kubectl.kubernetes.io/last-applied-configuration": applied})
    plain = {**NUMBERS, "min": {"type": "integer"}}
    assert bool(cli.plan([ruled()], [ruled(properties=plain)], live=[live]).alarms) != is_set


@pytest.mark.parametrize(("size", "verdict"), [(0, "blocked"), (4, "safe")])
def test_the_crd_may_be_another_applications(repo, size, verdict):
    repo.app("platform", [ruled(ORDER)])
    repo.app("shop", [o.widget(max=3)])
    repo.branch()
    write("shop/all.yaml", [o.widget(max=size)])
    assert repo.report()["verdict"] == verdict


@pytest.mark.parametrize(("size", "is_loaded"), [(3, False), (4, True)])
def test_a_routine_bump_loads_no_evaluator(cli, size, is_loaded):
    def side(version, size):
        labelled = o.changed(o.widget(max=size), metadata__labels={"chart": f"shop-{version}"})
        return [ruled(ORDER), labelled, o.deployment(container={"image": f"app:1.{version}"})]

    given = cli.inputs(side(0, 3), side(1, size))
    code = "import atexit, sys; atexit.register(lambda: print(*sys.modules))\n"
    code += "from planner.cli import main; main()"
    assert ("cel_expr_python" in shell(sys.executable, "-c", code, "plan", *given)) == is_loaded
