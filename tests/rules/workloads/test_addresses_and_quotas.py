"""Address blocks in NetworkPolicies, and extended resources in quotas."""

import pytest

from tests.support import objects as o

ALL = {"cidr": "0.0.0.0/0"}
PRIVATE = {"cidr": "10.0.0.0/8"}


def open_to(block):
    spec = {"podSelector": {}, "ingress": [{"from": [{"ipBlock": block}]}]}
    policy = o.thing("networking.k8s.io/v1", "NetworkPolicy", "web", spec=spec)
    return [o.deployment(container={"ports": [{"containerPort": 80}]}), o.service(), policy]


@pytest.mark.parametrize(
    ("old", "new", "is_narrower"),
    [
        (ALL, {**ALL, "except": ["10.0.0.0/8"]}, True),
        (ALL, {"cidr": "::/0"}, True),
        (PRIVATE, {**ALL, "except": ["10.1.0.0/16"]}, True),
        (PRIVATE, {**ALL, "except": ["169.254.0.0/16"]}, False),
        ({**ALL, "except": ["10.0.0.0/8"]}, {**ALL, "except": ["10.1.0.0/16"]}, False),
    ],
)
def test_a_block_that_loses_addresses(cli, old, new, is_narrower):
    rules = {rule for _, rule, _ in cli.plan(open_to(old), open_to(new)).alarms}
    assert rules == ({"traffic-blocked"} if is_narrower else set())


@pytest.mark.parametrize(("side", "is_stuck"), [("requests", True), ("limits", False)])
def test_a_quota_counts_only_the_requests_of_an_extended_resource(cli, side, is_stuck):
    quota = o.thing("v1", "ResourceQuota", "gpus", spec={"hard": {f"{side}.example.com/gpu": "1"}})
    new = o.deployment(container={"resources": {"limits": {"example.com/gpu": 2}}})
    rules = {rule for _, rule, _ in cli.plan([o.deployment()], [new], live=[quota]).alarms}
    assert ("rollout-stuck" in rules) == is_stuck
