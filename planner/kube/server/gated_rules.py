"""Rules that a feature gate lifts or brings, by the name of the struct that they are about."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from planner.kube import builtin
from planner.kube.server.field_rules import DNS_NAME, Problem
from planner.yamlio.fields import Body, get, mappings, select

_ENV_NAME = re.compile(r"(?!\.\.)(?!\.$)[-._a-zA-Z][-._a-zA-Z0-9]*")


class _Use(NamedTuple):
    """A value that is refused until its gate is on."""

    gate: str
    #: A pattern for `fields.select`.
    at: str
    needs_gate: Callable[..., object]
    #: Completes a sentence that starts with the field.
    what: str


def _value(gate: str, at: str, *words: str | int) -> _Use:
    return _Use(gate, at, words.__contains__, f"is {' or '.join(map(str, words))}")


def _env_name(at: str) -> _Use:
    what = "has more than letters, digits, `-`, `_` and `.`, or starts with a digit"
    return _Use(
        "RelaxedEnvironmentVariableValidation", at, lambda name: not _ENV_NAME.fullmatch(name), what
    )


def _service_name(at: str) -> _Use:
    what = "starts with a digit"
    return _Use("RelaxedServiceNameValidation", at, lambda name: name[:1].isdigit(), what)


_SINGLE_POD = _value("ReadWriteOncePod", "accessModes[]", "ReadWriteOncePod")
_USES: dict[str, tuple[_Use, ...]] = {
    "EnvFromSource": (_env_name("prefix"),),
    "EnvVar": (_env_name("name"),),
    "HorizontalPodAutoscalerSpec": (_value("HPAScaleToZero", "minReplicas", 0),),
    "IngressServiceBackend": (_service_name("name"),),
    "PersistentVolumeClaimSpec": (_SINGLE_POD,),
    "PersistentVolumeSpec": (_SINGLE_POD,),
    "PodDNSConfig": (
        _Use(
            "RelaxedDNSSearchValidation",
            "searches[]",
            lambda name: not DNS_NAME.fits(name.removesuffix(".")),
            "is not a plain DNS name",
        ),
    ),
    "PodFailurePolicyRule": (_value("JobBackoffLimitPerIndex", "action", "FailIndex"),),
    "Service": (_service_name("metadata.name"),),
    "ServiceSpec": (
        _value(
            "PreferSameTrafficDistribution",
            "trafficDistribution",
            "PreferSameZone",
            "PreferSameNode",
        ),
    ),
    "SleepAction": (_value("PodLifecycleSleepActionAllowZero", "seconds", 0),),
    "Toleration": (_value("TaintTolerationComparisonOperators", "operator", "Gt", "Lt"),),
}


def problems(struct: str, value: Body, minor: int) -> Iterator[Problem]:
    for use in _USES.get(struct, ()):
        history = builtin.feature(use.gate)
        if not history.holds(minor) and any(use.needs_gate(v) for _, v in select(value, use.at)):
            first = history.starts_after(minor)
            needs = f"Kubernetes 1.{first}" if first else f"the feature gate `{use.gate}`"
            yield use.at.removesuffix("[]"), f"{use.what}, which needs {needs}"
    is_classed = struct == "PersistentVolumeSpec" and "volumeAttributesClassName" in value
    if is_classed and "csi" not in value and builtin.has_feature("VolumeAttributesClass", minor):
        yield "csi", "is required with a `volumeAttributesClassName`"
    if struct == "PodSpec":
        yield from _restart_policies(value, minor)


def _restart_policies(pod: Body, minor: int) -> Iterator[Problem]:
    if not builtin.has_feature("ContainerRestartRules", minor):
        if any("restartPolicy" in container for container in mappings(pod, "containers")):
            yield "containers", "may have no `restartPolicy`"
        policies = {get(one, "restartPolicy") for one in mappings(pod, "initContainers")}
        if policies - {None, "Always"}:
            yield "initContainers", "may have no `restartPolicy` but Always"
