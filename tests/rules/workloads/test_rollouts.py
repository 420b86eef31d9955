"""`pod-security-rejected`, `rollout-stuck` and `resources-changed`."""

import pytest

from tests.rules.workloads.building import CLAIMED, enforcing, found, limit_range, nodes, quota
from tests.support import objects as o
from tests.support.objects import changed

SECURITY, STUCK, RESOURCES = "pod-security-rejected", "rollout-stuck", "resources-changed"
WEB = o.deployment()
NET_ADMIN = {"securityContext": {"capabilities": {"add": ["NET_ADMIN"]}}}
BOLD = o.deployment(initContainers=[{"name": "firewall", "image": "fw:1", **NET_ADMIN}])
WARNED, BLOCKED = ({"Deployment/web": severity} for severity in ("warning", "blocker"))


def bumped(workload):
    return changed(workload, spec__template__spec__containers__0__image="app:1.1")


def test_the_level_comes_from_the_cluster_a_manifest_or_the_application(cli):
    baseline = enforcing("baseline")
    assert found(cli.plan([WEB], [BOLD], live=[baseline]), SECURITY) == BLOCKED
    assert found(cli.plan([WEB, baseline], [BOLD, baseline]), SECURITY) == BLOCKED
    managed = {"spec__syncPolicy__managedNamespaceMetadata__labels": baseline["metadata"]["labels"]}
    app = changed(o.application(options=["CreateNamespace=true"]), **managed)
    assert found(cli.plan([WEB], [BOLD], app=app), SECURITY) == BLOCKED
    assert not cli.plan([WEB], [BOLD], app=changed(o.application(), **managed)).alarms
    assert not cli.plan([WEB, baseline], [BOLD, enforcing("privileged")], live=[baseline]).alarms
    unseen = cli.plan([WEB], [BOLD])
    assert not unseen.alarms and any("`baseline` would" in line for line in unseen["not_checked"])


def test_pods_that_are_refused_later_or_were_before(cli):
    plan = cli.plan([BOLD, o.namespace("demo")], [BOLD, enforcing("baseline")])
    assert found(plan, SECURITY) == WARNED and "next restart" in plan.finding(SECURITY)["message"]
    plan = cli.plan([BOLD], [bumped(BOLD)], live=[enforcing("baseline")])
    assert found(plan, SECURITY) == WARNED and not plan.finding(SECURITY)["new"]
    assert not cli.plan([BOLD], [BOLD], live=[enforcing("baseline")]).alarms


def test_openshift_fills_in_what_a_pod_leaves_out(cli):
    home = o.noted(enforcing("restricted"), {"openshift.io/sa.scc.uid-range": "1000/10"})
    assert found(cli.plan([], [WEB], live=[home]), SECURITY) == WARNED
    assert found(cli.plan([], [WEB], live=[enforcing("restricted")]), SECURITY) == BLOCKED


def sized(memory, side="limits", replicas=1, name="web"):
    workload = o.deployment(name, {"resources": {side: {"memory": memory}}})
    return changed(workload, spec__replicas=replicas)


def test_a_quota_wants_amounts_from_every_container(cli):
    old, demands = sized("1Gi"), quota(limits_memory="9Gi")
    new = changed(old, spec__template__spec__initContainers=[{"name": "unpack", "image": "u:1"}])
    assert found(cli.plan([old], [new], live=[demands]), STUCK) == WARNED
    assert not cli.plan([old], [new], live=[demands, limit_range(default={"memory": "1Gi"})]).alarms
    assert not cli.plan([old], [new], live=[changed(demands, spec__scopes=["Terminating"])]).alarms
    assert not cli.plan([WEB], [bumped(WEB)], live=[demands]).alarms


@pytest.mark.parametrize(
    ("new", "hard", "says"),
    [
        (sized("1Gi", replicas=4), "3Gi", "will need 4Gi"),
        (sized("1536Mi", replicas=2), "3Gi", "needs 1.5Gi beside the 2Gi"),
        (bumped(sized("1Gi", replicas=2)), "2Gi", "needs 1Gi beside the 2Gi"),
        (bumped(sized("1Gi", replicas=2)), "3Gi", None),
        (
            changed(bumped(sized("1Gi", replicas=2)), spec__strategy={"type": "Recreate"}),
            "2Gi",
            None,
        ),
    ],
)
def test_a_quota_without_room(cli, new, hard, says):
    plan = cli.plan([sized("1Gi", replicas=2)], [new], live=[quota(limits_memory=hard)])
    assert says in plan.finding(STUCK)["evidence"] if says else not plan.alarms


def test_what_others_use_of_a_quota_counts(cli):
    full = quota({"limits_memory": "8Gi"}, limits_memory="8Gi")
    plan = cli.plan([sized("1Gi")], [bumped(sized("1Gi"))], live=[full])
    assert found(plan, STUCK) == WARNED and not plan.finding(STUCK)["new"]


def test_a_limit_range_refuses(cli):
    at_most = limit_range(max={"memory": "2Gi"})
    assert found(cli.plan([sized("1Gi")], [sized("3Gi")], live=[at_most]), STUCK) == BLOCKED
    assert found(cli.plan([sized("1Gi")], [sized("2Gi")], live=[at_most]), STUCK) == {}


HOLDER = o.deployment(**CLAIMED)
LOCAL = {**o.storage_class(), "provisioner": "kubernetes.io/no-provisioner"}
UNATTACHED = o.thing(
    "storage.k8s.io/v1", "CSIDriver", "disk.example.com", spec={"attachRequired": False}
)


