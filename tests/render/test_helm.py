import base64
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import objects as o
from tests.support.cli import PROGRAM, shell, write
from tests.support.gitops import findings
from tests.support.servers import MAILROOM, chart, commit, helm_repository, init, packaged, registry

pytestmark = pytest.mark.needs("helm")
BUMP = {
    ("warning", "data-format-upgrade", "Deployment/mailroom"),
    ("blocker", "hook-ordering", "Job/mailroom-migrate"),
    ("warning", "serviceaccount-renamed", "ServiceAccount/mailroom-server"),
}
SHOWS = (
    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: shown}\ndata: {v: "
    "{{ %s | toString | quote }} }\n"
)
BLANK = [o.config_map("shown")]


def shown(cli, *words):
    return cli.json(f"--from={write('blank.yaml', BLANK)}", *words).fields["data.v"][1]


def test_a_repository_by_application_with_a_cache(cli, mailroom):
    write(
        "app.yaml",
        o.application(
            "mailroom",
            source={"repoURL": mailroom.url, "chart": "mailroom", "targetRevision": "1.0.0"},
        ),
    )
    plan = cli.json("--application=app.yaml", "--to=2.0.0")
    assert (plan["from"], plan["to"], plan.alarms) == ("1.0.0", "2.0.0", BUMP)
    mailroom.requests.clear()
    assert cli.json("--application=app.yaml", "--to=2.0.0") == plan
    assert not [path for path in mailroom.requests if path.endswith(".tgz")]


def test_versions_ranges_and_near_misses(cli, mailroom):
    source = (f"--source={mailroom.url}", "--chart=mailroom")
    plan = cli.json(*source, "--from=v1.0.0", "--to=>=1.5, <3")
    assert (plan["from"], plan["to"]) == ("1.0.0", "2.0.0")
    assert "no version 1.0.1. Nearest: 1.0.0, 2.0.0" in cli.error("plan", *source, "--to=1.0.1")
    assert "has no chart other" in cli.error("plan", source[0], "--chart=other", "--to=1.x")


def test_helms_own_credentials_are_used(cli, mailroom):
    mailroom.login = "Basic " + base64.b64encode(b"reader:open-sesame").decode()
    words = (f"--source={mailroom.url}", "--chart=mailroom", "--to=1.0.0")
    assert "401" in cli.error("plan", *words)
    shell("helm", "repo", "add", "own", mailroom.url, "--username=reader", "--password=open-sesame")
    assert cli.json(*words)["verdict"] == "safe"


def test_concurrent_runs_share_the_cache(cli, mailroom):
    words = [*PROGRAM, "plan", f"--source={mailroom.url}", "--chart=mailroom", "--to=1.0.0"]
    runs = [subprocess.Popen(words, stdout=subprocess.PIPE) for _ in range(3)]
    assert len({run.communicate(timeout=120)[0] for run in runs}) == 1
    assert [run.returncode for run in runs] == [0] * 3
    assert len(list(Path(os.environ["XDG_CACHE_HOME"], "planner").iterdir())) == 1


@pytest.mark.needs("docker-registry")
def test_an_oci_registry(cli, tmp_path):
    with registry(tmp_path / "registry") as host:
        for archive in packaged("packed", MAILROOM / "1.0.0", MAILROOM / "2.0.0"):
            shell("helm", "push", str(archive), f"oci://{host}/charts", "--plain-http")
        source = f"--source=oci://{host}/charts/mailroom"
        assert cli.json(source, "--from=v1.0.0", "--to=^2").alarms == BUMP
        assert "Nearest: 1.0.0, 2.0.0" in cli.error("plan", source, "--to=3.0.0")
        write(
            "app.yaml",
            o.application(
                "mailroom",
                source={
                    "repoURL": f"{host}/charts",
                    "chart": "mailroom",
                    "targetRevision": "1.0.0",
                },
            ),
        )
        assert cli.json("--application=app.yaml", "--to=2.0.0").alarms == BUMP


def test_archives_and_git_tags(cli):
    old, new = packaged("packed", MAILROOM / "1.0.0", MAILROOM / "2.0.0")
    assert cli.json(f"--from={old}", f"--to={new}").alarms == BUMP
    assert cli.json("--source=packed", "--from=1.0.0", "--to=2.0.0").alarms == BUMP
    init("upstream")
    for version in ("1.0.0", "2.0.0"):
        shutil.copytree(
            MAILROOM / version, "upstream/chart", copy_function=shutil.copy, dirs_exist_ok=True
        )
        commit("upstream", tag=f"v{version}")
    url = Path("upstream").absolute().as_uri()
    assert cli.json(f"--source={url}", "--path=chart", "--from=1.0.0", "--to=main").alarms == BUMP


