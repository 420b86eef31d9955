"""The rows of the API server's tables, each beside a look-alike that it accepts."""

import pytest

from tests.support import objects as o
from tests.support.objects import changed

WEB, DB, JOB, SVC = o.deployment(), o.stateful_set(), o.job(), o.service()
HEADLESS, BALANCER = o.service(clusterIP="None"), o.service(type="LoadBalancer")
PVC, CLASS = o.claim(size="2Gi", storageClassName="fast"), o.storage_class()
POD = o.thing("v1", "Pod", "one", spec=o.pod_spec())
PV = o.thing(
    "v1",
    "PersistentVolume",
    "disk",
    spec={
        "capacity": {"storage": "1Gi"},
        "accessModes": ["ReadWriteOnce"],
        "hostPath": {"path": "/a"},
    },
)
DRIVER = o.thing("storage.k8s.io/v1", "CSIDriver", "disk", spec={})
PRIORITY = o.thing("scheduling.k8s.io/v1", "PriorityClass", "high", value=1)
FROZEN = {**o.config_map(a="1"), "immutable": True}
QUOTA = o.thing("v1", "ResourceQuota", "q", spec={"scopes": ["Terminating", "BestEffort"]})
INDEXED = changed(JOB, spec__completionMode="Indexed", spec__completions=2, spec__parallelism=2)
CLAIMS, MAIN = "spec__volumeClaimTemplates__0", "spec__template__spec__containers__0"
SSA = o.application(options=["ServerSideApply=true"])

# The object, a change that is refused, and a look-alike that is accepted.
IMMUTABLE = [
    (
        WEB,
        {"spec__selector": {"matchExpressions": [{"key": "app", "operator": "Exists"}]}},
        {"spec__selector__matchExpressions": []},
    ),
    (DB, {"spec__serviceName": None}, {"spec__replicas": 3}),
    (DB, {"spec__podManagementPolicy": "Parallel"}, {"spec__podManagementPolicy": "OrderedReady"}),
    (DB, {f"{CLAIMS}__spec": o.claim_spec("1G")}, {f"{CLAIMS}__spec": o.claim_spec("1024Mi")}),
    (DB, {f"{CLAIMS}__metadata__labels": {"chart": "a"}}, {f"{CLAIMS}__metadata__labels": {}}),
    (DB, {f"{CLAIMS}__spec__storageClassName": ""}, {f"{CLAIMS}__kind": "PersistentVolumeClaim"}),
    (DB, {f"{CLAIMS}__spec__selector": {}}, {f"{CLAIMS}__status": {"phase": "Pending"}}),
    (JOB, {f"{MAIN}__image": "app:2"}, {f"{MAIN}__imagePullPolicy": "IfNotPresent"}),
    (JOB, {"spec__template__metadata__labels": {"a": "b"}}, {"metadata__labels": {"a": "b"}}),
    (JOB, {f"{MAIN}__tty": True}, {f"{MAIN}__tty": False}),
    (JOB, {"spec__completions": 2}, {"spec__completions": 1, "spec__backoffLimit": 1}),
    (INDEXED, {"spec__completions": 3}, {"spec__completions": 3, "spec__parallelism": 3}),
    (
        changed(JOB, spec__suspend=True),
        {f"{MAIN}__image": "b:1"},
        {"spec__template__spec__nodeSelector": {"a": "b"}},
    ),
    (POD, {"spec__containers__0__args": ["a"]}, {"spec__containers__0__image": "app:2"}),
    (SVC, {"spec__clusterIP": "None"}, {"spec__clusterIP": "", "spec__type": "NodePort"}),
    (
        HEADLESS,
        {"spec__clusterIP": "10.96.0.9"},
        {"spec__type": "ExternalName", "spec__externalName": "a.b"},
    ),
    (BALANCER, {"spec__loadBalancerClass": "a/b"}, {"spec__sessionAffinity": "ClientIP"}),
    (PVC, {"spec__storageClassName": None}, {"spec__volumeMode": "Filesystem"}),
    (
        PVC,
        {"spec__resources__requests__storage": "1Gi"},
        {"spec__resources__requests__storage": "3Gi"},
    ),
    (PV, {"spec__hostPath__path": "/b"}, {"spec__capacity__storage": "2Gi"}),
    (CLASS, {"parameters": {"a": "b"}}, {"allowVolumeExpansion": True, "reclaimPolicy": "Delete"}),
    (CLASS, {"parameters": {}}, {"volumeBindingMode": "Immediate"}),
    (DRIVER, {"spec__attachRequired": False}, {"spec__fsGroupPolicy": "File"}),
    (PRIORITY, {"value": 2}, {"preemptionPolicy": "PreemptLowerPriority"}),
    (
        o.thing("node.k8s.io/v1", "RuntimeClass", "r", handler="a"),
        {"handler": "b"},
        {"overhead": {"podFixed": {"cpu": 1}}},
    ),
    (o.secret(a="1"), {"type": "example.com/own"}, {"type": "Opaque"}),
    (FROZEN, {"data__a": "2"}, {"metadata__labels": {"a": "b"}}),
    (
        {**o.secret(a="1"), "immutable": True},
        {"immutable": None},
        {"stringData": None, "data": {"a": "MQ=="}},
    ),
    (QUOTA, {"spec__scopes": ["Terminating"]}, {"spec__scopes": ["BestEffort", "Terminating"]}),
    (o.crd(), {"spec__scope": "Cluster"}, {"spec__names__shortNames": ["w"]}),
]


