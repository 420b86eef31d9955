"""Chooses the renderer of a source, as Argo CD's repository server does."""

from dataclasses import replace

from planner.argocd.application import explicit_type
from planner.argocd.destination import Destination
from planner.argocd.plugins import Plugin, plugin_for
from planner.argocd.unsupported_fields import as_understood
from planner.kube import manifests
from planner.render import directory
from planner.render.helm import renderer as helm
from planner.render.kustomize import renderer as kustomize
from planner.render.plugin.renderer import PluginRenderer
from planner.render.rendered import RenderedSource, Renderer
from planner.render.source import ResolvedSource, detected_type, with_overrides
from planner.sources import chart_archives
from planner.sources.repositories import Repositories
from planner.sources.source import Tree
from planner.system import files
from planner.yamlio import reader
from planner.yamlio.reader import Document

#: By the name of its block in a source.
_BUILT_IN: dict[str, Renderer] = {"directory": directory, "helm": helm, "kustomize": kustomize}


def renderer_of(at: ResolvedSource, plugins: tuple[Plugin, ...]) -> Renderer:
    form, detected = explicit_type(at.source), detected_type(at.path) or "directory"
    if form != "plugin":
        return _BUILT_IN[form or detected]
    plugin = plugin_for(at.source, plugins)
    return PluginRenderer(plugin, _BUILT_IN[(plugin and plugin.renderer) or detected])


def may_vary(at: ResolvedSource, repositories: Repositories) -> bool:
    if not at.path.is_dir():
        return at.path.suffix == ".tgz"
    return renderer_of(at, repositories.argocd.plugins).may_vary(at)


def render(
    at: ResolvedSource, to: Destination, repositories: Repositories, attempt: int = 0
) -> RenderedSource:
    if at.path.suffix == ".tgz" and at.path.is_file():
        folder = chart_archives.unpack(at.path, repositories.workspace)
        at = replace(at, tree=Tree(folder), path=folder)
    if not at.path.is_dir():
        found = manifests.in_file(files.read_text(at.path, at.label), at.label)
        return RenderedSource("files", list(found), at)
    at = with_overrides(at, to.application)
    at = replace(at, source=as_understood(at.source, to.argocd))
    return renderer_of(at, to.argocd.plugins).render(
        at, at.with_revision(to), repositories, attempt
    )


def documents(parts: list[RenderedSource]) -> list[Document]:
    return [document for part in parts for document in part.documents]


def from_stream(data: bytes) -> RenderedSource:
    text = reader.checked_text(data, files.STDIN)
    return RenderedSource("stream", list(manifests.in_file(text, files.STDIN)), data=data)
