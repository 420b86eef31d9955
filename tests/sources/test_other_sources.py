"""Kustomize, directories, release files, OLM, and upgrades over several versions."""

import os
from functools import partial
from pathlib import Path

import pytest

from planner.load import guides
from tests.support import objects as o
from tests.support.cli import shell, short, write
from tests.support.servers import Files, commit, init, serving


def created(plan):
    return {change["resource"] for change in plan["changes"] if change["action"] == "create"}


@pytest.mark.needs("kustomize")
def test_an_applications_kustomize_options(cli):
    init()
    write("base/all.yaml", [o.deployment()])
    write("base/kustomization.yaml", {"resources": ["all.yaml"]})
    write("overlay/kustomization.yaml", {"resources": ["../base"], "namePrefix": "file-"})
    patch = {
        "target": {"kind": "Deployment"},
        "patch": '[{"op": "add", "path": "/spec/paused", "value": true}]',
    }
    options = {
        "namePrefix": "app-",
        "images": ["app:9"],
        "replicas": [{"name": "web", "count": 4}],
        "patches": [patch],
        "commonAnnotations": {"a": "b"},
    }
    write("app.yaml", o.application(source=o.folder_source("overlay", kustomize=options)))
    write("old.yaml", [o.changed(o.deployment(), metadata__name="app-web")])
    commit()
    fields = cli.json("--application=app.yaml", "--from=old.yaml", "--to=HEAD").fields
    assert fields["spec.template.spec.containers[main].image"] == ("app:1", "app:9")
    assert (fields["spec.replicas"], fields["spec.paused"], fields["metadata.annotations.a"]) == (
        (1, 4),
        (None, True),
        (None, "b"),
    )
    assert shell("git", "status", "--porcelain") == ""


@pytest.mark.needs("kustomize", "helm")
def test_helm_charts_in_a_kustomization(cli, mailroom):
    for version in ("1.0.0", "2.0.0"):
        entry = {
            "name": "mailroom",
            "repo": mailroom.url,
            "version": version,
            "releaseName": "mail",
        }
        write(f"{version}/kustomization.yaml", {"helmCharts": [entry]})
    assert cli.json("--from=1.0.0", "--to=2.0.0").renames == {
        "ServiceAccount/mail": "ServiceAccount/mail-server"
    }
    assert os.listdir("2.0.0") == ["kustomization.yaml"]  # noqa: PTH208


def test_a_directory_source_and_revisions_of_this_checkout(cli):
    init()
    options = {"recurse": True, "include": "{*.yaml,*.json}", "exclude": "skip/*"}
    write("app.yaml", o.application(source=o.folder_source("plain", directory=options)))
    write("plain/a.yaml", [o.config_map("a")])
    commit(tag="v1.0.0")
    for name in ("deep/b.yaml", "c.yml", "skip/d.yaml"):
        write(f"plain/{name}", [o.config_map(Path(name).stem)])
    assert created(cli.json("--application=app.yaml", "--to=HEAD")) == {"/ConfigMap/demo/b"}
    commit(tag="v1.1.0")
    assert created(cli.json("--application=app.yaml", "--from=1.0.0", "--to=1.x")) == {
        "/ConfigMap/demo/b"
    }


def test_release_files_are_cached_unless_they_hold_a_secret(cli):
    write("site/1.0.0/install.yaml", [o.config_map("a")])
    write("site/2.0.0/install.yaml", [o.config_map("a"), o.secret(password="a")])
    with serving(partial(Files, directory="site")) as server:
        source = f"--source={server.url}/{{version}}/install.yaml"
        for _ in range(2):
            assert created(cli.json(source, "--from=1.0.0", "--to=2.0.0")) == {
                "/Secret/default/creds"
            }
        assert sorted(path.split("/")[1] for path in server.requests) == ["1.0.0", "2.0.0", "2.0.0"]
        assert "answered 404" in cli.error("plan", source, "--to=3.0.0")


def bundle(version, replaces, accounts, **notes):
    rules = [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]
    install = {
        "permissions": [{"serviceAccountName": name, "rules": rules} for name in accounts],
        "deployments": [
            {
                "name": "operator",
                "spec": o.deployment("operator", serviceAccountName="operator")["spec"],
            }
        ],
    }
    hook = {
        key: v
        for key, v in o.webhook()["webhooks"][0].items()
        if key not in ("name", "clientConfig")
    }
    hook |= {
        "type": "ValidatingAdmissionWebhook",
        "generateName": "check.example.com",
        "deploymentName": "operator",
    }
    spec = {
        "version": version,
        "replaces": f"shop.v{replaces}",
        "install": {"spec": install},
        "webhookdefinitions": [hook],
    }
    csv = o.noted(
        o.thing(
            "operators.coreos.com/v1alpha1", "ClusterServiceVersion", f"shop.v{version}", spec=spec
        ),
        notes,
    )
    write(
        f"catalog/{version}/manifests/all.yaml",
        [o.changed(csv, metadata__namespace="placeholder"), o.huge_crd()],
    )
    write(
        f"catalog/{version}/tests/config.yaml",
        [o.thing("scorecard.example.com/v1", "Configuration", "tests")],
    )