def rules(plan):
    return {(severity, rule) for severity, rule, _ in plan.alarms}


@pytest.mark.parametrize(("old", "refused", "accepted"), IMMUTABLE)
def test_immutable_field(cli, old, refused, accepted):
    plan = cli.plan([old], [changed(old, **refused)])
    assert ("blocker", "immutable-field") in rules(plan)
    assert not plan["patches"]
    assert not cli.plan([old], [changed(old, **accepted)]).alarms


@pytest.mark.parametrize(
    ("old", "change", "refusing", "accepting"),
    [
        (DB, {"spec__revisionHistoryLimit": 3}, "1.32", "1.33"),
        (DRIVER, {"spec__fsGroupPolicy": "File"}, "1.25", "1.30"),
    ],
)
def test_the_kubernetes_version_decides(cli, old, change, refusing, accepting):
    new = [changed(old, **change)]
    assert rules(cli.plan([old], new, f"--kube-version={refusing}")) == {
        ("blocker", "immutable-field")
    }
    assert not cli.plan([old], new, f"--kube-version={accepting}").alarms


PORTS = [{"containerPort": 1, "name": "a"}, {"containerPort": 2, "name": "a"}]
ENV = [{"name": "A", "value": "1"}, {"name": "B", "value": "2"}, {"name": "A", "value": "3"}]
SOURCELESS = o.deployment(volumes=[{"name": "files"}])


