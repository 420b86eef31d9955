"""An object as the API server stores it, so that two spellings of one thing compare equal."""

from collections.abc import Callable

from planner.kube import kinds, secrets
from planner.kube.builtin import FieldType
from planner.kube.quantity import quantity
from planner.kube.resource import Resource, per_resource
from planner.yamlio.fields import Body, Json, get, mapping, mappings, string, without


class Amount(str):
    """A quantity that keeps its spelling, and compares by value."""

    def __eq__(self, other: object) -> bool:
        value = quantity(self)
        return str.__eq__(self, other) is True or (value is not None and value == quantity(other))

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(quantity(self))


# Go cannot tell these fields' zero value from their absence.
_ZERO_IS_ABSENT = frozenset(
    """
    hostNetwork hostPID hostIPC readOnly stdin stdinOnce tty paused publishNotReadyAddresses
    globalDefault insecureSkipTLSVerify preserveUnknownFields deprecated hostPort nodePort
    targetPort healthCheckNodePort minReadySeconds initialDelaySeconds timeoutSeconds
    periodSeconds successThreshold failureThreshold value
    """.split()
)
_EMPTY_IS_ABSENT = frozenset({"ObjectMeta", "ResourceRequirements", "VolumeResourceRequirements"})
# The optional strings for which Go can tell "" from absence.
_BLANK_IS_A_VALUE = {
    "CSIDriverSpec": "fsGroupPolicy",
    "HTTPIngressPath": "pathType",
    "JobSpec": "completionMode",
    "MutatingWebhook": "failurePolicy matchPolicy sideEffects reinvocationPolicy",
    "PersistentVolumeClaimSpec": "storageClassName volumeMode",
    "PersistentVolumeSpec": "volumeMode",
    "PriorityClass": "preemptionPolicy",
    "ServiceSpec": "loadBalancerClass ipFamilyPolicy internalTrafficPolicy",
    "StorageClass": "volumeBindingMode",
    "ValidatingWebhook": "failurePolicy matchPolicy sideEffects",
}
_JOB = {"parallelism": 1, "backoffLimit": 6, "completionMode": "NonIndexed", "suspend": False}
_MODE = {"defaultMode": 0o644}
_WEBHOOK = {
    "failurePolicy": "Fail",
    "matchPolicy": "Equivalent",
    "namespaceSelector": {},
    "objectSelector": {},
    "timeoutSeconds": 10,
}
_CONSTANT: dict[str, Body] = {
    "CSIDriver": {"spec": {}},
    "CSIDriverSpec": {
        "attachRequired": True,
        "podInfoOnMount": False,
        "storageCapacity": False,
        "requiresRepublish": False,
        "seLinuxMount": False,
        "fsGroupPolicy": "ReadWriteOnceWithFSType",
        "volumeLifecycleModes": ["Persistent"],
    },
    "ConfigMapVolumeSource": _MODE,
    "Container": {
        "terminationMessagePath": "/dev/termination-log",
        "terminationMessagePolicy": "File",
    },
    "ContainerPort": {"protocol": "TCP"},
    "CronJobSpec": {
        "concurrencyPolicy": "Allow",
        "suspend": False,
        "successfulJobsHistoryLimit": 3,
        "failedJobsHistoryLimit": 1,
    },
    "CustomResourceDefinitionSpec": {"conversion": {"strategy": "None"}},
    "DaemonSetSpec": {"revisionHistoryLimit": 10, "updateStrategy": {}},
    "DeploymentSpec": {
        "replicas": 1,
        "revisionHistoryLimit": 10,
        "progressDeadlineSeconds": 600,
        "strategy": {},
    },
    "DownwardAPIVolumeSource": _MODE,
    "HTTPGetAction": {"path": "/", "scheme": "HTTP"},
    "HorizontalPodAutoscalerSpec": {"minReplicas": 1},
    "MutatingWebhook": {**_WEBHOOK, "reinvocationPolicy": "Never"},
    "NetworkPolicyPort": {"protocol": "TCP"},
    "ObjectFieldSelector": {"apiVersion": "v1"},
    "PersistentVolumeClaimSpec": {"volumeMode": "Filesystem"},
    "PersistentVolumeSpec": {"volumeMode": "Filesystem", "persistentVolumeReclaimPolicy": "Retain"},
    "PodFailurePolicyOnPodConditionsPattern": {"status": "True"},
    "PodSpec": {
        "dnsPolicy": "ClusterFirst",
        "restartPolicy": "Always",
        "schedulerName": "default-scheduler",
        "securityContext": {},
        "terminationGracePeriodSeconds": 30,
    },
    "PriorityClass": {"preemptionPolicy": "PreemptLowerPriority"},
    "Probe": {
        "timeoutSeconds": 1,
        "periodSeconds": 10,
        "successThreshold": 1,
        "failureThreshold": 3,
    },
    "ProjectedVolumeSource": _MODE,
    "ReplicaSetSpec": {"replicas": 1},
    "ResourceFieldSelector": {"divisor": "0"},
    "RoleRef": {"apiGroup": kinds.RBAC},
    "RuleWithOperations": {"scope": "*"},
    "Secret": {"type": "Opaque"},
    "SecretVolumeSource": _MODE,
    "ServiceAccountTokenProjection": {"expirationSeconds": 3600},
    "Service": {"spec": {}},
    "ServicePort": {"protocol": "TCP"},
    "ServiceReference": {"port": 443},
    "ServiceSpec": {"type": "ClusterIP", "sessionAffinity": "None"},
    "StatefulSetPersistentVolumeClaimRetentionPolicy": {
        "whenDeleted": "Retain",
        "whenScaled": "Retain",
    },
    "StatefulSetSpec": {
        "replicas": 1,
        "revisionHistoryLimit": 10,
        "podManagementPolicy": "OrderedReady",
        "updateStrategy": {},
        "persistentVolumeClaimRetentionPolicy": {},
    },
    "StorageClass": {"reclaimPolicy": "Delete", "volumeBindingMode": "Immediate"},
    "ValidatingWebhook": _WEBHOOK,
}