def test_olm_bundles_follow_the_replaces_chain(cli):
    bundle("1.0.0", "0.9.0", ["operator", "cache"])
    bundle("1.1.0", "1.0.0", ["operator"])
    bundle("1.1.1", "1.1.0", ["operator"])
    bundle("2.0.0", "1.1.0", ["operator"])
    live = write("live.yaml", [o.deployment(serviceAccountName="cache")])
    words = (
        "--source=catalog",
        "--namespace=demo",
        "--from=1.0.0",
        "--to=2.0.0",
        f"--live={live}",
        "--always-waves",
    )
    plan = cli.json(*words)
    assert (plan["hops"], plan["patches"]) == (["1.1.0", "2.0.0"], [])
    assert plan.alarms == {("blocker", "dangling-reference", "Deployment/web")}
    assert plan["findings"][0]["since"] == "1.1.0"
    kinds = {short(key).partition("/")[0] for key in plan["waves"][0]["resources"]}
    assert kinds == {
        "CustomResourceDefinition",
        "Deployment",
        "Role",
        "RoleBinding",
        "Service",
        "ServiceAccount",
        "ValidatingWebhookConfiguration",
    }
    bundle("2.0.0", "1.1.0", ["operator"], **{"olm.skipRange": ">=1.0.0 <2.0.0"})
    assert cli.json(*words)["hops"] == []


def test_a_stop_is_worked_out_from_the_releases_in_between(cli):
    served = {
        "1.0.0": ["v1beta1"],
        "1.1.0": ["v1beta1", "v1"],
        "1.2.0": ["v1beta1", "v1"],
        "2.0.0": ["v1"],
        "2.1.0": ["v1"],
    }
    for release, versions in served.items():
        write(f"releases/{release}/crd.yaml", [o.crd(versions=versions)])
    plan = cli.json("--source=releases", "--from=1.0.0", "--to=2.1.0")
    assert plan["hops"] == ["1.2.0", "2.1.0"]
    assert plan.finding("crd-version-removed")["since"] == "2.0.0"
    assert [step["stage"] for step in plan["steps"][:2]] == ["earlier sync", "before"]
    assert '"storedVersions":["v1"]' in plan.commands[0]
    assert "required-stop" not in str(
        cli.json("--source=releases", "--from=1.1.0", "--to=2.1.0").alarms
    )


def labelled(version, *more):
    return [
        o.changed(o.config_map(a="b"), metadata__labels={"helm.sh/chart": f"shop-{version}"}),
        *more,
    ]


def guide(**fact):
    facts = [
        {
            "from": "<2.0.0",
            "to": ">=2.0.0",
            "source": "https://example.com",
            "why": "It must.",
            **fact,
        }
    ]
    return "--guides=" + write(
        "guides/shop.yaml",
        {"format_version": 1, "project": "shop", "match": {"charts": ["shop"]}, "facts": facts},
    )


@pytest.mark.parametrize(
    ("fact", "rule"),
    [
        ({"stop": {"version": "1.9.0"}}, "required-stop"),
        ({"step": {"when": "before", "severity": "warning", "title": "Drain it."}}, "manual-step"),
        (
            {
                "written": {
                    "group": "",
                    "kind": "ConfigMap",
                    "name": "set*",
                    "pointers": ["/data/a"],
                }
            },
            "controller-owned-field",
        ),
        (
            {"rename": {"kind": "ServiceAccount", "old": "cache", "new": "{instance}-cache"}},
            "serviceaccount-renamed",
        ),
    ],
)
def test_a_guides_fact_applies_only_in_its_range(cli, fact, rule):
    own = guide(**fact)
    assert [
        found for _, found, _ in cli.plan(labelled("1.0.0"), labelled("2.0.0"), own).alarms
    ] == [rule]
    assert not cli.plan(labelled("2.0.0"), labelled("2.1.0"), own).alarms
    assert not cli.plan(labelled("1.0.0"), labelled("2.0.0"), own, "--no-guides").alarms


def test_a_faulty_guide_is_named(cli):
    words = ("plan", *cli.inputs([], labelled("2.0.0")))
    assert "shop.yaml:7: `facts[0]` needs exactly one of" in cli.error(*words, guide())
    assert "'soon' is not a version range" in cli.error(
        *words, guide(to="soon", stop={"version": "1.0.0"})
    )


@pytest.mark.parametrize("path", sorted(guides.SHIPPED.glob("*.yaml")), ids=lambda path: path.stem)
def test_each_shipped_guide_is_valid(path):
    assert guides.load(path) == guides.files.read_yaml(path)
    assert guides.load(path)["project"] == path.stem
