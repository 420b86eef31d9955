"""Checks that an update escapes as long as it leaves the field as it is."""

import re

from planner.kube import kinds
from planner.kube.kinds import Kind
from planner.kube.server.refusal import Refusal
from planner.yamlio.fields import Body, mapping, string

_APPROVAL = "api-approved.kubernetes.io"
_PROTECTED_GROUP = re.compile(r"(.*\.)?(k8s|kubernetes)\.io")
_AUTOSCALER = ("autoscaling", "HorizontalPodAutoscaler")
#: The first minor version that checks the `apiVersion` of an autoscaler's target.
_CHECKS_TARGET = 34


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
    return []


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
