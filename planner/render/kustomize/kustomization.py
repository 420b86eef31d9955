"""A kustomization, and the files that it reads through all of its bases."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl

from planner.common.errors import PlannerError
from planner.sources import git
from planner.sources.source import Tree
from planner.system import files
from planner.yamlio import reader
from planner.yamlio.fields import Body, leaves, mapping, string, strings

FILE_NAMES = files.KUSTOMIZATIONS
BASES = ("resources", "bases", "components")
_PLUGINS = ("generators", "transformers", "validators")
_FIELD_SPECS = ("fieldSpecs", "fieldSpec", "labels")
_PATH_KEYS = {
    *BASES,
    *_PLUGINS,
    *"""
    path paths files envs env crds configurations patchesStrategicMerge valuesFile
    additionalValuesFiles chartHome configHome targetFilePath
    """.split(),
}
_REMOTE = re.compile(r"(git::)?(\w+://|git@|[\w-]+(\.[\w-]+)*\.[a-z]{2,}[/:].*/)")


def file_in(folder: Path) -> Path | None:
    return next((folder / name for name in FILE_NAMES if (folder / name).is_file()), None)


def read(folder: Path) -> Body:
    path = file_in(folder)
    if path is None:
        raise PlannerError(f"{folder.name}: has no kustomization.yaml")
    name = f"{folder.name}/{path.name}"
    text = reader.quote_versions(files.read_text(path, name), "newTag")
    return mapping(reader.single(text, name))


def chart_home(body: Body) -> str:
    return string(body, "helmGlobals", "chartHome") or "charts"


@dataclass
class Inputs:
    """What a kustomization reads, through all of its bases."""

    paths: set[Path] = field(default_factory=set)
    remotes: list[str] = field(default_factory=list)
    #: Those with a kustomization, each before its bases.
    folders: list[Path] = field(default_factory=list)
    #: The folders whose kustomization has `helmCharts`.
    inflating: list[Path] = field(default_factory=list)
    #: Helm is also asked for in a form that is not vetted.
    hides_helm: bool = False
    #: By folder, the bases that are named by this repository's URL, each with its relative path.
    own_bases: dict[Path, dict[str, str]] = field(default_factory=dict)


def inputs(folder: Path, tree: Tree, options: Body) -> Inputs:
    """Refuses any path that leaves the tree."""
    found = Inputs()
    _follow({key: options.get(key) for key in ("components", "patches")}, folder, tree, found)
    _visit(folder, tree, found)
    return found


def _visit(folder: Path, tree: Tree, found: Inputs) -> None:
    path = file_in(folder)
    if path is None or path in found.paths:
        return
    found.paths.add(path)
    found.folders.append(folder)
    body = read(folder)
    if body.get("helmCharts"):
        found.inflating.append(folder)
        body = {**body, "chartHome": chart_home(body)}
    found.hides_helm |= "helmChartInflationGenerator" in body or any(
        strings(body, key) != _own(body, key) for key in _PLUGINS
    )
    _follow(body, folder, tree, found)


def _own(body: Body, key: str) -> list[str]:
    """The plugin entries that are plain files; an inline one or a folder could be anything."""
    lines = (entry for entry in strings(body, key) if "\n" not in entry)
    return [entry for entry in lines if entry.endswith(files.MANIFEST_SUFFIXES)]


def _named_paths(body: Body) -> Iterator[tuple[str, str]]:
    """Each with its key. The `path` of a field spec is that of a field."""
    for at, value in leaves(body):
        key = next((step for step in reversed(at) if isinstance(step, str)), "")
        if key in _PATH_KEYS and isinstance(value, str) and "\n" not in value:
            is_field = key == "path" and value.startswith("/") and at[0] in _FIELD_SPECS
            if not is_field and "valuesInline" not in at:
                yield key, value


def _follow(body: Body, folder: Path, tree: Tree, found: Inputs) -> None:
    for key, value in _named_paths(body):
        written = value.rpartition("=")[2] if key == "files" else value
        if _REMOTE.match(written) and not _is_here(folder / written, tree):
            own = _own_path(written, tree) if key in BASES else None
            if own is None:
                found.remotes.append(written)
                continue
            written = os.path.relpath(tree.root / own, folder)
            found.own_bases.setdefault(folder, {})[value] = written
        relative = os.path.relpath(folder / written, folder)
        path = files.inside(tree.root, folder, relative, "the kustomization's path")
        if key in (*BASES, *_PLUGINS) and file_in(path):
            _visit(path, tree, found)
        elif path not in found.paths:
            found.paths.add(path)
            for plugin in _plugin_settings(path, tree) if key in _PLUGINS else ():
                found.hides_helm |= "Helm" in string(plugin, "kind")
                _follow(plugin, folder, tree, found)
        if (link := Path(os.path.normpath(folder / written))) != path:
            found.paths.add(link)


def _own_path(url: str, tree: Tree) -> str | None:
    """Where a remote base is in this tree, if it names this repository and branch."""
    address, _, query = url.removeprefix("git::").partition("?")
    given = dict(parse_qsl(query))
    if given.get("ref", given.get("version", "")).removeprefix("refs/heads/") not in tree.branches:
        return None
    parts = address.split("/")
    for end in range(1, len(parts) + 1):
        if git.same_repository("/".join(parts[:end])) in tree.urls:
            return "/".join(filter(None, parts[end:]))
    return None


def _is_here(path: Path, tree: Tree) -> bool:
    tree.take(path)
    return os.path.lexists(path)


def _plugin_settings(path: Path, tree: Tree) -> Iterator[Body]:
    tree.take(path)
    for document in reader.documents(files.read_text(path), path.name) if path.is_file() else ():
        yield mapping(document.value)
