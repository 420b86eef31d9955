"""What a real registry says of the two images."""

from functools import partial

import pytest

from tests.support import objects as o
from tests.support.cli import ROOT, write
from tests.support.servers import Files, serving
from tests.support.upstream import push

pytestmark = pytest.mark.needs("docker-registry")
DATA = {"volumeMounts": [{"name": "data", "mountPath": "/data"}]}
CLAIM = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}
PROBE = {"readinessProbe": {"tcpSocket": {"port": 80}}}
PORTS = [{"ExposedPorts": {f"{port}/tcp": {}}} for port in (80, 8080)]


def sides(host, container=None, **pod):
    return [
        [o.deployment(container={"image": f"{host}/web:{tag}", **(container or {})}, **pod)]
        for tag in "12"
    ]


def alarms(plan):
    return {found[:2] for found in plan.alarms}


@pytest.mark.parametrize(
    ("old", "new", "container", "pod", "severity"),
    [
        (
            {"User": "1000"},
            {"User": "app"},
            {},
            {"securityContext": {"runAsNonRoot": True}},
            "blocker",
        ),
        (
            {"User": "1000"},
            {},
            {},
            {"securityContext": {"runAsNonRoot": True, "runAsUser": 1}},
            None,
        ),
        ({}, {"User": "1000"}, DATA, CLAIM, "warning"),
        ({}, {"User": "1000"}, DATA, {**CLAIM, "securityContext": {"fsGroup": 1}}, None),
        ({}, {"User": "1000"}, {}, {}, None),
        (*PORTS, PROBE, {}, "warning"),
        (*PORTS, {**PROBE, "args": ["--port=80"]}, {}, None),
        (*PORTS, {}, {}, None),
        ({}, {"Entrypoint": ["web"]}, {"args": ["web", "serve"]}, {}, "warning"),
        (
            {"Entrypoint": ["/web"]},
            {"Entrypoint": ["/bin/web"]},
            {"command": ["/web"]},
            {},
            "warning",
        ),
        ({"Entrypoint": ["/web"]}, {"Entrypoint": ["/bin/web"]}, {"args": ["serve"]}, {}, None),
        ({"Volumes": {"/data": {}}}, {"Volumes": {"/var/web": {}}}, DATA, CLAIM, "warning"),
        ({"Volumes": {"/data": {}}}, {"Volumes": {"/data/2": {}}}, DATA, CLAIM, None),
    ],
)
def test_a_change_inside_the_image(cli, host, old, new, container, pod, severity):
    push(host, "web:1", **old)
    push(host, "web:2", **new)
    plan = cli.plan(*sides(host, container, **pod), "--online")
    assert {level for level, rule in alarms(plan) if rule == "image-changed"} == {severity} - {None}


def test_a_port_that_a_service_uses(cli, host):
    for tag, config in zip("12", PORTS, strict=True):
        push(host, f"web:{tag}", **config)
    plan = cli.plan(*([*side, o.service()] for side in sides(host)), "--online")
    assert alarms(plan) == {("warning", "image-changed")}


@pytest.mark.parametrize(
    ("architecture", "pod", "severity"),
    [
        (None, {}, "warning"),
        ("arm64", {}, "blocker"),
        ("amd64", {}, None),
        (None, {"nodeSelector": {"kubernetes.io/arch": "arm64"}}, "blocker"),
        (None, {"nodeSelector": {"kubernetes.io/arch": "amd64"}}, None),
    ],
)
def test_a_lost_platform(cli, host, architecture, pod, severity):
    push(host, "web:1", ("amd64", "arm64"))
    push(host, "web:2")
    node = o.changed(
        o.thing("v1", "Node", "one"), metadata__labels={"kubernetes.io/arch": architecture}
    )
    plan = cli.plan(*sides(host, **pod), "--online", live=[node] if architecture else None)
    assert alarms(plan) == ({(severity, "image-missing")} if severity else set())


def test_an_image_that_is_pushed_after_the_first_plan(cli, host):
    push(host, "web:1")
    assert cli.plan(*sides(host), "--online")["verdict"] == "blocked"
    assert cli.plan(*sides(host, {"imagePullPolicy": "Never"}), "--online")["verdict"] == "safe"
    push(host, "web:2")
    assert cli.plan(*sides(host), "--online")["findings"] == []


def test_an_old_image_that_is_gone(cli, host):
    push(host, "web:2")
    plan = cli.plan(*sides(host), "--online")
    assert (plan["verdict"], plan["rollback"]["verdict"]) == ("safe", "blocked")


@pytest.mark.parametrize("login", [None, "Basic other"])
def test_a_refusal_or_a_bare_404_proves_nothing(cli, online, tmp_path, login):
    with serving(partial(Files, directory=str(tmp_path))) as server:
        server.login = login
        plan = cli.plan(*sides(server.url.removeprefix("http://")), "--online")
    assert {(f["severity"], f["rule"]) for f in plan["findings"]} == {("note", "lookup-failed")}


def test_when_look_ups_are_on(repo, cli, host, monkeypatch):
    push(host, "web:1")
    old, new = sides(host)
    assert cli.plan(old, new)["verdict"] == "safe"
    assert "not both" in cli.error("plan", *cli.inputs(old, new), "--online", "--offline")
    assert cli.plan(old, new, app=repo.app("web", old))["verdict"] == "safe"
    repo.branch()
    write("web/all.yaml", new)
    assert repo.report()["verdict"] == "blocked" and repo.report("--offline")["verdict"] == "safe"
    monkeypatch.setenv("PLANNER_OFFLINE", "1")
    assert repo.report("--online")["verdict"] == "safe"


def test_a_failed_look_up_stands_beside_the_verdict(repo, online):
    old, new = sides("127.0.0.1:1")
    repo.app("web", old)
    repo.branch()
    write("web/all.yaml", new)
    first, _, second, *_ = repo.run("--fail-on=warning").stdout.splitlines()
    assert first.startswith("✅") and "not all could be looked up" in first
    assert "127.0.0.1:1 cannot be reached" in second


@pytest.mark.parametrize("words", [[], ["--online"]])
def test_a_catalog_on_the_disk_is_a_local_path(cli, online, words):
    home = ROOT / "examples/pantry"
    given = (f"--source={home}/catalog.yaml", f"--subscription={home}/subscription.yaml")
    found = cli.json(*given, "--to=latest", *words)["findings"]
    assert ("lookup-failed" in [finding["rule"] for finding in found]) == bool(words)
