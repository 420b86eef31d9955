import pytest

from tests.support import objects as o
from tests.support.objects import changed

KEEP = o.config_map(a="b")


def running_as(name, workload="web"):
    return o.deployment(workload, serviceAccountName=name)


@pytest.mark.parametrize(
    ("annotation", "words"),
    [
        ("eks.amazonaws.com/role-arn", "trust policy"),
        ("iam.gke.io/gcp-service-account", "Workload Identity"),
        ("azure.workload.identity/client-id", "federated credential"),
    ],
)
def test_a_cloud_identity_is_bound_to_the_old_name(cli, annotation, words):
    old, new = (
        [o.noted(o.account(name), {annotation: "id"}), running_as(name)]
        for name in ("reader", "worker")
    )
    plan = cli.plan(old, new)
    assert plan.alarms == {("warning", "serviceaccount-renamed", "ServiceAccount/worker")}
    assert words in plan["steps"][0]["title"]
    assert "system:serviceaccount:demo:worker" in plan["steps"][0]["title"]


def test_the_successor_may_be_live(cli):
    owner = [{"apiVersion": "example.com/v1", "kind": "Widget", "name": "prd", "uid": "1"}]
    made = changed(o.account("prd-cache"), metadata__ownerReferences=owner)
    plan = cli.plan(
        [o.account("cache"), KEEP],
        [KEEP],
        live=[made, running_as("cache"), running_as("prd-cache", "fine")],
    )
    assert plan.alarms == {
        ("blocker", "dangling-reference", "Deployment/web"),
        ("warning", "serviceaccount-renamed", "ServiceAccount/prd-cache"),
    }
    assert plan["steps"][0]["commands"] == [
        "kubectl -n demo set serviceaccount deployment/web prd-cache"
    ]


def test_unrelated_objects_are_not_paired(cli):
    old = [
        o.account("shop-backup"),
        o.config_map("shop-dashboards", a="1"),
        o.deployment("shop-cache", {"image": "redis:7"}),
        o.crd(),
    ]
    new = [
        o.account("shop-metrics"),
        o.config_map("shop-rules", b="2"),
        o.deployment("shop-mailer", {"image": "mail:1"}),
        o.crd(kind="Gadget"),
    ]
    assert cli.plan(old, new, live=[o.account("shop-backup-exporter")]).renames == {}


def test_like_content_pairs_and_a_hash_alarms_nobody(cli):
    old = [o.secret("db-7g2k9fbm5c", a="1"), o.service("frontend", app="web")]
    new = [o.secret("db-m6b8c4th29", a="2"), o.service("frontend-http", app="web")]
    plan = cli.plan(old, new)
    assert plan.renames == {
        "Secret/db-7g2k9fbm5c": "Secret/db-m6b8c4th29",
        "Service/frontend": "Service/frontend-http",
    }
    assert plan.alarms == {("warning", "breaking-rename", "Service/frontend-http")}


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (
            o.service(type="LoadBalancer"),
            o.service("web-lb", "web", type="LoadBalancer"),
            "load balancer address",
        ),
        (o.service(), changed(o.service(), spec__ports__0__port=81), "`80` becomes `81`"),
        (o.service(), changed(o.service(), spec__ports__0__name="web"), "now called `web`"),
        (o.secret(password="a"), o.secret("web-creds", password="a"), "new name"),
        (
            o.thing("v1", "Secret", "a", data={"old": "YQ=="}),
            o.thing("v1", "Secret", "a", data={"new": "YQ=="}),
            "loses `old`",
        ),
        (o.storage_class("fast"), o.storage_class("fast-ssd"), "new name"),
    ],
)
def test_breaking_rename(cli, old, new, words):
    assert words in cli.plan([old], [new]).finding("breaking-rename")["message"]


def test_a_changed_port_does_not_hide_a_lost_load_balancer(cli):
    def consequences(**spec):
        new = o.service(ports=[{"name": "http", "port": 81}], **spec)
        findings = cli.plan([o.service(type="LoadBalancer")], [new])["findings"]
        return {f["subject"]: f["consequence"] for f in findings if f["rule"] == "breaking-rename"}

    both = consequences()
    assert "change ports" in both[""] and "lose the load balancer" in both["spec.type"]
    assert consequences(type="LoadBalancer").keys() == {""}


