"""What a ServiceAccount gives its pods besides RBAC: a token, and identities elsewhere."""

from planner.kube import kinds, pods
from planner.kube.inventory import Inventory
from planner.kube.resource import Resource, ResourceId
from planner.yamlio.fields import select

#: The annotation that ties an account to a cloud identity, and what trusts the account's name.
IDENTITIES = {
    "eks.amazonaws.com/role-arn": "the trust policy of AWS role",
    "iam.gke.io/gcp-service-account": "the Workload Identity binding of",
    "azure.workload.identity/client-id": "the federated credential of Azure identity",
}
VAULT = "vault.hashicorp.com/agent-inject"
_AUTOMOUNT = "automountServiceAccountToken"
_TOKEN_FOLDER = "/var/run/secrets/kubernetes.io/serviceaccount"


def has_token(workload: Resource, objects: Inventory) -> bool:
    """One for the API server. The pod's setting wins over the account's."""
    spec, account = pods.pod_spec(workload), objects.get(pods.account(workload))
    mounts = spec.get(_AUTOMOUNT)
    if mounts is None and account:
        mounts = account.body.get(_AUTOMOUNT)
    if mounts is not False:
        return True
    projected = select(spec, "volumes[].projected.sources[].serviceAccountToken")
    paths = select(spec, "containers[].volumeMounts[].mountPath")
    is_mounted = any(str(path).rstrip("/") == _TOKEN_FOLDER for _, path in paths)
    return is_mounted or any(not select(token, "audience") for _, token in projected)


def token_owner(secret: Resource) -> ResourceId | None:
    """The account whose long-lived token Kubernetes keeps in this Secret."""
    name = secret.annotation("kubernetes.io/service-account.name")
    is_token = secret.body.get("type") == "kubernetes.io/service-account-token"
    return ResourceId(*kinds.SERVICE_ACCOUNT, secret.id.namespace, name) if is_token else None
