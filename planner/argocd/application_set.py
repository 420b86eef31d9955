"""Expands an ApplicationSet into its Applications."""

from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from typing import Protocol

from planner import globs, limits
from planner.argocd import templates
from planner.argocd.application import APPLICATION, FINALIZER, Application
from planner.errors import PlannerError
from planner.kube.selectors import keys_of, selects
from planner.yamlio import reader
from planner.yamlio.fields import (
    Body,
    Json,
    get,
    leaves,
    mapping,
    mappings,
    merge_patch,
    overlay,
    put,
    string,
    strings,
)
from planner.yamlio.reader import Document
from planner.yamlio.writing import as_text

_LOCAL_CLUSTER = {"name": "in-cluster", "server": "https://kubernetes.default.svc"}


class Surroundings(Protocol):
    """What the generators and templates need from outside the document."""

    @property
    def clusters(self) -> list[Body] | None: ...

    def paths(self, url: str, revision: str) -> tuple[list[str], list[str]]:
        """The folders and the files of a Git repository."""

    def read(self, url: str, revision: str, path: str) -> Json: ...

    def run_go_templates(self, texts: list[str], rows: list[Body]) -> list[list[str]]:
        """Each text, for each row of parameters."""


def expand(document: Document, surroundings: Surroundings) -> list[Application]:
    """An Application is just itself."""
    if document.value["kind"] == APPLICATION:
        return [Application(document.value, document)]
    try:
        return list(_Expansion(document, surroundings).applications())
    except PlannerError as error:
        name = string(document.value, "metadata", "name")
        raise PlannerError(
            f"{document.origin}: ApplicationSet {name} cannot be expanded: {error}"
        ) from None


def _flat(value: Body) -> Body:
    return {".".join(map(str, path)): as_text(item) for path, item in leaves(value)}


