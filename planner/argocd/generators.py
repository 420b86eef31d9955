"""An ApplicationSet's generators, each of which gives rows of parameters."""

import json
import posixpath
from collections.abc import Callable
from typing import Protocol

from planner.argocd import templates
from planner.argocd.application import LOCAL_NAME, LOCAL_SERVER
from planner.argocd.installation import Installation
from planner.argocd.templates import MissingKey, flattened
from planner.common import globs, limits
from planner.common.errors import PlannerError
from planner.kube.selectors import keys_of, selects
from planner.yamlio import reader
from planner.yamlio.fields import Body, Json, mapping, mappings, overlay, string, strings, without
from planner.yamlio.writer import as_text

_SECRET_TYPE = {"argocd.argoproj.io/secret-type": "cluster"}
_NEED_A_SERVICE = ("scmProvider", "pullRequest", "clusterDecisionResource", "plugin")
_WITH_VALUES = ("clusters", "git")


class Surroundings(Protocol):
    """What the generators and templates need from outside the document."""

    @property
    def clusters(self) -> list[Body] | None: ...

    @property
    def argocd(self) -> Installation: ...

    def paths(self, url: str, revision: str) -> tuple[list[str], list[str]]:
        """The folders and the files of a Git repository."""

    def read(self, url: str, revision: str, paths: list[str]) -> list[Json]: ...

    def run_go_templates(
        self, texts: list[str], rows: list[Body], missing: MissingKey
    ) -> list[list[str]]:
        """Each text, for each row of parameters."""


