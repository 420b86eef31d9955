"""Pod Security, LimitRanges and quotas, beside what a real API server admits."""

import json
import random

import pytest

from planner.kube import pod_security, quotas
from planner.kube.resource import Resource, ResourceId
from planner.rehearsal.control_plane import control_plane
from planner.rehearsal.servers import wait_for
from planner.yamlio.fields import merge_patch
from tests.rules.workloads.building import (
    CLAIMED,
    enforcing,
    found,
    front,
    limit_range,
    nodes,
    policy,
    quota,
    server,
)
from tests.support import objects as o
from tests.support.cli import shell

pytestmark = [
    pytest.mark.needs("etcd", "kube-apiserver", "kube-controller-manager", "kubectl"),
    pytest.mark.xdist_group("admission"),
]
CONTEXT = "--context=rehearsal"
SHARED = [
    {"runAsNonRoot": False},
    {"runAsNonRoot": True},
    {"runAsNonRoot": None},
    {"runAsUser": 0},
    {"runAsUser": 7},
    {"seccompProfile": None},
    {"seccompProfile": {"type": "Unconfined"}},
    {"seccompProfile": {"type": "RuntimeDefault"}},
    {"appArmorProfile": {"type": "Unconfined"}},
    *(
        {"seLinuxOptions": {"type": name}}
        for name in ("spc_t", "container_t", "container_engine_t")
    ),
    {"seLinuxOptions": {"user": "root"}},
    {"seLinuxOptions": {"level": "s0"}},
]
SYSCTLS = ("kernel.msgmax", "net.ipv4.tcp_syncookies", "net.ipv4.tcp_rmem")
VOLUMES = ({"hostPath": {"path": "/"}}, {"nfs": {"server": "a", "path": "/"}}, {"emptyDir": {}}, {})
OF_POD = [
    *({"securityContext": context} for context in SHARED),
    *({key: True} for key in ("hostNetwork", "hostPID", "hostIPC")),
    *({"securityContext": {"sysctls": [{"name": name, "value": "1"}]}} for name in SYSCTLS),
    *({"volumes": [{"name": "files", **source}]} for source in VOLUMES),
]
OF_CONTAINER = [
    *({"securityContext": context} for context in SHARED),
    {"securityContext": {"privileged": True, "allowPrivilegeEscalation": None}},
    {"securityContext": {"allowPrivilegeEscalation": True}},
    {"securityContext": {"capabilities": None}},
    *(
        {"securityContext": {"capabilities": {"add": [name]}}}
        for name in ("CHOWN", "NET_RAW", "NET_BIND_SERVICE", "chown")
    ),
    {"ports": [{"containerPort": 80, "hostPort": 80}]},
    {"livenessProbe": {"tcpSocket": {"port": 80, "host": "192.0.2.1"}}},
    {"lifecycle": {"preStop": {"httpGet": {"port": 80}}}},
]


@pytest.fixture(scope="module")
def plane():
    with control_plane(plugins_off=["ServiceAccount"]) as started:
        yield started


def create(plane, namespace, body, dry_run=False):
    plural = body["kind"].lower() + "s"
    home = f"namespaces/{namespace}/" if namespace else ""
    return plane.http.post(
        f"/api/v1/{home}{plural}", json=body, params={"dryRun": "All"} if dry_run else {}
    )


def admits(plane, namespace, spec):
    return create(plane, namespace, o.thing("v1", "Pod", "probe", spec=spec), dry_run=True)


def random_pod(chance):
    """It starts as strict as `restricted` wants, and gets a few changes."""

    def container(name):
        strict = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
        body = {"name": name, "image": "app:1", "securityContext": strict}
        return merge_patch(body, chance.choice(OF_CONTAINER)) if chance.random() < 0.5 else body

    context = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
    spec = {"containers": [container("main")], "securityContext": context}
    spec["initContainers"] = [{**container("first"), "restartPolicy": "Always"}]
    return merge_patch(spec, chance.choice(OF_POD)) if chance.random() < 0.6 else spec


@pytest.mark.parametrize("level", ["baseline", "restricted"])
@pytest.mark.parametrize("version", ["latest", "v1.30", "v1.21"])
def test_pod_security(plane, level, version):
    name = f"{level}-{version.replace('.', '')}"
    home = enforcing(level, **{"pod-security.kubernetes.io/enforce-version": version})
    create(plane, "", o.changed(home, metadata__name=name)).raise_for_status()
    known = pod_security.level_of(home["metadata"]["labels"], 34)
    chance, verdicts = random.Random(name), []
    for spec in (random_pod(chance) for _ in range(150)):
        answer = admits(plane, name, spec)
        if answer.status_code != 422:
            verdicts.append(answer.ok)
            assert answer.ok != bool(pod_security.violations({"spec": spec}, known)), (
                spec,
                answer.text,
            )
    assert verdicts.count(True) > 20 < verdicts.count(False)