class _Expansion:
    def __init__(self, document: Document, surroundings: Surroundings) -> None:
        self._document, self._surroundings = document, surroundings
        self._clusters = surroundings.clusters
        self._spec = mapping(document.value, "spec")
        self._go = self._spec.get("goTemplate") is True

    def applications(self) -> Iterator[Application]:
        for generator in mappings(self._spec, "generators"):
            own = next(
                (mapping(v, "template") for v in generator.values() if mapping(v, "template")), {}
            )
            template = overlay(mapping(self._spec, "template"), _without_blanks(own))
            both = self._fill(
                {"template": template, "patch": string(self._spec, "templatePatch")},
                self._rows(generator),
            )
            for filled in both:
                yield Application(
                    self._finished(filled["template"], filled["patch"]), self._document
                )

    def _finished(self, body: Body, patch: str) -> Body:
        if changes := mapping(reader.single(patch, "templatePatch")):
            body = put(
                merge_patch(body, changes), ("spec", "project"), get(body, "spec", "project")
            )
        metadata = {
            **mapping(body, "metadata"),
            "namespace": get(self._document.value, "metadata", "namespace"),
        }
        if not metadata.get("finalizers") and not get(
            self._spec, "syncPolicy", "preserveResourcesOnDeletion"
        ):
            metadata["finalizers"] = [FINALIZER]
        return {
            **body,
            "apiVersion": self._document.value["apiVersion"],
            "kind": APPLICATION,
            "metadata": metadata,
        }

    def _fill(self, template: Json, rows: list[Body]) -> list[Json]:
        if not self._go:
            return [templates.legacy(template, row) for row in rows]
        strict = "missingkey=error" in strings(self._spec, "goTemplateOptions")
        return templates.go(template, rows, strict, self._surroundings.run_go_templates)

    def _rows(self, generator: Body) -> list[Body]:
        known: dict[str, Callable[[Body], list[Body]]] = {
            "list": self._list,
            "git": self._git,
            "clusters": self._cluster_rows,
            "matrix": self._matrix,
            "merge": self._merge,
        }
        name = next((key for key in generator if key != "selector"), "empty")
        if name not in known:
            raise PlannerError(
                f"its `{name}` generator needs a live service, which the planner does not ask"
            )
        settings = mapping(generator, name)
        rows = known[name](settings)
        if values := mapping(settings, "values"):
            filled = self._fill({"values": values}, rows)
            rows = [{**row, **self._shaped(more)} for row, more in zip(rows, filled, strict=True)]
        if len(rows) > limits.OBJECTS:
            raise PlannerError(f"it makes more than the limit of {limits.OBJECTS:,} Applications")
        return [row for row in rows if selects(generator.get("selector"), _flat(row))]

    def _shaped(self, row: Body) -> Body:
        return row if self._go else _flat(row)

    def _list(self, settings: Body) -> list[Body]:
        written = reader.single(string(settings, "elementsYaml"), "elementsYaml")
        return [
            self._shaped(element) for element in mappings(settings, "elements") + mappings(written)
        ]

    def _cluster_rows(self, settings: Body) -> list[Body]:
        if self._clusters is None:
            raise PlannerError("its `clusters` generator needs a file of clusters; give --clusters")
        selector, listed = settings.get("selector"), self._clusters
        if not keys_of(selector) and all(c["server"] != _LOCAL_CLUSTER["server"] for c in listed):
            listed = [*listed, _LOCAL_CLUSTER]
        rows = []
        for cluster in listed:
            labels = {"argocd.argoproj.io/secret-type": "cluster", **mapping(cluster, "labels")}
            if selects(selector, labels):
                names = {
                    "name": cluster["name"],
                    "nameNormalized": templates.normalized(cluster["name"]),
                }
                metadata = {"labels": labels, "annotations": mapping(cluster, "annotations")}
                rows.append(
                    self._shaped(
                        {
                            **names,
                            "server": cluster["server"],
                            "project": string(cluster, "project"),
                            "metadata": metadata,
                        }
                    )
                )
        return [{"clusters": rows}] if settings.get("flatList") else rows

    def _git(self, settings: Body) -> list[Body]:
        url, revision = string(settings, "repoURL"), as_text(settings.get("revision"))
        folders, names = self._surroundings.paths(url, revision)
        of_files = not settings.get("directories")
        matches = globs.matches_git_file if of_files else globs.matches_path
        patterns = [
            (string(entry, "path").removeprefix("./"), bool(entry.get("exclude")))
            for entry in mappings(settings, "files" if of_files else "directories")
        ]
        rows = []
        for name in names if of_files else folders:
            if {excludes for pattern, excludes in patterns if matches(name, pattern)} != {False}:
                continue
            place = self._path(PurePosixPath(name), of_files, string(settings, "pathParamPrefix"))
            content = self._surroundings.read(url, revision, name) if of_files else None
            rows += [
                {**self._shaped(item), **place} for item in mappings(content) or [mapping(content)]
            ]
        return rows

    def _path(self, path: PurePosixPath, is_file: bool, prefix: str) -> Body:
        folder = path.parent if is_file else path
        names = {"basename": folder.name, **({"filename": path.name} if is_file else {})}
        names |= {f"{key}Normalized": templates.normalized(name) for key, name in names.items()}
        if self._go:
            place = {"path": {"path": str(folder), "segments": list(folder.parts), **names}}
            return {prefix: place} if prefix else place
        stem = f"{prefix}.path" if prefix else "path"
        segments = {f"{stem}[{number}]": part for number, part in enumerate(folder.parts)}
        return {
            stem: str(folder),
            **segments,
            **{f"{stem}.{key}": name for key, name in names.items()},
        }

    def _matrix(self, settings: Body) -> list[Body]:
        children = mappings(settings, "generators")
        if len(children) != 2:
            raise PlannerError("a matrix needs exactly two generators")
        firsts, rows = self._rows(children[0]), []
        # The second's `values` may use its own parameters, so those wait until it has run.
        late = {
            name: {"values": own["values"]}
            for name, own in children[1].items()
            if mapping(own, "values")
        }
        early = merge_patch(children[1], {name: {"values": None} for name in late})
        for first, generator in zip(firsts, self._fill(early, firsts), strict=True):
            for second in self._rows(generator):
                if not self._go and any(
                    first.get(key, value) != value for key, value in second.items()
                ):
                    raise PlannerError("the generators of a matrix give one key different values")
                rows.append(overlay(second, first))
            if len(rows) > limits.OBJECTS:
                break
        for values in late.values():
            rows = [
                overlay(self._shaped(more), row)
                for row, more in zip(rows, self._fill(values, rows), strict=True)
            ]
        return rows

    def _merge(self, settings: Body) -> list[Body]:
        def keyed(generator: Body) -> dict[str, Body]:
            rows = self._rows(generator)
            found = {
                repr([_flat(row).get(key) for key in strings(settings, "mergeKeys")]): row
                for row in rows
            }
            if len(found) < len(rows):
                raise PlannerError("a generator of a merge repeats a merge key")
            return found

        base, *others = [keyed(generator) for generator in mappings(settings, "generators")] or [{}]
        for other in others:
            base = {key: overlay(row, other.get(key, {})) for key, row in base.items()}
        return list(base.values())


def _without_blanks(value: Body) -> Body:
    """A generator's template overrides only the fields that it fills."""
    inner = {key: _without_blanks(v) if isinstance(v, dict) else v for key, v in value.items()}
    return {key: item for key, item in inner.items() if item not in (None, "", {}, [])}
