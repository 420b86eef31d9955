"""A pull request is judged against the other Applications of its cluster."""

import pytest

from tests.support import objects as o
from tests.support.cli import write
from tests.support.gitops import findings
from tests.support.servers import chart

KEEP = o.config_map("keep")
RULE = "breaks-other-application"
OTHER_CLUSTER = {"server": "https://west.example.com", "namespace": "demo"}


def sized(most):
    return o.crd({"type": "object", "properties": {"size": {"type": "integer", "maximum": most}}})


def broken(repo, old, new, used, **shop):
    repo.app("platform", [KEEP, *old])
    repo.app("shop", used, **shop)
    repo.branch()
    write("platform/all.yaml", [KEEP, *new])
    return repo.report()


CALLER = o.deployment(container={"env": [{"name": "DB_URL", "value": "http://db.demo.svc"}]})


@pytest.mark.parametrize(
    ("old", "new", "user"),
    [
        ([o.crd(versions=("v1", "v2"), storage="v2")], [o.crd(versions=("v2",))], o.widget()),
        ([sized(10)], [sized(5)], o.widget(size=7)),
        ([o.issuer("ca")], [], o.certificate("web", "ca")),
        ([o.storage_class()], [], o.claim(storageClassName="fast")),
        ([o.secret(password="a")], [], o.deployment(container=o.reads("creds"))),
        ([o.service("db")], [], o.ingress(to="db")),
        ([o.service("db")], [], CALLER),
    ],
)
@pytest.mark.parametrize("is_elsewhere", [False, True])
def test_what_another_application_relies_on(repo, old, new, user, is_elsewhere):
    report = broken(
        repo, old, new, [user], **({"destination": OTHER_CLUSTER} if is_elsewhere else {})
    )
    named = {found for found in findings(report) if found[1:3] == ("blocker", RULE)}
    expected = ("platform", "blocker", RULE, f"{user['kind']}/{user['metadata']['name']}")
    assert named == (set() if is_elsewhere else {expected})
    assert ("in Application `shop`" in str(report)) is not is_elsewhere


def test_a_tightened_schema_that_hurts_nothing_is_a_note(repo):
    report = broken(repo, [sized(10)], [sized(5)], [o.widget(size=3), o.widget("b", size=4)])
    assert {found[1:3] for found in findings(report)} == {("note", "crd-schema-breaking")}
    assert "Checked 2 `Widget` objects in 1 other Application." in str(report)


@pytest.mark.needs("helm")
def test_it_stays_a_warning_if_another_application_does_not_render(repo):
    chart("blog", "1.0.0", "kind: Widget {{ if }}")
    repo.app("blog")
    report = broken(repo, [sized(10)], [sized(5)], [KEEP])
    assert report["verdict"] == "review" and "`blog` did not render" in str(report)


def test_the_other_application_is_judged_as_it_will_be(repo):
    repo.app("platform", [KEEP, o.secret(password="a")])
    repo.app("shop", [o.deployment(container=o.reads("creds"))])
    repo.branch()
    write("platform/all.yaml", [KEEP])
    write("shop/all.yaml", [o.deployment()])
    assert findings(repo.report()) == {
        ("platform", "note", RULE, "Secret/creds"),
        ("platform", "warning", "application-order", "Secret/creds"),
    }


@pytest.mark.needs("helm")
@pytest.mark.parametrize(("gone", "renders"), [(o.secret(), 1), (o.autoscaler(), 0)])
def test_only_those_that_can_matter_are_rendered(repo, gone, renders):
    for name, namespace in (("near", "demo"), ("far", "other")):
        chart(name, "1.0.0", [o.account(name)], name=name)
        repo.app(name, destination={"name": "in-cluster", "namespace": namespace})
    repo.app("platform", [KEEP, gone])
    repo.branch()
    write("platform/all.yaml", [KEEP])
    assert repo.run("--debug").stderr.count("helm template") == renders


def test_environments_that_share_names_are_different_clusters(repo):
    for env in ("dev", "prod"):
        repo.app("platform", None, o.folder_source(f"{env}-platform"), f"{env}/platform.yaml")
        repo.app("shop", None, o.folder_source(f"{env}-shop"), f"{env}/shop.yaml")
        write(f"{env}-platform/all.yaml", [KEEP, o.secret(password="a")])
    write("dev-shop/all.yaml", [o.deployment()])
    write("prod-shop/all.yaml", [o.deployment(container=o.reads("creds"))])
    repo.branch()
    write("dev-platform/all.yaml", [KEEP])
    assert repo.report()["verdict"] == "safe"


