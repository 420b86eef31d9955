"""Every way of making an Application is followed."""

import json
from pathlib import Path

import pytest
import yaml

from tests.support import objects as o
from tests.support.cli import shell, write
from tests.support.gitops import findings
from tests.support.servers import chart, commit, helm_repository, packaged

pytestmark = pytest.mark.needs("helm", "kustomize")
OLD = [o.deployment()]
NEW = [
    o.changed(
        o.deployment(),
        spec__selector__matchLabels={"app": "other"},
        spec__template__metadata__labels={"app": "other"},
    )
]
CHILD = yaml.dump(o.application("NAME", source=o.folder_source("NAME"))).replace("NAME", "{{ . }}")
MAKES = f"{{{{- range .Values.children }}}}\n---\n{CHILD}{{{{- end }}}}\n"


def blocked(repo, file="shop/all.yaml"):
    """The Applications that a change of the selector in that file blocks."""
    write(file, OLD)
    repo.branch()
    write(file, NEW)
    report = repo.report()
    assert report["unread_files"] == [], report["not_checked"]
    assert all(entry["status"] == "changed" for entry in report["applications"])
    return [e["application"] for e in report["applications"] if e["verdict"] == "blocked"]


@pytest.fixture
def maker(tmp_path_factory):
    return chart(tmp_path_factory.mktemp("maker"), "1.0.0", MAKES, "children: []", name="maker")


@pytest.mark.parametrize("has_parent", [False, True])
def test_a_packaged_dependency(repo, maker, has_parent):
    needs = [{"name": "maker", "version": "1.0.0"}]
    chart("root", "1.0.0", "", "maker: {children: [shop]}", name="root", dependencies=needs)
    packaged("root/charts", maker)
    if has_parent:
        repo.app("root")
    assert blocked(repo) == ["shop"]


def test_helm_charts_of_a_bootstrap(repo, maker, tmp_path_factory):
    with helm_repository(tmp_path_factory.mktemp("served"), maker) as server:
        entry = {"name": "maker", "version": "1.0.0", "repo": server.url, "namespace": "argocd"}
        charts = [{**entry, "valuesInline": {"children": ["shop"]}}]
        write("bootstrap/kustomization.yaml", {"helmCharts": charts})
        assert blocked(repo) == ["shop"]


@pytest.mark.parametrize("name", ["values-prod.yaml", "envs/prod.yaml"])
def test_a_values_file_for_each_environment(repo, name):
    chart("root", "1.0.0", MAKES, "children: [placeholder]")
    write(f"root/{name}", {"children": ["shop"]})
    assert blocked(repo) == ["shop"]


def test_a_root_that_planner_yaml_names(repo):
    chart("root", "1.0.0", MAKES)
    write("settings/east.yaml", {"children": ["shop"]})
    write("planner.yaml", {"roots": [{"path": "root", "values": ["settings/east.yaml"]}]})
    assert blocked(repo) == ["shop"]


def test_a_root_that_manages_itself_and_another_root(repo):
    repo.app("root", source=o.folder_source("apps"))
    repo.app("team", source=o.folder_source("teams"))
    repo.app("shop", file="teams/shop.yaml")
    write("apps/kustomization.yaml", {"resources": ["root.yaml", "team.yaml"]})
    write("teams/kustomization.yaml", {"resources": ["shop.yaml"]})
    assert blocked(repo) == ["shop"]


def test_children_in_jsonnet(repo):
    repo.app("root")
    write("root/all.jsonnet", json.dumps([o.application("shop", source=o.folder_source("shop"))]))
    assert blocked(repo) == ["shop"]


@pytest.mark.parametrize(
    "base", [f"{o.REPOSITORY}//base?ref=main", "git@git.example.com:platform/gitops/base"]
)
def test_a_base_named_by_the_repositorys_own_url(repo, base):
    repo.app("shop")
    write("shop/kustomization.yaml", {"resources": [base]})
    write("base/kustomization.yaml", {"resources": ["all.yaml"]})
    assert blocked(repo, "base/all.yaml") == ["shop"]


