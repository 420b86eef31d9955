"""Expands an ApplicationSet into its Applications."""

from collections.abc import Iterator

from planner.argocd.application import APPLICATION, FINALIZER, Application
from planner.argocd.generators import Generators, Surroundings, kinds_in
from planner.argocd.installation import Installation
from planner.common.errors import PlannerError
from planner.yamlio import reader
from planner.yamlio.fields import (
    Body,
    get,
    mapping,
    mappings,
    merge_patch,
    overlay,
    put,
    string,
    strings,
)
from planner.yamlio.reader import Document

_FINALIZERS = ("metadata", "finalizers")


def expand(document: Document, surroundings: Surroundings) -> list[Application]:
    """An Application is just itself."""
    if document.value["kind"] == APPLICATION:
        return [Application(document.value, document)]
    try:
        return [Application(body, document) for body in _made(document.value, surroundings)]
    except PlannerError as error:
        name = string(document.value, "metadata", "name")
        raise PlannerError(
            f"{document.origin}: ApplicationSet {name} cannot be expanded: {error}"
        ) from None


def policy_of_set(body: Body, argocd: Installation) -> str:
    """What its controller may do to the Applications: `sync`, or `create-only` and the like."""
    own = string(body, "spec", "syncPolicy", "applicationsSync")
    return argocd.forced_set_policy or own or argocd.default_set_policy


def _made(whole: Body, surroundings: Surroundings) -> Iterator[Body]:
    spec = mapping(whole, "spec")
    generators = Generators(string(whole, "metadata", "name"), spec, surroundings)
    for generator in mappings(spec, "generators"):
        for name in kinds_in(generator):
            settings = mapping(generator, name)
            own = _without_blanks(mapping(settings, "template"))
            both = [overlay(mapping(spec, "template"), own), string(spec, "templatePatch")]
            rows = generators.rows(name, settings, generator.get("selector"))
            for template, patch in generators.fill(both, rows):
                yield _finished(template, patch, whole)


def _finished(body: Body, patch: str, whole: Body) -> Body:
    is_preserved = get(whole, "spec", "syncPolicy", "preserveResourcesOnDeletion")
    if not is_preserved and not get(body, *_FINALIZERS):
        body = put(body, _FINALIZERS, [FINALIZER])
    namespace = get(whole, "metadata", "namespace")
    body = put(_patched(body, patch), ("metadata", "namespace"), namespace)
    return {**body, "apiVersion": whole["apiVersion"], "kind": APPLICATION}


def _patched(body: Body, patch: str) -> Body:
    """A strategic merge patch. The finalizers are the only list that it adds to."""
    changes = reader.single(patch, "templatePatch")
    if changes is None:
        return body
    if not isinstance(changes, dict):
        raise PlannerError("its `templatePatch` must give a map")
    patched: Body = merge_patch(body, changes)
    if isinstance(get(changes, *_FINALIZERS), list):
        both = dict.fromkeys([*strings(changes, *_FINALIZERS), *strings(body, *_FINALIZERS)])
        patched = put(patched, _FINALIZERS, list(both))
    if dropped := strings(changes, "metadata", "$deleteFromPrimitiveList/finalizers"):
        kept = [name for name in strings(patched, *_FINALIZERS) if name not in dropped]
        patched = put(patched, _FINALIZERS, kept)
    return mapping(put(patched, ("spec", "project"), get(body, "spec", "project")))


def _without_blanks(value: Body) -> Body:
    """A generator's template overrides only the fields that it fills."""
    inner = {key: _without_blanks(v) if isinstance(v, dict) else v for key, v in value.items()}
    return {key: item for key, item in inner.items() if item not in (None, "", {}, [], False)}
