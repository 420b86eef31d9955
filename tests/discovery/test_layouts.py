"""With no configuration, a pull request is red only for what it touches."""

import json

import pytest

from tests.support import layouts
from tests.support import objects as o
from tests.support.cli import write
from tests.support.servers import chart

pytestmark = pytest.mark.needs("helm", "kustomize")


def names(report):
    return {(entry["application"], entry["environment"]) for entry in report["applications"]}


def test_a_root_is_not_tried_without_an_environment(repo):
    layouts.root_for_each_environment("dev", "prod")
    assert names(repo.check("--fail-on=warning")) == {("shop", "dev"), ("shop", "prod")}
    repo.branch()
    write("applications/shop/values-dev.yaml", {"size": 3})
    assert repo.report("--fail-on=warning")["gaps"] == []


def test_a_listed_root_still_finds_a_new_environment(repo):
    layouts.root_for_each_environment("dev", "prod")
    root = {"path": "environments", "values": ["environments/values-dev.yaml"]}
    write("planner.yaml", {"roots": [root]})
    assert names(repo.check()) == {("shop", "dev"), ("shop", "prod")}


@pytest.mark.parametrize(("folder", "is_real"), [("tests/data", False), ("test", True)])
def test_test_data_is_no_application(repo, folder, is_real):
    repo.app("shop", [o.config_map()])
    repo.app("sample", [o.config_map()], file=f"{folder}/sample.yaml")
    assert (("sample", None) in names(repo.check())) == is_real


def test_a_chart_that_another_roots_application_installs_is_no_root(repo):
    """It does not render without the values that its Application gives it."""
    layouts.root_for_each_environment("prod")
    child = json.dumps(o.application("child", source=o.folder_source("child")))
    template = f'# {{{{ required "size" .Values.size }}}} of the applications here\n{child}'
    chart("applications/shop", "1.0.0", template)
    write("child/all.yaml", [o.config_map()])
    report = repo.check("--fail-on=warning")
    assert names(report) == {("shop", None), ("child", None)} and not report["gaps"]


def test_prose_in_a_root_that_does_not_render_is_not_in_its_scope(repo):
    child = json.dumps(o.application("child", source=o.folder_source("charts/child")))
    chart("root", "1.0.0", f'# One of our charts {{{{ fail "no" }}}}\n{child}')
    for name in ("child", "shop"):
        write(f"charts/{name}/all.yaml", [o.config_map()])
    repo.app("shop", source=o.folder_source("charts/shop"))
    repo.branch()
    write("charts/shop/all.yaml", [o.config_map(a="b")])
    assert [gap["counts"] for gap in repo.report("--fail-on=warning")["gaps"]] == [False]
    write("charts/child/all.yaml", [o.config_map(a="b")])
    assert [gap["counts"] for gap in repo.report(code=2)["gaps"]] == [True]


def test_a_root_whose_remote_chart_is_out_of_reach_is_a_gap(repo):
    needs = [{"name": "apps", "version": "1.0.0", "repository": "http://127.0.0.1:1"}]
    chart("root", "1.0.0", "", {"apps": {"repoURL": "x"}}, dependencies=needs)
    (gap,) = repo.check("--fail-on=blocker", code=1)["gaps"]
    assert (gap["reason"], gap["name"]) == ("unrendered-parent", "root")


def test_a_mirror_that_planner_yaml_names(repo):
    layouts.set_of_folders(mirror := "http://127.0.0.1:1/ops/gitops")
    write("apps/shop/all.yaml", [o.config_map()])
    assert f'repo-urls:\n  - "{mirror}"' in repo.cli.run("init", "--dry-run").stderr
    write("planner.yaml", {"repo-urls": [mirror]})
    repo.branch()
    write("apps/shop/all.yaml", [o.config_map(a="b")])
    assert repo.entries("--fail-on=warning")["shop"]["plan"]["changes"]


@pytest.mark.parametrize(
    ("command", "is_plain"),
    [("kustomize build --enable-helm", True), ("kustomize build . | envsubst", False)],
)
def test_a_plugin_that_the_repository_defines(repo, cli, command, is_plain):
    definition = {"generate": {"command": ["sh", "-c"], "args": [command]}}
    write("argocd/values.yaml", {"configs": {"cmp": {"plugins": {"build": definition}}}})
    layouts.set_of_folders(plugin={"name": "build"})
    write("apps/shop/kustomization.yaml", {"resources": ["all.yaml"], "namePrefix": "a-"})
    write("apps/shop/all.yaml", [o.config_map()])
    repo.branch()
    write("apps/shop/all.yaml", [o.config_map(a="b")])
    entry = repo.entries(code=0 if is_plain else 2)["shop"]
    assert ("a-settings" in str(entry["plan"])) == is_plain
    cli.run("plan", "--app=shop", "--base=main", code=0 if is_plain else 2)


@pytest.mark.parametrize(("cluster", "is_seen"), [("east", True), ("west", False)])
def test_a_chart_sees_the_apis_that_its_cluster_gets(repo, cluster, is_seen):
    check = '{{ if not (.Capabilities.APIVersions.Has "example.com/v1") }}{{ fail "no" }}{{ end }}'
    chart("shop", "1.0.0", f"{check}\n{layouts.SIZED}")
    repo.app("shop", destination={"name": "east", "namespace": "demo"})
    repo.app("crds", [o.crd()], destination={"name": cluster, "namespace": "demo"})
    shop = repo.check(code=0 if is_seen else 2)["applications"][1]
    assert (shop["verdict"] == "safe") == is_seen


@pytest.mark.parametrize(
    ("file", "options", "verdict"),
    [
        ("all.yaml", None, "safe"),
        ("all.yaml", "--enable-alpha-plugins", "safe"),
        ("keys.enc.yaml", None, "review"),
        ("all.yaml", "--enable-helm", "not planned"),
    ],
)
def test_a_generator_plugin_that_decrypts_secrets(repo, file, options, verdict):
    plugin = o.thing("example.com/v1", "decrypt", "keys", files=["keys.enc.yaml"])
    write("shop/plugin.yaml", plugin)
    write("shop/keys.enc.yaml", "a: b")
    write("shop/kustomization.yaml", {"resources": ["all.yaml"], "generators": ["plugin.yaml"]})
    write("planner.yaml", {"kustomize-build-options": options})
    repo.app("shop", [o.config_map()])
    repo.branch()
    write(f"shop/{file}", [o.config_map(a="b")])
    assert repo.entries(code=None)["shop"]["verdict"] == verdict


@pytest.mark.parametrize("file", ["values-prod.yaml", "values-qa.yaml"])
@pytest.mark.parametrize("words", [[], ["--app=shop"]])
def test_an_environment_that_the_branch_breaks_or_brings_broken(repo, cli, file, words):
    layouts.root_for_each_environment("dev", "prod")
    cli.run("init")
    repo.branch()
    write(f"environments/{file}", "name: [")
    assert [gap["counts"] for gap in repo.report(*words, code=2)["gaps"]] == [True]
    assert repo.check(*words, "--fail-on=blocker", code=1)["gaps"]
