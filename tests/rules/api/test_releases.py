"""Kinds, fields and values are judged by the cluster's release of Kubernetes."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from planner.kube import builtin, kinds
from planner.rehearsal.control_plane import control_plane
from tests.differential.comparison import compare
from tests.support import builtin_table
from tests.support import objects as o
from tests.support.cli import write
from tests.support.gitops import findings
from tests.support.servers import chart

KEEP = o.config_map(a="b")
SSA = o.application(options=["ServerSideApply=true"])
SIDECAR = {"name": "proxy", "image": "proxy:1", "restartPolicy": "Always"}
CLOSE = o.service(trafficDistribution="PreferClose")
CRON = {"schedule": "CRON_TZ=UTC 0 1 * * *", "jobTemplate": {"spec": o.job()["spec"]}}
BY_IP = o.crd({"x-kubernetes-validations": [{"rule": "isIP(self.address)"}]})


def alarms(cli, body, minor, **more):
    plan = cli.plan([KEEP], [KEEP, body], f"--kube-version=1.{minor}", **more)
    return {alarm[:2] for alarm in plan.alarms}


def pod(**container):
    return o.deployment(container=container)


INVALID, DROPPED = ("blocker", "invalid-resource"), ("warning", "apply-diverges")
REMOVED = ("blocker", "api-removed")


@pytest.mark.parametrize(
    ("body", "bad", "good", "alarm"),
    [
        (pod(lifecycle={"preStop": {"sleep": {"seconds": 5}}}), 29, 30, INVALID),
        (pod(lifecycle={"preStop": {"sleep": {"seconds": 0}}}), 32, 33, INVALID),
        (pod(env=[{"name": "Logging:Level", "value": "a"}]), 31, 32, INVALID),
        (o.deployment(initContainers=[SIDECAR]), 28, 29, ("blocker", "apply-diverges")),
        (o.deployment(hostUsers=False), 32, 33, DROPPED),
        (o.claim(accessModes=["ReadWriteOncePod"]), 26, 27, INVALID),
        (CLOSE, 30, 31, DROPPED),
        (o.service(trafficDistribution="PreferSameNode"), 33, 34, INVALID),
        (o.service("3d-web"), 35, 36, INVALID),
        (o.service(externalIPs=["010.0.0.1"]), 36, 35, INVALID),
        (o.thing("batch/v1", "CronJob", "nightly", spec=CRON), 29, 28, INVALID),
        (BY_IP, 30, 31, INVALID),
        (o.thing("networking.k8s.io/v1", "ServiceCIDR", "more"), 32, 33, REMOVED),
        (o.changed(o.autoscaler(), apiVersion="autoscaling/v2beta2"), 26, 25, REMOVED),
        (
            o.deployment(volumes=[{"name": "code", "gitRepo": {"repository": "a"}}]),
            33,
            32,
            ("warning", "api-removed"),
        ),
    ],
)
def test_what_one_release_takes_and_its_neighbour_does_not(cli, body, bad, good, alarm):
    assert alarms(cli, body, bad) == {alarm}
    assert alarms(cli, body, good) == set()


def test_server_side_apply_refuses_an_unknown_field_and_drops_one_that_is_off(cli):
    assert alarms(cli, CLOSE, 29, app=SSA) == {INVALID}
    assert alarms(cli, CLOSE, 30, app=SSA) == {DROPPED}
    plan = cli.plan([KEEP], [KEEP, CLOSE], "--kube-version=1.29", app=SSA)
    assert "needs Kubernetes 1.31" in str(plan.finding("invalid-resource"))


@pytest.mark.parametrize("app", [None, SSA])
def test_an_unknown_field_is_a_note_on_a_release_after_the_table(cli, app):
    body = o.service(unheardOf=True)
    assert alarms(cli, body, builtin.MINOR, app=app)
    plan = cli.plan([KEEP], [KEEP, body], f"--kube-version=1.{builtin.MINOR + 1}", app=app)
    assert not plan.alarms and plan.finding("apply-diverges")["severity"] == "note"


def test_a_field_that_is_dropped_changes_no_job(cli):
    new = o.job(container={"restartPolicy": "Never"})
    rules = [
        {rule for _, rule, _ in cli.plan([o.job()], [new], f"--kube-version=1.{minor}").alarms}
        for minor in (34, 35)
    ]
    assert rules == [{"apply-diverges"}, {"immutable-field"}]


def test_an_older_server_takes_a_stateful_set_and_refuses_its_pods(cli):
    body = o.changed(o.stateful_set(), spec__template__spec__containers__0__image="")
    said = [
        str(cli.plan([KEEP], [KEEP, body], f"--kube-version=1.{minor}").finding("invalid-resource"))
        for minor in (33, 34)
    ]
    assert ["pods refused" in text for text in said] == [True, False]


@pytest.mark.parametrize(
    ("label", "value", "is_refused"),
    [
        ("enforce-version", "1.29", True),
        ("enforce-version", "v1.29", False),
        ("warn", "strict", True),
        ("enforced", "baseline", True),
        ("audit", "baseline", False),
    ],
)
def test_the_labels_of_pod_security(cli, label, value, is_refused):
    labels = {f"pod-security.kubernetes.io/{label}": value}
    body = o.changed(o.namespace("shop"), metadata__labels=labels)
    assert (alarms(cli, body, 34) == {INVALID}) == is_refused


@pytest.mark.parametrize(
    ("block", "is_refused"),
    [
        ({"cidr": "10.0.0.1"}, True),
        ({"cidr": "10.0.0.0/8", "except": ["11.0.0.0/16"]}, True),
        ({"cidr": "10.0.0.0/8", "except": ["10.1.0.0/16"]}, False),
    ],
)
def test_an_address_block(cli, block, is_refused):
    spec = {"podSelector": {}, "ingress": [{"from": [{"ipBlock": block}]}]}
    body = o.thing("networking.k8s.io/v1", "NetworkPolicy", "p", spec=spec)
    assert (alarms(cli, body, 34) == {INVALID}) == is_refused


@pytest.mark.needs("helm")
@pytest.mark.parametrize(("minor", "has"), [(35, "false"), (36, "true")])
def test_a_chart_sees_the_apis_of_its_release(cli, minor, has):
    api = f"{kinds.ADMISSION}/v1/MutatingAdmissionPolicy"
    name = f"has-{{{{ .Capabilities.APIVersions.Has `{api}` }}}}"
    chart("web", "1.0.0", f"{{apiVersion: v1, kind: ConfigMap, metadata: {{name: '{name}'}}}}")
    plan = cli.json("--from", write("none.yaml", ""), "--to=web", f"--kube-version=1.{minor}")
    assert plan["changes"][0]["resource"].endswith(f"/has-{has}")


def guarded(**more):
    labels = {
        f"pod-security.kubernetes.io/{k}": v for k, v in {"enforce": "baseline", **more}.items()
    }
    probe = {"httpGet": {"host": "127.0.0.1", "port": 80}}
    return [o.changed(o.namespace("demo"), metadata__labels=labels), pod(livenessProbe=probe)]


@pytest.mark.parametrize(
    ("objects", "start", "rules"),
    [
        (guarded(), 33, {"pod-security-rejected"}),
        (guarded(**{"enforce-version": "v1.33"}), 33, set()),
        (
            [o.thing(f"{kinds.ADMISSION}/v1beta1", "ValidatingAdmissionPolicy", "p")],
            33,
            {REMOVED[1]},
        ),
        ([o.thing(f"{kinds.ADMISSION}/v1beta1", "ValidatingAdmissionPolicy", "p")], 32, set()),
        (
            [o.deployment(resourceClaims=[{"name": "a", "source": {"resourceClaimName": "a"}}])],
            30,
            set(),
        ),
    ],
)
def test_an_upgrade_of_the_cluster(cli, repo, objects, start, rules):
    repo.app("shop", objects)
    repo.branch()
    versions = (f"--from-kube-version=1.{start}", f"--kube-version=1.{start + 1}")
    report = json.loads(cli.run("check", *versions, "--format=json", code=None).stdout)
    assert {rule for _, severity, rule, _ in findings(report) if severity != "note"} == rules


@pytest.fixture(params=["kube-apiserver-1.29", "kube-apiserver"])
def server(request, tmp_path, monkeypatch):
    (tmp_path / "kube-apiserver").symlink_to(shutil.which(request.param))
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")


on_servers = pytest.mark.needs("etcd", "kubectl", "kube-apiserver", "kube-apiserver-1.29")


@on_servers
def test_the_table_has_what_a_real_server_serves(server):
    with control_plane(controllers=False) as plane:
        minor = int(plane.http.get("/version").json()["gitVersion"].split(".")[1])
        served, types = builtin_table.from_server(plane)
        metrics = plane.http.get("/metrics").text
    apis = {
        f"{key.partition('/')[0]}/{version}/{key.partition('/')[2]}".lstrip("/")
        for key, entry in served.items()
        for version in entry["versions"]
    }
    assert apis == {api for api in kinds.served_api_versions(minor) if re.search("/[A-Z]", api)}
    for name, fields in types.items():
        own = builtin.type_named(name)
        known = (
            f for f in own.fields if f not in own.histories or own.histories[f][0].holds(minor)
        )
        assert set(known) == set(fields), name
    gates = re.findall(r'kubernetes_feature_enabled\{name="(\w+)".*\} (.)', metrics)
    table = json.loads(builtin_table.TABLE.read_bytes())["features"]
    wrong = [n for n, on in gates if n in table and builtin.has_feature(n, minor) != (on == "1")]
    assert len(gates) > 100 and wrong == []


@on_servers
@pytest.mark.parametrize("server", ["kube-apiserver-1.29"], indirect=True)
def test_the_planner_agrees_with_an_older_server(server):
    tally = compare(200)
    assert (tally.minor, tally.false_blockers, tally.wrong_fields) == (29, [], set())
    assert tally.counts["refused"] > 70 and tally.missed == []


def checkout(folder, fields, is_on):
    """Of a Kubernetes that has one kind, and a gate for its field `b`."""
    about = {"x-kubernetes-group-version-kind": [{"group": "", "version": "v1", "kind": "Jar"}]}
    properties = {name: {"type": "string"} for name in fields}
    post = {"x-kubernetes-group-version-kind": about["x-kubernetes-group-version-kind"][0]}
    schema = {
        "definitions": {"io.k8s.api.core.v1.Jar": {**about, "properties": properties}},
        "paths": {"/api/v1/namespaces/{namespace}/jars": {"post": post}},
    }
    write(f"{folder}/api/openapi-spec/swagger.json", json.dumps(schema))
    write(f"{folder}/pkg/features/kube_features.go", f"\tLids: {{Default: {is_on}}},\n")
    source = 'type Jar struct {\n\t// +featureGate=Lids\n\tB string `json:"b"`\n}\n'
    write(f"{folder}/staging/src/k8s.io/api/core/v1/types.go", source)
    return Path(folder)


def test_a_new_release_adds_only_its_differences(cli):
    table = builtin_table.empty(90)
    for minor, fields, is_on in ((90, "ac", "false"), (91, "abc", "false"), (92, "ab", "true")):
        builtin_table.add(table, minor, checkout(f"v{minor}", fields, is_on))
    assert json.loads(builtin_table.as_text(table)) == table
    assert table["known"] == {"core.v1.Jar.b": [91], "core.v1.Jar.c": [0, 92]}
    assert (table["kept"], table["served"]) == ({"core.v1.Jar.b": [92]}, {})