@pytest.mark.parametrize(
    ("workload", "mode", "live", "severity"),
    [
        (HOLDER, "ReadWriteOnce", nodes(3), "warning"),
        (HOLDER, "ReadWriteOnce", None, "warning"),
        (HOLDER, "ReadWriteOncePod", nodes(1), "blocker"),
        (HOLDER, "ReadWriteMany", nodes(3), None),
        (HOLDER, "ReadWriteOnce", nodes(1), None),
        (HOLDER, "ReadWriteOnce", [*nodes(3), LOCAL], None),
        (HOLDER, "ReadWriteOnce", [o.storage_class(), UNATTACHED], None),
        (changed(HOLDER, spec__strategy={"type": "Recreate"}), "ReadWriteOnce", nodes(3), None),
        (
            changed(HOLDER, spec__strategy__rollingUpdate__maxUnavailable=1),
            "ReadWriteOnce",
            None,
            None,
        ),
        (changed(HOLDER, spec__template__spec__nodeName="node-0"), "ReadWriteOnce", nodes(3), None),
        (o.workload("StatefulSet", "web", **CLAIMED), "ReadWriteOnce", nodes(3), None),
    ],
)
def test_a_volume_that_the_old_pod_holds(cli, workload, mode, live, severity):
    claim = o.claim(accessModes=[mode], storageClassName="fast")
    plan = cli.plan([claim, workload], [claim, bumped(workload)], live=live)
    assert found(plan, STUCK) == ({"Deployment/web": severity} if severity else {})
    assert not severity or not plan.finding(STUCK)["new"]
    assert not cli.plan([claim, workload], [claim, workload], live=live).alarms


def test_a_held_volume_is_new_with_a_new_strategy_or_a_new_job(cli):
    stops = changed(HOLDER, spec__strategy={"type": "Recreate"})
    assert cli.plan([o.claim(), stops], [o.claim(), bumped(HOLDER)]).finding(STUCK)["new"]
    job = o.hook(o.job("resize", **CLAIMED))
    assert found(cli.plan([o.claim(), stops], [o.claim(), stops, job]), STUCK) == {
        "Job/resize": "warning"
    }


def spread(replicas, key="kubernetes.io/hostname", **term):
    terms = [{"labelSelector": {"matchLabels": {"app": "web"}}, "topologyKey": key, **term}]
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}
    return changed(o.deployment(affinity=affinity), spec__replicas=replicas)


ON_PORT = o.deployment(container={"ports": [{"containerPort": 80, "hostPort": 80}]})
TAINTED = changed(
    o.thing("v1", "Node", "control"), spec__taints=[{"key": "a", "effect": "NoSchedule"}]
)


@pytest.mark.parametrize(
    ("workload", "live", "fires"),
    [
        (spread(3), nodes(3), True),
        (spread(3), [*nodes(3), TAINTED], True),
        (spread(3), None, True),
        (spread(2, "zone"), [*nodes(5, zone="a"), changed(nodes(6, zone="b")[5])], True),
        (ON_PORT, nodes(1), True),
        (spread(3), nodes(4), False),
        (spread(4), nodes(4), False),
        (spread(1), None, False),
        (spread(3, matchLabelKeys=["pod-template-hash"]), nodes(3), False),
        (ON_PORT, nodes(2), False),
    ],
)
def test_no_node_is_left_for_the_extra_pod(cli, workload, live, fires):
    assert found(cli.plan([workload], [bumped(workload)], live=live), STUCK) == (
        WARNED if fires else {}
    )


def test_more_replicas_than_nodes_and_a_surging_daemon_set(cli):
    assert cli.plan([spread(4)], [spread(5)], live=nodes(4)).finding(STUCK)["new"]
    agent = {**ON_PORT, "kind": "DaemonSet"}
    surge = changed(agent, spec__updateStrategy__rollingUpdate={"maxSurge": 1, "maxUnavailable": 0})
    assert found(cli.plan([agent], [bumped(surge)]), STUCK) == {"DaemonSet/web": "blocker"}
    assert not cli.plan([agent], [bumped(agent)]).alarms


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ([WEB], [sized("256Mi")], "256Mi, and had none"),
        ([sized("1Gi")], [sized("512Mi")], "down from 1Gi"),
        ([sized("1Gi", "requests")], [sized("4Gi", "requests")], "4Gi of memory (today 1Gi)"),
        ([WEB], [WEB, sized("9830Mi", name="cache")], "It is new, and each pod asks for 9.6Gi"),
        ([sized("1Gi")], [sized("1024Mi")], None),
        ([sized("128Mi")], [sized("512Mi")], None),
        ([sized("8Gi")], [sized("10Gi")], None),
        ([WEB], [WEB, sized("512Mi", name="cache")], None),
        ([], [sized("9Gi")], None),
    ],
)
def test_limits_and_requests(cli, old, new, says):
    plan = cli.plan(old, new)
    assert says in plan.finding(RESOURCES)["evidence"] if says else not plan.alarms


def test_a_default_limit_was_a_limit_too(cli):
    assert not cli.plan(
        [WEB], [sized("512Mi")], live=[limit_range(default={"memory": "256Mi"})]
    ).alarms


def test_no_node_has_the_labels_or_the_size(cli):
    picky = o.deployment(nodeSelector={"pool": "fast"})
    assert found(cli.plan([WEB], [picky], live=nodes(2)), STUCK) == WARNED
    assert not cli.plan([WEB], [picky], live=nodes(2, pool="fast")).alarms
    assert not cli.plan([picky], [bumped(picky)], live=nodes(2)).alarms
    small = [changed(node, status__allocatable__memory="8Gi") for node in nodes(2)]
    assert found(cli.plan([sized("7Gi")], [sized("9Gi")], live=small), STUCK) == WARNED
    assert not cli.plan([sized("7Gi")], [sized("8Gi")], live=small).alarms
