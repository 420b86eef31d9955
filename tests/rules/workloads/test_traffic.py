"""`traffic-blocked`, `selector-lost`, `downtime`, and ports that move from under a Service."""

import pytest

from tests.rules.workloads.building import (
    TEMPLATE_LABELS,
    env,
    found,
    front,
    labelled,
    pods_of,
    policy,
    server,
)
from tests.support import objects as o
from tests.support.objects import changed

BLOCKED, LOST = "traffic-blocked", "selector-lost"
APP = [server(), front()]
CLIENT = o.deployment("client", env(API_URL="http://web:80"))
WARNED = {"Deployment/web": "warning"}
MONITORING = {"namespaceSelector": {"matchLabels": {"team": "metrics"}}}


def admits(*peers, port=8080):
    return policy(ingress=[{"ports": [{"port": port}], "from": list(peers)}])


def monitor(app="web", **spec):
    body = {"selector": {"matchLabels": {"app": app}}, "endpoints": [{"port": "http"}], **spec}
    return o.thing("monitoring.coreos.com/v1", "ServiceMonitor", "web", spec=body)


def test_the_first_policy_says_what_stays_open(cli):
    plan = cli.plan([*APP, CLIENT], [*APP, CLIENT, admits(pods_of("client"))])
    assert found(plan, BLOCKED) == {"Deployment/web": "note"}
    assert "port `8080` from pods with `app=client`" in plan.finding(BLOCKED)["evidence"]
    assert not cli.plan(APP, [*APP, admits()]).alarms
    assert found(cli.plan(APP, [*APP, policy(ingress=[{}])]), BLOCKED) == {}
    assert not cli.plan([], [*APP, policy()]).alarms


@pytest.mark.parametrize(
    ("beside", "new", "says"),
    [
        ([], policy(), "Port 8080 is shut"),
        ([], admits(port=80), "Port 8080 is shut"),
        ([], admits(MONITORING), "not all of its clients are known"),
        ([CLIENT], admits(pods_of("web")), "shuts out `Deployment demo/client`"),
        ([o.ingress()], admits(pods_of("web")), "the ingress controller"),
        ([o.webhook(to="web")], admits({"podSelector": {}}), "the API server"),
        ([monitor(selector={})], admits({"podSelector": {}}), "Prometheus"),
        ([o.ingress()], admits(MONITORING), None),
        ([CLIENT], admits({"namespaceSelector": {}}), None),
        ([CLIENT], admits(port="http"), None),
        ([], policy(ingress=[{"ports": [{"port": 8000, "endPort": 8100}]}]), None),
        ([], policy(app="other"), None),
    ],
)
def test_a_new_policy(cli, beside, new, says):
    plan = cli.plan([*APP, *beside], [*APP, *beside, new])
    assert plan.alarms == ({("warning", BLOCKED, "Deployment/web")} if says else set())
    assert not says or says in plan.finding(BLOCKED)["evidence"]


def test_a_changed_policy_is_judged_by_what_it_takes_away(cli):
    wide, narrow = ({"ipBlock": {"cidr": cidr}} for cidr in ("192.0.2.0/24", "192.0.2.0/25"))
    for old, new in (([MONITORING, wide], [wide]), ([wide], [narrow]), ([], [wide])):
        assert found(cli.plan([*APP, admits(*old)], [*APP, admits(*new)]), BLOCKED) == WARNED
        assert not cli.plan([*APP, admits(*new)], [*APP, admits(*old)]).alarms
    shut = [*APP, CLIENT, policy()]
    assert not cli.plan(shut, [server(image="app:2"), *shut[1:]]).alarms


def test_a_port_or_a_label_moves_from_under_a_live_policy(cli):
    moved = [server(port=9090), front()]
    plan = cli.plan(APP, moved, live=[admits()])
    assert "Port 9090, where 8080 moves to, is shut" in plan.finding(BLOCKED)["evidence"]
    assert not cli.plan(APP, moved, live=[admits(port="http")]).alarms
    assert any("may hold the old one" in line for line in cli.plan(APP, moved)["not_checked"])
    renamed = o.deployment("prd-client", env(API_URL="http://web:80"))
    plan = cli.plan([*APP, CLIENT], [*APP, renamed], live=[admits(pods_of("client"))])
    assert found(plan, BLOCKED) == WARNED
    follows = [*APP, renamed, admits(pods_of("prd-client"))]
    assert not cli.plan([*APP, CLIENT, admits(pods_of("client"))], follows).alarms


