"""Checks that an update escapes as long as it leaves the field as it is."""

import re
from collections.abc import Iterator

from planner.kube import addresses, kinds
from planner.kube.builtin import has_feature
from planner.kube.kinds import Kind
from planner.kube.server.refusal import Refusal
from planner.yamlio.fields import Body, dotted, mapping, select, string

_APPROVAL = "api-approved.kubernetes.io"
_PROTECTED_GROUP = re.compile(r"(.*\.)?(k8s|kubernetes)\.io")
_AUTOSCALER = ("autoscaling", "HorizontalPodAutoscaler")
#: The first minor version that checks the `apiVersion` of an autoscaler's target.
_CHECKS_TARGET = 34
_CHECKS_SCHEDULE = 29
_BLOCKS = ("spec.ingress[].from[].ipBlock", "spec.egress[].to[].ipBlock")
_ADDRESSES = {
    kinds.NETWORK_POLICY: tuple(f"{at}.{key}" for at in _BLOCKS for key in ("cidr", "except[]")),
    kinds.SERVICE: ("spec.externalIPs[]", "spec.loadBalancerSourceRanges[]"),
}


def refusals(kind: Kind, before: Body | None, new: Body, minor: int) -> list[Refusal]:
    if kind == kinds.CRD and _PROTECTED_GROUP.fullmatch(string(new, "spec", "group")):
        state = _approval(new)
        is_v1 = string(new, "apiVersion").endswith("/v1")
        is_unchanged = before and _approval(before) == state
        if is_v1 and state in ("missing", "invalid") and not is_unchanged:
            reason = "must be a URL, or start with `unapproved`, in a group that Kubernetes owns"
            return [Refusal(f"metadata.annotations.{_APPROVAL}", reason)]
    if kind == _AUTOSCALER and minor >= _CHECKS_TARGET:
        version, target = _target(new)
        *group, _ = version.split("/")
        is_valid = len(group) <= 1 and (any(group) or target == "ReplicationController")
        if not is_valid and not (before and _target(before) == _target(new)):
            return [Refusal("spec.scaleTargetRef.apiVersion", "must name an API group")]
    if kind == kinds.CRON_JOB:
        return _time_zone_in_schedule(before, new, minor)
    return list(_loose_addresses(kind, before, new, minor))


def _time_zone_in_schedule(before: Body | None, new: Body, minor: int) -> list[Refusal]:
    had, has = ("TZ" in string(side, "spec", "schedule") for side in (before, new))
    if has and ((minor >= _CHECKS_SCHEDULE and not had) or string(new, "spec", "timeZone")):
        return [Refusal("spec.schedule", "may not have `TZ` or `CRON_TZ`; use `timeZone`")]
    return []


def _loose_addresses(kind: Kind, before: Body | None, new: Body, minor: int) -> Iterator[Refusal]:
    """Such as `010.0.0.1`, or `10.0.0.1/8` where a network is meant."""
    for at in _ADDRESSES.get(kind, ()) if has_feature("StrictIPCIDRValidation", minor) else ():
        had = [text for _, text in select(before, at)]
        for path, text in select(new, at):
            if text not in had and addresses.is_loose(str(text).strip()):
                yield Refusal(dotted(path), "may have no leading zero, and no bit beyond its mask")


def _approval(crd: Body) -> str:
    text = string(crd, "metadata", "annotations", _APPROVAL)
    if text.startswith("unapproved"):
        return "bypassed"
    if re.match(r"[a-zA-Z][-+.\w]*://[^/?#\s]+([/?#]|$)", text):
        return "approved"
    return "invalid" if text else "missing"


def _target(autoscaler: Body) -> tuple[str, str]:
    target = mapping(autoscaler, "spec", "scaleTargetRef")
    return string(target, "apiVersion"), string(target, "kind")