def test_a_renamed_service_whose_selector_keeps_the_old_name(cli):
    def plan(app):
        ports = [{"port": 80}]
        return cli.plan([o.service(ports=ports)], [o.service("shop-web", app, ports=ports)])

    assert plan("web").alarms == {("warning", "breaking-rename", "Service/shop-web")}
    assert plan("shop-web").renames == {"Service/web": "Service/shop-web"}
    assert plan("shop").renames == {}


def test_additions_and_names_that_nobody_holds_break_nothing(cli):
    more = changed(
        o.service(), spec__ports=[{"name": "http", "port": 80}, {"name": "b", "port": 81}]
    )
    old = [o.service(), o.secret("cert"), o.service("hook", "operator"), o.webhook(to="hook")]
    new = [more, o.secret("web-cert"), o.service("web-hook", "operator"), o.webhook(to="web-hook")]
    assert not cli.plan(old, new).alarms


READER = o.deployment(container=o.reads("creds"))
SEALED = o.thing("bitnami.com/v1alpha1", "SealedSecret", "creds", spec={})
CREDS = o.thing("v1", "Secret", "creds", data={"password": "YQ==", "user": "YQ=="})


@pytest.mark.parametrize(
    ("holder", "before", "after"),
    [
        (READER, [CREDS], []),
        (READER, [CREDS], [changed(CREDS, data__password=None)]),
        (READER, [SEALED], []),
        (o.ingress(), [o.service()], []),
        (o.ingress(), [o.service()], [changed(o.service(), spec__ports__0__port=81)]),
        (o.service(), [o.deployment()], []),
        (o.autoscaler(), [o.deployment()], []),
        (o.binding(role="reader"), o.rights("reader", "- pods get")[1:2], []),
    ],
)
def test_dangling_reference(cli, holder, before, after):
    name = f"{holder['kind']}/{holder['metadata']['name']}"
    assert ("blocker", "dangling-reference", name) in cli.plan(
        [holder, *before], [holder, *after]
    ).alarms
    assert not cli.plan([holder], [holder]).alarms


def test_what_stays_or_is_made_otherwise_does_not_dangle(cli):
    assert not cli.plan([READER, o.noted(CREDS, {o.OPTIONS: "Prune=false"})], [READER]).alarms
    assert not cli.plan([READER, CREDS], [READER, SEALED]).alarms
    optional = o.deployment(
        container={"envFrom": [{"secretRef": {"name": "creds", "optional": True}}]}
    )
    assert not cli.plan([optional, CREDS], [optional]).alarms


def test_a_live_client_of_a_renamed_service(cli):
    client = o.deployment("client", {"env": [{"name": "API", "value": "http://web.demo.svc:80"}]})
    plan = cli.plan([o.service()], [o.service("web-http", "web")], live=[client, o.ingress()])
    assert {
        ("warning", "dangling-reference", "Deployment/client"),
        ("blocker", "dangling-reference", "Ingress/web"),
    } < plan.alarms
    assert any(
        "/spec/rules/0/http/paths/0/backend/service/name" in command for command in plan.commands
    )


@pytest.mark.parametrize("holder", [o.namespace("team"), o.claim()])
def test_a_pruned_holder_of_data(cli, holder):
    kept = o.noted(holder, {"helm.sh/resource-policy": "keep"})
    plan = cli.plan([kept, KEEP], [KEEP])
    assert (plan.finding("data-loss")["severity"], plan["patches"]) == ("blocker", [])
    assert "annotate" in plan.commands[0] and "Prune=false" in plan.commands[0]
    assert cli.plan([holder, KEEP], [KEEP], app=o.application(prune=False))["verdict"] == "review"
    assert not cli.plan(
        [holder, KEEP], [KEEP], live=[o.noted(holder, {o.OPTIONS: "Prune=false"})]
    ).alarms


