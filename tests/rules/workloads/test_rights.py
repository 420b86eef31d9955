"""`permission-lost`, `permission-gained` and `security-context-changed`."""

import pytest

from tests.rules.workloads.building import found, server
from tests.support import objects as o
from tests.support.cli import write
from tests.support.objects import changed

LOST, GAINED, CONTEXT = "permission-lost", "permission-gained", "security-context-changed"
READS = o.rights("web", "- pods get list")
WEB = o.deployment(serviceAccountName="web")
OFF = o.deployment(serviceAccountName="web", automountServiceAccountToken=False)
WARNED = {"Deployment/web": "warning"}


def test_a_token_that_is_no_longer_mounted(cli):
    assert found(cli.plan([*READS, WEB], [*READS, OFF]), LOST) == WARNED
    by_account = [{**o.account(), "automountServiceAccountToken": False}, *READS[1:], WEB]
    assert found(cli.plan([*READS, WEB], by_account), LOST) == WARNED
    vault = {"spec__template__metadata__annotations": {"vault.hashicorp.com/agent-inject": "true"}}
    plan = cli.plan(*([o.account(), changed(pod, **vault)] for pod in (WEB, OFF)))
    assert "Vault" in plan.finding(LOST)["evidence"]


def test_a_token_that_nothing_needs_or_that_comes_another_way(cli):
    projected = [
        {"name": "token", "projected": {"sources": [{"serviceAccountToken": {"path": "t"}}]}}
    ]
    other = o.deployment("controller", serviceAccountName="web")
    admission = o.rights("web", "policy podsecuritypolicies use")
    for beside, new in (
        ([o.account()], OFF),
        (admission, OFF),
        ([*READS, other], OFF),
        (READS, changed(OFF, spec__template__spec__volumes=projected)),
    ):
        assert not cli.plan([*beside, WEB], [*beside, new]).alarms
    assert not cli.plan([*READS, OFF], [*READS, changed(OFF, spec__replicas=2)]).alarms


def test_a_fall_back_to_the_default_account(cli):
    default = o.deployment(serviceAccountName="default")
    assert "falls back" in cli.plan([*READS, WEB], [*READS, default]).finding(LOST)["evidence"]
    assert not cli.plan([o.account(), WEB], [o.account(), default]).alarms
    # The API server keeps the old name when the field is only dropped.
    assert found(cli.plan([*READS, WEB], [*READS, o.deployment()]), LOST) == {}


def test_a_cloud_identity_or_a_long_lived_token_goes(cli):
    trusted = o.noted(o.account(), {"eks.amazonaws.com/role-arn": "arn:aws:iam::1:role/web"})
    assert found(cli.plan([trusted, WEB], [o.account(), WEB]), LOST) == WARNED
    token = o.noted(o.secret("web-token"), {"kubernetes.io/service-account.name": "web"})
    token["type"] = "kubernetes.io/service-account-token"
    assert found(cli.plan([o.account(), token], [o.account()]), LOST) == {
        "Secret/web-token": "warning"
    }


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        (["- pods get list"], ["- pods get"], "no longer `list` `pods`"),
        (["- pods get", "apps deployments get"], ["- pods get"], "`deployments.apps`"),
        (["- pods *"], ["- pods get list watch"], "`create, update, patch, delete`"),
        (["- pods *"], ["- pods get list watch create update patch delete"], None),
        (["- pods get", "- pods list"], ["- * list get"], None),
        (["- pods get", "networking.k8s.io services get"], ["- pods get"], None),
        (["- pods get", "extensions ingresses get"], ["- pods get"], None),
    ],
)
def test_rules_that_are_taken_from_an_image_that_stays(cli, old, new, says):
    had, has = o.rights("web", *old), o.rights("web", *new)
    plan = cli.plan([*had, WEB], [*has, WEB])
    assert says in plan.finding(LOST)["evidence"] if says else not found(plan, LOST)
    newer = o.deployment(container={"image": "app:2"}, serviceAccountName="web")
    assert not found(cli.plan([*had, WEB], [*has, newer]), LOST)


def test_rights_are_followed_through_renames_scopes_and_built_in_roles(cli):
    renamed = [*o.rights("prd-web", "- pods get list"), o.deployment(serviceAccountName="prd-web")]
    assert not found(cli.plan([*READS, WEB], renamed), LOST)
    local = [*READS[:2], {**READS[2], "kind": "RoleBinding"}]
    assert "in every namespace" in cli.plan([*READS, WEB], [*local, WEB]).finding(LOST)["evidence"]
    told = o.deployment(container={"args": ["--namespace=demo"]}, serviceAccountName="web")
    assert not found(cli.plan([*READS, WEB], [*local, told]), LOST)
    plan = cli.plan([o.account(), o.binding(), WEB], [o.account(), WEB])
    assert "ClusterRole view" in plan.finding(LOST)["evidence"]


