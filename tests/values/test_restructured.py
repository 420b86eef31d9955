"""A chart's values are restructured at random, among look-alike keys, and the moves are found."""

import random

import pytest

from planner.render.helm.values import put_all
from tests.support.cli import read
from tests.values.charts import BASE, SIDES, only_if, pair, shows

pytestmark = pytest.mark.needs("helm")
GROUPS = "server agent web worker cache proxy store queue".split()
NAMES = "host port level size name zone mode path".split()


class Setting:
    """One of a component's, with the object that shows it."""

    def __init__(self, pick, group, name):
        self.group, self.name = group, name
        self.kind = pick.choice(["text", "text", "number", "switch", "list"])
        own = {"text": f"my-{group}-{name}", "number": pick.randrange(2, 9000), "switch": True}
        self.own = own.get(self.kind, [f"{group}-{name}-{n}" for n in range(2)])
        self.default = {"text": "plain", "number": 1, "switch": False, "list": []}[self.kind]

    def template(self, key):
        value, name = ".Values." + ".".join(key), f"{self.group}-{self.name}"
        if self.kind == "switch":
            return only_if(value, shows(name, v="1"))
        return shows(name, v=f'join "," {value}' if self.kind == "list" else value)


def restructured(pick, groups):
    """Where each block goes, and how the keys in it are renamed. Two blocks may trade places."""
    ways = {}
    for group in groups:
        home = pick.choice([(group,), (f"{group}Config",), ("components", group), (group, "main")])
        ways[group] = (home, pick.choice(["", "", "Value", "Setting"]))
    if pick.random() < 0.5:
        one, other = pick.sample(groups, 2)
        ways[one], ways[other] = ((other,), ""), ((one,), "")
    return ways


@pytest.mark.parametrize("seed", range(8))
def test_the_moves_are_found_again(cli, seed):
    pick = random.Random(seed)
    groups, names = pick.sample(GROUPS, 4), pick.sample(NAMES, 3)
    settings = [Setting(pick, group, name) for group in groups for name in names]
    ways = restructured(pick, groups)

    def old_key(one):
        return one.group, one.name

    def new_key(one):
        home, end = ways[one.group]
        return (*home, one.name + end)

    def side(key):
        defaults = put_all({}, ((key(one), one.default) for one in settings))
        return BASE + "".join(one.template(key(one)) for one in settings), defaults

    own = pick.sample(settings, 7)
    pair(side(old_key), side(new_key), put_all({}, ((old_key(one), one.own) for one in own)))
    cli.run("migrate", *SIDES)
    assert read("values.yaml") == [put_all({}, ((new_key(one), one.own) for one in own))]