@pytest.mark.parametrize(
    ("old", "new", "client_side", "server_side"),
    [
        (WEB, changed(WEB, spec__strategy={"type": "Recreate"}), False, True),
        (
            changed(WEB, spec__strategy={"rollingUpdate": {"maxSurge": 1}}),
            changed(WEB, spec__strategy={"type": "Recreate"}),
            False,
            False,
        ),
        (DB, changed(DB, spec__updateStrategy={"type": "OnDelete"}), True, True),
        (
            DB,
            changed(DB, spec__updateStrategy={"type": "OnDelete", "rollingUpdate": None}),
            False,
            True,
        ),
        (
            changed(DB, spec__updateStrategy={"type": "RollingUpdate"}),
            changed(DB, spec__updateStrategy={"type": "OnDelete"}),
            False,
            False,
        ),
        (SOURCELESS, o.deployment(**o.mounts("own")), False, True),
        (WEB, o.deployment(container={"env": ENV}), False, True),
        (
            o.deployment(container={"env": ENV[:1]}),
            o.deployment(container={"env": ENV}),
            True,
            True,
        ),
        (
            o.deployment(container={"env": ENV[:2]}),
            o.deployment(container={"env": ENV}),
            False,
            True,
        ),
        (o.job(container={"env": ENV}), o.job(container={"env": [*ENV, ENV[0]]}), False, True),
        (DRIVER, changed(DRIVER, spec=None), False, False),
        (WEB, changed(WEB, spec__replica=2), False, True),
        (WEB, o.deployment(container={"env": [{"name": "A", "value": 1}]}), True, True),
        (WEB, o.deployment(container={"ports": PORTS}), True, True),
        (
            WEB,
            o.deployment(container={"volumeMounts": [{"name": "a", "mountPath": "/a"}]}),
            True,
            True,
        ),
        (WEB, changed(WEB, spec__template__metadata__labels={"app": "other"}), True, True),
        (HEADLESS, o.service(type="NodePort"), True, True),
        (SVC, changed(SVC, spec__ports__0__nodePort=30080), True, True),
        (o.binding(), o.binding(role="edit"), False, True),
        (o.config_map(a="1"), o.config_map(a="x" * (2**20 + 1)), True, True),
    ],
)
def test_the_way_of_applying_decides(cli, old, new, client_side, server_side):
    assert (cli.plan([old], [new])["verdict"] == "blocked") == client_side
    assert (cli.plan([old], [new], app=SSA)["verdict"] == "blocked") == server_side


POLICY = o.thing("networking.k8s.io/v1", "NetworkPolicy", "web", spec={"podSelector": {}})
PROBED = o.deployment(container={"readinessProbe": {"tcpSocket": {"port": 1}}})
SYSCTL = {"name": "net.ipv4.tcp_syncookies"}
GRACE = f"{MAIN}__readinessProbe__terminationGracePeriodSeconds"


@pytest.mark.parametrize(
    ("base", "field", "invalid", "valid"),
    [
        (POLICY, "spec__ingress", [{"from": [{}]}], [{"from": [{"podSelector": {}}]}]),
        (o.webhook(), "webhooks__0__admissionReviewVersions", ["v2"], ["v2", "v1"]),
        (o.webhook(), "webhooks__0__rules__0__apiVersions", ["v1", "*"], ["v1", "v2"]),
        (WEB, "spec__template__spec__tolerations", [{"key": "a", "value": "b c"}], [{"key": "a"}]),
        (changed(PROBED, **{GRACE: 1}), GRACE, 60, None),
        # Published in OpenAPI, which also calls a sysctl's value required though it is not.
        (WEB, f"{MAIN}__securityContext", {"seccompProfile": {}}, {"procMount": "Default"}),
        (WEB, "spec__template__spec__securityContext", {"fsGroupChangePolicy": "Never"}, {}),
        (WEB, "spec__template__spec__securityContext", {"sysctls": [{}]}, {"sysctls": [SYSCTL]}),
    ],
)
def test_an_invalid_value(cli, base, field, invalid, valid):
    refused, accepted = (cli.plan([], [changed(base, **{field: v})]) for v in (invalid, valid))
    assert ("blocker", "invalid-resource") in rules(refused)
    assert ("blocker", "invalid-resource") not in rules(accepted)


def test_a_field_that_only_the_live_object_has_stays(cli):
    probe = {"readinessProbe": {"tcpSocket": {"port": 1}}}
    live, new = (
        o.deployment(container={"readinessProbe": {"exec": {"command": ["a"]}}}),
        o.deployment(container=probe),
    )
    assert rules(cli.plan([WEB], [new], live=[live])) == {("blocker", "invalid-resource")}
    assert not cli.plan([live], [new]).alarms


@pytest.mark.parametrize(
    ("options", "blocked"),
    [
        ("Replace=true", True),
        ("Force=true", False),
        ("Force=true,Replace=true", False),
        ("Force=true,ServerSideApply=true", True),
    ],
)
def test_only_force_passes_an_immutable_field(cli, options, blocked):
    new = o.noted(o.job(container={"image": "app:2"}), {o.OPTIONS: options})
    assert (cli.plan([JOB], [new])["verdict"] == "blocked") == blocked


