"""Random graphs, first for the solver alone, then as manifests through the command line."""

import networkx as nx
from hypothesis import given
from hypothesis import strategies as st

from planner.analysis.graph.waves import Edge, Node, solve
from tests.support import objects as o
from tests.support.properties import examples

NODES = st.integers(0, 8)
WAVES = st.sampled_from([0, 0, 0, -2, -1, 1, 5])


def impossible(edges):
    """The strict edges that lie on a cycle."""
    graph = nx.DiGraph(edge[:2] for edge in edges)
    return {
        edge for edge in edges if edge.strict and nx.has_path(graph, edge.needed, edge.dependent)
    }


def nodes_at(waves):
    return {n: Node(sorted(set(waves)).index(wave), wave) for n, wave in enumerate(waves)}


@examples(400)
@given(
    st.lists(WAVES, min_size=9, max_size=9),
    st.lists(st.builds(Edge, NODES, NODES, st.booleans(), st.booleans()), max_size=16),
)
def test_waves_meet_every_edge_outside_a_true_cycle(waves, edges):
    edges = [edge for edge in edges if edge.dependent != edge.needed]
    hard = [edge for edge in edges if not edge.soft]
    solved = solve(nodes_at(waves), edges)
    for edge in hard:
        assert (
            solved[edge.needed] + (edge.strict and edge not in impossible(hard))
            <= solved[edge.dependent]
        )
    assert solve(nodes_at(list(solved.values())), hard) == solved


@st.composite
def applications(draw):
    """Up to eight objects that need each other at random, in random waves and phases."""
    size = draw(st.integers(2, 8))
    kinds = draw(
        st.lists(
            st.sampled_from(["issuer", "certificate", "secret", "job", "deployment"]),
            min_size=size,
            max_size=size,
        )
    )

    def one_of(*wanted):
        return draw(
            st.sampled_from([f"n{n}" for n, kind in enumerate(kinds) if kind in wanted] or ["own"])
        )

    found = []
    for number, kind in enumerate(kinds):
        name, secret = f"n{number}", one_of("certificate", "secret")
        call = {"args": [f"http://{one_of('deployment')}:80"]} if draw(st.booleans()) else {}
        body = {
            "issuer": o.issuer(name, secret if draw(st.booleans()) else None),
            "certificate": o.certificate(name, one_of("issuer")),
            "secret": o.secret(name, a="b"),
            "job": o.job(name, call, **o.mounts(secret)),
            "deployment": o.deployment(name, **o.mounts(secret)),
        }[kind]
        phase = draw(
            st.sampled_from(
                [None, "PreSync", "Sync", "PostSync"]
                if kind == "job"
                else [None] * 5 + ["PreSync", "PostSync"]
            )
        )
        found.append(o.wave(o.hook(body, phase) if phase else body, draw(WAVES)))
        found += [o.service(name)] * (kind == "deployment")
    return found


@examples(150)
@given(objects=applications(), data=st.data())
def test_patches_cure_the_order_once_and_for_all(cli, objects, data):
    plan = cli.plan([], objects)
    shuffled = cli.plan([], data.draw(st.permutations(objects)))
    for finding in (*plan["findings"], *shuffled["findings"]):
        finding["location"].pop("line")
    assert shuffled == plan
    patched = [
        o.noted(body, plan.patches.get(f"{body['kind']}/{body['metadata']['name']}", {}))
        for body in objects
    ]
    again = cli.plan([], patched)
    assert again["patches"] == []
    edges = [
        Edge(e["resource"], e["needs"], e["order"] == "before")
        for e in plan["dependencies"]
        if e["order"] != "none"
    ]
    rules = {rule for _, rule, _ in again.alarms}
    assert ("dependency-cycle" in rules) == bool(impossible(edges))
    if not impossible(edges):
        assert not rules
        place = {key: n for n, wave in enumerate(plan["waves"]) for key in wave["resources"]}
        assert not plan["patches"] or all(
            place[e.needed] + e.strict <= place[e.dependent] for e in edges
        )