def test_an_object_of_an_unchanged_application_fails_a_sync_that_forbids_sharing(repo):
    repo.app("platform", [o.account()])
    repo.app("shop", [KEEP], options=["FailOnSharedResource=true"])
    repo.branch()
    write("shop/all.yaml", [KEEP, o.account()])
    assert findings(repo.report()) == {("shop", "blocker", "shared-resource", "ServiceAccount/web")}


def labelled(body, **labels):
    return o.changed(body, metadata__labels=labels)


def with_port(number):
    return o.deployment(container={"ports": [{"name": f"p{number}", "containerPort": number}]})


ROLE = o.thing("rbac.authorization.k8s.io/v1", "ClusterRole", "reader", rules=[])
MOUNTS_DATA = o.deployment(volumes=[{"name": "a", "persistentVolumeClaim": {"claimName": "data"}}])
MONITOR = o.thing(
    "monitoring.coreos.com/v1",
    "ServiceMonitor",
    "db",
    spec={"selector": {"matchLabels": {"team": "data"}}, "endpoints": [{}]},
)
DATABASE = o.service("db")
#: What one Application has, and then has; what of another that breaks; and something that stays.
TAKEN_AWAY = {
    "a-role": ([ROLE], [], o.binding(role="reader"), o.binding()),
    "a-claim": ([o.claim()], [], MOUNTS_DATA, o.deployment()),
    "a-scale-target": ([o.deployment()], [], o.autoscaler(), o.autoscaler("api")),
    "a-key": (
        [o.secret(password="a", user="b")],
        [o.secret(user="b")],
        o.deployment(container=o.reads("creds")),
        o.deployment(container=o.reads("creds", "user")),
    ),
    "a-port": (
        [DATABASE],
        [o.service("db", ports=[{"port": 81}])],
        o.ingress(to="db"),
        o.ingress(to="api"),
    ),
    "a-port-of-the-pods": (
        [with_port(80)],
        [with_port(81)],
        o.service(ports=[{"port": 80, "targetPort": "p80"}]),
        o.service(app="api"),
    ),
    "the-pods-of-a-service": ([o.deployment()], [], o.service(), o.service(app="api")),
    "a-label": (
        [labelled(DATABASE, team="data")],
        [labelled(DATABASE, team="core")],
        MONITOR,
        o.changed(MONITOR, spec__selector={}),
    ),
    "a-namespace": (
        [o.namespace("demo")],
        [],
        o.account(),
        o.changed(o.account(), metadata__namespace="other"),
    ),
}


@pytest.mark.parametrize("name", TAKEN_AWAY)
@pytest.mark.parametrize("relies", [True, False])
def test_every_kind_of_reference(repo, name, relies):
    old, new, user, other = TAKEN_AWAY[name]
    report = broken(repo, old, new, [user if relies else other])
    named = {f[3] for f in findings(report) if f[2] == RULE and f[1] != "note"}
    assert named == ({f"{user['kind']}/{user['metadata']['name']}"} if relies else set())


@pytest.mark.parametrize("name", TAKEN_AWAY)
def test_what_both_change_gets_an_order(repo, name):
    old, new, user, other = TAKEN_AWAY[name]
    repo.app("platform", [KEEP, *old])
    repo.app("shop", [user])
    repo.branch()
    write("platform/all.yaml", [KEEP, *new])
    write("shop/all.yaml", [other])
    report = repo.report()
    alarms = {f[:3] for f in findings(report) if f[1] != "note"}
    assert ("platform", "warning", "application-order") in alarms
    assert RULE not in {rule for *_, rule in alarms}
    assert "Sync Application `shop` first" in str(report)


def test_no_order_is_given_where_each_needs_the_other(repo):
    repo.app("platform", [KEEP, DATABASE])
    repo.app("shop", [o.ingress(to="db")])
    repo.branch()
    write("platform/all.yaml", [KEEP, o.service("store")])
    write("shop/all.yaml", [o.ingress(to="store")])
    report = str(repo.report())
    assert "Keep both the old and the new" in report
    assert "Sync Application `shop` first" not in report


@pytest.mark.parametrize(("allowed", "is_cut"), [([80], True), ([80, 81], False)])
def test_a_port_that_moves_from_under_another_applications_policy(repo, allowed, is_cut):
    def serving(port):
        return [with_port(port), o.service(ports=[{"port": 80, "targetPort": port}]), o.ingress()]

    spec = {"podSelector": {}, "ingress": [{"ports": [{"port": port} for port in allowed]}]}
    policy = o.thing("networking.k8s.io/v1", "NetworkPolicy", "only-web", spec=spec)
    assert ("only-web" in str(broken(repo, serving(80), serving(81), [policy]))) is is_cut


def test_a_dropped_crd_names_the_other_applications_objects(repo):
    report = str(broken(repo, [o.crd()], [], [o.widget()]))
    assert "That leaves `Widget demo/widget` of Application `shop`" in report
