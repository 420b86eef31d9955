"""An Argo CD Application, as a value."""

from collections.abc import Callable, Mapping
from dataclasses import field
from functools import cached_property

from planner.common.errors import PlannerError
from planner.common.records import record
from planner.kube import manifests
from planner.yamlio import reader
from planner.yamlio.fields import Body, FieldPath, Json, get, mapping, mappings, string, strings
from planner.yamlio.places import Place
from planner.yamlio.reader import Document
from planner.yamlio.writer import as_text

APPLICATION, APPLICATION_SET = "Application", "ApplicationSet"
#: The cluster that Argo CD itself runs in.
LOCAL_NAME, LOCAL_SERVER = "in-cluster", "https://kubernetes.default.svc"
FINALIZER = "resources-finalizer.argocd.argoproj.io"
_DRY_SOURCE: FieldPath = ("spec", "sourceHydrator", "drySource")
_VERSION_KEYS = ("targetRevision", "revision", "kubeVersion")
#: Below these, any key can be the user's own, and of any type.
_FREE_FORM = ("valuesObject", "elements")
#: A `kustomize` block that has only these is dropped as empty.
_MODIFIERS = ("force", "label", "commonAnnotationsEnvsubst")
_SOURCE_TYPES = ("helm", "kustomize", "directory", "plugin")


@record
class Application:
    body: Body
    #: The document that it comes from: its own, or its ApplicationSet's.
    document: Document
    #: If a chart or a kustomization makes it, reads the texts of the files for that, by name.
    made_from: Callable[[], Mapping[str, str]] = field(default=dict, compare=False, repr=False)

    @cached_property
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
        return LOCAL_NAME if named == LOCAL_SERVER else named

    @property
    def is_generated(self) -> bool:
        return bool(self.document.value["kind"] == APPLICATION_SET)

    @property
    def set_name(self) -> str:
        """Of the ApplicationSet that makes it, if one does."""
        return string(self.document.value, "metadata", "name") if self.is_generated else ""

    @property
    def project(self) -> str:
        return string(self.body, "spec", "project") or "default"

    @property
    def is_hydrated(self) -> bool:
        return bool(mapping(self.body, *_DRY_SOURCE))

    @property
    def cascades(self) -> bool:
        """Whether deleting it deletes its objects."""
        finalizers = strings(self.body, "metadata", "finalizers")
        return any(name.startswith(FINALIZER) for name in finalizers)

    @cached_property
    def sources(self) -> list[Body]:
        if self.is_hydrated:
            return [mapping(self.body, *_DRY_SOURCE)]
        single = mapping(self.body, "spec", "source")
        return mappings(self.body, "spec", "sources") or ([single] if single else [])

    @cached_property
    def render_key(self) -> tuple[str, str]:
        """The same for two that have the same name and sources."""
        return self.name, repr(self.sources)

    def source_place(self, index: int) -> Place | None:
        """Where a source is written: in the Application, or in its ApplicationSet's template."""
        template = ("spec", "template") if self.is_generated else ()
        place = self.document.place
        return place and place.below(*template, *self.source_path(index))

    def source_path(self, index: int) -> FieldPath:
        if self.is_hydrated:
            return _DRY_SOURCE
        has_several = get(self.body, "spec", "sources")
        return ("spec", "sources", index) if has_several else ("spec", "source")


def is_argo(body: Body) -> bool:
    has_kind = body["kind"] in (APPLICATION, APPLICATION_SET)
    return has_kind and body["apiVersion"].startswith("argoproj.io/")


def documents_in(text: str, file: str) -> list[Document]:
    """The Applications and ApplicationSets of a file."""
    quoted = reader.quote_versions(text, *_VERSION_KEYS)
    found = [document for document in manifests.in_file(quoted, file) if is_argo(document.value)]
    if quoted == text or not any(key in text for key in _FREE_FORM):
        return found
    plain = (d.value for d in manifests.in_file(text, file) if is_argo(d.value))
    pairs = zip(found, plain, strict=True)
    return [document._replace(value=_as_written(document.value, own)) for document, own in pairs]


def _as_written(quoted: Json, plain: Json) -> Json:
    """With the user's own data as it was, before versions were quoted."""
    if isinstance(quoted, list):
        return [_as_written(item, get(plain, n)) for n, item in enumerate(quoted)]
    if not isinstance(quoted, dict):
        return quoted
    return {
        key: get(plain, key) if key in _FREE_FORM else _as_written(item, get(plain, key))
        for key, item in quoted.items()
    }


def explicit_type(source: Body) -> str:
    """The block that says how to render, if there is one. An empty block says nothing."""
    named = [
        key
        for key in _SOURCE_TYPES
        if any(v for name, v in mapping(source, key).items() if not name.startswith(_MODIFIERS))
        or (source.get(key) == {} and key == "plugin")
    ]
    if len(named) > 1:
        raise PlannerError(f"the source sets both {' and '.join(named)}, which Argo CD refuses")
    return named[0] if named else ""


def renders(source: Body) -> bool:
    """A source that is only a `ref` has nothing of its own."""
    is_oci = string(source, "repoURL").startswith("oci://")
    return bool(source.get("chart") or source.get("path") or is_oci)


def revision_of(source: Body) -> str:
    return as_text(source.get("targetRevision"))


def is_same_source(one: Body, other: Body) -> bool:
    """At whichever version, and with whichever options."""
    return all(one.get(key) == other.get(key) for key in ("repoURL", "chart", "path"))
