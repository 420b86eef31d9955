"""Field owners, the comparison, projects, the start of a sync, retries, prunes and tracking."""

import pytest

from tests.conformance.probes import JOB, NEWER, NEWER_JOB, PROBES, SSA, WEB, app, of_argocd, words
from tests.support import objects as o
from tests.support.objects import changed


@pytest.mark.parametrize("name", PROBES)
def test_the_plan(cli, name):
    probe, given = PROBES[name], words(cli, PROBES[name])
    assert {" ".join(alarm) for alarm in cli.json(*given).alarms} == set(probe.alarms)
    assert probe.start in cli.run("plan", *given).stdout.partition("\n\n")[0]


def test_a_hook_that_changes_alone_gets_a_sync_by_hand(cli):
    (step,) = (
        s for s in cli.json(*words(cli, PROBES["only-a-hook-changes"]))["steps"] if s["manual"]
    )
    assert "by hand" in step["title"] and '"operation"' in step["commands"][-1]
    with_more = cli.plan([WEB, o.hook(JOB)], [NEWER, o.hook(NEWER_JOB)], app=app())
    assert not any(step["manual"] for step in with_more["steps"])


@pytest.mark.parametrize(("tried", "is_repeated"), [("2.0.0", True), ("1.0.0", False)])
def test_a_version_that_has_failed_is_not_tried_again(cli, tried, is_repeated):
    source = {"repoURL": "https://charts.example.com", "chart": "web", "targetRevision": "2.0.0"}
    result = {"source": {**source, "targetRevision": tried}}
    status = {"operationState": {"phase": "Failed", "syncResult": result}}
    live = [of_argocd("Application", "app", status=status)]
    plan = cli.plan([WEB], [NEWER], app=o.application(source=source), live=live)
    assert any("does not try that again" in s["title"] for s in plan["steps"]) == is_repeated


@pytest.mark.parametrize(
    ("version", "is_refused"),
    [("3.3.12", False), ("3.3.13", True), ("3.4.4", False), ("3.4.5", True), ("3.5", True)],
)
def test_the_patch_number_decides_on_a_new_role_under_server_side_apply(cli, version, is_refused):
    plan = cli.plan(
        [o.binding()], [o.binding(role="edit")], f"--argocd-version={version}", app=app(SSA)
    )
    assert (("blocker", "immutable-field", "ClusterRoleBinding/web") in plan.alarms) == is_refused


@pytest.mark.parametrize(
    ("version", "is_refused"),
    [("3.0.15", False), ("3.0.16", True), ("3.1.3", False), ("3.1.4", True), ("3.2", True)],
)
def test_the_patch_number_decides_on_force_under_server_side_apply(cli, version, is_refused):
    forced = o.noted(NEWER, {o.OPTIONS: "Force=true"})
    plan = cli.plan([WEB], [forced], f"--argocd-version={version}", app=app(SSA))
    assert any(severity == "blocker" for severity, *_ in plan.alarms) == is_refused


def test_what_was_out_of_sync_before_is_not_new(cli):
    old = o.stateful_set()
    plan = cli.plan([old], [changed(old, spec__replicas=2)], app=app(SSA))
    assert plan.finding("apply-diverges")["new"] is False


def test_a_refusal_that_a_cached_diff_can_get_past_is_a_warning(cli):
    probe = PROBES["server-side-diff-before-force"]
    plan = cli.plan(probe.old, [*probe.new, o.account()], app=probe.app)
    assert plan.alarms == {("warning", "immutable-field", "Deployment/web")}


def test_server_side_diff_can_be_the_controllers_default(cli):
    probe = PROBES["force-with-the-usual-diff"]
    setting = of_argocd(
        "ConfigMap", "argocd-cmd-params-cm", data={"controller.diff.server.side": "true"}
    )
    assert cli.plan(probe.old, probe.new, app=probe.app, live=[setting])["verdict"] == "blocked"
