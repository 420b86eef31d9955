"""Which object is taken for the successor of one that leaves the render."""

import itertools

import pytest

from planner.analysis.diff.renames import renames
from planner.analysis.states import States
from planner.model.release import Cluster, Release, Upgrade
from tests.differential.comparison import inventory
from tests.support import objects as o


def pairs(old, new, live=()):
    sides = (Release(inventory(*side), "default") for side in (old, new))
    found = renames(States(Upgrade(*sides, Cluster(live=inventory(*live)))))
    return {was.name: rename.new.name for was, rename in found.items()}


def running(name, image):
    return o.deployment(name, container={"image": image})


CASES = {
    "a new hash": (
        [o.config_map("settings-5f7k2m9c8d", a="1")],
        [o.config_map("settings-8h6t4b2g7f", a="2")],
        {"settings-5f7k2m9c8d": "settings-8h6t4b2g7f"},
    ),
    "a prefix": ([o.account("redis")], [o.account("prd-redis")], {"redis": "prd-redis"}),
    "nothing in common": ([o.account("redis")], [o.account("metrics")], {}),
    "another kind": ([o.config_map("web-env", a="1")], [o.secret("web-env-new", a="1")], {}),
    "a reference that follows": (
        [o.account("alpha"), o.deployment(serviceAccountName="alpha")],
        [o.account("omega"), o.deployment(serviceAccountName="omega")],
        {"alpha": "omega"},
    ),
    "two equal candidates": (
        [o.account("redis")],
        [o.account("east-redis"), o.account("west-redis")],
        {},
    ),
    "the image decides between siblings": (
        [running("shop", "shop:1")],
        [running("shop-server", "shop:2"), running("shop-cache", "redis:7")],
        {"shop": "shop-server"},
    ),
    "one successor is not given twice": (
        [running("shop", "shop:1"), running("shop-old", "other:1")],
        [running("shop-server", "shop:2")],
        {"shop": "shop-server"},
    ),
    "a CRD is another API": ([o.crd(kind="Widget")], [o.crd(kind="NewWidget")], {}),
}


@pytest.mark.parametrize(("old", "new", "expected"), CASES.values(), ids=CASES)
def test_pairs_in_any_order(old, new, expected):
    for before, after in itertools.product(*map(itertools.permutations, (old, new))):
        assert pairs(before, after) == expected


def test_a_live_successor_must_be_the_only_one_or_name_its_owner():
    old, east, west = [o.account("redis-ha")], *map(o.account, ("east-redis-ha", "west-redis-ha"))
    assert pairs(old, [], [east]) == {"redis-ha": "east-redis-ha"}
    assert pairs(old, [], [east, west]) == {}
    owned = o.changed(west, metadata__ownerReferences=[{"kind": "ArgoCD", "name": "west"}])
    assert pairs(old, [], [east, owned]) == {"redis-ha": "west-redis-ha"}
