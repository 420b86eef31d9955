"""Where one object names another, and which objects make a Secret. A new API is a new row."""

from collections import defaultdict
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from planner.common.groups import grouped
from planner.kube import kinds, pods
from planner.kube.kinds import CLAIM, CONFIG_MAP, SECRET, SERVICE, SERVICE_ACCOUNT, Kind
from planner.kube.resource import Resource, ResourceId, per_resource
from planner.yamlio.fields import Body, FieldPath, Json, get, mappings, select, string


class Effect(Enum):
    """What becomes of the referrer while its target is missing."""

    WAITS = "waits"  # stays Progressing
    DEGRADES = "degrades"  # turns Degraded, which fails a sync that awaits it
    REFUSED = "refused"  # the API server does not accept it
    UNKNOWN_KIND = "unknown-kind"  # Argo CD cannot look its kind up, and applies nothing at all
    OLD_SCHEMA = "old-schema"  # starts on a database that has not been migrated yet
    NOTHING = "nothing"  # looks healthy, though it does not work


class Reference(NamedTuple):
    target: ResourceId
    path: FieldPath
    #: Completes "It …": "runs as", "mounts".
    verb: str
    effect: Effect
    optional: bool = False
    keys: tuple[str, ...] = ()
    port: str | int | None = None
    #: False where the referrer may well work without it, as with a pull secret.
    certain: bool = True


class Shape(NamedTuple):
    #: A pattern for `fields.select`, which leads to a name or to a map that has one.
    at: str
    #: The target's kind; with `typed`, the default for a map's own `kind` and group.
    kind: Kind
    verb: str
    effect: Effect = Effect.WAITS
    name: str = "name"
    typed: bool = False
    certain: bool = True


_DEGRADES, _NOTHING = Effect.DEGRADES, Effect.NOTHING
_CERT_MANAGER, _LEGACY = "cert-manager.io", "certmanager.k8s.io"
_EXTERNAL, _GATEWAY = "external-secrets.io", "gateway.networking.k8s.io"
_PROVIDER_CLASS: Kind = ("secrets-store.csi.x-k8s.io", "SecretProviderClass")
_KEDA_AUTH: Kind = ("keda.sh", "TriggerAuthentication")
_VOLUME_PLUGINS = ("cephfs", "cinder", "flexVolume", "iscsi", "rbd", "scaleIO", "storageos")

_CONTAINER = (
    Shape("env[].valueFrom.secretKeyRef", SECRET, "reads"),
    Shape("env[].valueFrom.configMapKeyRef", CONFIG_MAP, "reads"),
    Shape("envFrom[].secretRef", SECRET, "takes its environment from"),
    Shape("envFrom[].configMapRef", CONFIG_MAP, "takes its environment from"),
)
_POD = (
    Shape("priorityClassName", kinds.PRIORITY_CLASS, "has the priority of"),
    Shape("runtimeClassName", ("node.k8s.io", "RuntimeClass"), "runs under"),
    Shape("imagePullSecrets[]", SECRET, "pulls images with", certain=False),
)
_VOLUME = (
    Shape("secret", SECRET, "mounts", name="secretName"),
    Shape("configMap", CONFIG_MAP, "mounts"),
    Shape("persistentVolumeClaim", CLAIM, "mounts", name="claimName"),
    Shape("projected.sources[].secret", SECRET, "mounts"),
    Shape("projected.sources[].configMap", CONFIG_MAP, "mounts"),
    Shape("csi.nodePublishSecretRef", SECRET, "mounts a volume with"),
    Shape("csi.volumeAttributes.secretProviderClass", _PROVIDER_CLASS, "mounts"),
    Shape("azureFile.secretName", SECRET, "mounts a volume with"),
    Shape("ephemeral.volumeClaimTemplate.spec.storageClassName", kinds.STORAGE_CLASS, "stores on"),
    *(Shape(f"{plugin}.secretRef", SECRET, "mounts a volume with") for plugin in _VOLUME_PLUGINS),
)
_RESOURCE_CLAIM = (
    Shape("resourceClaimName", ("resource.k8s.io", "ResourceClaim"), "claims"),
    Shape("resourceClaimTemplateName", ("resource.k8s.io", "ResourceClaimTemplate"), "claims"),
)
_POD_LISTS = {
    "containers": _CONTAINER,
    "initContainers": _CONTAINER,
    "ephemeralContainers": _CONTAINER,
    "volumes": _VOLUME,
    "resourceClaims": _RESOURCE_CLAIM,
}

