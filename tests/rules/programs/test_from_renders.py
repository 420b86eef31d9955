"""What the two renders and the table say of a program."""

import json

import pytest

from planner.analysis.programs import table
from tests.support import objects as o
from tests.support.cli import write
from tests.support.servers import chart, helm_repository


def bump(cli, old, new, *words, make=o.deployment):
    return cli.plan(*([make(container={"image": image})] for image in (old, new)), *words)


@pytest.mark.parametrize(
    ("old", "new", "step"),
    [
        ("web:1.9.0", "web:2.0.0", "major"),
        ("web:v0.9.1", "ghcr.io/acme/web:v1.0.0", "major"),
        ("node:20-alpine", "node:22-alpine", "major"),
        ("redis:6", "redis:7", "major"),
        ("web:0.9.1", "web:0.10.0", "minor"),
        ("web:2025.12.1", "web:2026.1.0", "minor"),
        ("web:24.12.0", "web:25.1.0", "minor"),
        ("web:25.0.6", "web:26.1.0", "major"),
        ("web:1.2.3", "web:1.2.4-debian", "patch"),
        ("web:v812", "web:v815", "unknown"),
        ("acme/web:812-main", "acme/web:815-main", "unknown"),
        ("web:20251201", "web:20260105", "unknown"),
        ("web:1a2b3c4", "web:2b3c4d5", "unknown"),
        (f"web:1.0@sha256:{'a' * 64}", f"web:1.0@sha256:{'b' * 64}", "unknown"),
        ("web:1.0.0", "other:2.0.0", "unknown"),
    ],
)
def test_the_step_between_two_tags(cli, old, new, step):
    plan = bump(cli, old, new)
    assert [program["step"] for program in plan["programs"]] == [step]
    assert {rule for _, rule, _ in plan.alarms} == ({"major-upgrade"} if step == "major" else set())


def test_a_major_in_a_custom_resource(cli):
    plan = cli.plan([o.widget(image="web:1.0.0")], [o.widget(image="web:2.0.0")])
    assert plan.alarms == {("warning", "major-upgrade", "Widget/widget")}


@pytest.mark.parametrize(
    ("image", "old", "new", "stops"),
    [
        ("longhornio/longhorn-manager", "1.7.2", "1.10.1", "1.8 1.9"),
        ("longhornio/longhorn-manager", "1.9.0", "1.10.1", ""),
        ("external-secrets/external-secrets", "0.19.2", "1.1.0", "0.20 1.0"),
        ("goauthentik/server", "2025.10.1", "2026.2.0", "2025.12"),
        ("goauthentik/server", "2025.12.4", "2026.2.0", ""),
        ("ceph/ceph", "16.2.0", "18.2.0", ""),
        ("ceph/ceph", "16.2.0", "19.2.0", "18"),
        ("elasticsearch", "7.10.2", "8.5.0", "7.17"),
        ("elasticsearch", "7.17.3", "8.5.0", ""),
        ("elasticsearch", "6.8.0", "8.5.0", "7.17"),
        ("immich-server", "1.130.0", "1.135.0", ""),
        ("immich-server", "1.130.0", "1.140.0", "1.132"),
    ],
)
def test_the_versions_to_pass_through(image, old, new, stops):
    was, now = (tuple(map(int, text.split("."))) for text in (old, new))
    assert list(map(table.written, table.path_of(image).passing(was, now))) == stops.split()


def test_every_path_has_a_source_and_is_found_by_its_images():
    assert len(table.paths()) >= 40
    for path in table.paths():
        assert path.source.startswith("https://") and path.advice.endswith(".")
        assert path.skipping in ("allowed", "unsupported", "forbidden")
        assert list(path.series) == sorted(path.series) and list(path.stops) == sorted(path.stops)
        for name in (name for name in path.images if not set(name) & set("(\\")):
            assert table.path_of(f"registry.example.com/{name}") is path
            assert table.path_of(f"{name}-exporter") is None


@pytest.mark.parametrize(
    ("image", "severity"),
    [("longhornio/longhorn-manager", "blocker"), ("cilium/cilium", "warning"), ("acme/web", None)],
)
def test_a_skipped_minor(cli, image, severity):
    plan = bump(cli, f"{image}:v1.8.2", f"{image}:v1.10.1")
    assert plan.alarms == ({(severity, "required-stop", "Deployment/web")} if severity else set())
    assert not bump(cli, f"{image}:v1.8.2", f"{image}:v1.10.1", "--no-guides").alarms


