"""Rules that relate several fields of the kinds that run no pods, by the name of their struct."""

import re
from collections.abc import Callable, Iterator

from planner.common.text import code
from planner.kube import addresses
from planner.kube.quantity import quantity
from planner.kube.server.field_rules import DATA_KEY, DNS_NAME, LABEL_KEY, Problem
from planner.kube.server.pod_rules import budget, repeats
from planner.yamlio.fields import Body, get, mapping, mappings, string, strings

_DATA_BYTES = 2**20
_POD_SECURITY = re.compile(r"pod-security\.kubernetes\.io/(?:(enforce|audit|warn)(-version)?|.*)")
_TYPED_SECRETS = {
    "kubernetes.io/tls": ("tls.crt", "tls.key"),
    "kubernetes.io/dockerconfigjson": (".dockerconfigjson",),
    "kubernetes.io/ssh-auth": ("ssh-privatekey",),
}


def _metadata(metadata: Body) -> Iterator[Problem]:
    for key in mapping(metadata, "annotations"):
        if not LABEL_KEY.fits(key.lower()):
            yield f"annotations.{key}", "is not a valid annotation key"


def _service_ports(spec: Body) -> Iterator[Problem]:
    ports = mappings(spec, "ports")
    if not ports and spec.get("clusterIP") != "None" and spec["type"] != "ExternalName":
        yield "ports", "is required"
    if len(ports) > 1 and not all("name" in port for port in ports):
        yield "ports", "must each have a name when there are several"
    yield from repeats("ports", (port.get("name") for port in ports))
    for key in ("port", "nodePort"):
        yield from repeats("ports", (f"{p[key]}/{p['protocol']}" for p in ports if key in p))


def _service(spec: Body) -> Iterator[Problem]:
    yield from _service_ports(spec)
    kind, ports = spec["type"], mappings(spec, "ports")
    exposed = kind in ("NodePort", "LoadBalancer")
    if exposed and spec.get("clusterIP") == "None":
        yield "clusterIP", f"may not be None for a {kind} Service"
    if kind == "ClusterIP" and any("nodePort" in port for port in ports):
        yield "ports", "may not have a `nodePort` in a ClusterIP Service"
    if kind == "ExternalName" and "externalName" not in spec:
        yield "externalName", "is required"
    if kind == "ExternalName" and "clusterIP" in spec:
        yield "clusterIP", "may not be set for an ExternalName Service"
    for key in ("loadBalancerClass", "loadBalancerSourceRanges", "allocateLoadBalancerNodePorts"):
        if key in spec and kind != "LoadBalancer":
            yield key, "may be set only for a LoadBalancer"
    if "externalTrafficPolicy" in spec and not exposed and "externalIPs" not in spec:
        yield "externalTrafficPolicy", "may be set only for a Service that is reached from outside"
    local = kind == "LoadBalancer" and spec.get("externalTrafficPolicy") == "Local"
    if "healthCheckNodePort" in spec and not local:
        yield "healthCheckNodePort", "needs a LoadBalancer with `externalTrafficPolicy: Local`"


def _data(body: Body) -> Iterator[Problem]:
    size = 0
    for field in ("data", "binaryData"):
        packed = field == "binaryData" or body["kind"] == "Secret"
        for key, value in mapping(body, field).items():
            size += len(value.rstrip("=")) * 3 // 4 if packed else len(value.encode())
            if not DATA_KEY.fits(key):
                yield f"{field}.{key}", f"is not {DATA_KEY.called}"
    if size > _DATA_BYTES:
        yield "data", f"is {size:,} bytes, and may be at most {_DATA_BYTES:,}"
    for key in _TYPED_SECRETS.get(string(body, "type"), ()):
        if key not in mapping(body, "data"):
            yield f"data.{key}", "is required in a Secret of this type"


def _claim(spec: Body) -> Iterator[Problem]:
    if (quantity(get(spec, "resources", "requests", "storage")) or 0) <= 0:
        yield "resources.requests.storage", "must be greater than zero"
    modes = spec.get("accessModes", [])
    if "ReadWriteOncePod" in modes and len(set(modes)) > 1:
        yield "accessModes", "may not have ReadWriteOncePod beside another mode"


def _volume(spec: Body) -> Iterator[Problem]:
    if "local" in spec and "nodeAffinity" not in spec:
        yield "nodeAffinity", "is required for a local volume"


def _api_service(service: Body) -> Iterator[Problem]:
    spec = mapping(service, "spec")
    wanted = f"{string(spec, 'version')}.{string(spec, 'group')}"
    if string(service, "metadata", "name") != wanted:
        yield "metadata.name", f"must be {code(wanted)}"
    if spec.get("insecureSkipTLSVerify") and "caBundle" in spec:
        yield "spec.insecureSkipTLSVerify", "may not be true beside a `caBundle`"


def _crd(crd: Body) -> Iterator[Problem]:
    spec = mapping(crd, "spec")
    wanted = f"{string(spec, 'names', 'plural')}.{string(spec, 'group')}"
    if string(crd, "metadata", "name") != wanted:
        yield "metadata.name", f"must be {code(wanted)}"
    versions = mappings(spec, "versions")
    if sum(bool(version.get("storage")) for version in versions) != 1:
        yield "spec.versions", "must have exactly one storage version"
    yield from repeats("spec.versions", (version.get("name") for version in versions))
    if spec.get("preserveUnknownFields"):
        yield "spec.preserveUnknownFields", "cannot be set to true"


