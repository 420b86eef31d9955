"""Which files of the repository an Application reads, found without rendering it."""

import os
from pathlib import Path

from planner.argocd.application import Application, explicit_type
from planner.argocd.destination import Destination
from planner.argocd.plugins import plugin_for
from planner.render import directory
from planner.render.renderers import renderer_of
from planner.render.source import ResolvedSource, detected_type, with_overrides
from planner.sources import chart_archives
from planner.sources.repositories import Repositories, root_of
from planner.system import files
from planner.yamlio.fields import Body, mapping, mappings, string, strings
from planner.yamlio.writer import as_text

_PARTS_OF_A_CHART = """
    Chart.lock Chart.yaml charts crds requirements.lock requirements.yaml templates values.yaml
    """.split()


def _local(application: Application, side: Repositories) -> list[Body]:
    return [
        s
        for s in application.sources
        if side.follows_checkout(string(s, "repoURL"), as_text(s.get("targetRevision")))
    ]


def local_folders(application: Application, side: Repositories) -> list[tuple[Body, Path]]:
    root, sources = root_of(side), [s for s in _local(application, side) if string(s, "path")]
    return [(source, _folder(root, source["path"])) for source in sources]


def _folder(root: Path, written: str) -> Path:
    return files.inside(root, root, written, "the source's path")


def inputs(application: Application, side: Repositories) -> list[str]:
    """Files, folders and globs, relative to the root. The root itself is the empty string."""
    key = (root_of(side), application.name, repr(application.sources))
    return side.workspace.once(key, lambda: _inputs(application, side))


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


def _inputs(application: Application, side: Repositories) -> list[str]:
    sources, local, root = application.sources, _local(application, side), root_of(side)
    refs = {f"${string(source, 'ref')}" for source in local}
    to = Destination(application.name, application.namespace, 0, (), application.project)
    found: list[str] = []
    for source in sources if local else ():
        folder = string(source, "path") if source in local and not source.get("chart") else ""
        if folder:
            at = ResolvedSource(source, side.own_tree, _folder(root, folder), folder)
            at = with_overrides(at, application.name)
            read, source = renderer_of(at, side.argocd.plugins).inputs(at), at.source
            found += (os.path.relpath(path, root) for path in read)
            found += [folder] if (root / folder).is_symlink() else []
        helm = mapping(_mapped(source, side), "helm")
        for written in (
            *strings(helm, "valueFiles"),
            *(string(p, "path") for p in mappings(helm, "fileParameters")),
        ):
            first, _, rest = written.partition("/")
            if first in refs or (folder and not first):
                found.append(to.expand(rest, source))
            elif folder:
                found.append(f"{folder}/{to.expand(written, source)}")
    return [os.path.normpath(f"/{path}").lstrip("/") for path in found]