class Generators:
    def __init__(self, name: str, spec: Body, surroundings: Surroundings) -> None:
        self._stand_ins = dict(surroundings.argocd.generators).get(name)
        self._spec, self._surroundings, self._argocd = spec, surroundings, surroundings.argocd
        self._go = spec.get("goTemplate") is True

    def fill(
        self, template: Json, rows: list[Body], missing: MissingKey | None = None
    ) -> list[Json]:
        if not self._go:
            return [templates.legacy(template, row) for row in rows]
        missing = missing or templates.missing_key(strings(self._spec, "goTemplateOptions"))
        return templates.go(template, rows, missing, self._surroundings.run_go_templates)

    def rows(self, name: str, settings: Body, selector: Json, depth: int = 0) -> list[Body]:
        known: dict[str, Callable[[Body], list[Body]]] = {
            "list": self._list,
            "git": self._git,
            "clusters": self._clusters,
            "matrix": lambda own: self._matrix(own, depth),
            "merge": lambda own: self._merge(own, depth),
        }
        if name not in (*known, *_NEED_A_SERVICE):
            raise PlannerError(f"Argo CD has no generator named {name!r}")
        is_blind = name not in known or (name == "clusters" and self._surroundings.clusters is None)
        if is_blind and self._stand_ins is not None:
            rows = [self._shaped(row) for row in json.loads(self._stand_ins)]
        elif name in known:
            rows = known[name](settings)
        else:
            raise PlannerError(
                f"its `{name}` generator needs a live service, which the planner does not ask"
            )
        if len(rows) > limits.OBJECTS:
            raise PlannerError(f"it makes more than the limit of {limits.OBJECTS:,} Applications")
        is_dropped = depth > 1 and self._argocd.version < (3, 0)
        if selector is None or (is_dropped and not self._spec.get("applyNestedSelectors")):
            return rows
        return [row for row in rows if selects(selector, self._selectable(row, name))]

    def _selectable(self, row: Body, name: str) -> Body:
        """Before 3.4 a selector could not see into the maps of texts that Go rows have."""
        if self._go and self._argocd.version < (3, 4) and name in _WITH_VALUES:
            row = without(row, ("values",))
            row = without(row, ("metadata",)) if name == "clusters" else row
        return flattened(row)

    def _child_rows(self, child: Body, depth: int) -> list[Body]:
        named = kinds_in(child)
        if len(named) != 1:
            raise PlannerError("each child of a matrix or a merge needs exactly one generator")
        return self.rows(named[0], mapping(child, named[0]), child.get("selector"), depth + 1)

    def _with_values(self, rows: list[Body], settings: Body) -> list[Body]:
        if not (values := {key: as_text(v) for key, v in mapping(settings, "values").items()}):
            return rows
        texts = self.fill(list(values.values()), rows)
        filled = ({"values": dict(zip(values, own, strict=True))} for own in texts)
        return [row | self._shaped(more) for row, more in zip(rows, filled, strict=True)]

    def _shaped(self, row: Body) -> Body:
        return row if self._go else flattened(row)

    def _list(self, settings: Body) -> list[Body]:
        rows = []
        for element in mappings(settings, "elements"):
            values = {f"values.{key}": v for key, v in mapping(element, "values").items()}
            flat = without(element, ("values",)) | values
            wrong = [key for key, value in flat.items() if not isinstance(value, str)]
            if not isinstance(element.get("values", {}), dict):
                wrong.append("values")
            if wrong and not self._go:
                raise PlannerError(f"without `goTemplate`, an element's {wrong[0]!r} must be text")
            rows.append(element if self._go else flat)
        written = reader.single(string(settings, "elementsYaml"), "elementsYaml")
        if written is not None and written != mappings(written):
            raise PlannerError("`elementsYaml` must be a list of maps")
        return rows + mappings(written)

    def _clusters(self, settings: Body) -> list[Body]:
        listed, selector = self._surroundings.clusters, settings.get("selector")
        if listed is None:
            raise PlannerError("its `clusters` generator needs a file of clusters; give --clusters")
        rows = {}
        for cluster in listed:
            metadata = {
                "labels": _SECRET_TYPE | mapping(cluster, "labels"),
                "annotations": mapping(cluster, "annotations"),
            }
            if selects(selector, metadata["labels"]):
                row = _cluster_row(cluster["name"], cluster["server"], string(cluster, "project"))
                rows[cluster["name"]] = row | {"metadata": {k: v for k, v in metadata.items() if v}}
        found = list(rows.values())
        # The local cluster has no Secret, and so no labels.
        if not keys_of(selector) and all(row["server"] != LOCAL_SERVER for row in found):
            found.append(_cluster_row(LOCAL_NAME, LOCAL_SERVER, ""))
        found = self._with_values([self._shaped(row) for row in found], settings)
        return [{"clusters": found}] if settings.get("flatList") else found

    def _git(self, settings: Body) -> list[Body]:
        url, revision = string(settings, "repoURL"), as_text(settings.get("revision"))
        folders, names = self._surroundings.paths(url, revision)
        prefix, rows = string(settings, "pathParamPrefix"), []
        if entries := mappings(settings, "directories"):
            chosen = _chosen(folders, entries, globs.matches_folder, True)
            rows = [self._place(folder, "", prefix) for folder in chosen]
        elif entries := mappings(settings, "files"):
            matches = globs.matches_path if self._argocd.new_file_globs else globs.matches_pathspec
            entries = [{**e, "path": posixpath.normpath(string(e, "path"))} for e in entries]
            names = _chosen(names, entries, matches, self._argocd.knows((3, 1)))
            contents = self._surroundings.read(url, revision, names)
            for name, content in zip(names, contents, strict=True):
                items = content if isinstance(content, list) else [content]
                if not all(isinstance(item, dict | None) for item in items):
                    raise PlannerError(f"{name} must hold a map, or a list of maps")
                folder, _, file = name.rpartition("/")
                place = self._place(folder or ".", file, prefix)
                rows += [self._shaped(mapping(item)) | place for item in items]
        else:
            raise PlannerError("its `git` generator has neither `directories` nor `files`")
        return self._with_values(rows, settings)

    def _place(self, folder: str, file: str, prefix: str) -> Body:
        names = {"basename": posixpath.basename(folder), **({"filename": file} if file else {})}
        names |= {f"{key}Normalized": templates.normalized(name) for key, name in names.items()}
        if self._go:
            place = {"path": {"path": folder, "segments": folder.split("/"), **names}}
            return {prefix: place} if prefix else place
        stem = f"{prefix}.path" if prefix else "path"
        segments = {f"{stem}[{number}]": part for number, part in enumerate(folder.split("/"))}
        return {stem: folder, **segments, **{f"{stem}.{key}": v for key, v in names.items()}}

    def _matrix(self, settings: Body, depth: int) -> list[Body]:
        children = mappings(settings, "generators")
        if len(children) != 2:
            raise PlannerError("a matrix needs exactly two generators")
        firsts = self._child_rows(children[0], depth)
        rows: list[Body] = []
        for first, child in zip(firsts, self._interpolated(children[1], firsts), strict=True):
            rows += (self._combined(first, second) for second in self._child_rows(child, depth))
            if len(rows) > limits.OBJECTS:
                break
        return rows

    def _interpolated(self, child: Body, rows: list[Body]) -> list[Body]:
        """A matrix's second generator, filled with each row of its first. Its selector is not.

        From 3.4, an entry of `values` that needs other parameters waits for the generator's own.
        """
        values: list[str] = []
        held = _without_values(child, values) if self._argocd.version >= (3, 4) else child
        filled = self.fill(without(held, ("selector",)), rows)
        late = self.fill(values, rows, MissingKey.DEFERS)
        return [
            {**_with_values_back(own, texts), "selector": child.get("selector")}
            for own, texts in zip(filled, late, strict=True)
        ]

    def _combined(self, first: Body, second: Body) -> Body:
        if self._go:
            return mapping(overlay(second, first))
        one, other = ({k: templates.printed(v) for k, v in row.items()} for row in (first, second))
        if clash := [key for key in one if other.get(key, one[key]) != one[key]]:
            raise PlannerError(f"the generators of a matrix give {clash[0]!r} different values")
        return one | other

    def _merge(self, settings: Body, depth: int) -> list[Body]:
        """A merge key is one key of a row, so with `goTemplate` it cannot lead into a map."""
        children, keys = mappings(settings, "generators"), strings(settings, "mergeKeys")
        if len(children) < 2 or not keys:
            raise PlannerError("a merge needs `mergeKeys`, and at least two generators")

        def keyed(child: Body) -> dict[str, Body]:
            rows = self._child_rows(child, depth)
            found = {json.dumps([row.get(k) for k in keys], sort_keys=True): row for row in rows}
            if len(found) < len(rows):
                raise PlannerError("a generator of a merge repeats a merge key")
            return found

        base, *others = map(keyed, children)
        for other in others:
            base = {key: overlay(row, other.get(key, {})) for key, row in base.items()}
        return list(base.values())


