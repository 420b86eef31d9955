"""Rules on single fields of the built-in kinds, by the name of the struct that holds them."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from planner.kube.builtin import FieldType
from planner.yamlio.fields import Body, Json

Problem = tuple[str, str]


class Form(NamedTuple):
    pattern: str
    longest: int
    called: str

    def fits(self, text: str) -> bool:
        return len(text) <= self.longest and bool(re.fullmatch(self.pattern, text))


_Allowed = list[str] | range | Form

_LABEL = "[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_WORD = "[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
DNS_LABEL = Form(_LABEL, 63, "a lower-case DNS label of at most 63 characters")
DNS_NAME = Form(rf"{_LABEL}(?:\.{_LABEL})*", 253, "a lower-case DNS name")
LABEL_KEY = Form(f"(?:{DNS_NAME.pattern}/)?{_WORD}", 317, "a valid label key")
LABEL_VALUE = Form(f"(?:{_WORD})?", 63, "a valid label value of at most 63 characters")
DATA_KEY = Form(r"(?!\.\.)(?!\.$)[-._a-zA-Z0-9]+", 253, "a valid key")
PORT_NAME = Form(f"(?=.*[a-z])(?!.*--){_LABEL}", 15, "a port name of at most 15 characters")
_HOST = Form(rf"(?:\*\.)?{DNS_NAME.pattern}", 253, "a lower-case host name")
_RELATIVE = Form(r"(?s)(?!/)(?!(?:.*/)?\.\.(?:/|$)).*", 2**31, "a relative path without `..`")

_WITH_SPEC = """
    CronJob DaemonSet Deployment HorizontalPodAutoscaler Ingress IngressClass JobTemplateSpec
    PersistentVolume PersistentVolumeClaim Pod PodTemplateSpec StatefulSet
    """.split()
_WITH_NAME = """
    ConfigMapEnvSource ConfigMapKeySelector ConfigMapVolumeSource SecretEnvSource SecretKeySelector
    """.split()
# builtin.json has what the API server publishes. These two tables hold what it enforces besides.
_ALSO_REQUIRED = {
    **dict.fromkeys(_WITH_SPEC, "spec"),
    **dict.fromkeys(_WITH_NAME, "name"),
    "Container": "image",
    "CustomResourceDefinitionVersion": "schema",
    "DaemonSetSpec": "selector",
    "ExecAction": "command",
    "HTTPIngressPath": "backend",
    "IngressClassSpec": "controller",
    "IngressServiceBackend": "port",
    "PersistentVolumeClaimSpec": "accessModes resources",
    "PersistentVolumeSpec": "accessModes capacity",
    "ReplicaSetSpec": "template",
    "RuleWithOperations": "apiGroups apiVersions operations resources",
    "SecretVolumeSource": "secretName",
    "ServiceReference": "name namespace",
}
_WEBHOOK = {"reinvocationPolicy": "Never IfNeeded", "sideEffects": "None NoneOnDryRun"}
_OTHER_ENUMS = {
    "CSIDriverSpec": {
        "fsGroupPolicy": "File None ReadWriteOnceWithFSType",
        "volumeLifecycleModes": "Persistent Ephemeral",
    },
    "CustomResourceDefinitionSpec": {"scope": "Namespaced Cluster"},
    "LabelSelectorRequirement": {"operator": "In NotIn Exists DoesNotExist"},
    "MutatingWebhook": _WEBHOOK,
    "RoleRef": {"kind": "Role ClusterRole", "apiGroup": "rbac.authorization.k8s.io"},
    "RuleWithOperations": {"scope": "Cluster Namespaced *"},
    "StatefulSetPersistentVolumeClaimRetentionPolicy": {
        "whenDeleted": "Retain Delete",
        "whenScaled": "Retain Delete",
    },
    "StorageClass": {"reclaimPolicy": "Delete Retain"},
    "ServiceSpec": {"trafficDistribution": "PreferClose PreferSameZone PreferSameNode"},
    "Subject": {"kind": "ServiceAccount User Group"},
    "ValidatingWebhook": _WEBHOOK,
}

_COUNT, _POSITIVE, _PORT, _ID = range(2**63), range(1, 2**63), range(1, 2**16), range(2**31)
_FILE_MODE = {"defaultMode": range(0o1000)}


def _counts(fields: str) -> dict[str, range]:
    return dict.fromkeys(fields.split(), _COUNT)


# A range bounds a number; a Form gives the shape of a text.
_BOUNDS: dict[str, Mapping[str, range | Form]] = {
    "APIServiceSpec": {"groupPriorityMinimum": range(1, 20001), "versionPriority": range(1, 1001)},
    "ConfigMapKeySelector": {"name": DNS_NAME, "key": DATA_KEY},
    "ConfigMapVolumeSource": _FILE_MODE,
    "Container": {"name": DNS_LABEL},
    "ContainerPort": {"name": PORT_NAME, "containerPort": _PORT, "hostPort": _PORT},
    "CronJobSpec": _counts(
        "failedJobsHistoryLimit startingDeadlineSeconds successfulJobsHistoryLimit"
    ),
    "DaemonSetSpec": _counts("replicas minReadySeconds revisionHistoryLimit"),
    "DeploymentSpec": _counts("replicas minReadySeconds revisionHistoryLimit"),
    "HTTPGetAction": {"port": _PORT},
    "HorizontalPodAutoscalerSpec": {"maxReplicas": _POSITIVE, "minReplicas": _COUNT},
    "IngressRule": {"host": _HOST},
    "IngressServiceBackend": {"name": DNS_LABEL},
    "IngressSpec": {"ingressClassName": DNS_NAME},
    "JobSpec": _counts(
        "activeDeadlineSeconds backoffLimit completions parallelism ttlSecondsAfterFinished"
    ),
    "KeyToPath": {"path": _RELATIVE, "mode": range(0o1000)},
    "LabelSelectorRequirement": {"key": LABEL_KEY},
    "MutatingWebhook": {"timeoutSeconds": range(1, 31)},
    "NetworkPolicyPort": {"port": _PORT},
    "PersistentVolumeClaimSpec": {"storageClassName": DNS_NAME},
    "PersistentVolumeSpec": {"storageClassName": DNS_NAME},
    "PodSecurityContext": {"runAsUser": _ID, "runAsGroup": _ID, "fsGroup": _ID},
    "PodSpec": {
        "activeDeadlineSeconds": _POSITIVE,
        "hostname": DNS_LABEL,
        "priorityClassName": DNS_NAME,
        "serviceAccountName": DNS_NAME,
        "subdomain": DNS_LABEL,
    },
    "Probe": _counts(
        "initialDelaySeconds timeoutSeconds periodSeconds successThreshold failureThreshold"
    ),
    "ReplicaSetSpec": _counts("replicas minReadySeconds"),
    "RollingUpdateStatefulSetStrategy": {"partition": _COUNT},
    "RuntimeClass": {"handler": DNS_LABEL},
    "SecretKeySelector": {"name": DNS_NAME, "key": DATA_KEY},
    "SecretVolumeSource": _FILE_MODE,
    "SecurityContext": {"runAsUser": _ID, "runAsGroup": _ID},
    "ServiceBackendPort": {"name": PORT_NAME, "number": _PORT},
    "ServicePort": {"name": DNS_LABEL, "port": _PORT, "targetPort": _PORT},
    "ServiceReference": {"port": _PORT},
    "StatefulSetSpec": _counts("replicas minReadySeconds"),
    "TCPSocketAction": {"port": _PORT},
    "Toleration": {"key": LABEL_KEY, "value": LABEL_VALUE},
    "TopologySpreadConstraint": {"maxSkew": _POSITIVE},
    "ValidatingWebhook": {"timeoutSeconds": range(1, 31)},
    "Volume": {"name": DNS_LABEL},
    "VolumeMount": {"subPath": _RELATIVE},
    "WeightedPodAffinityTerm": {"weight": range(1, 101)},
}

_HANDLERS = "exec httpGet tcpSocket grpc sleep"
_EXACTLY_ONE = {
    "EnvFromSource": "configMapRef secretRef",
    "EnvVarSource": "fieldRef resourceFieldRef configMapKeyRef secretKeyRef fileKeyRef",
    "IngressBackend": "service resource",
    "LifecycleHandler": _HANDLERS,
    "Probe": _HANDLERS,
    "ServiceBackendPort": "name number",
    "WebhookClientConfig": "service url",
}
_AT_MOST_ONE = {
    "EnvVar": "value valueFrom",
    "PodDisruptionBudgetSpec": "minAvailable maxUnavailable",
    "VolumeMount": "subPath subPathExpr",
}
_LABEL_MAPS = {
    "LabelSelector": "matchLabels",
    "ObjectMeta": "labels",
    "PodSpec": "nodeSelector",
    "ServiceSpec": "selector",
}


@cache
def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


@cache
def _constraints(of: FieldType, minor: int) -> tuple[list[str], list[tuple[str, _Allowed]]]:
    required = sorted({*of.required, *_words(_ALSO_REQUIRED.get(of.name, ""))})
    enums = {
        key: [word for word, history in words.items() if history.holds(minor)]
        for key, words in of.enums.items()
    }
    enums |= {key: words.split() for key, words in _OTHER_ENUMS.get(of.name, {}).items()}
    return required, [*enums.items(), *_BOUNDS.get(of.name, {}).items()]


def problems(of: FieldType, value: Body, minor: int) -> Iterator[Problem]:
    """(field, reason) for a struct whose fields have the right types."""
    struct, (required, bounded) = of.name, _constraints(of, minor)
    for key in required:
        if key not in value:
            yield key, "is required"
    for key, allowed in bounded:
        if key in value:
            for item in value[key] if isinstance(value[key], list) else [value[key]]:
                if wanted := _wanted(item, allowed):
                    yield key, f"must be {wanted}"
    choices = _words(_EXACTLY_ONE.get(struct) or _AT_MOST_ONE.get(struct, ""))
    chosen = [key for key in choices if key in value]
    if len(chosen) > 1:
        yield chosen[1], f"may not be set beside `{chosen[0]}`"
    elif not chosen and struct in _EXACTLY_ONE:
        there = (key for key in choices if key in of.fields and key not in of.histories)
        yield "", f"needs one of {', '.join(there)}"
    if field := _LABEL_MAPS.get(struct):
        for key, text in value.get(field, {}).items():
            if not LABEL_KEY.fits(key):
                yield f"{field}.{key}", f"is not {LABEL_KEY.called}"
            elif not LABEL_VALUE.fits(text):
                yield f"{field}.{key}", f"must be {LABEL_VALUE.called}"


def _wanted(value: Json, allowed: _Allowed) -> str:
    if isinstance(allowed, Form):
        return "" if value == "" or allowed.fits(value) else allowed.called
    if isinstance(allowed, list):
        return "" if value in allowed else f"one of {', '.join(allowed)}"
    if isinstance(value, str):  # Only a port may be a name instead of a number.
        return _wanted(value, PORT_NAME)
    if value in allowed:
        return ""
    top = f" and at most {allowed[-1]}" if allowed.stop < 2**31 else ""
    return f"at least {allowed.start}{top}"
