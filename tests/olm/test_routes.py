"""The route that OLM takes, and what stands in its way."""

import pytest

from planner.olm import skip_ranges
from tests.support import olm
from tests.support.cli import write

ALL = ("1.0.0", "1.1.0", "1.2.0", "1.3.0")
MANUAL = olm.subscription("1.0.0", installPlanApproval="Manual")


def plan(cli, subscription, to, *words):
    file = write("subscription.yaml", subscription)
    return cli.json("--source=catalog.json", f"--subscription={file}", f"--to={to}", *words)


def alarms(made):
    return {found[:2] for found in made.alarms}


@pytest.mark.parametrize(
    ("wanted", "taken", "left"),
    [
        (">=1.0.0 <1.2.0", "1.2.0-202601", "1.2.0+build"),
        (">= 1.1.x < 2.0.0", "1.1.0", "1.0.9"),
        ("1.1.x || >2.x", "3.0.0", "2.9.0"),
        ("<=1.1.x !1.0.1", "1.1.9", "1.0.1"),
    ],
)
def test_skip_ranges(wanted, taken, left):
    assert skip_ranges.includes(wanted, taken) and not skip_ranges.includes(wanted, left)


@pytest.mark.parametrize("wanted", ["", ">=1.0", "^1.0.0", ">=v1.0.0", ">=1.0.0, <2.0.0"])
def test_a_range_that_olm_cannot_read_includes_nothing(wanted):
    assert not skip_ranges.includes(wanted, "1.1.0")


@pytest.mark.parametrize(
    ("edges", "hops"),
    [
        ({}, ["1.1.0", "1.2.0", "1.3.0"]),
        ({"1.3.0": {"skipRange": ">=1.1.0 <1.3.0"}}, ["1.1.0", "1.3.0"]),
        ({"1.2.0": {"replaces": "shop.v1.0.0", "skips": ["shop.v1.1.0"]}}, ["1.2.0", "1.3.0"]),
        ({"1.3.0": {"skips": ["shop.v1.0.0"]}}, []),
    ],
)
def test_it_chooses_again_after_each_hop(cli, edges, hops):
    olm.catalog(olm.channel("stable", *ALL, edges=edges))
    made = plan(cli, MANUAL, "latest")
    assert (made["hops"], made["verdict"]) == (hops, "safe")
    assert sum("installplan" in command for command in made.commands) == max(len(hops), 1)


@pytest.mark.parametrize(
    ("start", "to", "told"),
    [("1.2.0", "1.0.0", "never downgrades"), ("1.0.0", "1.2.0", "never installs `1.2.0`")],
)
def test_no_route(cli, start, to, told):
    olm.catalog(olm.channel("stable", *ALL, edges={"1.3.0": {"skipRange": "<1.3.0"}}))
    made = plan(cli, MANUAL, to, f"--from={start}")
    assert (
        alarms(made) == {("blocker", "olm-route")} and told in made.finding("olm-route")["evidence"]
    )
    assert not [step for step in made["steps"] if step["stage"] == "upgrade"]


def test_the_channel_is_changed_where_it_ends(cli):
    olm.two_channels()
    made = plan(cli, MANUAL, "2.0.0")
    edits = [n for n, command in enumerate(made.commands) if '{"channel":"next"}' in command]
    assert (alarms(made), made["hops"], edits) == (
        {("warning", "olm-route"), ("warning", "major-upgrade")},
        ["1.1.0", "2.0.0"],
        [2],
    )
    assert '{"channel":"next"}' in plan(cli, MANUAL, "2.0.0", "--from=1.1.0").commands[0]


@pytest.mark.parametrize(("to", "goes_on"), [("1.1.0", True), ("latest", False)])
def test_automatic_approval_does_not_stop(cli, to, goes_on):
    olm.catalog(olm.channel("stable", *ALL))
    made = plan(cli, olm.subscription("1.0.0"), to)
    assert alarms(made) == ({("warning", "olm-goes-further")} if goes_on else set())
    assert "installplan." not in str(made.commands)


def test_where_the_subscription_comes_from(cli):
    olm.two_channels()
    live, manifest = write("live.yaml", MANUAL), write("sub.yaml", olm.subscription())
    words = ("--source=catalog.json", "--to=latest")
    for given in (
        [f"--live={live}"],
        [f"--from={live}"],
        [f"--subscription={manifest}", f"--live={live}"],
    ):
        made = cli.json(*words, *given)
        assert (made["from"], made["to"]) == ("1.0.0", "1.1.0")
    assert "which version is installed" in cli.error("plan", *words, f"--subscription={manifest}")


def test_an_installed_bundle_that_the_catalog_has_dropped(cli):
    olm.catalog(olm.channel("stable", "1.2.0", edges={"1.2.0": {"skipRange": "<1.2.0"}}))
    made = plan(cli, MANUAL, "latest")
    assert made["verdict"] == "review" and "no longer has `shop.v1.0.0`" in str(made["findings"])


@pytest.mark.parametrize(
    ("wanted", "start", "to", "hops", "found"),
    [
        ({}, "1.0.0", "latest", ["1.1.0", "1.2.0", "1.3.0"], set()),
        ({"version": "<=1.2.0"}, "1.0.0", "1.2.0", ["1.1.0", "1.2.0"], set()),
        ({}, "1.0.0", "1.1.0", [], {("warning", "olm-goes-further")}),
        ({"version": "1.0.0"}, "1.0.0", "1.2.0", ["1.1.0", "1.2.0"], {("warning", "olm-route")}),
        ({"version": "1.0.0"}, "1.2.0", "1.0.0", [], {("blocker", "olm-route")}),
        (
            {"version": "1.0.0", "upgradeConstraintPolicy": "SelfCertified"},
            "1.2.0",
            "1.0.0",
            [],
            set(),
        ),
    ],
)
def test_a_cluster_extension(cli, wanted, start, to, hops, found):
    olm.catalog(olm.channel("stable", *ALL))
    made = plan(cli, olm.extension(start, **wanted), to)
    assert (made["hops"], alarms(made)) == (hops, found)


def test_olm_v1_takes_the_latest_build_of_a_version(cli):
    builds = {
        version: {"skipRange": "<1.1.0"} for version in ("1.1.0", "1.1.0+0.9.p", "1.1.0+0.10.p")
    }
    olm.catalog(olm.channel("stable", "1.0.0", *builds, edges=builds))
    assert plan(cli, olm.extension("1.0.0"), "latest")["to"] == "1.1.0+0.10.p"