def _autoscaler(spec: Body) -> Iterator[Problem]:
    if spec["minReplicas"] > spec.get("maxReplicas", 2**31):
        yield "maxReplicas", "may not be less than `minReplicas`"
    types = (metric.get("type") for metric in mappings(spec, "metrics"))
    if spec["minReplicas"] == 0 and {"Object", "External"}.isdisjoint(types):
        yield "minReplicas", "must be at least 1"


def _ingress(spec: Body) -> Iterator[Problem]:
    if "rules" not in spec and "defaultBackend" not in spec:
        yield "", "needs rules or a default back end"


def _ingress_path(path: Body) -> Iterator[Problem]:
    exact = path.get("pathType") in ("Exact", "Prefix")
    if (exact or "path" in path) and not string(path, "path").startswith("/"):
        yield "path", "must start with a slash"


def _policy_rule(rule: Body) -> Iterator[Problem]:
    if "nonResourceURLs" not in rule:
        yield from ((key, "is required") for key in ("apiGroups", "resources") if key not in rule)


def _cluster_binding(binding: Body) -> Iterator[Problem]:
    if get(binding, "roleRef", "kind") == "Role":
        yield "roleRef.kind", "must be ClusterRole"
    for subject in mappings(binding, "subjects"):
        if subject.get("kind") == "ServiceAccount" and "namespace" not in subject:
            yield "subjects", "must give the namespace of each ServiceAccount"


def _subject(subject: Body) -> Iterator[Problem]:
    if subject.get("kind") == "ServiceAccount":
        if "apiGroup" in subject:
            yield "apiGroup", "must be empty for a ServiceAccount"
        if not DNS_NAME.fits(subject.get("name", "a")):
            yield "name", f"must be {DNS_NAME.called}"


def _webhooks(configuration: Body) -> Iterator[Problem]:
    names = [string(webhook, "name") for webhook in mappings(configuration, "webhooks")]
    yield from repeats("webhooks", names)
    if any(name.count(".") < 2 or not DNS_NAME.fits(name) for name in names):
        yield "webhooks", "must each be named by a domain of at least three parts"


def _webhook(webhook: Body) -> Iterator[Problem]:
    versions = webhook.get("admissionReviewVersions", [])
    yield from repeats("admissionReviewVersions", versions)
    if versions and {"v1", "v1beta1"}.isdisjoint(versions):
        yield "admissionReviewVersions", "must include v1 or v1beta1"


def _webhook_rule(rule: Body) -> Iterator[Problem]:
    for key in ("apiVersions", "resources"):
        if "" in rule.get(key, ()):
            yield key, "may not have an empty entry"
    for key in ("apiGroups", "apiVersions", "operations"):
        if "*" in rule.get(key, ()) and len(rule[key]) > 1:
            yield key, "may have nothing beside `*`"


def _peer(peer: Body) -> Iterator[Problem]:
    if not peer:
        yield "", "needs a selector or an `ipBlock`"
    elif "ipBlock" in peer and len(peer) > 1:
        yield "ipBlock", "may not be set beside a selector"


def _ip_block(ip_block: Body) -> Iterator[Problem]:
    whole = addresses.block(string(ip_block, "cidr"))
    if not whole and "cidr" in ip_block:
        yield "cidr", "must be an address with a length, such as 10.0.0.0/8"
    for part in map(addresses.block, strings(ip_block, "except") if whole else ()):
        if not (whole and part and part[0] in whole and part.prefixlen > whole.prefixlen):
            yield "except", "must be blocks inside `cidr`"


def _namespace(namespace: Body) -> Iterator[Problem]:
    """Pod Security admission checks its own labels."""
    for key, value in mapping(namespace, "metadata", "labels").items():
        if (found := _POD_SECURITY.fullmatch(key)) is None:
            continue
        if not found[1]:
            yield f"metadata.labels.{key}", "is not a label that Pod Security knows"
        elif found[2] and not re.fullmatch(r"latest|v1\.(0|[1-9][0-9]*)", value):
            yield f"metadata.labels.{key}", "must be `latest`, or a version such as `v1.29`"
        elif not found[2] and value not in ("privileged", "baseline", "restricted"):
            yield f"metadata.labels.{key}", "must be one of privileged, baseline, restricted"


def _priority(priority: Body) -> Iterator[Problem]:
    system = string(priority, "metadata", "name").startswith("system-")
    if priority.get("value", 0) > 10**9 and not system:
        yield "value", "may be at most 1000000000"


CHECKS: dict[str, Callable[[Body], Iterator[Problem]]] = {
    "APIService": _api_service,
    "ClusterRoleBinding": _cluster_binding,
    "ConfigMap": _data,
    "CustomResourceDefinition": _crd,
    "HTTPIngressPath": _ingress_path,
    "HorizontalPodAutoscalerSpec": _autoscaler,
    "IPBlock": _ip_block,
    "IngressSpec": _ingress,
    "Namespace": _namespace,
    "MutatingWebhook": _webhook,
    "MutatingWebhookConfiguration": _webhooks,
    "NetworkPolicyPeer": _peer,
    "ObjectMeta": _metadata,
    "PersistentVolumeClaimSpec": _claim,
    "PersistentVolumeSpec": _volume,
    "PodDisruptionBudgetSpec": budget,
    "PolicyRule": _policy_rule,
    "PriorityClass": _priority,
    "RuleWithOperations": _webhook_rule,
    "Secret": _data,
    "ServiceSpec": _service,
    "Subject": _subject,
    "ValidatingWebhook": _webhook,
    "ValidatingWebhookConfiguration": _webhooks,
}
