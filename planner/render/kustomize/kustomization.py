"""A kustomization, and the files that it reads through all of its bases."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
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
    # This runs for every path of every kustomization, and pathlib takes five times as long.
    return next((folder / n for n in FILE_NAMES if os.path.isfile(f"{folder}/{n}")), None)  # noqa: PTH113


def read(folder: Path) -> Body:
    path = file_in(folder)
    if path is None:
        raise PlannerError(f"{folder.name}: has no kustomization.yaml")
    name = f"{folder.name}/{path.name}"
    return _parsed(files.read_text(path, name), name)


@lru_cache(maxsize=8192)
def _parsed(text: str, name: str) -> Body:
    return mapping(reader.single(reader.quote_versions(text, "newTag"), name))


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
    #: The kustomizations that are named, before they are followed.
    bases: list[Path] = field(default_factory=list)

    def add(self, other: "Inputs") -> None:
        self.paths |= other.paths
        self.remotes += other.remotes
        self.folders += other.folders
        self.inflating += other.inflating
        self.hides_helm |= other.hides_helm
        for folder, own in other.own_bases.items():
            self.own_bases.setdefault(folder, {}).update(own)


def inputs(folder: Path, tree: Tree, options: Body) -> Inputs:
    """Refuses any path that leaves the tree."""
    added: Body = {key: options[key] for key in ("components", "patches") if key in options}
    return tree.once(("reads", folder, repr(added)), partial(_inputs, folder, tree, added))


def _inputs(folder: Path, tree: Tree, added: Body) -> Inputs:
    _follow(added, folder, tree, found := Inputs())
    waiting, seen = [folder, *reversed(found.bases)], set[Path]()
    while waiting:
        if (base := waiting.pop()) not in seen:
            seen.add(base)
            found.add(own := tree.once(("names", base), partial(_of_one, base, tree)))
            waiting += reversed(own.bases)
    return found


def _of_one(folder: Path, tree: Tree) -> Inputs:
    """Without what its bases read."""
    if (path := file_in(folder)) is None:
        return Inputs()
    found, body = Inputs({path}, folders=[folder]), read(folder)
    if body.get("helmCharts"):
        found.inflating.append(folder)
        body = {**body, "chartHome": chart_home(body)}
    found.hides_helm = "helmChartInflationGenerator" in body or any(
        strings(body, key) != _own(body, key) for key in _PLUGINS if key in body
    )
    _follow(body, folder, tree, found)
    return found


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
        link, path = _resolved(folder, written, tree)
        if (
            key in (*BASES, *_PLUGINS)
            and not (tree.stored and tree.stored.has_file(path))
            and file_in(path)
        ):
            found.bases.append(path)
        elif path not in found.paths:
            found.paths.add(path)
            for plugin in _plugin_settings(path, tree) if key in _PLUGINS else ():
                found.hides_helm |= "Helm" in string(plugin, "kind")
                _follow(plugin, folder, tree, found)
        if link != path:
            found.paths.add(link)


def _resolved(folder: Path, written: str, tree: Tree) -> tuple[Path, Path]:
    """The path as it is named, and with links followed."""
    link = Path(named := os.path.normpath(os.path.join(folder, written)))  # noqa: PTH118
    if tree.stored and "\0" not in named and f"{tree.root}/{tree.stored.real_name(named)}" == named:
        return link, link
    relative = os.path.relpath(link, folder)
    return link, files.inside(tree.root, folder, relative, "the kustomization's path")


def _own_path(url: str, tree: Tree) -> str | None:
    """Where a remote base is in this tree, if it names this repository and branch."""
    address, _, query = url.removeprefix("git::").partition("?")
    given = dict(parse_qsl(query))
    branch = given.get("ref", given.get("version", "")).removeprefix("refs/heads/")
    parts = address.split("/")
    for end in range(1, len(parts) + 1):
        if git.same_repository("/".join(parts[:end])) in tree.urls:
            return "/".join(filter(None, parts[end:])) if tree.is_own_branch(branch) else None
    return None


def _is_here(path: Path, tree: Tree) -> bool:
    tree.take(path)
    return os.path.lexists(path)


def _plugin_settings(path: Path, tree: Tree) -> Iterator[Body]:
    tree.take(path)
    for document in reader.documents(files.read_text(path), path.name) if path.is_file() else ():
        yield mapping(document.value)