@pytest.mark.needs("helm3")
def test_helm_3_works_and_is_named(cli, mailroom, monkeypatch, tmp_path):
    words = (f"--source={mailroom.url}", "--chart=mailroom", "--from=1.0.0", "--to=2.x")
    Path("helm").symlink_to(shutil.which("helm3"))
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    plan = cli.json(*words)
    assert plan.alarms == BUMP
    assert "Rendered with Helm 3, but Argo CD 3.5 uses Helm 4" in str(plan["not_checked"])
    assert "Rendered with" not in str(cli.json(*words, "--argocd-version=3.4")["not_checked"])


@pytest.mark.needs("helm3")
def test_helm_3_is_named_behind_a_version_manager(cli, monkeypatch, tmp_path):
    write("helm", f'#!/bin/sh\nexec {shutil.which("helm3")} "$@"\n')
    Path("helm").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    plan = cli.json(f"--from={MAILROOM}/1.0.0", f"--to={MAILROOM}/2.0.0")
    assert "Rendered with Helm 3" in str(plan["not_checked"])


def test_values_take_argo_cds_order(cli):
    init()
    chart(
        "chart",
        "1.0.0",
        SHOWS % "toJson .Values",
        "a: chart\nb: chart\nc: chart\nd: chart\ne: chart\n",
    )
    write("chart/first.yaml", "b: first\nc: first\nd: first\n")
    write("values/second.yaml", "c: second\r\nd: second\r\ne: second\r\n".encode("utf-16"))
    helm = {
        "valueFiles": ["first.yaml", "$values/values/*.yaml"],
        "values": "a: unused",
        "valuesObject": {"d": "inline", "e": "inline"},
        "parameters": [
            {"name": "e", "value": "x,$ARGOCD_APP_NAME"},
            {"name": "f", "value": "1", "forceString": True},
        ],
    }
    sources = [
        o.folder_source("chart", helm=helm),
        {"repoURL": "git@git.example.com:platform/gitops", "ref": "values"},
    ]
    write("app.yaml", o.application(sources=sources))
    words = ("--application=app.yaml", "--to=HEAD")
    assert (
        shown(cli, *words)
        == '{"a":"chart","b":"first","c":"second","d":"inline","e":"x,app","f":"1"}'
    )
    write(
        "chart/.argocd-source-app.yaml", {"helm": {"parameters": [{"name": "a", "value": "file"}]}}
    )
    assert (
        shown(cli, *words, "--set=b=flag")
        == '{"a":"file","b":"flag","c":"second","d":"inline","e":"inline"}'
    )


def test_what_a_chart_sees_of_the_cluster(cli):
    seen = (
        "list .Release.Name .Release.Namespace .Capabilities.KubeVersion.Minor "
        '(.Capabilities.APIVersions.Has "policy/v1/PodDisruptionBudget") '
        '(.Capabilities.APIVersions.Has "a.io/v1")'
    )
    chart("chart", "1.0.0", SHOWS % seen)
    assert shown(cli, "--to=chart") == "[shop default 34 true false]"
    assert (
        shown(cli, "--to=chart", "--release=own", "--kube-version=1.20", "--api-versions=a.io/v1")
        == "[own default 20 false true]"
    )


def test_the_last_source_wins_and_an_unquoted_version_survives(cli):
    init()
    for version in ("1.10.0", "1.11.0"):
        chart(f"v/{version}", version, SHOWS % ".Chart.Version")
    write("plain/a.yaml", [o.config_map("shown", v="plain")])
    with helm_repository(Path("served").absolute(), "v/1.10.0", "v/1.11.0") as server:
        remote = {"repoURL": server.url, "chart": "shop", "targetRevision": 1.25}
        for sources, fields in (
            ([o.folder_source("plain"), remote], {"data.v": ("1.10.0", "1.11.0")}),
            ([remote, o.folder_source("plain")], {}),
        ):
            write(
                "app.yaml",
                Path(write("app.yaml", o.application(sources=sources)))
                .read_text()
                .replace("1.25", "1.10"),
            )
            assert cli.json("--application=app.yaml", "--to=1.11.0").fields == fields