_ISSUER = (
    Shape("spec.ca.secretName", SECRET, "signs with", _DEGRADES),
    Shape("spec.acme.externalAccountBinding.keySecretRef", SECRET, "registers with", _DEGRADES),
    Shape("spec.acme.solvers[].dns01.*.*", SECRET, "solves challenges with", _NOTHING),
    Shape("spec.vault.auth.tokenSecretRef", SECRET, "logs in with", _DEGRADES),
    Shape("spec.vault.auth.*.secretRef", SECRET, "logs in with", _DEGRADES),
    Shape("spec.vault.auth.*.serviceAccountRef", SERVICE_ACCOUNT, "logs in as", _DEGRADES),
)
_STORE = (
    Shape("spec.provider.*.auth.secretRef.*", SECRET, "logs in with", _DEGRADES),
    Shape("spec.provider.*.auth.tokenSecretRef", SECRET, "logs in with", _DEGRADES),
    Shape("spec.provider.*.auth.*.secretRef", SECRET, "logs in with", _DEGRADES),
    Shape("spec.provider.*.auth.*.serviceAccountRef", SERVICE_ACCOUNT, "logs in as", _DEGRADES),
    Shape("spec.provider.*.serviceAccountRef", SERVICE_ACCOUNT, "logs in as", _DEGRADES),
)
_INGRESS = (
    Shape("spec.rules[].http.paths[].backend.service", SERVICE, "routes to", _NOTHING),
    Shape("spec.rules[].http.paths[].backend", SERVICE, "routes to", _NOTHING, "serviceName"),
    Shape("spec.defaultBackend.service", SERVICE, "routes to", _NOTHING),
    Shape("spec.backend", SERVICE, "routes to", _NOTHING, "serviceName"),
    Shape("spec.tls[].secretName", SECRET, "serves the certificate in", _NOTHING),
    Shape("spec.ingressClassName", kinds.INGRESS_CLASS, "gets its address through"),
)
_ROUTE = (
    Shape("spec.parentRefs[]", (_GATEWAY, "Gateway"), "attaches to", typed=True),
    Shape("spec.rules[].backendRefs[]", SERVICE, "routes to", _DEGRADES, typed=True),
)
_BINDING = (
    Shape("roleRef", (kinds.RBAC, "Role"), "grants", _NOTHING, typed=True),
    Shape("subjects[]", SERVICE_ACCOUNT, "grants rights to", _NOTHING, typed=True, certain=False),
)
_WEBHOOKS = (Shape("webhooks[].clientConfig.service", SERVICE, "calls", _NOTHING),)
_SCALER = (Shape("spec.scaleTargetRef", kinds.DEPLOYMENT, "scales", _DEGRADES, typed=True),)
_MONITOR = (
    Shape("spec.*[].basicAuth.*", SECRET, "scrapes with", _NOTHING),
    Shape("spec.*[].bearerTokenSecret", SECRET, "scrapes with", _NOTHING),
    Shape("spec.*[].authorization.credentials", SECRET, "scrapes with", _NOTHING),
    Shape("spec.*[].tlsConfig.*.secret", SECRET, "scrapes with", _NOTHING),
    Shape("spec.*[].tlsConfig.keySecret", SECRET, "scrapes with", _NOTHING),
    Shape("spec.*[].tlsConfig.*.configMap", CONFIG_MAP, "scrapes with", _NOTHING),
)
_PROMETHEUS = (
    Shape("spec.serviceAccountName", SERVICE_ACCOUNT, "runs as"),
    Shape("spec.secrets[]", SECRET, "mounts"),
    Shape("spec.configMaps[]", CONFIG_MAP, "mounts"),
    Shape("spec.additionalScrapeConfigs", SECRET, "reads"),
    Shape("spec.alerting.alertmanagers[]", SERVICE, "sends alerts to", _NOTHING),
)

