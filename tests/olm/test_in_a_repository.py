"""Subscriptions in `pr` and `outdated`."""

import pytest

from tests.support import olm
from tests.support.cli import read, write
from tests.support.gitops import findings


@pytest.fixture
def mapped(repo):
    channels = (
        olm.channel("stable", "1.0.0", "1.1.0"),
        olm.channel("next", "2.0.0", "2.1.0", after="1.1.0"),
    )
    olm.catalog(*channels, olm.bundle("2.1.0", [olm.csv("2.1.0", minKubeVersion="1.99.0")]))
    write("planner.yaml", {"catalogs": {"ours": "catalog.json"}})


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (olm.subscription(), olm.subscription(channel="next")),
        (olm.extension(version="1.1.0"), olm.extension(version=">=2.0.0")),
    ],
)
def test_a_change_with_no_catalog_says_how_to_check_it(repo, old, new):
    repo.app("operators", [old])
    repo.branch()
    write("operators/all.yaml", [new])
    said = repo.run("--fail-on=warning", code=1).stdout
    assert "from `stable` to `next`" in said or "from `1.1.0` to `>=2.0.0`" in said
    assert "--subscription" in said


def test_a_change_that_moves_no_version_is_quiet(repo):
    repo.app("operators", [olm.subscription(startingCSV="shop.v1.0.0")])
    repo.branch()
    write("operators/all.yaml", [olm.subscription(startingCSV="shop.v1.1.0")])
    assert not findings(repo.report())


def test_a_change_of_channel_is_the_operators_upgrade(repo, mapped):
    repo.app("operators", [olm.subscription()])
    repo.branch()
    write("operators/all.yaml", [olm.subscription(channel="next")])
    report = repo.report("--fail-on=blocker", code=1)
    assert {found[:3] for found in findings(report)} == {
        ("operators/shop", "blocker", "olm-requirement"),
        ("operators/shop", "warning", "major-upgrade"),
    }
    plan = report["applications"][1]["plan"]
    assert (plan["from"], plan["hops"]) == ("1.1.0", ["2.0.0", "2.1.0"])


def test_a_pinned_extension_needs_an_edge_to_its_new_version(repo, mapped):
    repo.app("operators", [olm.extension(version="1.0.0")])
    repo.branch()
    write("operators/all.yaml", [olm.extension(version="1.1.0")])
    assert repo.report()["verdict"] == "safe"
    write("operators/all.yaml", [olm.extension(version="2.0.0")])
    assert {found[2] for found in findings(repo.report())} == {"olm-route", "major-upgrade"}


def test_outdated_lists_subscriptions(repo, cli, mapped):
    write("planner.yaml", read("planner.yaml")[0] | {"severity": {"major-upgrade": "note"}})
    repo.app("known", [olm.subscription()])
    repo.app("unknown", [olm.subscription(source="theirs")])
    assert [
        tuple(row.values())[:7] for row in cli.json("--plan", verb="outdated")["applications"]
    ] == [
        ("known", "shop", "1.1.0", "2.1.0", "blocked", "2.0.0", None),
        ("unknown", "shop", "stable", None, None, None, None),
    ]


def test_a_starting_version_that_was_left_in_place_does_not_hold_a_new_channel_back(repo, mapped):
    manual = {"installPlanApproval": "Manual", "startingCSV": "shop.v1.1.0"}
    repo.app("operators", [olm.subscription(**manual)])
    repo.branch()
    write("operators/all.yaml", [olm.subscription(channel="next", **manual)])
    assert repo.report()["applications"][1]["plan"]["hops"] == ["2.0.0", "2.1.0"]