def kinds_in(generator: Body) -> list[str]:
    return [key for key, value in generator.items() if key != "selector" and value is not None]


def _cluster_row(name: str, server: str, project: str) -> Body:
    normalized = templates.normalized(name)
    return {"name": name, "nameNormalized": normalized, "server": server, "project": project}


def _chosen(
    paths: list[str], entries: list[Body], matches: Callable[[str, str], bool], excludes: bool
) -> list[str]:
    wanted = [string(e, "path") for e in entries if not (excludes and e.get("exclude"))]
    unwanted = [string(e, "path") for e in entries if excludes and e.get("exclude")]
    included = (path for path in paths if any(matches(path, glob) for glob in wanted))
    return [path for path in included if not any(matches(path, glob) for glob in unwanted)]


def _changing_values(child: Body, change: Callable[[Json], Json]) -> Body:
    """Those of a generator that is nested deeper are plain JSON to Argo CD, and are left alone."""
    return child | {
        name: {**child[name], "values": {k: change(v) for k, v in values.items()}}
        for name in _WITH_VALUES
        if (values := mapping(child, name, "values"))
    }


def _without_values(child: Body, taken: list[str]) -> Body:
    """Each text of its `values` goes into `taken`, and leaves its index."""

    def take(text: Json) -> int:
        taken.append(as_text(text))
        return len(taken) - 1

    return _changing_values(child, take)


def _with_values_back(child: Body, texts: list[str]) -> Body:
    return _changing_values(child, texts.__getitem__) if texts else child