def test_dependencies_are_pulled_into_a_copy(cli, mailroom):
    init()
    chart("library", "1.0.0", [o.config_map("library", a="b")], name="library")
    needs = [
        {"name": "mailroom", "version": "1.0.0", "repository": mailroom.url},
        {"name": "library", "version": "*", "repository": "file://../library"},
    ]
    chart("umbrella", "0.1.0", "", dependencies=needs)
    write("app.yaml", o.application("mailroom", source=o.folder_source("umbrella")))
    commit()
    plan = cli.json("--application=app.yaml", "--to=2.0.0")
    assert (plan["from"], plan.alarms) == ("1.0.0", BUMP)
    assert plan.place("ConfigMap/library") == plan.place("Deployment/mailroom")
    assert shell("git", "status", "--porcelain") == ""


def test_random_values_are_found_by_rendering_twice(cli):
    chart("chart", "1.0.0", SHOWS % "randAlphaNum 12")
    plan = cli.json("--from=chart", "--to=chart")
    assert plan.alarms == {("warning", "render-nondeterministic", "ConfigMap/shown")}
    assert cli.json("--from=chart", "--to=chart") == plan


def test_values_ignored_names_the_new_key(cli):
    words = (f"--source={MAILROOM}", "--from=1.0.0", "--to=2.0.0")
    for given in (f"--values={MAILROOM}/values.yaml", "--set=replicaCount=4"):
        assert (
            "Write `server.replicas`"
            in cli.json(*words, given).finding("values-ignored")["message"]
        )
    assert cli.json(*words, "--set=replicaCount=1", "--set=typo=1").alarms == BUMP


@pytest.mark.needs("kustomize")
def test_values_ignored_inside_an_umbrella_chart_or_a_kustomization(cli, mailroom):
    for version in ("1.0.0", "2.0.0"):
        entry = {"name": "mailroom", "version": version}
        chart(
            f"umbrella/{version}",
            "0.1.0",
            "",
            {"mailroom": {"replicaCount": 3}},
            dependencies=[{**entry, "repository": mailroom.url}],
        )
        write(
            f"overlay/{version}/kustomization.yaml",
            {"helmCharts": [{**entry, "repo": mailroom.url, "valuesInline": {"replicaCount": 3}}]},
        )
    for source, key in (("umbrella", "mailroom.server.replicas"), ("overlay", "server.replicas")):
        plan = cli.json(f"--source={source}", "--from=1.0.0", "--to=2.0.0")
        assert f"Write `{key}`" in plan.finding("values-ignored")["message"]


def test_a_range_as_the_current_version_is_named(cli, mailroom):
    write(
        "app.yaml",
        o.application(source={"repoURL": mailroom.url, "chart": "mailroom", "targetRevision": "*"}),
    )
    assert (
        "* was taken to be at 2.0.0"
        in cli.run("plan", "--application=app.yaml", "--to=2.0.0").stdout
    )


def test_a_plugin_is_named_and_not_run(cli):
    init()
    write("folder/a.yaml", BLANK)
    write("app.yaml", o.application(source=o.folder_source("folder", plugin={"name": "vault"})))
    commit()
    assert "plugin (vault)" in cli.error("plan", "--application=app.yaml", "--to=HEAD")


@pytest.mark.parametrize(("argocd", "seen"), [("3.3.3", "v1.33.5"), ("3.3.2", "v1.33.0")])
def test_charts_see_the_patch_number_of_kubernetes_as_argo_cd_passes_it(cli, argocd, seen):
    name = "on-{{ .Capabilities.KubeVersion.Version }}"
    chart("shop", "1.0.0", f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n")
    plan = cli.json("--to=shop", "--kube-version=1.33.5", f"--argocd-version={argocd}")
    assert plan["changes"][0]["resource"].endswith(f"on-{seen}")


@pytest.mark.parametrize(
    ("version", "fails"), [("1.1.0", False), ("^1", False), ("1.0.0", True), (None, True)]
)
def test_a_dependency_that_helm_would_not_build(repo, version, fails):
    chart("common", "1.1.0", json.dumps(o.account()))
    needed = {
        "name": "shop",
        "repository": "file://../common",
        **({"version": version} if version else {}),
    }
    write(
        "all/Chart.yaml",
        {"apiVersion": "v2", "name": "all", "version": "1.0.0", "dependencies": [needed]},
    )
    repo.app("all")
    found = {rule for _, _, rule, _ in findings(repo.check())}
    assert found == ({"render-fails"} if fails else set())