DNS = {"ports": [{"port": 53, "protocol": "UDP"}]}
TO_WEB = {"to": [pods_of("web")]}


@pytest.mark.parametrize(
    ("rules", "says"),
    [
        ([TO_WEB, {"ports": [{"port": 443}]}], "cannot ask DNS"),
        ([DNS, {"ports": [{"port": 443}, {"port": 80}]}], "cannot reach its port 8080"),
        ([DNS, TO_WEB], "`pay.example.com`"),
        ([DNS, TO_WEB, {"ports": [{"port": 443}]}], None),
    ],
)
def test_egress(cli, rules, says):
    client = o.deployment("client", env(API_URL="http://web", PAY="https://pay.example.com/v1"))
    limits = policy("client", "client", policyTypes=["Egress"], egress=rules)
    plan = cli.plan([*APP, client], [*APP, client, limits])
    assert found(plan, BLOCKED) == {"Deployment/client": "warning" if says else "note"}
    assert not says or says in plan.finding(BLOCKED)["evidence"]


def test_egress_to_the_api_server_and_a_rule_that_goes(cli):
    base = [*o.rights("web", "- pods get"), o.deployment(serviceAccountName="web")]
    only_dns, more = (policy(egress=rules) for rules in ([DNS], [DNS, {"ports": [{"port": 25}]}]))
    assert "API server" in cli.plan(base, [*base, only_dns]).finding(BLOCKED)["evidence"]
    assert "port 25" in cli.plan([*base, more], [*base, only_dns]).finding(BLOCKED)["evidence"]
    assert not cli.plan([*base, only_dns], [*base, more]).alarms


def test_a_port_moves_from_under_a_service(cli):
    plan = cli.plan(*([server(port=port), front(target=8080)] for port in (8080, 9090)))
    assert plan.alarms == {("warning", "dangling-reference", "Service/web")}
    assert not cli.plan(APP, [server(port=9090), front()]).alarms


def tiered(tier, name="web"):
    return changed(server(name), **{TEMPLATE_LABELS: {"app": name, "tier": tier}})


@pytest.mark.parametrize(
    ("api", "kind", "field"),
    [
        ("policy/v1", "PodDisruptionBudget", "selector"),
        ("monitoring.coreos.com/v1", "PodMonitor", "selector"),
        ("networking.k8s.io/v1", "NetworkPolicy", "podSelector"),
    ],
)
def test_pods_lose_the_label_that_a_live_object_selects(cli, api, kind, field):
    def owner(tier):
        return o.thing(api, kind, "own", spec={field: {"matchLabels": {"tier": tier}}})

    plan = cli.plan([tiered("a")], [tiered("b")], live=[owner("a")])
    assert found(plan, LOST) == {f"{kind}/own": "warning"}
    assert not cli.plan([tiered("a"), owner("a")], [tiered("b"), owner("b")]).alarms
    assert not cli.plan([tiered("a"), owner("a")], [owner("a")]).alarms


def test_a_service_loses_one_of_two_workloads(cli):
    both = changed(front(), spec__selector={"tier": "a"})
    web, canary = tiered("a"), tiered("a", "canary")
    assert found(cli.plan([web, canary, both], [web, canary, front()]), LOST) == {
        "Service/web": "warning"
    }
    worker = changed(canary, spec__template__spec=o.pod_spec({"ports": [{"containerPort": 1}]}))
    assert not cli.plan([web, worker, both], [web, worker, front()]).alarms


def test_a_monitor_in_another_namespace_and_one_that_is_split(cli):
    old, new = ([labelled(front(), app=app)] for app in ("web", "www"))
    theirs = changed(monitor(namespaceSelector={"matchNames": ["demo"]}), metadata__namespace="m")
    assert found(cli.plan(old, new, live=[theirs]), LOST) == {"ServiceMonitor/web": "warning"}
    elsewhere = changed(theirs, spec__namespaceSelector__matchNames=["demo-eu"])
    assert not cli.plan(old, new, live=[elsewhere]).alarms
    services = [*old, labelled(front("api"), app="api")]
    split = [monitor(), changed(monitor("api"), metadata__name="api")]
    assert not cli.plan([*services, monitor(selector={})], [*services, *split]).alarms


