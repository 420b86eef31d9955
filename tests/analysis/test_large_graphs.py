"""Where many objects need the same many others, edges are left out and the plan stays the same."""

import pytest

from planner.analysis.graph import edge_groups
from tests.benchmarks import shapes
from tests.support import objects as o


def admitted_too_early():
    """Ten webhooks, with back ends in two waves, come after the Widgets that they must admit."""
    new = [o.crd(), *(o.wave(o.widget(name), n % 3) for n, name in enumerate(shapes.names(12)))]
    for number, name in enumerate(shapes.names(10, "check")):
        workload, *rest = shapes.webhook_with_back_end(name, "widgets", "example.com")
        new += [o.wave(workload, 1 + number % 2), *rest]
    return [o.crd()], new


def in_a_cycle():
    """Every webhook must admit the last Issuer, which signs the CA of the last webhook."""
    new = [o.issuer(name) for name in shapes.names(6)]
    for name in shapes.names(10, "check"):
        *back_end, webhook = shapes.webhook_with_back_end(name, "issuers", "cert-manager.io")
        new += [*back_end, o.noted(webhook, {"cert-manager.io/inject-ca-from": f"demo/{name}"})]
        new.append(o.certificate(name, "part5" if name == "check9" else "elsewhere"))
    return [], new


def late_bindings():
    old, new = shapes.bindings_and_roles(12)
    late = [o.wave(one, 2) if one["kind"] == "ClusterRoleBinding" else one for one in new]
    return [one for one in old if one["kind"] == "ServiceAccount"], late


def one_release():
    old = [shapes.server(name) for name in shapes.names(12)]
    new = [shapes.server(name, "app:2") for name in shapes.names(12)]
    container = {"image": "app:2", "command": ["alembic", "upgrade"]}
    return old, new + [o.job(name, container) for name in shapes.names(4, "job")]


@pytest.mark.parametrize(
    "sides",
    [
        admitted_too_early(),
        in_a_cycle(),
        late_bindings(),
        one_release(),
        shapes.webhooks_and_objects(90),
        shapes.secret_writers(12),
        shapes.controllers(12),
        ([], shapes.one_service(12)[1]),
    ],
)
def test_a_hub_changes_nothing(cli, monkeypatch, sides):
    monkeypatch.setattr(edge_groups, "MOST_PAIRS", 10**9)
    whole = cli.plan(*sides, "--always-waves")
    monkeypatch.setattr(edge_groups, "MOST_PAIRS", 1)
    hubs, original = [], edge_groups.EdgeGroups.restore_cycles

    def watched(self, edges):
        hubs.append(self.left_some_out)
        return original(self, edges)

    monkeypatch.setattr(edge_groups.EdgeGroups, "restore_cycles", watched)
    assert cli.plan(*sides, "--always-waves") == whole
    assert any(hubs)


def test_a_cycle_through_a_hub_is_found(cli, monkeypatch):
    monkeypatch.setattr(edge_groups, "MOST_PAIRS", 1)
    assert "Issuer demo/part5" in cli.plan(*in_a_cycle()).finding("dependency-cycle")["evidence"]


@pytest.mark.parametrize("name", shapes.SHAPES)
def test_each_shape_is_a_valid_upgrade(cli, name):
    old, new, *live = map(list, shapes.SHAPES[name](10))
    plan = cli.plan(old, new, live=live[0] if live else None)
    assert plan["changes"]
    assert "invalid-resource" not in {rule for _, rule, _ in plan.alarms}
