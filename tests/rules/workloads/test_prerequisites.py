"""What a new version starts to need: objects that nobody renders, and a schema."""

import pytest

from tests.rules.workloads.building import env, found
from tests.support import objects as o
from tests.support.cli import write
from tests.support.objects import changed

DANGLING = "dangling-reference"
WEB, NEEDY = o.deployment(), o.deployment(container=o.reads("licence"))


@pytest.mark.parametrize(
    ("new", "named"),
    [
        (NEEDY, "Secret demo/licence"),
        (o.deployment(priorityClassName="high"), "PriorityClass high"),
        (o.certificate("tls", "corporate"), "Issuer demo/corporate"),
        (changed(o.ingress(), spec__ingressClassName="inner"), "IngressClass inner"),
        (o.noted(o.ingress(), {"cert-manager.io/cluster-issuer": "acme"}), "ClusterIssuer acme"),
        (o.claim(storageClassName="fast"), "StorageClass fast"),
    ],
)
def test_something_that_nobody_renders(cli, new, named):
    plan = cli.plan([WEB], [new] if new["kind"] == "Deployment" else [WEB, new])
    assert [f["severity"] for f in plan["findings"]] == ["warning"]
    assert named in plan.finding(DANGLING)["evidence"]
    assert not cli.plan([new], [new]).alarms and not cli.plan([], [new]).alarms


def test_what_is_there_or_will_be_made(cli):
    assert not cli.plan([WEB], [NEEDY], live=[o.secret("licence", password="x")]).alarms
    assert not cli.plan([WEB], [o.deployment(priorityClassName="system-node-critical")]).alarms
    maker = [
        *o.rights("operator", "- secrets create"),
        o.deployment("operator", serviceAccountName="operator"),
    ]
    assert not cli.plan([WEB, *maker], [NEEDY, *maker]).alarms
    made = [o.issuer("own"), o.certificate("licence", "own")]
    assert not found(cli.plan([WEB], [NEEDY, *made]), DANGLING)


def test_another_key_of_the_users_own_secret(cli):
    other = o.deployment(container=o.reads("licence", "admin-password"))
    assert found(cli.plan([NEEDY], [other]), DANGLING) == {"Deployment/web": "warning"}
    live = [o.secret("licence", password="x")]
    assert found(cli.plan([NEEDY], [other], live=live), DANGLING) == {"Deployment/web": "blocker"}
    assert not cli.plan(
        [NEEDY], [other], live=[o.secret("licence", **{"admin-password": "x"})]
    ).alarms


@pytest.mark.needs("helm")
def test_a_name_from_the_users_values_is_their_own(cli):
    for version, body in (
        ("1.0.0", WEB),
        ("2.0.0", o.deployment(container=o.reads("{{ .Values.secret }}"))),
    ):
        write(f"{version}/Chart.yaml", {"apiVersion": "v2", "name": "shop", "version": version})
        write(f"{version}/values.yaml", {"secret": "licence"})
        write(f"{version}/templates/web.yaml", body)
    assert found(cli.json("--from=1.0.0", "--to=2.0.0"), DANGLING)
    assert not cli.json("--from=1.0.0", "--to=2.0.0", "--set=secret=mine").alarms


SETTINGS = env(DATABASE_URL="postgres://db.example.com/shop")
SCHEMA = o.job("schema", {"image": "app:1.1", "args": ["migrate"], **SETTINGS})
SERVER = o.deployment(container={"image": "app:1.1", **SETTINGS})


def test_a_new_schema_job_is_put_before_its_servers(cli):
    plan = cli.plan([WEB], [SERVER, SCHEMA])
    assert plan.alarms == {("warning", "sync-order", "Deployment/web")}
    assert plan.finding("sync-order")["patched"]
    assert plan.place("Job/schema") < plan.place("Deployment/web")


def test_a_schema_job_that_is_in_order_or_not_new(cli):
    waits = [{"name": "wait-for-migrations", "image": "app:1.1"}]
    for old, new in (
        ([WEB], [SERVER, o.hook(SCHEMA)]),
        ([WEB], [SERVER, o.hook(SCHEMA, "PostSync")]),
        ([WEB], [changed(SERVER, spec__template__spec__initContainers=waits), SCHEMA]),
        ([WEB], [SERVER, o.job("report", {"image": "app:1.1", **SETTINGS})]),
        ([WEB, o.hook(SCHEMA, "Sync")], [SERVER, o.hook(SCHEMA, "Sync")]),
        ([], [SERVER, SCHEMA]),
    ):
        assert not cli.plan(old, new).alarms
