"""Among many Applications, each is still judged beside those that it bears on."""

import pytest

from tests.support import objects as o
from tests.support.cli import write
from tests.support.gitops import findings


def at(namespace, *objects):
    return [o.changed(one, metadata__namespace=namespace) for one in objects]


def caller(url):
    return o.deployment(container={"env": [{"name": "API_URL", "value": url}]})


ROLE = o.thing("rbac.authorization.k8s.io/v1", "ClusterRole", "reader", rules=[])
BINDING = o.changed(o.binding("web"), roleRef={"kind": "ClusterRole", "name": "reader"})
PAIRS = {
    "a Secret in one namespace": (
        at("a", o.secret()),
        at("a", o.deployment(container=o.reads("creds"))),
    ),
    "a Service in another": (at("a", o.service("api")), at("b", caller("http://api.a.svc:80"))),
    "a ClusterRole": ([ROLE], at("b", o.account(), BINDING)),
    "a CRD": ([o.crd()], at("b", o.widget())),
}


@pytest.mark.parametrize("pair", PAIRS)
def test_bystanders_change_nothing(repo, pair):
    """Above a few Applications, not every pair of them is looked at."""

    def found(names):
        for name, objects in {"giver": [], "taker": needs, **dict.fromkeys(names, ())}.items():
            write(f"{name}/all.yaml", [*objects, *at(name, o.config_map(name, size="2"))])
        return findings(repo.report(code=None))

    gives, needs = PAIRS[pair]
    others = [f"other{number}" for number in range(10)]
    for name, objects in {"giver": gives, "taker": needs, **dict.fromkeys(others, ())}.items():
        repo.app(name, [*objects, *at(name, o.config_map(name, size="1"))])
    repo.branch()
    among_few = found([])
    assert any(severity != "note" for _, severity, *_ in among_few)
    assert found(others) == among_few
