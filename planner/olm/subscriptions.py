"""Subscriptions, ClusterExtensions and OperatorGroups, read from their manifests."""

from collections.abc import Iterable

from planner.kube.resource import ResourceId
from planner.model.operators import EXTENSION, OPERATOR_GROUP, SUBSCRIPTION, Subscription
from planner.yamlio.fields import Body, get, mapping, mappings, put, string, strings
from planner.yamlio.writer import as_text

_CATALOG_LABEL = "olm.operatorframework.io/metadata.name"


def _type_of(body: Body) -> tuple[str, str]:
    return string(body, "apiVersion").rpartition("/")[0], string(body, "kind")


def subscription_of(body: Body, namespace: str) -> Subscription | None:
    """`namespace` is for a manifest that names none."""
    name, spec = string(body, "metadata", "name"), mapping(body, "spec")
    if _type_of(body) == SUBSCRIPTION:
        namespace = string(body, "metadata", "namespace") or namespace
        return Subscription(
            ResourceId(*SUBSCRIPTION, namespace, name),
            string(spec, "name"),
            namespace,
            tuple(filter(None, [as_text(spec.get("channel"))])),
            string(spec, "source"),
            is_manual=string(spec, "installPlanApproval") == "Manual",
            installed=string(body, "status", "installedCSV"),
            starting=string(spec, "startingCSV"),
            config=mapping(spec, "config"),
        )
    if _type_of(body) != EXTENSION:
        return None
    wanted, inline = mapping(spec, "source", "catalog"), mapping(spec, "config", "inline")
    return Subscription(
        ResourceId(*EXTENSION, "", name),
        string(wanted, "packageName"),
        string(spec, "namespace") or namespace,
        tuple(strings(wanted, "channels")),
        string(wanted, "selector", "matchLabels", _CATALOG_LABEL),
        installed=string(body, "status", "install", "bundle", "name"),
        config=mapping(inline, "deploymentConfig"),
        version_range=as_text(wanted.get("version")),
        ignores_edges=wanted.get("upgradeConstraintPolicy") == "SelfCertified",
        checks_crds=get(spec, "install", "preflight", "crdUpgradeSafety", "enforcement") != "None",
        watches=string(inline, "watchNamespace"),
    )


def subscriptions_in(bodies: Iterable[Body], namespace: str) -> list[Subscription]:
    return [found for body in bodies if (found := subscription_of(body, namespace))]


def watched_by(bodies: Iterable[Body], namespace: str) -> tuple[str, ...] | None:
    """What the OperatorGroup of a namespace selects. An empty name stands for all namespaces."""
    for body in bodies:
        is_here = string(body, "metadata", "namespace") in ("", namespace)
        if _type_of(body) == OPERATOR_GROUP and is_here:
            reported = strings(body, "status", "namespaces")
            named = strings(body, "spec", "targetNamespaces") or reported
            if named or not get(body, "spec", "selector"):
                return tuple(named) or ("",)
    return None


def configured(csv: Body, config: Body) -> Body:
    """With a Subscription's `config` in each of its Deployments."""
    at = ("spec", "install", "spec", "deployments")
    pod = ("spec", "template", "spec")
    deployments = [put(d, pod, _pod(mapping(d, *pod), config)) for d in mappings(csv, *at)]
    return mapping(put(csv, at, deployments)) if config else csv


def _pod(spec: Body, config: Body) -> Body:
    def container(own: Body) -> Body:
        own = _merged(_merged(own, config, "env"), config, "volumeMounts")
        return _extended(own, config, "envFrom") | _given(config, "resources")

    spec = _extended(_merged(spec, config, "volumes"), config, "tolerations")
    if affinity := mapping(config, "affinity"):
        spec = {**spec, "affinity": mapping(spec, "affinity") | affinity}
    containers = [container(own) for own in mappings(spec, "containers")]
    return {**spec, "containers": containers, **_given(config, "nodeSelector")}


def _given(config: Body, key: str) -> Body:
    return {} if config.get(key) is None else {key: config[key]}


def _merged(own: Body, config: Body, key: str) -> Body:
    """An entry takes the place of one with its name."""
    named = {string(entry, "name"): entry for entry in mappings(config, key)}
    kept = [entry for entry in mappings(own, key) if string(entry, "name") not in named]
    return {**own, key: [*kept, *named.values()]} if named else own


def _extended(own: Body, config: Body, key: str) -> Body:
    more = [entry for entry in mappings(config, key) if entry not in mappings(own, key)]
    return {**own, key: mappings(own, key) + more} if more else own