def test_a_hook_is_made_anew_unless_its_policy_keeps_it(cli):
    old, new = o.hook(JOB), o.hook(o.job(container={"image": "app:2"}))
    assert not cli.plan([old], [new]).alarms
    kept = {"argocd.argoproj.io/hook-delete-policy": "HookSucceeded"}
    assert rules(cli.plan([old], [o.noted(new, kept)])) == {("blocker", "immutable-field")}


def test_a_claim_grows_only_if_its_class_allows(cli):
    bigger = [changed(PVC, spec__resources__requests__storage="3Gi")]
    assert rules(cli.plan([PVC], bigger, live=[CLASS])) == {("blocker", "immutable-field")}
    assert not cli.plan([PVC], bigger, live=[o.storage_class(allowVolumeExpansion=True)]).alarms


def test_pods_are_orphaned_only_if_the_new_object_adopts_them(cli):
    plan = cli.plan([DB], [changed(DB, spec__serviceName="other")])
    assert "kubectl -n demo delete statefulset/db --cascade=orphan" in plan.commands
    labels = {"name": "web"}
    plan = cli.plan(
        [WEB],
        [
            changed(
                WEB,
                spec__selector={"matchLabels": labels},
                spec__template__metadata={"labels": labels},
            )
        ],
    )
    assert "kubectl -n demo delete deployment/web" in plan.commands


def test_sync_is_turned_off_around_a_delete_and_findings_know_their_steps(cli):
    plan = cli.plan([DB], [changed(DB, spec__serviceName="other")], app=o.application())
    off, _, delete, on = (step["commands"][0] for step in plan["steps"][:4])
    assert (
        off.startswith("kubectl -n argocd patch application.argoproj.io/app")
        and '"automated":null' in off
    )
    assert "delete statefulset/db" in delete and '"automated":{"prune":true}' in on
    assert plan.finding("immutable-field")["steps"] == [3]
    assert plan["steps"][1]["title"].startswith("Merge the upgrade")
    assert plan.finding("immutable-field")["evidence"].endswith("`peers` → `other`.")


@pytest.mark.parametrize(
    "fields", [{"apiVersion": "apps/v2"}, {"apiVersion": "v1"}, {"kind": "Deploymnet"}]
)
def test_a_built_in_group_lacks_the_version_or_kind(cli, fields):
    assert rules(cli.plan([], [changed(WEB, **fields)])) == {("blocker", "api-removed")}
    assert not cli.plan([], [changed(WEB, apiVersion="example.com/v2")]).alarms


def test_what_the_cluster_added_to_an_export_is_no_change(cli):
    generated = {"batch.kubernetes.io/controller-uid": "1"}
    job = changed(
        JOB,
        metadata__uid="1",
        spec__selector={"matchLabels": generated},
        spec__template__metadata__labels=generated,
    )
    bound = o.noted(
        changed(PVC, metadata__uid="2", spec__volumeName="pvc-2"),
        {"pv.kubernetes.io/bound-by-controller": "yes"},
    )
    addressed = changed(
        SVC, metadata__uid="3", spec__clusterIP="10.96.0.5", spec__clusterIPs=["10.96.0.5"]
    )
    plan = cli.plan([job, bound, addressed], [JOB, PVC, SVC])
    assert (plan["verdict"], plan["changes"]) == ("safe", [])


def test_too_large_is_decided_to_the_byte(cli):
    def sized(size):
        return [o.crd({"description": "<é" + "x" * size})]

    used = int(
        cli.plan([], sized(270_000))
        .finding("too-large-to-apply")["evidence"]
        .split()[4]
        .replace(",", "")
    )
    most = 270_000 - (used - 262_144)
    assert most == 261_697  # What a real server accepts: see test_rehearse.py.
    assert not cli.plan([], sized(most)).alarms
    plan = cli.plan([], [o.noted(sized(most + 1)[0], {o.OPTIONS: "Prune=false"})])
    assert list(plan.patches.values()) == [{o.OPTIONS: "Prune=false,ServerSideApply=true"}]
    assert plan.finding("too-large-to-apply")["patched"]
    assert not cli.plan([], sized(most + 1), app=SSA).alarms