SHAPES: dict[Kind, tuple[Shape, ...]] = {
    CLAIM: (
        Shape("spec.storageClassName", kinds.STORAGE_CLASS, "is provisioned by", certain=False),
        Shape("spec.volumeName", kinds.VOLUME, "binds to"),
    ),
    kinds.STATEFUL_SET: (
        Shape("spec.serviceName", SERVICE, "takes its pods' DNS names from", _NOTHING),
        Shape(
            "spec.volumeClaimTemplates[].spec.storageClassName",
            kinds.STORAGE_CLASS,
            "stores on",
            certain=False,
        ),
    ),
    SERVICE_ACCOUNT: (
        Shape("imagePullSecrets[]", SECRET, "pulls images with", _NOTHING, certain=False),
    ),
    kinds.INGRESS: _INGRESS,
    ("extensions", "Ingress"): _INGRESS,
    **dict.fromkeys(kinds.BINDINGS, _BINDING),
    **dict.fromkeys(kinds.WEBHOOK_CONFIGURATIONS, _WEBHOOKS),
    kinds.POLICY_BINDING: (Shape("spec.policyName", kinds.ADMISSION_POLICY, "enforces", _NOTHING),),
    kinds.API_SERVICE: (Shape("spec.service", SERVICE, "is served by"),),
    kinds.CRD: (
        Shape("spec.conversion.webhook.clientConfig.service", SERVICE, "converts with", _NOTHING),
        Shape("spec.conversion.webhookClientConfig.service", SERVICE, "converts with", _NOTHING),
    ),
    ("autoscaling", "HorizontalPodAutoscaler"): _SCALER,
    ("keda.sh", "ScaledObject"): (
        *_SCALER,
        Shape(
            "spec.triggers[].authenticationRef",
            _KEDA_AUTH,
            "authenticates with",
            _NOTHING,
            typed=True,
        ),
    ),
    _KEDA_AUTH: (Shape("spec.secretTargetRef[]", SECRET, "reads", _NOTHING),),
    (_CERT_MANAGER, "Certificate"): (
        Shape("spec.issuerRef", (_CERT_MANAGER, "Issuer"), "is signed by", typed=True),
        Shape("spec.keystores.*.passwordSecretRef", SECRET, "locks its key store with"),
    ),
    (_LEGACY, "Certificate"): (
        Shape("spec.issuerRef", (_LEGACY, "Issuer"), "is signed by", _DEGRADES, typed=True),
    ),
    **{(g, k): _ISSUER for g in (_CERT_MANAGER, _LEGACY) for k in ("Issuer", "ClusterIssuer")},
    (_EXTERNAL, "ExternalSecret"): tuple(
        Shape(at, (_EXTERNAL, "SecretStore"), "fetches through", _DEGRADES, typed=True)
        for at in ("spec.secretStoreRef", "spec.*[].sourceRef.storeRef")
    ),
    (_EXTERNAL, "SecretStore"): _STORE,
    (_EXTERNAL, "ClusterSecretStore"): _STORE,
    (_GATEWAY, "Gateway"): (
        Shape("spec.gatewayClassName", (_GATEWAY, "GatewayClass"), "is run by"),
        Shape("spec.listeners[].tls.certificateRefs[]", SECRET, "serves", _DEGRADES, typed=True),
    ),
    **{(_GATEWAY, f"{name}Route"): _ROUTE for name in ("HTTP", "GRPC", "TLS", "TCP", "UDP")},
    ("monitoring.coreos.com", "ServiceMonitor"): _MONITOR,
    ("monitoring.coreos.com", "PodMonitor"): _MONITOR,
    ("monitoring.coreos.com", "Prometheus"): _PROMETHEUS,
    ("monitoring.coreos.com", "Alertmanager"): _PROMETHEUS,
    ("operators.coreos.com", "Subscription"): (
        Shape("spec.source", ("operators.coreos.com", "CatalogSource"), "installs from", _DEGRADES),
    ),
}

#: Annotations whose value is `namespace/name` of the object that a CA is injected from.
CA_SOURCES: dict[str, Kind] = {
    f"{_CERT_MANAGER}/inject-ca-from": (_CERT_MANAGER, "Certificate"),
    f"{_CERT_MANAGER}/inject-ca-from-secret": SECRET,
    f"{_LEGACY}/inject-ca-from": (_LEGACY, "Certificate"),
}

TARGET_KINDS = {
    *CA_SOURCES.values(),
    *(one.kind for listed in (*SHAPES.values(), *_POD_LISTS.values(), _POD) for one in listed),
}


class Making(NamedTuple):
    """How a kind's controller names the Secret that it makes."""

    name_at: str
    #: Without that field, the Secret takes the maker's own name.
    own_name: bool = False
    #: The Secret is deleted with its maker.
    owned: bool = False


MAKERS: dict[Kind, Making] = {
    (_CERT_MANAGER, "Certificate"): Making("spec.secretName"),
    (_LEGACY, "Certificate"): Making("spec.secretName"),
    (_EXTERNAL, "ExternalSecret"): Making("spec.target.name", own_name=True, owned=True),
    ("bitnami.com", "SealedSecret"): Making("metadata.name", owned=True),
    _PROVIDER_CLASS: Making("spec.secretObjects[].secretName"),
    ("secrets.hashicorp.com", "VaultStaticSecret"): Making("spec.destination.name", owned=True),
    ("secrets.hashicorp.com", "VaultDynamicSecret"): Making("spec.destination.name", owned=True),
}
_ISSUER_ANNOTATIONS = {
    f"{_CERT_MANAGER}/issuer": "Issuer",
    f"{_CERT_MANAGER}/cluster-issuer": "ClusterIssuer",
}
_ISSUER_KIND = f"{_CERT_MANAGER}/issuer-kind"
_ASK_FOR_CERTIFICATES = ("Ingress", "Gateway")
_SERVING_CERTIFICATE = "service.beta.openshift.io/serving-cert-secret-name"


