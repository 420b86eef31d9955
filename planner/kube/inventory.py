"""A set of objects, with the indexes that keep look-ups linear."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from planner.common.groups import grouped
from planner.kube import crds, kinds, pods
from planner.kube.kinds import Kind
from planner.kube.label_index import LabelIndex
from planner.kube.references import Reference, made_secrets, references
from planner.kube.resource import Resource, ResourceId
from planner.yamlio.fields import Body, Json, mapping, string


class Inventory:
    """Of objects with one id the last wins, as in Argo CD. Iteration is in order of id."""

    def __init__(self, resources: Iterable[Resource] = ()) -> None:
        by_id: dict[ResourceId, Resource] = {}
        #: Every copy of each object that was given more than once.
        self.repeated: dict[ResourceId, list[Resource]] = {}
        for resource in resources:
            if earlier := by_id.get(resource.id):
                self.repeated.setdefault(resource.id, [earlier]).append(resource)
            by_id[resource.id] = resource
        self._by_id = {key: by_id[key] for key in sorted(by_id)}
        self._indexes: dict[tuple[Kind | None, str | None], LabelIndex[Resource]] = {}
        self._backends: dict[tuple[str, ...], list[Resource]] = {}

    def __iter__(self) -> Iterator[Resource]:
        return iter(self._by_id.values())

    def __len__(self) -> int:
        return len(self._by_id)

    def __contains__(self, key: ResourceId) -> bool:
        return key in self._by_id

    def __getitem__(self, key: ResourceId) -> Resource:
        return self._by_id[key]

    def get(self, key: ResourceId) -> Resource | None:
        return self._by_id.get(key)

    def copies(self) -> Iterator[Resource]:
        """Every object as given, repeats included."""
        for resource in self:
            yield from self.repeated.get(resource.id, [resource])

    def of_kind(self, *wanted: Kind) -> list[Resource]:
        return [resource for kind in wanted for resource in self.by_kind.get(kind, ())]

    def plural(self, kind: Kind) -> str:
        crd = self.crds.get(kind)
        return string(crd.spec, "names", "plural") if crd else kinds.plural(kind)

    def selected(self, namespace: str, labels: Body) -> list[Resource]:
        """The workloads whose pods carry all of the labels. No labels select none."""
        return self.matching(namespace, {"matchLabels": labels}) if labels else []

    def matching(self, namespace: str | None, selector: Json) -> list[Resource]:
        """The workloads whose pods a label selector selects. None stands for any namespace."""
        if (None, namespace) not in self._indexes:
            workloads = self._within(namespace, *pods.WORKLOAD_KINDS)
            self._indexes[None, namespace] = LabelIndex(workloads, pods.pod_labels)
        return self._indexes[None, namespace].selected_by(selector)

    def labelled(self, kind: Kind, namespace: str | None, selector: Json) -> list[Resource]:
        """As `matching`, for the objects of a kind and their own labels."""
        if (kind, namespace) not in self._indexes:
            objects = self._within(namespace, kind)
            self._indexes[kind, namespace] = LabelIndex(objects, lambda one: one.labels)
        return self._indexes[kind, namespace].selected_by(selector)

    def _within(self, namespace: str | None, *wanted: Kind) -> list[Resource]:
        return self.of_kind(*wanted) if namespace is None else self.in_namespace(namespace, *wanted)

    def in_namespace(self, namespace: str, *wanted: Kind) -> list[Resource]:
        index = self._by_kind_and_namespace
        return [resource for kind in wanted for resource in index.get((kind, namespace), ())]

    def backends(self, service: ResourceId) -> list[Resource]:
        """The long-running workloads behind a Service."""
        if service not in self._backends:
            selector = mapping(self[service].spec, "selector") if service in self else {}
            selected = self.selected(service.namespace, selector)
            alike = (service.namespace, repr(selector))
            if alike not in self._backends:
                self._backends[alike] = list(filter(pods.keeps_running, selected))
            self._backends[service] = self._backends[alike]
        return self._backends[service]

    def storage_class(self, name: str) -> Resource | None:
        """The class of that name or, for no name, the default one."""
        if name:
            return self.get(ResourceId(*kinds.STORAGE_CLASS, "", name))
        classes = self.of_kind(kinds.STORAGE_CLASS)
        return next((c for c in classes if c.annotation(kinds.DEFAULT_CLASS) == "true"), None)

    @cached_property
    def by_kind(self) -> dict[Kind, list[Resource]]:
        return grouped(self, lambda resource: resource.type)

    @cached_property
    def by_namespace(self) -> dict[str, list[Resource]]:
        return grouped(self, lambda resource: resource.id.namespace)

    @cached_property
    def workloads(self) -> list[Resource]:
        return self.of_kind(*pods.WORKLOAD_KINDS)

    @cached_property
    def by_image(self) -> dict[str, list[Resource]]:
        """The workloads, by the name of each image that they run past their init containers."""
        index = defaultdict(list)
        for workload in self.workloads:
            for name in pods.image_names(workload):
                index[name].append(workload)
        return dict(index)

    @cached_property
    def crds(self) -> dict[Kind, Resource]:
        return {crds.defined_kind(crd.body): crd for crd in self.of_kind(kinds.CRD)}

    @cached_property
    def referrers(self) -> dict[ResourceId, list[tuple[Resource, Reference]]]:
        """Who names each target, whether or not the target is here."""
        index = defaultdict(list)
        for resource in self:
            for reference in references(resource):
                index[reference.target].append((resource, reference))
        return dict(index)

    @cached_property
    def required(self) -> set[ResourceId]:
        """The targets that some referrer cannot do without."""
        return {ref.target for resource in self for ref in references(resource) if not ref.optional}

    @cached_property
    def makers(self) -> dict[ResourceId, Resource]:
        """The Certificate, ExternalSecret or the like that makes each Secret."""
        return {secret: maker for maker in self for secret in made_secrets(maker)}

    @cached_property
    def namespaces(self) -> set[str]:
        """Those that have an object."""
        return {key.namespace for key in self._by_id} - {""}

    @cached_property
    def services(self) -> dict[ResourceId, list[Resource]]:
        """The Services in front of each long-running workload."""
        index = defaultdict(list)
        for service in self.of_kind(kinds.SERVICE):
            for backend in self.backends(service.id):
                index[backend.id].append(service)
        return dict(index)

    @cached_property
    def _by_kind_and_namespace(self) -> dict[tuple[Kind, str], list[Resource]]:
        return grouped(self, lambda resource: (resource.type, resource.id.namespace))
