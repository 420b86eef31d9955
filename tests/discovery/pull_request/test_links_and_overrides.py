"""Files that an Application reads through links, or that `.argocd-source.yaml` names."""

from pathlib import Path

import pytest

from tests.support import objects as o
from tests.support.cli import Plan, write
from tests.support.servers import chart

pytestmark = pytest.mark.needs("helm", "kustomize")
SHOWS = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: shown}\ndata: {a: '{{ .Values.a }}'}\n"
NEEDS = [{"name": "library", "version": "*", "repository": "file://../library"}]


def link(name, target):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).unlink(missing_ok=True)
    Path(name).symlink_to(target)


def link_in_a_dependency():
    chart("library", "1.0.0", SHOWS, name="library")
    link("library/values.yaml", "../shared/a.yaml")
    chart("shop", "1.0.0", "", dependencies=NEEDS)


def link_in_a_chart_that_has_a_dependency():
    chart("library", "1.0.0", "", name="library")
    chart("shop", "1.0.0", SHOWS, dependencies=NEEDS)
    link("shop/values.yaml", "../shared/a.yaml")


def link_in_a_linked_subchart():
    chart("library", "1.0.0", SHOWS, name="library")
    link("library/values.yaml", "../shared/a.yaml")
    chart("shop", "1.0.0", "")
    link("shop/charts/library", "../../library")


def values_of_an_override():
    chart("shop", "1.0.0", SHOWS)
    write("shop/.argocd-source.yaml", {"helm": {"valueFiles": ["../shared/a.yaml"]}})


def values_of_an_override_for_one_application():
    chart("shop", "1.0.0", SHOWS)
    write("shop/.argocd-source-shop.yaml", {"helm": {"valueFiles": ["/shared/a.yaml"]}})


@pytest.mark.parametrize(
    "layout",
    [
        link_in_a_dependency,
        link_in_a_chart_that_has_a_dependency,
        link_in_a_linked_subchart,
        values_of_an_override,
        values_of_an_override_for_one_application,
    ],
)
def test_a_change_of_values_is_seen(repo, layout):
    layout()
    repo.app("shop")
    repo.app("bystander", [o.account()])
    write("shared/a.yaml", {"a": "1"})
    repo.branch()
    write("shared/a.yaml", {"a": "2"})
    assert changed(repo) == {"shop": ("1", "2")}


def changed(repo):
    return {name: Plan(entry["plan"]).fields["data.a"] for name, entry in repo.entries().items()}


def test_a_component_of_an_override(repo):
    write("shop/kustomization.yaml", {"resources": ["all.yaml"]})
    write("shop/.argocd-source.yaml", {"kustomize": {"components": ["../extra"]}})
    repo.app("shop", [o.account()])
    write("extra/kustomization.yaml", {"kind": "Component", "resources": ["a.yaml"]})
    write("extra/a.yaml", [o.config_map(a="1")])
    repo.branch()
    write("extra/a.yaml", [o.config_map(a="2")])
    assert changed(repo) == {"shop": ("1", "2")}


@pytest.mark.parametrize(
    ("way", "end"), [("current", ""), ("current/a.yaml", "/a.yaml")], ids=["file", "folder"]
)
def test_a_link_on_the_way_is_pointed_elsewhere(repo, way, end):
    chart("shop", "1.0.0", SHOWS)
    link("shop/values.yaml", f"../{way}")
    repo.app("shop")
    write(f"one{end}", "a: 1")
    write(f"two{end}", "a: 2")
    link("current", "one")
    repo.branch()
    link("current", "two")
    assert changed(repo) == {"shop": ("1", "2")}


@pytest.mark.parametrize("target", ["nothing", "."])
def test_a_broken_link_that_helm_refuses_is_not_safe(repo, target):
    link_in_a_chart_that_has_a_dependency()
    write("shared/a.yaml", {"a": "1"})
    repo.app("shop")
    repo.branch()
    link("shop/templates/more.yaml", target)
    entry = repo.entries(code=2)["shop"]
    assert entry["verdict"] == "blocked" and "templates/more.yaml" in entry["error"]
    assert "/planner-" not in str(entry)


def test_broken_links_in_folders_that_helm_ignores_do_no_harm(repo):
    link_in_a_chart_that_has_a_dependency()
    write("shop/.helmignore", "one/\ntwo/\n")
    link("shop/one/gone", "nothing")
    link("shop/one/other", "../two")
    link("shop/two/other", "../one")
    link("shop/two/itself", ".")
    repo.app("shop")
    write("shared/a.yaml", {"a": "1"})
    repo.branch()
    write("shared/a.yaml", {"a": "2"})
    write("shop/one/notes.txt", "new")
    assert changed(repo) == {"shop": ("1", "2")}


def test_a_link_in_a_chart_that_kustomize_inflates(repo):
    chart("shop/charts/inner", "1.0.0", SHOWS, name="inner")
    link("shop/charts/inner/values.yaml", "../../../shared/a.yaml")
    write("shop/kustomization.yaml", {"helmCharts": [{"name": "inner", "releaseName": "inner"}]})
    repo.app("shop")
    write("shared/a.yaml", {"a": "1"})
    repo.branch()
    write("shared/a.yaml", {"a": "2"})
    assert changed(repo) == {"shop": ("1", "2")}
