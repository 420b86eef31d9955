"""Which files of the repository an Application reads, found without rendering it."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from planner.argocd.application import Application, explicit_type
from planner.argocd.destination import Destination
from planner.argocd.plugins import plugin_for
from planner.common.errors import PlannerError
from planner.common.text import decode
from planner.discovery import kept_inputs
from planner.render import directory
from planner.render.renderers import renderer_of
from planner.render.source import ResolvedSource, detected_type, with_overrides
from planner.sources import chart_archives
from planner.sources.repositories import Repositories, root_of
from planner.system import files
from planner.yamlio.fields import Body, mapping, mappings, put, string, strings
from planner.yamlio.writer import as_text

_PARTS_OF_A_CHART = """
    Chart.lock Chart.yaml charts crds requirements.lock requirements.yaml templates values.yaml
    values.schema.json .helmignore .argocd-source*
    """.split()


def followed_sources(application: Application, side: Repositories) -> list[Body]:
    """Those that are read from this side."""
    return [
        s
        for s in application.sources
        if side.follows_checkout(string(s, "repoURL"), as_text(s.get("targetRevision")))
    ]


def local_folders(application: Application, side: Repositories) -> list[tuple[Body, Path]]:
    sources = (source for source in followed_sources(application, side) if string(source, "path"))
    return [(source, _folder(side, source["path"])) for source in sources]


def _folder(side: Repositories, written: str) -> Path:
    root = root_of(side)
    find = partial(files.inside, root, root, written, "the source's path")
    return side.workspace.once(("folder", root, written), find)


def inputs(application: Application, side: Repositories) -> list[str]:
    """Files, folders and globs, relative to the root. The root itself is the empty string."""
    key = (root_of(side), application.render_key, side.argocd.plugins)
    work_out = partial(_inputs, application, side)
    return side.workspace.once(key, partial(kept_inputs.find, application, side, work_out))


def named_inputs(application: Application, side: Repositories) -> list[str]:
    """As `inputs`, but of a chart's folder only what Helm reads unasked."""
    root, found = root_of(side), []
    for path in inputs(application, side):
        is_chart = chart_archives.is_chart(root / path)
        found += (
            [f"{path}/{name}".lstrip("/") for name in _PARTS_OF_A_CHART] if is_chart else [path]
        )
    return found


def exact_inputs(application: Application, side: Repositories) -> list[str]:
    """As `inputs`, but for a plain folder only the files that Argo CD reads in it.

    Of a commit, those are the ones that have been taken from it.
    """
    found, root = inputs(application, side), root_of(side)
    for source, folder in local_folders(application, side):
        if (
            (plugin := plugin_for(source, side.argocd.plugins))
            and plugin.command
            and folder != root
        ):
            found = list(filter(None, found))  # It may read anything, but is not known to.
        elif is_plain(source, folder, side):
            listed = directory.folder_files(folder, mapping(_mapped(source, side), "directory"))
            found = [path for path in found if root / path != folder]
            found += (os.path.relpath(path, root) for path in listed)
    return found


def _mapped(source: Body, side: Repositories) -> Body:
    plugin = plugin_for(source, side.argocd.plugins)
    return plugin.in_place_of(source) if plugin and plugin.renderer else source


def is_plain(source: Body, folder: Path, side: Repositories) -> bool:
    """Whether it is a directory source."""
    return (explicit_type(_mapped(source, side)) or detected_type(folder)) == "directory"


def required_values(application: Application, side: Repositories) -> list[str]:
    """The values files of the repository without which it does not render."""
    named = (
        name
        for source in application.sources
        if not mapping(source, "helm").get("ignoreMissingValueFiles")
        for name in _helm_files(source, application, side)
    )
    return [name for name in named if not re.search(r"[*?[:]", name)]