@pytest.mark.needs("helm")
@pytest.mark.parametrize("image", ["longhornio/longhorn-manager", "mirror.example.com/renamed"])
def test_the_stops_are_in_the_charts_numbers(cli, tmp_path_factory, image):
    home, releases = (
        tmp_path_factory.mktemp("charts"),
        {"5.0.0": "1.8.2", "5.1.0": "1.9.0", "5.2.0": "1.9.3", "6.0.0": "1.10.1"},
    )
    charts = [
        chart(
            home / own,
            own,
            [o.deployment(container={"image": f"{image}:v{app}"})],
            name="longhorn",
            appVersion=app,
        )
        for own, app in releases.items()
    ]
    with helm_repository(home / "repository", *charts) as server:
        plan = cli.json(f"--source={server.url}", "--chart=longhorn", "--from=5.0.0", "--to=6.0.0")
    assert "1.9.x" in plan.finding("required-stop")["message"]
    assert plan["hops"] == (["5.2.0", "6.0.0"] if "longhorn" in image else [])


@pytest.mark.parametrize(
    ("image", "old", "new", "verdict"),
    [
        ("hashicorp/vault", "1.19.0", "1.20.1", "review"),
        ("hashicorp/vault", "1.20.0", "1.20.1", "safe"),
        ("grafana/grafana", "12.1.0", "12.3.0", "safe"),
        ("elasticsearch", "8.11.4", "8.15.3", "safe"),  # It has no volume.
    ],
)
def test_a_release_that_cannot_be_left_again(cli, image, old, new, verdict):
    assert bump(cli, f"{image}:{old}", f"{image}:{new}")["rollback"]["verdict"] == verdict
    assert bump(cli, f"{image}:{new}", f"{image}:{old}")["verdict"] == verdict


@pytest.mark.parametrize("one_way", [True, False])
def test_a_guide_says_that_there_is_no_way_back(cli, one_way):
    step = {"when": "after", "severity": "note", "title": "Wait.", "one_way": one_way}
    fact = {"to": ">=2.0.0", "source": "https://example.com", "why": "It converts.", "step": step}
    guide = {"format_version": 1, "project": "shop", "match": {"charts": ["shop"]}, "facts": [fact]}
    old, new = (
        [o.changed(o.config_map(at=v), metadata__labels={"helm.sh/chart": f"shop-{v}"})]
        for v in ("1.0.0", "2.0.0")
    )
    plan = cli.plan(old, new, f"--guides={write('guide.yaml', guide)}")
    assert plan["rollback"]["verdict"] == ("review" if one_way else "safe")


def probed(path="/healthz", port=8080, **more):
    probes = {"livenessProbe": {"httpGet": {"path": "/live", "port": 8080}}}
    probes["readinessProbe"] = {"httpGet": {"path": path, "port": port}}
    return [
        o.deployment(
            container={"ports": [{"name": "http", "containerPort": 8080}], **probes, **more}
        )
    ]


@pytest.mark.parametrize(
    ("new", "fires"),
    [
        (probed("/ready"), True),
        (probed(port=9090), True),
        (probed("/live"), False),
        (probed(port="http"), False),
        (probed("/ready", image="app:2"), False),
        (probed("/ready", args=["--ready"]), False),
    ],
)
def test_a_probe_that_moves(cli, new, fires):
    assert cli.plan(probed(), new).alarms == (
        {("warning", "probe-changed", "Deployment/web")} if fires else set()
    )


def test_a_helpers_image_is_no_skew(cli):
    def side(tag):
        helper = {"name": "copy", "image": f"busybox:{tag}"}
        return [
            o.deployment("web", initContainers=[helper]),
            o.deployment("other", {"image": "busybox:1.36"}),
        ]

    assert not cli.plan(side("1.36"), side("1.37")).alarms


@pytest.mark.needs("helm")
@pytest.mark.parametrize(
    ("condition", "values", "severity"),
    [
        (".Values.claims", {}, "warning"),
        ("false", {}, "note"),
        (".Values.claims", {"claims": True}, None),
    ],
)
def test_a_flag_that_the_same_values_no_longer_give(cli, condition, values, severity):
    text = json.dumps(o.deployment(container={"args": ["--port=1", "--login-claims=a"]}))
    gated = text.replace(
        ', "--login-claims=a"', f'{{{{ if {condition} }}}}, "--login-claims=a"{{{{ end }}}}'
    )
    chart("old", "1.0.0", text)
    chart("new", "1.1.0", gated, {"claims": False})
    plan = cli.json("--from=old", "--to=new", f"--values={write('values.yaml', values)}")
    found = [f["severity"] for f in plan["findings"] if "--login-claims" in f["message"]]
    assert found == ([severity] if severity else [])


@pytest.mark.parametrize(
    ("image", "tag", "fires"),
    [("acme/web", "1.1.0", True), ("acme/web", "1.0.0-alpine", False), ("nginx", "1.1.0", False)],
)
def test_one_of_two_workloads_gets_another_tag(cli, image, tag, fires):
    def side(own):
        return [o.deployment(n, {"image": f"{image}:{t}"}) for n, t in (("a", own), ("b", "1.0.0"))]

    plan = cli.plan(side("1.0.0"), side(tag))
    assert plan.alarms == ({("warning", "version-skew", "Deployment/b")} if fires else set())
    assert "Look-ups are off" in str(plan["not_checked"])
