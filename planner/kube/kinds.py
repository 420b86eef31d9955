"""Kinds: their scope, their plural, and when their API versions are served."""

from functools import cache

from planner.kube import builtin
from planner.kube.history import History

Kind = tuple[str, str]

CRD: Kind = ("apiextensions.k8s.io", "CustomResourceDefinition")
API_SERVICE: Kind = ("apiregistration.k8s.io", "APIService")
APPLICATION: Kind = ("argoproj.io", "Application")
APPLICATION_SET: Kind = ("argoproj.io", "ApplicationSet")
APP_PROJECT: Kind = ("argoproj.io", "AppProject")
AUTOSCALER: Kind = ("autoscaling", "HorizontalPodAutoscaler")
BUDGET: Kind = ("policy", "PodDisruptionBudget")
CLAIM: Kind = ("", "PersistentVolumeClaim")
CONFIG_MAP: Kind = ("", "ConfigMap")
CRON_JOB: Kind = ("batch", "CronJob")
CSI_DRIVER: Kind = ("storage.k8s.io", "CSIDriver")
DEPLOYMENT: Kind = ("apps", "Deployment")
INGRESS: Kind = ("networking.k8s.io", "Ingress")
INGRESS_CLASS: Kind = ("networking.k8s.io", "IngressClass")
JOB: Kind = ("batch", "Job")
LIMIT_RANGE: Kind = ("", "LimitRange")
NAMESPACE: Kind = ("", "Namespace")
NETWORK_POLICY: Kind = ("networking.k8s.io", "NetworkPolicy")
NODE: Kind = ("", "Node")
POD: Kind = ("", "Pod")
PRIORITY_CLASS: Kind = ("scheduling.k8s.io", "PriorityClass")
QUOTA: Kind = ("", "ResourceQuota")
SECRET: Kind = ("", "Secret")
SERVICE: Kind = ("", "Service")
SERVICE_ACCOUNT: Kind = ("", "ServiceAccount")
STATEFUL_SET: Kind = ("apps", "StatefulSet")
STORAGE_CLASS: Kind = ("storage.k8s.io", "StorageClass")
VOLUME: Kind = ("", "PersistentVolume")
DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"
RBAC = "rbac.authorization.k8s.io"
BINDINGS = ((RBAC, "RoleBinding"), (RBAC, "ClusterRoleBinding"))
ADMISSION = "admissionregistration.k8s.io"
ADMISSION_POLICY: Kind = (ADMISSION, "ValidatingAdmissionPolicy")
POLICY_BINDING: Kind = (ADMISSION, "ValidatingAdmissionPolicyBinding")
WEBHOOK_CONFIGURATIONS = (
    (ADMISSION, "MutatingWebhookConfiguration"),
    (ADMISSION, "ValidatingWebhookConfiguration"),
)
#: They can name a Service for the API server to call.
SERVER_CALLERS = (*WEBHOOK_CONFIGURATIONS, API_SERVICE, CRD)
#: They hold keys and values for pods to read.
DATA = (SECRET, CONFIG_MAP)

# Cluster-scoped kinds that are neither in the built-in table nor named Cluster….
_CLUSTER_SCOPED = set(
    "AuditSink GatewayClass MutatingAdmissionPolicy MutatingAdmissionPolicyBinding "
    "MutatingPolicy PodSecurityPolicy SecurityContextConstraints ValidatingPolicy "
    "VolumeSnapshotClass VolumeSnapshotContent".split()
)
# Namespaced kinds whose name suggests otherwise.
_NAMESPACED = {"Cluster", "ClusterClass", "ClusterResourceSet", "ClusterServiceVersion"}

