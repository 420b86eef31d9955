"""Sync options and `argocd-cm` settings that change what a sync does."""

import pytest

from tests.support import objects as o

TRACKING = "argocd.argoproj.io/tracking-id"
KEEP = o.config_map("keep")


def settings(**data):
    return o.changed(o.config_map("argocd-cm", **data), metadata__namespace="argocd")


@pytest.mark.parametrize(
    ("options", "mark", "severity"),
    [
        (["FailOnSharedResource=true"], "other:/ConfigMap:demo/settings", "blocker"),
        ([], "other:/ConfigMap:demo/settings", "warning"),
        (["FailOnSharedResource=true"], "app:/ConfigMap:demo/settings", None),
        (["FailOnSharedResource=true"], "other:/ConfigMap:demo/copied-from", None),
    ],
)
def test_an_object_that_another_application_tracks(cli, options, mark, severity):
    live = [o.noted(o.config_map(), {TRACKING: mark})]
    plan = cli.plan([KEEP], [KEEP, o.config_map()], live=live, app=o.application(options=options))
    shared = [found[0] for found in plan.alarms if found[1] == "shared-resource"]
    assert shared == ([severity] if severity else [])


@pytest.mark.parametrize("is_skipped", [False, True])
def test_an_unchanged_object_is_not_replaced_when_only_changes_are_applied(cli, is_skipped):
    options = ["Replace=true", *["ApplyOutOfSyncOnly=true"] * is_skipped]
    kept = [o.claim(), o.noted(o.claim("forced"), {o.OPTIONS: "Force=true,Replace=true"})]
    plan = cli.plan(kept, [*kept, KEEP], app=o.application(options=options))
    assert bool(plan.alarms) is not is_skipped


def test_each_pruned_wave_slides_down_once_the_one_before_it_is_gone(cli):
    gone = [o.wave(o.config_map(f"wave-{number}"), number) for number in (1, 3, 5)]
    kept = o.wave(o.config_map("kept", changed="no"), 2)
    plan = cli.plan([*gone, kept], [o.wave(o.config_map("kept", changed="yes"), 2)])
    order = [key.rpartition("/")[2] for step in plan["steps"] for key in step["resources"]]
    assert order == ["wave-5", "wave-3", "wave-1", "kept"]


@pytest.mark.parametrize(
    ("key", "clusters", "planned"),
    [
        ("resource.exclusions", "*", {"ConfigMap"}),
        ("resource.exclusions", "https://other.example.com", {"ConfigMap", "Secret"}),
        ("resource.inclusions", "*", {"Secret"}),
    ],
)
def test_excluded_kinds_are_left_out(cli, key, clusters, planned):
    live = [settings(**{key: f"[{{apiGroups: [''], kinds: [Secret], clusters: ['{clusters}']}}]"})]
    plan = cli.plan([KEEP], [KEEP, o.config_map(), o.secret()], live=live, app=o.application())
    assert {change["resource"].split("/")[1] for change in plan["changes"]} == planned


def test_leaving_a_removed_api_version_adds_no_defaults(cli):
    plan = cli.plan([{**o.deployment(), "apiVersion": "apps/v1beta2"}], [o.deployment()])
    assert plan.fields == {"apiVersion": ("apps/v1beta2", "apps/v1")}