def _rolling(limits: Body) -> Callable[[Body], None]:
    def fill(strategy: Body) -> None:
        if strategy.setdefault("type", "RollingUpdate") == "RollingUpdate":
            strategy["rollingUpdate"] = {**limits, **mapping(strategy, "rollingUpdate")}

    return fill


def _stateful_strategy(strategy: Body) -> None:
    """Unlike a Deployment's, the block is added only when the type too is left out."""
    if "type" not in strategy:
        strategy.update(type="RollingUpdate", rollingUpdate=mapping(strategy, "rollingUpdate"))
    if strategy["type"] == "RollingUpdate" and "rollingUpdate" in strategy:
        strategy["rollingUpdate"] = {"partition": 0, **mapping(strategy, "rollingUpdate")}


def _container(container: Body) -> None:
    name, pinned, _ = string(container, "image").rpartition("/")[2].partition("@")
    latest = name.endswith(":latest") or (":" not in name and not pinned)
    container.setdefault("imagePullPolicy", "Always" if latest else "IfNotPresent")


def _pod(spec: Body) -> None:
    if account := spec.get("serviceAccountName") or spec.get("serviceAccount"):
        spec.update(serviceAccountName=account, serviceAccount=account)


def _job(job: Body) -> None:
    spec = mapping(job, "spec")
    if "completions" not in spec and "parallelism" not in spec:
        spec["completions"] = 1
    job["spec"] = _JOB | spec


def _stateful_set(spec: Body) -> None:
    for claim in mappings(spec, "volumeClaimTemplates"):
        claim.pop("apiVersion", None)
        claim.pop("kind", None)


def _volume(volume: Body) -> None:
    if set(volume) <= {"name"}:
        volume["emptyDir"] = {}


def _service_port(port: Body) -> None:
    port.setdefault("targetPort", port.get("port"))


def _subject(subject: Body) -> None:
    if subject.get("kind") in ("User", "Group"):
        subject.setdefault("apiGroup", kinds.RBAC)


def _secret(secret: Body) -> None:
    if plain := mapping(secret, "stringData"):
        encoded = {key: secrets.encoded(str(value)) for key, value in plain.items()}
        secret["data"] = {**mapping(secret, "data"), **encoded}
        del secret["stringData"]


def _crd_names(names: Body) -> None:
    names.setdefault("singular", string(names, "kind").lower())
    names.setdefault("listKind", string(names, "kind") + "List")


_COMPUTED: dict[str, Callable[[Body], None]] = {
    "Container": _container,
    "CustomResourceDefinitionNames": _crd_names,
    "DaemonSetUpdateStrategy": _rolling({"maxUnavailable": 1, "maxSurge": 0}),
    "DeploymentStrategy": _rolling({"maxUnavailable": "25%", "maxSurge": "25%"}),
    "Job": _job,
    "PodSpec": _pod,
    "Secret": _secret,
    "ServicePort": _service_port,
    "StatefulSetSpec": _stateful_set,
    "StatefulSetUpdateStrategy": _stateful_strategy,
    "Subject": _subject,
    "Volume": _volume,
}


def defaulted(value: Json, field_type: FieldType) -> Json:
    """Fill defaults; drop nulls, empty collections, status and fields that the type lacks."""
    form = field_type.form
    if form == "struct" and isinstance(value, dict):
        return _struct(value, field_type)
    if form == "list" and isinstance(value, list):
        item = field_type.child()
        zero: Json = {} if item.form == "struct" else ""
        return [defaulted(zero if entry is None else entry, item) for entry in value]
    if form == "map" and isinstance(value, dict):
        item = field_type.child()
        return {key: defaulted(entry, item) for key, entry in value.items() if entry is not None}
    if form == "quantity" and isinstance(value, str | int | float):
        return Amount(value)
    return value


def _struct(value: Body, field_type: FieldType) -> Body:
    kept: Body = {}
    for key, entry in value.items():
        if entry is None or key == "status" or key not in field_type.fields:
            continue
        child = field_type.child(key)
        entry = defaulted(entry, child)
        if entry or not _is_absent(key, entry, child, field_type):
            kept[key] = entry
    for key, default in _CONSTANT.get(field_type.name, {}).items():
        if key not in kept:
            kept[key] = defaulted(default, field_type.child(key))
    if compute := _COMPUTED.get(field_type.name):
        compute(kept)
    return kept


def _is_absent(key: str, empty: Json, child: FieldType, parent: FieldType) -> bool:
    if child.form == "struct":
        return child.name in _EMPTY_IS_ABSENT and parent.name != "PodSpec"
    if empty == "":
        return key not in _BLANK_IS_A_VALUE.get(parent.name, "").split()
    return child.form in ("list", "map") or key in _ZERO_IS_ABSENT


@per_resource
def stored(resource: Resource) -> Body:
    body: Body = defaulted(resource.body, resource.field_type)
    return body if get(body, "status") is None else without(body, ("status",))
