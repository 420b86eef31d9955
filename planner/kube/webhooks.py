"""Admission webhooks: which requests they see, and what answers them."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from planner.kube import crds, kinds
from planner.kube.inventory import Inventory
from planner.kube.label_index import SelectorIndex
from planner.kube.resource import Resource, ResourceId
from planner.kube.selections import NAME_LABEL
from planner.kube.selectors import keys_of, selects, terms_of
from planner.yamlio.fields import Body, FieldPath, mapping, mappings, sequence, string, strings

_API_SERVER = ResourceId(*kinds.SERVICE, "default", "kubernetes")


class Request(NamedTuple):
    operation: str
    group: str
    version: str
    plural: str
    namespace: str
    name: str
    labels: Body

    @property
    def home(self) -> str:
        """The Namespace whose labels count. Empty if there is none."""
        is_namespace = (self.group, self.plural) == ("", "namespaces")
        return self.name if is_namespace else self.namespace


@dataclass(frozen=True, eq=False)
class Webhook:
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
        is_exact = self.entry.get("matchPolicy") == "Exact"
        if not any(covers(rule, request, is_exact) for rule in mappings(self.entry, "rules")):
            return False
        if not selects(self.entry.get("objectSelector"), request.labels):
            return False
        sure = not sequence(self.entry, "matchConditions")
        if name := request.home:
            selector = self.entry.get("namespaceSelector")
            known = objects.get(ResourceId(*kinds.NAMESPACE, "", name))
            if not selects(selector, {**(known.labels if known else {}), NAME_LABEL: name}):
                return False
            sure = sure and (known is not None or keys_of(selector) <= {NAME_LABEL})
        return sure or None


def covers(rule: Body, request: Request, is_exact: bool) -> bool:
    """Unless `is_exact`, a rule on one version of a kind covers its other versions too."""

    def lists(key: str, value: str) -> bool:
        listed = sequence(rule, key)
        return value in listed or "*" in listed or "*/*" in listed

    scope = "Namespaced" if request.namespace else "Cluster"
    return (
        lists("resources", request.plural)
        and lists("apiGroups", request.group)
        and lists("operations", request.operation)
        and (not is_exact or lists("apiVersions", request.version))
        and rule.get("scope") in (None, "*", scope)
        and request.name in (strings(rule, "resourceNames") or [request.name])
    )


class WebhookIndex:
    """Finds the webhooks that may see an object being created or updated."""

    def __init__(self, listed: list[Webhook], objects: Inventory) -> None:
        self._objects = objects
        self._ranks = {webhook: rank for rank, webhook in enumerate(listed)}
        self._reads_namespaces = any(w.entry.get("namespaceSelector") for w in listed)
        self._label_values: dict[str, set[str]] = defaultdict(set)
        by_resource: dict[str, list[Webhook]] = defaultdict(list)
        for webhook in listed:
            for key, _, values in terms_of(webhook.entry.get("objectSelector")):
                self._label_values[key] |= values
            rules = mappings(webhook.entry, "rules")
            for resource in {name for rule in rules for name in strings(rule, "resources")}:
                by_resource[resource].append(webhook)
        self._by_resource = {
            resource: SelectorIndex(found, lambda webhook: webhook.entry.get("objectSelector"))
            for resource, found in by_resource.items()
        }
        self._found: dict[Hashable, list[Webhook]] = {}

    def watching(self, request: Request) -> list[Webhook]:
        """Requests that no webhook tells apart get the very same list."""
        indexes = [self._by_resource.get(name) for name in (request.plural, "*", "*/*")]
        if not any(indexes):
            return []
        key = self._as_seen(request)
        if key not in self._found:
            near = {w for index in indexes if index for w in index.selecting(request.labels)}
            writes = [request._replace(operation=name) for name in ("CREATE", "UPDATE")]
            self._found[key] = [
                webhook
                for webhook in sorted(near, key=self._ranks.__getitem__)
                if any(webhook.sees(write, self._objects) is not False for write in writes)
            ]
        return self._found[key]

    def _as_seen(self, request: Request) -> Hashable:
        labels = frozenset(
            (key, repr(value) if str(value) in self._label_values[key] else None)
            for key, value in request.labels.items()
            if key in self._label_values
        )
        home = request.home if self._reads_namespaces else ""
        return request.group, request.version, request.plural, bool(request.namespace), home, labels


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
