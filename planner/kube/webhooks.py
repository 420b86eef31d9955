"""Admission webhooks: which requests they see, and what answers them."""

from collections.abc import Iterator
from typing import NamedTuple

from planner.kube import crds, kinds
from planner.kube.inventory import Inventory
from planner.kube.resource import Resource, ResourceId
from planner.kube.selectors import keys_of, selects
from planner.yamlio.fields import Body, FieldPath, mapping, mappings, sequence, string

_API_SERVER = ResourceId(*kinds.SERVICE, "default", "kubernetes")
_NAME_LABEL = "kubernetes.io/metadata.name"


class Request(NamedTuple):
    operation: str
    group: str
    version: str
    plural: str
    namespace: str
    name: str
    labels: Body


class Webhook(NamedTuple):
    configuration: Resource
    entry: Body
    #: The Service that answers, behind the APIService if the call goes through one.
    service: ResourceId | None
    api_service: ResourceId | None

    @property
    def name(self) -> str:
        return string(self.entry, "name")

    @property
    def fails_closed(self) -> bool:
        default = "Ignore" if self.configuration.version == "v1beta1" else "Fail"
        return (string(self.entry, "failurePolicy") or default) == "Fail"

    def sees(self, request: Request, objects: Inventory) -> bool | None:
        """None where it depends on CEL conditions, or on labels of a Namespace not at hand."""
        if not any(self._covers(rule, request) for rule in mappings(self.entry, "rules")):
            return False
        if not selects(self.entry.get("objectSelector"), request.labels):
            return False
        sure = not sequence(self.entry, "matchConditions")
        is_namespace = (request.group, request.plural) == ("", "namespaces")
        if name := request.name if is_namespace else request.namespace:
            selector = self.entry.get("namespaceSelector")
            known = objects.get(ResourceId(*kinds.NAMESPACE, "", name))
            if not selects(selector, {**(known.labels if known else {}), _NAME_LABEL: name}):
                return False
            sure = sure and (known is not None or keys_of(selector) <= {_NAME_LABEL})
        return sure or None

    def _covers(self, rule: Body, request: Request) -> bool:
        def lists(key: str, value: str) -> bool:
            listed = sequence(rule, key)
            return value in listed or "*" in listed or "*/*" in listed

        scope = "Namespaced" if request.namespace else "Cluster"
        return (
            lists("resources", request.plural)
            and lists("apiGroups", request.group)
            and lists("operations", request.operation)
            and (self.entry.get("matchPolicy") != "Exact" or lists("apiVersions", request.version))
            and rule.get("scope") in (None, "*", scope)
        )


def request_for(resource: Resource, operation: str, objects: Inventory) -> Request:
    group, _, namespace, name = resource.id
    plural = objects.plural(resource.type)
    return Request(operation, group, resource.version, plural, namespace, name, resource.labels)


def pod_request(namespace: str, labels: Body) -> Request:
    return Request("CREATE", "", "v1", "pods", namespace, "", labels)


def service_at(client: Body) -> ResourceId | None:
    name, namespace = string(client, "service", "name"), string(client, "service", "namespace")
    return ResourceId(*kinds.SERVICE, namespace, name) if name else None


def webhooks(objects: Inventory) -> Iterator[Webhook]:
    for configuration in objects.of_kind(*kinds.WEBHOOK_CONFIGURATIONS):
        for entry in mappings(configuration.body, "webhooks"):
            client = mapping(entry, "clientConfig")
            service, api_service = service_at(client), None
            path = string(client, "service", "path").split("/")
            if service == _API_SERVER and len(path) > 3 and path[1] == "apis":
                api_service = ResourceId(*kinds.API_SERVICE, "", f"{path[3]}.{path[2]}")
                service = service_at(objects[api_service].spec) if api_service in objects else None
            yield Webhook(configuration, entry, service, api_service)


def clients(resource: Resource) -> list[FieldPath]:
    """The places where an object says whom the API server calls, and may hold a `caBundle`."""
    if resource.type in kinds.WEBHOOK_CONFIGURATIONS:
        entries = sequence(resource.body, "webhooks")
        return [("webhooks", index, "clientConfig") for index in range(len(entries))]
    if resource.type == kinds.API_SERVICE:
        verified = resource.spec.get("service") and not resource.spec.get("insecureSkipTLSVerify")
        return [("spec",)] if verified else []
    conversion = crds.conversion_client(resource) if resource.type == kinds.CRD else None
    return [conversion] if conversion else []