def _inputs(application: Application, side: Repositories) -> list[str]:
    local, found = followed_sources(application, side), list[str]()
    for source in application.sources if local else ():
        own = source
        if folder := _own_folder(source, local):
            if _has_overrides(side, folder):
                at = ResolvedSource(source, side.own_tree, _folder(side, folder), folder)
                own = with_overrides(at, application.name).source
            # Many Applications have one folder, each with other values.
            rest = {key: bool(value) if key == "helm" else value for key, value in own.items()}
            key = ("inputs of a folder", root_of(side), repr(rest))
            found += side.workspace.once(key, partial(_in_folder, own, folder, side))
        found += _helm_files(_mapped(own, side), application, side, folder)
    return found


def _has_overrides(side: Repositories, folder: str) -> bool:
    def look() -> bool:
        if not (path := _folder(side, folder)).is_dir():
            return False  # Its name may be a template, which would be taken as a glob.
        side.own_tree.take(path / ".argocd-source*")
        return any(path.glob(".argocd-source*"))

    return side.workspace.once(("overrides", root_of(side), folder), look)


def _in_folder(source: Body, folder: str, side: Repositories) -> list[str]:
    root, at = root_of(side), ResolvedSource(source, side.own_tree, _folder(side, folder), folder)
    read = renderer_of(at, side.argocd.plugins).inputs(at)
    links = [folder] if (root / folder).is_symlink() else []
    top = f"{root}/"
    names = (
        n[len(top) :] if n.startswith(top) else os.path.relpath(n, root) for n in map(str, read)
    )
    return [_from_top(path) for path in (*names, *links)]


def _own_folder(source: Body, local: list[Body]) -> str:
    return string(source, "path") if source in local and not source.get("chart") else ""


def _helm_files(
    source: Body, application: Application, side: Repositories, folder: str | None = None
) -> Iterator[str]:
    local, helm = followed_sources(application, side), mapping(source, "helm")
    folder = _own_folder(source, local) if folder is None else folder
    refs = {f"${string(one, 'ref')}" for one in local}
    to = Destination(application.name, application.namespace, 0, (), application.project)
    parameters = (string(entry, "path") for entry in mappings(helm, "fileParameters"))
    for written in (*strings(helm, "valueFiles"), *parameters):
        first, _, rest = written.partition("/")
        if first in refs or (folder and not first):
            yield _from_top(to.expand(rest, source))
        elif folder:
            yield _from_top(f"{folder}/{to.expand(written, source)}")


def _from_top(path: str) -> str:
    return os.path.normpath(f"/{path}").lstrip("/")


def as_if_here(
    application: Application, side: Repositories, wanted: Callable[[Body], object]
) -> Application:
    """With those of its sources taken to follow this checkout."""
    body, here = application.body, str(side.checkout and side.checkout.root)
    for index, source in enumerate(application.sources):
        if wanted(source):
            own = {**source, "repoURL": here, "targetRevision": "HEAD"}
            body = put(body, application.source_path(index), own)
    return replace(application, body=body)


def texts_of(paths: list[str], side: Repositories) -> dict[Path, str]:
    """Of these files, and of those in these folders and globs."""
    root = root_of(side)
    side.own_tree.take(*(root / path for path in paths))
    return {file: decode(file.read_bytes()) for path in paths for file in _files(root, path)}


def texts_read(application: Application, side: Repositories) -> dict[str, str]:
    """Of the files that it is rendered from, by their paths in the repository."""
    with suppress(PlannerError):
        found = texts_of(named_inputs(application, side), side)
        return {os.path.relpath(path, root_of(side)): text for path, text in found.items()}
    return {}


def _files(root: Path, written: str) -> Iterator[Path]:
    path = root / written
    if path.is_file():
        yield path
    elif path.is_dir():
        found = (Path(parent, name) for parent, _, names in os.walk(path) for name in names)
        yield from filter(Path.is_file, found)
    elif written:
        yield from filter(Path.is_file, files.matching(root, written))
