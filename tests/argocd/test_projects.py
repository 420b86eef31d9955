import pytest

from planner.argocd.projects import Address, Project, project_named
from planner.kube.resource import ResourceId

PROD = Address("prod", "https://prod.example.com")


@pytest.mark.parametrize(
    ("patterns", "url", "is_allowed"),
    [
        (["*"], "oci://registry.example.com/a/b", True),
        (["https://git.example.com/team/*"], "https://Git.example.com/team/shop.git", True),
        (["https://git.example.com/*"], "https://git.example.com/team/shop", False),
        (["https://git.example.com/**"], "https://git.example.com/team/shop", True),
        (["git@git.example.com:team/*"], "ssh://git@git.example.com/team/shop.git", True),
        (["*", "!https://git.example.com/other/**"], "https://git.example.com/other/a", False),
        (["!https://git.example.com/other/**"], "https://git.example.com/team/a", True),
        ([], "https://git.example.com/team/a", False),
    ],
)
def test_sources(patterns, url, is_allowed):
    assert Project("team", {"sourceRepos": patterns}).permits_source(url) is is_allowed


@pytest.mark.parametrize(
    ("entries", "cluster", "answer"),
    [
        ([{"name": "prod", "namespace": "shop-*"}], PROD, True),
        ([{"server": "https://dev.example.com", "namespace": "*"}], PROD, False),
        ([{"server": "*", "namespace": "*"}, {"server": "*", "namespace": "!shop-*"}], PROD, False),
        ([{"server": "*", "namespace": "*"}, {"name": "!prod", "namespace": "*"}], PROD, False),
        ([{"server": PROD.server, "namespace": "*"}], Address("prod", ""), None),
        ([{"server": PROD.server, "namespace": "other"}], Address("prod", ""), False),
        ([{"server": "*", "namespace": "*"}], Address("prod", ""), True),
    ],
)
def test_destinations(entries, cluster, answer):
    assert (
        Project("team", {"destinations": entries}).permits_destination(cluster, "shop-a") is answer
    )


def test_an_empty_whitelist_allows_nothing_and_an_absent_one_all_that_is_namespaced():
    key = ResourceId("", "ConfigMap", "shop", "a")
    assert not Project("team", {}).list_against(key)
    assert Project("team", {"namespaceResourceWhitelist": []}).list_against(key)
    assert Project("team", {}).list_against(ResourceId("", "Namespace", "", "shop"))


def test_a_window_needs_all_its_lists_only_with_the_and_operator():
    window = {"applications": ["shop"], "namespaces": ["other"]}
    either, both = (
        Project("t", {"syncWindows": [window | more]}) for more in ({}, {"andOperator": True})
    )
    assert either.windows_for("shop", PROD, "shop") and not both.windows_for("shop", PROD, "shop")


def test_a_global_project_adds_its_lists_and_one_that_is_not_at_hand_leaves_all_open():
    team = {"metadata": {"name": "team", "labels": {"a": "b"}}, "spec": {}}
    common = {"metadata": {"name": "common"}, "spec": {"sourceRepos": ["*"]}}
    setting = [{"projectName": "common", "labelSelector": {"matchLabels": {"a": "b"}}}]
    assert project_named("team", [team, common], setting).permits_source("https://example.com")
    assert project_named("team", [team], setting) is None