@pytest.mark.parametrize(
    ("grant", "says"),
    [
        ("- secrets list", "read every Secret"),
        ("* * *", "do anything"),
        ("apps * update", "change any object of group `apps`"),
        ("rbac.authorization.k8s.io clusterroles escalate", "grant rights that it lacks"),
        ("- serviceaccounts impersonate", "impersonate"),
        ("- pods/exec create", "run commands"),
        ("example.com * *", None),
        ("- configmaps *", None),
    ],
)
def test_dangerous_rights(cli, grant, says):
    more = [*o.rights("web", "- pods get list", grant), WEB]
    plan = cli.plan([*READS, WEB], more)
    assert found(plan, GAINED) == ({"ClusterRole/web": "warning"} if says else {})
    assert not says or says in plan.finding(GAINED)["evidence"]
    assert not cli.plan(more, more).alarms and not cli.plan([], more).alarms


def test_rights_that_only_move_or_stay_in_a_namespace_are_no_gain(cli):
    old = o.rights("web", "- secrets get")
    assert not cli.plan(old, [*old, *o.rights("helper", "- secrets get")]).alarms
    assert not cli.plan([o.account()], [*old[:2], {**old[2], "kind": "RoleBinding"}]).alarms
    plan = cli.plan([*old, o.account("helper")], [*old, *o.rights("helper", "- secrets get")])
    assert found(plan, GAINED) == {"ClusterRole/helper": "note"}
    admin = o.binding(role="cluster-admin")
    assert found(cli.plan([o.account()], [o.account(), admin]), GAINED) == {
        "ClusterRoleBinding/web": "warning"
    }


def test_a_pod_that_gets_power_over_its_node(cli):
    first = {"name": "tune", "image": "sh:1", "securityContext": {"privileged": True}}
    bold = o.deployment(initContainers=[first])
    assert found(cli.plan([o.deployment()], [bold]), GAINED) == WARNED
    assert not cli.plan([bold], [changed(bold, spec__template__spec__hostPID=True)]).alarms


def locked(image="app:1", more=None, **context):
    return [server(image=image, container={"securityContext": context, **(more or {})})]


WRITES = {"command": ["sh", "-c", "echo ok > /etc/ready; exec app"]}
LOW = {"ports": [{"containerPort": 80}]}
ADDS = {"capabilities": {"add": ["NET_ADMIN"]}}


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        (locked(), locked(readOnlyRootFilesystem=True), "its image stays"),
        (locked(), locked(runAsNonRoot=True), "other than root"),
        (locked(**ADDS), locked(), "loses `NET_ADMIN`"),
        (locked(privileged=True), locked(), "no longer privileged"),
        (locked(more=WRITES), locked("app:2", WRITES, readOnlyRootFilesystem=True), "/etc/ready"),
        (locked(more=LOW), locked("app:2", LOW, runAsUser=1), "port 80"),
        (locked(), locked("app:2", readOnlyRootFilesystem=True, runAsUser=1), None),
        (locked(runAsUser=1), locked(runAsUser=1, capabilities={"drop": ["ALL"]}), None),
        (locked(), locked(allowPrivilegeEscalation=False), None),
        (locked(readOnlyRootFilesystem=True), locked(), None),
    ],
)
def test_a_container_that_is_locked_down(cli, old, new, says):
    plan = cli.plan(old, new)
    assert plan.alarms == ({("warning", CONTEXT, "Deployment/web")} if says else set())
    assert not says or says in plan.finding(CONTEXT)["evidence"]


def test_a_read_only_root_that_comes_with_places_to_write(cli):
    more = {"volumeMounts": [{"name": "tmp", "mountPath": "/tmp"}]}
    (new,) = locked(more=more, readOnlyRootFilesystem=True)
    new = changed(new, spec__template__spec__volumes=[{"name": "tmp", "emptyDir": {}}])
    assert found(cli.plan(locked(), [new]), CONTEXT) == {"Deployment/web": "note"}


@pytest.mark.needs("helm")
def test_a_chart_may_lock_down_its_own_image_but_not_the_users(cli):
    for version, context in (("1.0.0", {}), ("1.1.0", {"runAsUser": 1})):
        write(f"{version}/Chart.yaml", {"apiVersion": "v2", "name": "shop", "version": version})
        write(f"{version}/values.yaml", {"tag": "1.2"})
        write(f"{version}/templates/web.yaml", locked("app:{{ .Values.tag }}", **context))
    sides = ("--from=1.0.0", "--to=1.1.0")
    assert found(cli.json(*sides), CONTEXT) == {"Deployment/web": "note"}
    assert found(cli.json(*sides, "--set=tag=0.9-custom"), CONTEXT) == WARNED


def test_rights_that_were_meant_for_a_job_which_moves_to_its_own_account(cli):
    old, new = (o.job("keys", serviceAccountName=name) for name in ("web", "init"))
    plan = cli.plan([*READS, WEB, old], [*READS, OFF, o.account("init"), new])
    assert "Deployment/web" not in found(plan, LOST)