@pytest.mark.parametrize("folder", ["a b/é", "[eu]/{x}", "-a/*", 'a"b\\c', "$HOME/a.b/c"])
def test_a_path_is_a_path(repo, folder):
    repo.app("shop", source=o.folder_source(folder))
    assert blocked(repo, f"{folder}/all.yaml") == ["shop"]


def test_a_trunk_of_any_name_given_as_a_commit(repo, cli):
    shell("git", "switch", "--quiet", "--create", "develop")
    repo.app("shop", OLD, o.folder_source("shop", targetRevision="develop"))
    commit()
    shell("git", "switch", "--quiet", "--detach")
    write("shop/all.yaml", NEW)
    commit()
    assert cli.json("--base=HEAD~", verb="pr")["verdict"] == "blocked"


def test_the_descendants_of_a_root_that_breaks_are_not_taken_as_removed(repo):
    chart("root", "1.0.0", MAKES, "children: [team]")
    chart("team", "1.0.0", MAKES, "children: [shop]")
    write("shop/all.yaml", OLD)
    repo.branch()
    write("root/templates/broken.yaml", "{{ if }}")
    report = repo.report(code=2)
    assert [entry["application"] for entry in report["applications"]] == ["root"]
    assert (findings(report), report["unread_files"]) == (set(), [])


@pytest.fixture
def by_plugin(repo):
    plugin = {"name": "build", "env": [{"name": "TIER", "value": "$ARGOCD_APP_NAME"}]}
    repo.app("shop", source=o.folder_source("shop", plugin=plugin))
    write("shop/kustomization.yaml", {"resources": ["../all.yaml"]})


def test_a_plugin_mapped_to_a_renderer(repo, by_plugin):
    flags = "--load-restrictor LoadRestrictionsNone"
    write("planner.yaml", {"plugins": {"build": {"renderer": "kustomize", "build-options": flags}}})
    assert blocked(repo, "all.yaml") == ["shop"]


def test_a_plugin_mapped_to_a_command_leaves_the_checkout_alone(repo, by_plugin):
    script = '#!/bin/sh\ntouch made\n[ "$ARGOCD_ENV_TIER" = shop ] && cat ../data/all.yaml\n'
    Path(write("bin/render", script)).chmod(0o755)
    write("planner.yaml", {"plugins": {"*": {"command": ["bin/render"], "reads": ["data"]}}})
    assert blocked(repo, "data/all.yaml") == ["shop"]
    assert repo.check()["verdict"] == "safe" and not Path("shop/made").exists()


def test_a_pull_request_cannot_map_a_plugin(repo, by_plugin, tmp_path):
    write("all.yaml", OLD)
    repo.branch()
    write("all.yaml", NEW)
    write("planner.yaml", {"plugins": {"build": {"command": ["touch", str(tmp_path / "ran")]}}})
    said = repo.run(code=2).stdout
    assert 'plugins: {"build": {renderer: kustomize}}' in said and "changes `plugins`" in said
    assert not (tmp_path / "ran").exists()


def test_a_command_that_does_not_say_what_it_reads_may_read_anything(repo, by_plugin):
    write("planner.yaml", {"plugins": {"build": {"command": ["cat", "../data/all.txt"]}}})
    write("shop/kustomization.yaml", {"resources": []})
    assert blocked(repo, "data/all.txt") == ["shop"]


def test_a_root_that_does_not_exist(repo):
    repo.app("shop", OLD)
    write("planner.yaml", {"roots": [{"path": "botstrap"}]})
    assert "`botstrap`" in str(repo.check("--fail-on=blocker", code=1)["not_checked"])


def test_a_shared_base_of_a_source_with_another_url(repo):
    repo.app("shop")
    repo.app(
        "mirrored", source=o.folder_source("mirrored", repoURL="https://git.example.com/mirror")
    )
    for name in ("shop", "mirrored"):
        write(f"{name}/kustomization.yaml", {"resources": ["../base"]})
    write("base/kustomization.yaml", {"resources": ["all.yaml"]})
    assert blocked(repo, "base/all.yaml") == ["shop"]
    assert "example.com/mirror" in str(repo.report()["not_checked"])