@per_resource
def references(referrer: Resource) -> list[Reference]:
    found = list(_read(SHAPES.get(referrer.type, ()), referrer.body, (), referrer.id))
    if pods.is_workload(referrer):
        spec, at = pods.pod_spec(referrer), (*pods.template_path(referrer), "spec")
        if pods.named_account(referrer):
            path = (*at, "serviceAccountName")
            found.append(Reference(pods.account(referrer), path, "runs as", Effect.WAITS))
        found += _read(_POD, spec, at, referrer.id)
        for name, shapes in _POD_LISTS.items():
            for index, item in enumerate(mappings(spec, name)):
                found += _read(shapes, item, (*at, name, index), referrer.id)
    # With `issuer-kind`, the name is that of another project's issuer.
    if referrer.id.kind in _ASK_FOR_CERTIFICATES and not referrer.annotation(_ISSUER_KIND):
        for key, issuer in _ISSUER_ANNOTATIONS.items():
            if name := referrer.annotation(key):
                shape = Shape("", (_CERT_MANAGER, issuer), "gets a certificate from", _NOTHING)
                at = ("metadata", "annotations", key)
                found.append(_reference(shape, name, name, at, referrer.id))
    for key, kind in CA_SOURCES.items():
        if source := referrer.annotation(key):
            namespace, _, name = source.rpartition("/")
            target, path = ResourceId(*kind, namespace, name), ("metadata", "annotations", key)
            found.append(Reference(target, path, "takes its CA from", _NOTHING))
    return found


@per_resource
def targets(referrer: Resource) -> dict[ResourceId, list[Reference]]:
    return grouped(references(referrer), lambda ref: ref.target)


@per_resource
def made_secrets(maker: Resource) -> list[ResourceId]:
    names: list[Json] = [maker.annotation(_SERVING_CERTIFICATE)] if maker.type == SERVICE else []
    if making := MAKERS.get(maker.type):
        names = [name for _, name in select(maker.body, making.name_at)]
        names = names or ([maker.id.name] if making.own_name else [])
    elif maker.id.kind in _ASK_FOR_CERTIFICATES and any(map(maker.annotation, _ISSUER_ANNOTATIONS)):
        return [ref.target for ref in references(maker) if ref.target.type == SECRET]
    return [ResourceId(*SECRET, maker.id.namespace, n) for n in names if n and isinstance(n, str)]


def takes_its_secret_along(maker: Resource) -> bool:
    policy = string(maker.spec, "target", "creationPolicy") or "Owner"
    return maker.type in MAKERS and MAKERS[maker.type].owned and policy == "Owner"


def by_place(referrer: Resource) -> dict[tuple[str, ...], list[ResourceId]]:
    """Its targets by where they are named, in terms that outlast a reordering of lists."""
    places: dict[tuple[str, ...], list[ResourceId]] = defaultdict(list)
    for ref in references(referrer):
        last = max((n for n, step in enumerate(ref.path) if isinstance(step, int)), default=-1)
        item = string(get(referrer.body, *ref.path[: last + 1]), "name")
        named = [item] if last >= 0 and item != ref.target.name else []
        places[(*(step for step in ref.path if isinstance(step, str)), *named)].append(ref.target)
    return places


def _read(
    shapes: tuple[Shape, ...], root: Body, at: FieldPath, referrer: ResourceId
) -> Iterator[Reference]:
    for shape in shapes:
        if shape.at.partition(".")[0].removesuffix("[]") not in root:
            continue
        for path, value in select(root, shape.at):
            bare = isinstance(value, str) and not shape.at.endswith("*")
            if name := value if bare else string(value, shape.name):
                yield _reference(shape, name, value, (*at, *path), referrer)


def _reference(
    shape: Shape, name: str, ref: Json, at: FieldPath, referrer: ResourceId
) -> Reference:
    group, kind = shape.kind
    if shape.typed:
        kind = string(ref, "kind") or kind
        if version := string(ref, "apiVersion"):
            group = version.rpartition("/")[0]
        group = string(ref, "group") or string(ref, "apiGroup") or group
    namespace = string(ref, "namespace") or referrer.namespace
    target = ResourceId(group, kind, namespace if kinds.is_namespaced((group, kind)) else "", name)
    keys = tuple(key for item in (ref, *mappings(ref, "items")) if (key := string(item, "key")))
    ports = (get(ref, "port", "number"), get(ref, "port", "name"), get(ref, "port"))
    port = next((p for p in (*ports, get(ref, "servicePort")) if type(p) in (int, str)), None)
    optional = get(ref, "optional") is True
    return Reference(target, at, shape.verb, shape.effect, optional, keys, port, shape.certain)