_WORKLOADS = "Deployment ReplicaSet DaemonSet StatefulSet"
_ROLES = "Role RoleBinding ClusterRole ClusterRoleBinding"
_WEBHOOKS = "MutatingWebhookConfiguration ValidatingWebhookConfiguration"
_REVIEWS = (
    "SubjectAccessReview LocalSubjectAccessReview SelfSubjectAccessReview SelfSubjectRulesReview"
)
# What went before the oldest release in builtin.json.
# Minor version that removed it, apiVersion, kinds, successor, minor version that has the successor.
_REMOVALS = (
    (16, "extensions/v1beta1", "Deployment ReplicaSet DaemonSet", "apps/v1", 9),
    (16, "apps/v1beta1", _WORKLOADS, "apps/v1", 9),
    (16, "apps/v1beta2", _WORKLOADS, "apps/v1", 9),
    (16, "extensions/v1beta1", "NetworkPolicy", "networking.k8s.io/v1", 8),
    (16, "extensions/v1beta1", "PodSecurityPolicy", "", 0),
    (22, f"{ADMISSION}/v1beta1", _WEBHOOKS, f"{ADMISSION}/v1", 16),
    (22, "apiextensions.k8s.io/v1beta1", CRD[1], "apiextensions.k8s.io/v1", 16),
    (22, "apiregistration.k8s.io/v1beta1", "APIService", "apiregistration.k8s.io/v1", 10),
    (22, "authentication.k8s.io/v1beta1", "TokenReview", "authentication.k8s.io/v1", 6),
    (22, "authorization.k8s.io/v1beta1", _REVIEWS, "authorization.k8s.io/v1", 6),
    (22, "certificates.k8s.io/v1beta1", "CertificateSigningRequest", "certificates.k8s.io/v1", 19),
    (22, "coordination.k8s.io/v1beta1", "Lease", "coordination.k8s.io/v1", 14),
    (22, "extensions/v1beta1", "Ingress", "networking.k8s.io/v1", 19),
    (22, "networking.k8s.io/v1beta1", "Ingress IngressClass", "networking.k8s.io/v1", 19),
    (22, f"{RBAC}/v1beta1", _ROLES, f"{RBAC}/v1", 8),
    (22, "scheduling.k8s.io/v1beta1", "PriorityClass", "scheduling.k8s.io/v1", 14),
    (22, "storage.k8s.io/v1beta1", "CSIDriver", "storage.k8s.io/v1", 18),
    (22, "storage.k8s.io/v1beta1", "CSINode", "storage.k8s.io/v1", 17),
    (22, "storage.k8s.io/v1beta1", "StorageClass", "storage.k8s.io/v1", 6),
    (22, "storage.k8s.io/v1beta1", "VolumeAttachment", "storage.k8s.io/v1", 13),
    (25, "batch/v1beta1", "CronJob", "batch/v1", 21),
    (25, "discovery.k8s.io/v1beta1", "EndpointSlice", "discovery.k8s.io/v1", 21),
    (25, "events.k8s.io/v1beta1", "Event", "events.k8s.io/v1", 19),
    (25, "autoscaling/v2beta1", "HorizontalPodAutoscaler", "autoscaling/v2", 23),
    (25, "policy/v1beta1", "PodDisruptionBudget", "policy/v1", 21),
    (25, "policy/v1beta1", "PodSecurityPolicy", "", 0),
    (25, "node.k8s.io/v1beta1", "RuntimeClass", "node.k8s.io/v1", 20),
)
_REMOVED = {
    (version, kind): (minor, successor)
    for minor, version, names, successor, _ in _REMOVALS
    for kind in names.split()
}
_INTRODUCED = {
    (new, kind): since for _, _, names, new, since in _REMOVALS for kind in names.split() if new
} | {("storage.k8s.io/v1", "CSIStorageCapacity"): 24}
BUILTIN_GROUPS = {name.partition("/")[0] for name in builtin.KINDS} | {"extensions"}


def is_namespaced(kind: Kind) -> bool:
    """For a kind that no CRD at hand defines, this is a guess from its name."""
    group, name = kind
    if known := builtin.KINDS.get(f"{group}/{name}"):
        return bool(known["namespaced"])
    return name in _NAMESPACED or not (name in _CLUSTER_SCOPED or name.startswith("Cluster"))


def plural(kind: Kind) -> str:
    group, name = kind
    if known := builtin.KINDS.get(f"{group}/{name}"):
        return str(known["plural"])
    name = name.lower()
    if name.endswith("y") and not name.endswith(("ay", "ey", "oy")):
        return name[:-1] + "ies"
    return name + ("es" if name.endswith(("s", "x", "ch", "sh")) else "s")


def served(api_version: str, kind: str) -> History:
    """When a cluster with default settings has the kind in this version."""
    if removed := _REMOVED.get((api_version, kind)):
        return History((0, removed[0]))
    found = builtin.served(*api_version.rpartition("/")[::2], kind)
    first = _INTRODUCED.get((api_version, kind))
    return History((first, *found[1:])) if first else found


def successor(api_version: str, kind: str, minor: int) -> str:
    """The most mature version in which that release serves the kind. Empty if there is none."""
    group = (_REMOVED.get((api_version, kind), (0, ""))[1] or api_version).rpartition("/")[0]
    versions = builtin.KINDS.get(f"{group}/{kind}", {}).get("versions", ())
    serving = (f"{group}/{version}".lstrip("/") for version in versions)
    found = [name for name in serving if served(name, kind).holds(minor)]
    return max(found, key=lambda name: ("beta" not in name, name), default="")


@cache
def served_api_versions(minor: int) -> list[str]:
    """Each `group/version` and `group/version/Kind` that a plain cluster of this version has."""
    pairs = set(_REMOVED)
    for name, entry in builtin.KINDS.items():
        group, _, kind = name.partition("/")
        pairs |= {(f"{group}/{version}".lstrip("/"), kind) for version in entry["versions"]}
    pairs = {pair for pair in pairs if served(*pair).holds(minor)}
    return sorted({version for version, _ in pairs} | {"/".join(pair) for pair in pairs})


_POLICIES = """
    AdminNetworkPolicy AuthorizationPolicy BaselineAdminNetworkPolicy CiliumClusterwideNetworkPolicy
    CiliumNetworkPolicy GlobalNetworkPolicy NetworkPolicy
    """.split()


def is_other_policy(kind: Kind) -> bool:
    """It filters traffic as a NetworkPolicy does, in a form that is not evaluated."""
    return kind[1] in _POLICIES and kind != NETWORK_POLICY