def test_a_monitor_that_finds_nothing_is_told_once(cli):
    def rules(*services):
        plan = cli.plan([labelled(front(), app="web"), monitor()], [*services, monitor()])
        return {rule for _, rule, name in plan.alarms if name == "ServiceMonitor/web"}

    assert rules(labelled(front(), app="www")) == {LOST}
    assert rules() == {"dangling-reference"}
    other_port = changed(labelled(front(), app="web"), spec__ports__0__name="metrics")
    assert rules(other_port) == {"dangling-reference"}


def prometheus(**labels):
    spec = {
        "serviceMonitorSelector": {"matchLabels": labels},
        "serviceMonitorNamespaceSelector": {},
    }
    return o.thing("monitoring.coreos.com/v1", "Prometheus", "main", spec=spec)


def test_a_prometheus_selects_less(cli):
    wide, narrow = prometheus(team="a"), prometheus(team="a", release="x")
    theirs = labelled(changed(monitor(), metadata__namespace="shop"), team="a")
    assert "shop/web" in cli.plan([wide], [narrow], live=[theirs]).finding(LOST)["evidence"]
    assert "`--context`" in cli.plan([wide], [narrow]).finding(LOST)["fix"]
    assert not cli.plan([narrow], [wide], live=[theirs]).alarms
    plan = cli.plan([labelled(monitor(), team="a")], [monitor()], live=[wide])
    assert found(plan, LOST) == {"Prometheus/main": "warning"}


def selecting(tier):
    return [tiered(tier), changed(front(), spec__selector={"app": "web", "tier": tier})]


RECREATE = changed(server(image="app:2"), spec__strategy={"type": "Recreate"})
OTHER_NAME = server(container={"ports": [{"name": "web", "containerPort": 8080}]})
RENAMED = changed(server(), metadata__name="prd-web")


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        (selecting("a"), selecting("b"), "`tier=b`, which no running pod has"),
        (APP, [OTHER_NAME, front(target="web")], "to port `web`"),
        ([server(), front(target=8080)], [server(port=9090), front(target=9090)], "`9090`"),
        (APP, [RECREATE, front()], "stops all of its pods"),
        (APP, [changed(server(), spec__replicas=0), front()], "0 replicas"),
        (APP, [RENAMED, front()], "is pruned before"),
        (selecting("a"), [tiered("b"), front()], None),
        ([server(), front(target=8080)], APP, None),
        (
            [changed(RECREATE, spec__template=server()["spec"]["template"]), front()],
            [RECREATE, front()],
            None,
        ),
    ],
)
def test_a_service_without_a_ready_pod(cli, old, new, says):
    plan = cli.plan(old, new)
    assert plan.alarms == ({("warning", "downtime", "Service/web")} if says else set())
    assert not says or says in plan.finding("downtime")["evidence"]


def test_pruning_last_closes_the_gap_of_a_rename(cli):
    assert not cli.plan(
        APP, [RENAMED, front()], app=o.application(options=["PruneLast=true"])
    ).alarms


def test_a_service_port_that_goes(cli):
    two = o.service(ports=[{"name": "http", "port": 80}, {"name": "console", "port": 9001}])
    assert "`9001`" in cli.plan([two], [o.service()]).finding("breaking-rename")["evidence"]
    assert not cli.plan([o.service()], [two]).alarms


def test_a_port_that_pods_drop_beside_one_that_works_is_no_blocker(cli):
    ports = [{"name": name, "containerPort": n} for name, n in (("http", 8080), ("peers", 2888))]
    both = o.service(
        ports=[{"name": n, "port": 80 + len(n), "targetPort": n} for n in ("http", "peers")]
    )
    plan = cli.plan([server(container={"ports": ports}), both], [server(), both])
    assert plan.alarms == {("warning", "dangling-reference", "Service/web")}