def test_a_renamed_stateful_set_strands_its_claims(cli):
    plan = cli.plan([o.stateful_set()], [o.stateful_set("db-main")])
    assert plan.alarms == {("blocker", "data-loss", "StatefulSet/db")}
    assert '"name":"data-db-main-0"' in plan.commands[2]
    assert not cli.plan(
        [o.workload("StatefulSet", "db")], [o.workload("StatefulSet", "db-main")]
    ).alarms


def test_a_volume_is_handed_over_only_if_the_new_claim_would_bind(cli):
    def commands(**spec):
        old, new = (
            [o.claim(name, **own), o.deployment(**o.mounts(name, "persistentVolumeClaim"))]
            for name, own in (("a", {}), ("a-data", spec))
        )
        return " ".join(cli.plan(old, new).commands)

    assert "claimRef" in commands() and "scale deployment/web --replicas=1" in commands()
    for other in (
        {"size": "2Gi"},
        {"storageClassName": "fast"},
        {"accessModes": ["ReadWriteMany"]},
    ):
        assert "delete" not in commands(**other)


def test_a_probe_of_a_port_that_was_renamed(cli):
    old, new = (
        o.deployment(
            container={
                "ports": [{"name": name, "containerPort": 80}],
                "readinessProbe": {"tcpSocket": {"port": "http"}},
            }
        )
        for name in ("http", "web")
    )
    assert cli.plan([old], [new]).alarms == {("blocker", "dangling-reference", "Deployment/web")}
    assert not cli.plan([], [old]).alarms


def test_a_claim_that_is_no_longer_mounted(cli):
    old = [o.claim(), o.deployment(**o.mounts("data", "persistentVolumeClaim"))]
    assert cli.plan(old, [o.claim(), o.deployment()]).alarms == {
        ("warning", "data-loss", "PersistentVolumeClaim/data")
    }


def test_force_and_replace_delete_a_claim(cli):
    forced = o.noted(o.claim(), {o.OPTIONS: "Force=true,Replace=true"})
    assert cli.plan([o.claim()], [forced]).finding("data-loss")["recurring"]


def test_a_crd_is_pruned_only_if_it_is_tracked(cli):
    crd = changed(o.crd(), metadata__labels={"app.kubernetes.io/instance": "app"})

    def rules(*words):
        return {
            rule for _, rule, _ in cli.plan([crd, KEEP], [KEEP], *words, app=o.application()).alarms
        }

    assert rules() == {"crd-dropped"}
    assert rules("--argocd-version=2.14") == {"data-loss"}


def test_an_empty_new_version_is_never_safe(cli):
    assert cli.plan([KEEP], "# nothing\n")["verdict"] == "blocked"
    assert "holds no Kubernetes objects" in cli.error("plan", "--to=to.yaml")


@pytest.mark.parametrize(
    ("old", "new", "fires"),
    [
        ("own.example.com/app:1", "quay.io/own.example.com/app:2", True),
        ("quay.io/team/app:1", "mirror.example.com/quay.io/team/app:1", False),
        ("team/app:1", "docker.io/team/app:1", False),
    ],
)
def test_a_registry_in_front_of_a_registry(cli, old, new, fires):
    plan = cli.plan(*([o.deployment(container={"image": image})] for image in (old, new)))
    assert plan.alarms == ({("warning", "image-misnamed", "Deployment/web")} if fires else set())
    assert f"{old} → {new}" in cli.run("plan", "--from=from.yaml", "--to=to.yaml").stdout


def test_a_service_is_paired_through_its_renamed_workload(cli):
    def side(prefix, ports):
        return [
            body
            for part in ("intake", "merge")
            for body in (
                o.deployment(f"{prefix}-{part}", {"image": f"{part}:1"}),
                o.service(f"{prefix}-{part}", ports=ports),
            )
        ]

    more = [{"name": f"port-{n}", "port": n} for n in (3100, 9095, 7946)]
    plan = cli.plan(side("obs-traces-split", [{"name": "http", "port": 3100}]), side("obs", more))
    assert plan.renames["Service/obs-traces-split-merge"] == "Service/obs-merge"
    assert ("warning", "breaking-rename", "Service/obs-intake") in plan.alarms
