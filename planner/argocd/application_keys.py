"""Finds the fields of an Application that the cluster would drop in silence."""

from collections.abc import Collection, Iterator
from difflib import get_close_matches

from planner.common.errors import PlannerError
from planner.yamlio.fields import Body, FieldPath, dotted, mapping, mappings
from planner.yamlio.reader import Document

#: The keys of each block, by the key that holds it.
_KEYS: dict[str, str] = {
    "spec": "destination ignoreDifferences info project revisionHistoryLimit source "
    "sourceHydrator sources syncPolicy",
    "destination": "name namespace server",
    "ignoreDifferences": "group jqPathExpressions jsonPointers kind managedFieldsManagers name "
    "namespace",
    "syncPolicy": "automated managedNamespaceMetadata retry syncOptions",
    "automated": "allowEmpty enabled prune selfHeal",
    **dict.fromkeys(
        ("source", "sources"),
        "chart directory helm kustomize name path plugin ref repoURL tagPrefix targetRevision",
    ),
    "directory": "disableExtensionFilter exclude include jsonnet recurse",
    "jsonnet": "extVars libs tlas",
    "kustomize": "apiVersions commonAnnotations commonAnnotationsEnvsubst commonLabels components "
    "forceCommonAnnotations forceCommonLabels ignoreMissingComponents images kubeVersion "
    "labelIncludeTemplates labelWithoutSelector namePrefix nameSuffix namespace patches replicas "
    "version",
    "helm": "apiVersions fileParameters ignoreMissingValueFiles kubeVersion namespace parameters "
    "passCredentials releaseName skipCrds skipSchemaValidation skipTests valueFiles values "
    "valuesObject version",
}
#: A mistake in these blocks is named as not checked, and is no error.
_LENIENT = {"jsonnet", "kustomize"}


def check_keys(document: Document, tolerated: Collection[str] = ()) -> None:
    for path, cause in mistakes(document):
        if cause not in tolerated:
            where = document.place.below(*path).location if document.place else document.origin
            raise PlannerError(f"{where}: {cause}")


def mistakes(document: Document) -> Iterator[tuple[FieldPath, str]]:
    at = ("spec", "template", "spec") if document.value["kind"] == "ApplicationSet" else ("spec",)
    found = _walk(mapping(document.value, *at), "spec", at)
    return (one for one in found if one[1] and _LENIENT.isdisjoint(one[0][:-1]))


def unknown_keys(application: Body) -> Iterator[str]:
    return (dotted(path) for path, _ in _walk(mapping(application, "spec"), "spec", ("spec",)))


def _walk(body: Body, block: str, at: FieldPath) -> Iterator[tuple[FieldPath, str]]:
    known = _KEYS[block].split()
    for key, value in body.items():
        if key not in known:
            yield (*at, key), _cause(key, known)
        elif key == "values" and isinstance(value, dict | list):
            yield (*at, key), "`values` must be text. Write `values: |`, or `valuesObject:`"
        elif key in _KEYS:
            yield from _walk(mapping(value), key, (*at, key))
            for index, item in enumerate(mappings(value)):
                yield from _walk(item, key, (*at, key, index))


def _cause(key: str, known: list[str]) -> str:
    """Empty for a key unlike any known one, which a newer Argo CD may have."""
    homes = [block for block, keys in _KEYS.items() if key in keys.split()]
    if homes := [block for block in homes if block not in _LENIENT]:
        return f"`{key}` does nothing here. It belongs under `{'` or `'.join(homes)}`"
    shuffled = [name for name in known if sorted(name.lower()) == sorted(key.lower())]
    close = shuffled or get_close_matches(key, known, 1, 0.8)
    return f"unknown setting `{key}`. Did you mean `{close[0]}`?" if close else ""