def test_api_removed(cli):
    old = [o.thing("policy/v1beta1", "PodDisruptionBudget", "web", spec={"minAvailable": 1})]
    assert rules(cli.plan([], old, "--kube-version=1.25")) == {("blocker", "api-removed")}
    assert not cli.plan([], old, "--kube-version=1.24").alarms
    assert rules(cli.plan([], [o.crd(), o.widget(version="v2")])) == {("blocker", "api-removed")}


SIZED = o.crd(
    {
        "required": ["size"],
        "properties": {"size": {"type": "integer", "maximum": 3}, "tier": {"type": "string"}},
    }
)


def test_a_custom_resource_is_validated_against_the_new_crd(cli):
    assert not cli.plan([], [SIZED, o.widget(size=3, tier=None)]).alarms
    for bad in (o.widget(size=4), o.widget(size="3"), o.widget(tier="a")):
        assert rules(cli.plan([], [SIZED, bad])) == {("blocker", "invalid-resource")}


def test_an_unchanged_invalid_value_ratchets(cli):
    old = [o.crd(), o.widget(size=9)]
    assert "invalid-resource" not in str(cli.plan(old, [SIZED, o.widget(size=9, tier="a")]).alarms)
    assert ("blocker", "invalid-resource") in rules(cli.plan(old, [SIZED, o.widget(size=8)]))


def test_a_live_custom_resource_is_validated_too(cli):
    plan = cli.plan([o.crd()], [SIZED], live=[o.widget("theirs", size=9), o.widget("fine", size=1)])
    assert {name for _, rule, name in plan.alarms if rule == "invalid-resource"} == {
        "Widget/theirs"
    }


def test_a_transition_rule_needs_both_sides(cli):
    fixed = {"type": "string", "x-kubernetes-validations": [{"rule": "self == oldSelf"}]}
    crd = o.crd({"properties": {"zone": fixed}})
    plan = cli.plan([crd, o.widget(zone="a")], [crd, o.widget(zone="b")])
    assert rules(plan) == {("blocker", "immutable-field")}
    assert not cli.plan([crd, o.widget()], [crd, o.widget(zone="b")]).alarms


@pytest.mark.parametrize(
    ("group", "old", "new", "refused"),
    [
        ("zones.k8s.io", "https://example.com/1", None, True),
        ("zones.kubernetes.io", "unapproved, a trial", "yes", True),
        ("zones.k8s.io", "https://example.com/1", "unapproved", False),
        ("zones.k8s.io", None, None, False),
        ("zones.x-k8s.io", "unapproved", None, False),
    ],
)
def test_a_crd_in_a_group_of_kubernetes_needs_its_approval(cli, group, old, new, refused):
    crd = changed(o.crd(), spec__group=group, metadata__name=f"widgets.{group}")
    sides = ([o.noted(crd, {"api-approved.kubernetes.io": text})] for text in (old, new))
    assert bool(cli.plan(*sides).alarms) == refused
    assert bool(cli.plan([], [crd]).alarms) == (group != "zones.x-k8s.io")


def test_an_autoscalers_target_needs_its_api_version_where_the_server_demands_it(cli):
    bare = changed(o.autoscaler(), spec__scaleTargetRef__apiVersion=None)
    assert cli.plan([o.autoscaler()], [bare])["verdict"] == "blocked"
    assert cli.plan([], [bare])["verdict"] == "blocked"
    assert not cli.plan([], [bare], "--kube-version=1.33").alarms
    assert not cli.plan([bare], [changed(bare, spec__maxReplicas=9)]).alarms
