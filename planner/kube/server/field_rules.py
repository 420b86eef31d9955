"""Rules on single fields of the built-in kinds, by the name of the struct that holds them."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from planner.yamlio.fields import Body, Json

Problem = tuple[str, str]


class Form(NamedTuple):
    pattern: str
    longest: int
    called: str

    def fits(self, text: str) -> bool:
        return len(text) <= self.longest and bool(re.fullmatch(self.pattern, text))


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

_REQUIRED = {
    "APIServiceSpec": "groupPriorityMinimum versionPriority",
    "CSIPersistentVolumeSource": "driver volumeHandle",
    "ClusterRoleBinding": "roleRef",
    "ConfigMapEnvSource": "name",
    "ConfigMapKeySelector": "name key",
    "ConfigMapVolumeSource": "name",
    "Container": "name image",
    "ContainerPort": "containerPort",
    "CronJob": "spec",
    "CronJobSpec": "schedule jobTemplate",
    "CrossVersionObjectReference": "kind name",
    "CustomResourceDefinition": "spec",
    "CustomResourceDefinitionNames": "kind plural",
    "CustomResourceDefinitionSpec": "group names scope versions",
    "CustomResourceDefinitionVersion": "name schema",
    "DaemonSet": "spec",
    "DaemonSetSpec": "selector template",
    "Deployment": "spec",
    "DeploymentSpec": "selector template",
    "EndpointSlice": "addressType",
    "EnvVar": "name",
    "ExecAction": "command",
    "HTTPGetAction": "port",
    "HTTPIngressPath": "pathType backend",
    "HTTPIngressRuleValue": "paths",
    "HorizontalPodAutoscalerSpec": "maxReplicas scaleTargetRef",
    "HostPathVolumeSource": "path",
    "HorizontalPodAutoscaler": "spec",
    "IngressClass": "spec",
    "IngressClassParametersReference": "kind name",
    "IngressClassSpec": "controller",
    "IngressServiceBackend": "name port",
    "Ingress": "spec",
    "JobSpec": "template",
    "PersistentVolume": "spec",
    "PersistentVolumeClaim": "spec",
    "Pod": "spec",
    "JobTemplateSpec": "spec",
    "KeyToPath": "key path",
    "LabelSelectorRequirement": "key operator",
    "MutatingWebhook": "name clientConfig sideEffects admissionReviewVersions",
    "NodeSelector": "nodeSelectorTerms",
    "ObjectFieldSelector": "fieldPath",
    "PersistentVolumeClaimSpec": "accessModes resources",
    "PersistentVolumeClaimVolumeSource": "claimName",
    "PersistentVolumeSpec": "accessModes capacity",
    "PodAffinityTerm": "topologyKey",
    "PodSpec": "containers",
    "PodTemplateSpec": "spec",
    "PolicyRule": "verbs",
    "ReplicaSetSpec": "selector template",
    "RoleBinding": "roleRef",
    "RoleRef": "kind name",
    "RuleWithOperations": "apiGroups apiVersions operations resources",
    "RuntimeClass": "handler",
    "SecretEnvSource": "name",
    "SecretKeySelector": "name key",
    "SecretVolumeSource": "secretName",
    "ServicePort": "port",
    "ServiceReference": "name namespace",
    "StatefulSet": "spec",
    "StatefulSetSpec": "selector template",
    "StorageClass": "provisioner",
    "Subject": "kind name",
    "TCPSocketAction": "port",
    "TopologySpreadConstraint": "maxSkew topologyKey whenUnsatisfiable",
    "ValidatingWebhook": "name clientConfig sideEffects admissionReviewVersions",
    "Volume": "name",
    "VolumeMount": "name mountPath",
}

_PROTOCOLS = "TCP UDP SCTP"
_ACCESS = "ReadWriteOnce ReadOnlyMany ReadWriteMany ReadWriteOncePod"
_WEBHOOK: dict[str, str | range | Form] = {
    "failurePolicy": "Fail Ignore",
    "matchPolicy": "Exact Equivalent",
    "reinvocationPolicy": "Never IfNeeded",
    "sideEffects": "None NoneOnDryRun",
    "timeoutSeconds": range(1, 31),
}
_COUNT, _POSITIVE, _PORT, _ID = range(2**63), range(1, 2**63), range(1, 2**16), range(2**31)
_COUNTS = dict.fromkeys(("replicas", "minReadySeconds"), _COUNT)
_FILE_MODE = {"defaultMode": range(0o1000)}
# A string lists the allowed words; a range bounds a number; a Form gives the shape of a text.
_ALLOWED: dict[str, Mapping[str, str | range | Form]] = {
    "APIServiceSpec": {"groupPriorityMinimum": range(1, 20001), "versionPriority": range(1, 1001)},
    "CSIDriverSpec": {
        "fsGroupPolicy": "File None ReadWriteOnceWithFSType",
        "volumeLifecycleModes": "Persistent Ephemeral",
    },
    "ConfigMapKeySelector": {"name": DNS_NAME, "key": DATA_KEY},
    "ConfigMapVolumeSource": _FILE_MODE,
    "Container": {
        "name": DNS_LABEL,
        "imagePullPolicy": "Always IfNotPresent Never",
        "terminationMessagePolicy": "File FallbackToLogsOnError",
    },
    "ContainerPort": {
        "name": PORT_NAME,
        "containerPort": _PORT,
        "hostPort": _PORT,
        "protocol": _PROTOCOLS,
    },
    "CronJobSpec": {
        "concurrencyPolicy": "Allow Forbid Replace",
        "failedJobsHistoryLimit": _COUNT,
        "startingDeadlineSeconds": _COUNT,
        "successfulJobsHistoryLimit": _COUNT,
    },
    "CustomResourceDefinitionSpec": {"scope": "Namespaced Cluster"},
    "DaemonSetSpec": {**_COUNTS, "revisionHistoryLimit": _COUNT},
    "DaemonSetUpdateStrategy": {"type": "RollingUpdate OnDelete"},
    "DeploymentSpec": {**_COUNTS, "revisionHistoryLimit": _COUNT},
    "DeploymentStrategy": {"type": "RollingUpdate Recreate"},
    "EndpointSlice": {"addressType": "IPv4 IPv6 FQDN"},
    "HTTPGetAction": {"scheme": "HTTP HTTPS", "port": _PORT},
    "HTTPIngressPath": {"pathType": "Exact Prefix ImplementationSpecific"},
    "HorizontalPodAutoscalerSpec": {"maxReplicas": _POSITIVE, "minReplicas": _COUNT},
    "IngressRule": {"host": _HOST},
    "IngressServiceBackend": {"name": DNS_LABEL},
    "IngressSpec": {"ingressClassName": DNS_NAME},
    "JobSpec": {
        "activeDeadlineSeconds": _COUNT,
        "backoffLimit": _COUNT,
        "completionMode": "Indexed NonIndexed",
        "completions": _COUNT,
        "parallelism": _COUNT,
        "ttlSecondsAfterFinished": _COUNT,
    },
    "KeyToPath": {"path": _RELATIVE, "mode": range(0o1000)},
    "LabelSelectorRequirement": {"key": LABEL_KEY, "operator": "In NotIn Exists DoesNotExist"},
    "MutatingWebhook": _WEBHOOK,
    "NetworkPolicyPort": {"protocol": _PROTOCOLS, "port": _PORT},
    "NetworkPolicySpec": {"policyTypes": "Ingress Egress"},
    "NodeSelectorRequirement": {"operator": "In NotIn Exists DoesNotExist Gt Lt"},
    "PersistentVolumeClaimSpec": {
        "accessModes": _ACCESS,
        "storageClassName": DNS_NAME,
        "volumeMode": "Filesystem Block",
    },
    "PersistentVolumeSpec": {
        "accessModes": _ACCESS,
        "persistentVolumeReclaimPolicy": "Retain Delete Recycle",
        "storageClassName": DNS_NAME,
        "volumeMode": "Filesystem Block",
    },
    "PodSecurityContext": {"runAsUser": _ID, "runAsGroup": _ID, "fsGroup": _ID},
    "PodSpec": {
        "activeDeadlineSeconds": _POSITIVE,
        "dnsPolicy": "ClusterFirst ClusterFirstWithHostNet Default None",
        "hostname": DNS_LABEL,
        "priorityClassName": DNS_NAME,
        "restartPolicy": "Always OnFailure Never",
        "serviceAccountName": DNS_NAME,
        "subdomain": DNS_LABEL,
    },
    "PriorityClass": {"preemptionPolicy": "PreemptLowerPriority Never"},
    "Probe": dict.fromkeys(
        """
        initialDelaySeconds timeoutSeconds periodSeconds successThreshold failureThreshold
        """.split(),
        _COUNT,
    ),
    "ReplicaSetSpec": _COUNTS,
    "RoleRef": {"kind": "Role ClusterRole", "apiGroup": "rbac.authorization.k8s.io"},
    "RollingUpdateStatefulSetStrategy": {"partition": _COUNT},
    "RuleWithOperations": {
        "operations": "CREATE UPDATE DELETE CONNECT *",
        "scope": "Cluster Namespaced *",
    },
    "RuntimeClass": {"handler": DNS_LABEL},
    "SeccompProfile": {"type": "RuntimeDefault Localhost Unconfined"},
    "SecretKeySelector": {"name": DNS_NAME, "key": DATA_KEY},
    "SecretVolumeSource": _FILE_MODE,
    "SecurityContext": {"runAsUser": _ID, "runAsGroup": _ID},
    "ServiceBackendPort": {"name": PORT_NAME, "number": _PORT},
    "ServicePort": {"name": DNS_LABEL, "port": _PORT, "targetPort": _PORT, "protocol": _PROTOCOLS},
    "ServiceReference": {"port": _PORT},
    "ServiceSpec": {
        "externalTrafficPolicy": "Cluster Local",
        "internalTrafficPolicy": "Cluster Local",
        "ipFamilies": "IPv4 IPv6",
        "ipFamilyPolicy": "SingleStack PreferDualStack RequireDualStack",
        "sessionAffinity": "None ClientIP",
        "type": "ClusterIP NodePort LoadBalancer ExternalName",
    },
    "StatefulSetPersistentVolumeClaimRetentionPolicy": {
        "whenDeleted": "Retain Delete",
        "whenScaled": "Retain Delete",
    },
    "StatefulSetSpec": {**_COUNTS, "podManagementPolicy": "OrderedReady Parallel"},
    "StatefulSetUpdateStrategy": {"type": "RollingUpdate OnDelete"},
    "StorageClass": {
        "reclaimPolicy": "Delete Retain",
        "volumeBindingMode": "Immediate WaitForFirstConsumer",
    },
    "Subject": {"kind": "ServiceAccount User Group"},
    "TCPSocketAction": {"port": _PORT},
    "Toleration": {
        "effect": "NoSchedule PreferNoSchedule NoExecute",
        "key": LABEL_KEY,
        "value": LABEL_VALUE,
    },
    "TopologySpreadConstraint": {
        "maxSkew": _POSITIVE,
        "whenUnsatisfiable": "DoNotSchedule ScheduleAnyway",
    },
    "ValidatingWebhook": _WEBHOOK,
    "Volume": {"name": DNS_LABEL},
    "VolumeMount": {"mountPropagation": "None HostToContainer Bidirectional", "subPath": _RELATIVE},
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


def problems(struct: str, value: Body) -> Iterator[Problem]:
    """(field, reason) for a struct whose fields have the right types."""
    for key in _words(_REQUIRED.get(struct, "")):
        if key not in value:
            yield key, "is required"
    for key, allowed in _ALLOWED.get(struct, {}).items():
        if key in value:
            for item in value[key] if isinstance(value[key], list) else [value[key]]:
                if wanted := _wanted(item, allowed):
                    yield key, f"must be {wanted}"
    choices = _words(_EXACTLY_ONE.get(struct) or _AT_MOST_ONE.get(struct, ""))
    chosen = [key for key in choices if key in value]
    if len(chosen) > 1:
        yield chosen[1], f"may not be set beside `{chosen[0]}`"
    elif not chosen and struct in _EXACTLY_ONE:
        yield "", f"needs one of {', '.join(choices)}"
    if field := _LABEL_MAPS.get(struct):
        for key, text in value.get(field, {}).items():
            if not LABEL_KEY.fits(key):
                yield f"{field}.{key}", f"is not {LABEL_KEY.called}"
            elif not LABEL_VALUE.fits(text):
                yield f"{field}.{key}", f"must be {LABEL_VALUE.called}"


def _wanted(value: Json, allowed: str | range | Form) -> str:
    if isinstance(allowed, Form):
        return "" if value == "" or allowed.fits(value) else allowed.called
    if isinstance(allowed, str):
        return "" if value in _words(allowed) else f"one of {', '.join(_words(allowed))}"
    if isinstance(value, str):  # Only a port may be a name instead of a number.
        return _wanted(value, PORT_NAME)
    if value in allowed:
        return ""
    top = f" and at most {allowed[-1]}" if allowed.stop < 2**31 else ""
    return f"at least {allowed.start}{top}"