def random_sizes(chance):
    def container(name):
        low, high = sorted(chance.choices([64, 128, 256, 512], k=2))
        amounts = {"requests": {"memory": f"{low}Mi"}, "limits": {"memory": f"{high}Mi"}}
        kept = {side: amount for side, amount in amounts.items() if chance.random() < 0.7}
        return {"name": name, "image": "app:1", "resources": kept}

    first = [
        {**container(name), **chance.choice([{}, {"restartPolicy": "Always"}])}
        for name in "ab"[: chance.randint(0, 2)]
    ]
    deadline = chance.choice([{}, {"activeDeadlineSeconds": 9}])
    return {"containers": [container("main")], "initContainers": first, **deadline}


BOUNDS = [
    [limit_range(default={"memory": "128Mi"})],
    [limit_range(min={"memory": "128Mi"})],
    [limit_range(max={"memory": "256Mi"})],
    [limit_range(maxLimitRequestRatio={"memory": "2"})],
    [limit_range(type="Pod", max={"memory": "512Mi"}, min={"memory": "128Mi"})],
    [quota(limits_memory="512Mi")],
    [quota(memory="300Mi"), limit_range(defaultRequest={"memory": "64Mi"})],
    [o.changed(quota(requests_memory="256Mi"), spec__scopes=["NotTerminating"])],
]


@pytest.mark.parametrize("number", range(len(BOUNDS)))
def test_limit_ranges_and_quotas(plane, number):
    name, bounds = f"sizes-{number}", BOUNDS[number]
    create(plane, "", o.namespace(name)).raise_for_status()
    for body in bounds:
        create(plane, name, body).raise_for_status()
    ranges, totals = (
        [Resource(ResourceId("", kind, name, "x"), body) for body in bounds if body["kind"] == kind]
        for kind in ("LimitRange", "ResourceQuota")
    )
    huge = o.pod_spec({"resources": {"limits": {"memory": "9Gi"}, "requests": {"memory": "9Gi"}}})
    assert not totals or wait_for(lambda: "exceeded" in admits(plane, name, huge).text, 30)
    chance, verdicts = random.Random(number), set()
    for spec in (random_sizes(chance) for _ in range(80)):
        asked = quotas.of_pod_spec(spec, ranges)
        refused = any(quotas.out_of_range(spec, ranges)) or any(
            any(quotas.left_out(spec, total, ranges))
            or any(asked.get(key, 0) > hard for key, hard in quotas.bounds_of(total).items())
            for total in totals
            if quotas.counts(total, spec, ranges)
        )
        answer = admits(plane, name, spec)
        assert answer.ok != refused, (spec, answer.text)
        verdicts.add(refused)
    assert verdicts == {True, False}


@pytest.fixture
def install(cli, plane, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(plane.kubeconfig))
    create(plane, "", o.namespace("demo"))
    made = []

    def apply(*objects):
        made.extend(objects)
        listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        shell("kubectl", "apply", "--namespace=demo", "--filename=-", input=listed)

    yield apply
    listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": made})
    shell("kubectl", "delete", "--namespace=demo", "--wait=false", "--filename=-", input=listed)


def test_the_context_settles_a_prerequisite_a_quota_and_a_policy(cli, install):
    sized = {"resources": {"limits": {"memory": "1Gi"}}}
    old = [server(container=sized), front()]
    needy = server(
        port=9090,
        container={**sized, **o.reads("licence")},
        initContainers=[{"name": "a", "image": "a:1"}],
    )
    new = [needy, front()]
    assert cli.plan(old, new).alarms == {("warning", "dangling-reference", "Deployment/web")}
    install(quota(limits_memory="9Gi"), policy(ingress=[{"ports": [{"port": 8080}]}]))
    assert {alarm[:2] for alarm in cli.plan(old, new, CONTEXT).alarms} == {
        ("blocker", "dangling-reference"),
        ("blocker", "rollout-stuck"),
        ("warning", "traffic-blocked"),
    }
    wider = policy("more", ingress=[{"ports": [{"port": 9090}]}])
    install(o.secret("licence", password="x"), limit_range(default={"memory": "1Gi"}), wider)
    assert not cli.plan(old, new, CONTEXT).alarms


def test_the_context_settles_a_held_volume(cli, install):
    tolerant = {"tolerations": [{"operator": "Exists"}], **CLAIMED}
    old, new = (
        [o.claim(), o.deployment(container={"image": f"app:1.{n}"}, **tolerant)] for n in (0, 1)
    )
    install(*nodes(1))
    assert not cli.plan(old, new, CONTEXT).alarms
    install(nodes(2)[1])
    assert found(cli.plan(old, new, CONTEXT), "rollout-stuck") == {"Deployment/web": "warning"}


def test_a_rehearsal_confirms_refused_pods(cli):
    labels = enforcing("baseline")["metadata"]["labels"]
    managed = {"spec__syncPolicy__managedNamespaceMetadata__labels": labels}
    app = o.changed(o.application(options=["CreateNamespace=true"]), **managed)
    bold = o.deployment(container={"securityContext": {"capabilities": {"add": ["NET_ADMIN"]}}})
    large = o.deployment("large", {"resources": {"limits": {"memory": "3Gi"}}})
    live = [limit_range(max={"memory": "2Gi"})]
    result = cli.json(*cli.inputs([o.deployment()], [bold, large], live, app), verb="rehearse")
    confirmed = {f["rule"] for f in result["findings"] if f["status"] == "confirmed"}
    assert confirmed == {"pod-security-rejected", "rollout-stuck"}
