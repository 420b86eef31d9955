"""An Argo CD Application, as a value."""

from dataclasses import dataclass

from planner.errors import PlannerError
from planner.kube import manifests
from planner.yamlio import reader
from planner.yamlio.fields import Body, FieldPath, get, mapping, mappings, string, strings
from planner.yamlio.places import Place
from planner.yamlio.reader import Document

APPLICATION, APPLICATION_SET = "Application", "ApplicationSet"
FINALIZER = "resources-finalizer.argocd.argoproj.io"
_SOURCE_TYPES = ("helm", "kustomize", "directory", "plugin")


@dataclass(frozen=True)
class Application:
    body: Body
    #: The document that it comes from: its own, or its ApplicationSet's.
    document: Document

    @property
    def name(self) -> str:
        return string(self.body, "metadata", "name")

    @property
    def namespace(self) -> str:
        """The destination's."""
        return string(self.body, "spec", "destination", "namespace")

    @property
    def cluster(self) -> str:
        destination = mapping(self.body, "spec", "destination")
        named = string(destination, "server") or string(destination, "name")
        return "in-cluster" if named == "https://kubernetes.default.svc" else named

    @property
    def is_generated(self) -> bool:
        return bool(self.document.value["kind"] == APPLICATION_SET)

    @property
    def cascades(self) -> bool:
        """Whether deleting it deletes its objects."""
        return any(
            name.startswith(FINALIZER) for name in strings(self.body, "metadata", "finalizers")
        )

    @property
    def sources(self) -> list[Body]:
        single = mapping(self.body, "spec", "source")
        return mappings(self.body, "spec", "sources") or ([single] if single else [])

    def source_place(self, index: int) -> Place | None:
        """Where a source is written: in the Application, or in its ApplicationSet's template."""
        template = ("spec", "template") if self.is_generated else ()
        place = self.document.place
        return place and place.below(*template, *self.source_path(index))

    def source_path(self, index: int) -> FieldPath:
        return (
            ("spec", "sources", index) if get(self.body, "spec", "sources") else ("spec", "source")
        )


def is_argo(body: Body) -> bool:
    return body["kind"] in (APPLICATION, APPLICATION_SET) and body["apiVersion"].startswith(
        "argoproj.io/"
    )


def documents_in(text: str, file: str) -> list[Document]:
    """The Applications and ApplicationSets of a file."""
    text = reader.quote_versions(text, "targetRevision", "revision", "kubeVersion")
    return [document for document in manifests.in_file(text, file) if is_argo(document.value)]


def explicit_type(source: Body) -> str:
    """The block that says how to render, if there is one. An empty block says nothing."""
    named = [
        key
        for key in _SOURCE_TYPES
        if any(mapping(source, key).values()) or (source.get(key) == {} and key == "plugin")
    ]
    if len(named) > 1:
        raise PlannerError(f"the source sets both {' and '.join(named)}, which Argo CD refuses")
    return named[0] if named else ""
