"""One Kubernetes object and its identity."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from typing import Any, NamedTuple, Self, TypeVar

from planner.common.text import listing, verbatim
from planner.kube import builtin
from planner.kube.kinds import Kind
from planner.yamlio.fields import Body, mapping, mappings, merge_patch, put, string

T = TypeVar("T")


class ResourceId(NamedTuple):
    """Argo CD's identity of an object. The core group and a cluster-wide namespace are empty."""

    group: str
    kind: str
    namespace: str
    name: str

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(*[*text.split("/", 3), "", "", ""][:4])

    def __str__(self) -> str:
        return "/".join(self)

    @property
    def type(self) -> Kind:
        return self[0], self[1]

    @property
    def label(self) -> str:
        return f"{self.kind} {self.namespace}{'/' if self.namespace else ''}{self.name}"

    @property
    def shown(self) -> str:
        """How a message names the object."""
        return verbatim(self.label)


_NOTABLE = """
    Namespace CustomResourceDefinition PersistentVolumeClaim StatefulSet Deployment DaemonSet
    Ingress HTTPRoute Service Secret
    """.split()


def named(keys: Iterable[ResourceId], most: int) -> str:
    """A few of them in words. Where some must be left out, those that matter least are."""
    listed = list(keys)
    if len(listed) > most + 1:
        listed.sort(key=lambda key: (*_NOTABLE, key.kind).index(key.kind))
    return listing((verbatim(f"{key.kind} {key.name}") for key in listed), most)


@dataclass(frozen=True, eq=False)
class Resource:
    id: ResourceId
    body: Body
    #: `file:line`, or what rendered it.
    origin: str = ""
    #: Of a live custom object, the JSON that client-side apply last sent. It has no defaults.
    last_applied: str = field(default="", repr=False)
    memo: dict[object, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def type(self) -> Kind:
        return self.id[0], self.id[1]

    @property
    def api_version(self) -> str:
        return string(self.body, "apiVersion")

    @property
    def version(self) -> str:
        return self.api_version.rpartition("/")[2]

    @property
    def field_type(self) -> builtin.FieldType:
        return builtin.type_of(self.id.group, self.version, self.id.kind)

    @property
    def spec(self) -> Body:
        return mapping(self.body, "spec")

    @property
    def labels(self) -> Body:
        return mapping(self.body, "metadata", "labels")

    @cached_property
    def annotations(self) -> Body:
        return mapping(self.body, "metadata", "annotations")

    @property
    def owners(self) -> list[tuple[str, str]]:
        """The kind and name of each owner."""
        entries = mappings(self.body, "metadata", "ownerReferences")
        return [(string(entry, "kind"), string(entry, "name")) for entry in entries]

    def annotation(self, key: str) -> str:
        return string(self.annotations, key) if key in self.annotations else ""

    def annotated(self, changes: Mapping[str, str | None]) -> "Resource":
        """A copy with annotations set, or removed where the value is None."""
        merged = merge_patch(self.annotations, dict(changes))
        return replace(self, body=put(self.body, ("metadata", "annotations"), merged))


def per_resource(function: Callable[[Resource], T]) -> Callable[[Resource], T]:
    """Keep the result on the object: one plan examines the same objects several times."""

    @wraps(function)
    def remembered(resource: Resource) -> T:
        if function not in resource.memo:
            resource.memo[function] = function(resource)
        result: T = resource.memo[function]
        return result

    return remembered
