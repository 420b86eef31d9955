"""Renders an Application's sources, or one path, as Argo CD's repository server does."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from planner.argocd.application import explicit_type
from planner.argocd.destination import Destination
from planner.argocd.plugins import how_to_map, plugin_for
from planner.argocd.unsupported_fields import as_understood
from planner.common import progress
from planner.common.errors import PlannerError
from planner.common.text import code
from planner.kube import manifests
from planner.model.not_checked import NotChecked
from planner.olm import bundles
from planner.render import directory
from planner.render.helm import charts, template, values_schema
from planner.render.helm.source_options import SourceOptions
from planner.render.helm.template import HelmRun
from planner.render.kustomize import build, kustomization
from planner.render.plugin import renderer
from planner.render.source import ResolvedSource, detected_type, with_overrides
from planner.sources import chart_archives
from planner.sources.repositories import Repositories
from planner.sources.source import Tree
from planner.system import files
from planner.system.workspace import Workspace
from planner.values.chart_diff import check_objects
from planner.yamlio import reader
from planner.yamlio.fields import get, mapping
from planner.yamlio.reader import Document


@dataclass(frozen=True)
class RenderedSource:
    """One source, rendered."""

    form: Literal["files", "stream", "helm", "kustomize", "plugin"]
    documents: list[Document]
    located: ResolvedSource | None = None
    helm: HelmRun | None = None
    #: What could not be rendered.
    notes: tuple[NotChecked, ...] = ()
    #: Standard input, as it came.
    data: bytes = b""
    #: Why it does not render. It then has no documents of its own.
    failure: str = ""
    #: Each file that Argo CD would fail on, with the reason.
    faults: tuple[tuple[str, str], ...] = ()
    #: Those of a plugin that a pull request changes.
    scripts_not_run: tuple[str, ...] = ()


class Refused(PlannerError):
    """A chart or a kustomization was found and read, and its program does not render it."""

    def __init__(self, message: str, part: RenderedSource) -> None:
        super().__init__(message)
        self.part = replace(part, failure=message)


def documents(parts: list[RenderedSource]) -> list[Document]:
    return [document for part in parts for document in part.documents]


def from_stream(data: bytes) -> RenderedSource:
    text = reader.checked_text(data, files.STDIN)
    return RenderedSource("stream", list(manifests.in_file(text, files.STDIN)), data=data)


def form_of(at: ResolvedSource) -> str:
    return explicit_type(at.source) or detected_type(at.path)


def may_vary(at: ResolvedSource) -> bool:
    """Whether a second render could differ: only Helm makes values up."""
    if not at.path.is_dir():
        return at.path.suffix == ".tgz"
    if form_of(at) not in ("kustomize", "plugin") or not kustomization.file_in(at.path):
        return chart_archives.is_chart(at.path)
    used = kustomization.inputs(at.path, at.tree, mapping(at.source, "kustomize"))
    return bool(used.inflating or used.remotes)


def render(
    at: ResolvedSource, to: Destination, repositories: Repositories, attempt: int = 0
) -> RenderedSource:
    workspace = repositories.workspace
    if at.path.suffix == ".tgz" and at.path.is_file():
        folder = chart_archives.unpack(at.path, workspace)
        at = replace(at, tree=Tree(folder), path=folder)
    if not at.path.is_dir():
        return RenderedSource(
            "files", list(manifests.in_file(files.read_text(at.path, at.label), at.label)), at
        )
    at = with_overrides(at, to.application)
    at = replace(at, source=as_understood(at.source, to.argocd))
    form, to = form_of(at), at.told(to)
    if form == "plugin":
        return _by_plugin(at, to, repositories, attempt)
    return _built_in(form, at, to, repositories, attempt)


def _by_plugin(
    at: ResolvedSource, to: Destination, repositories: Repositories, attempt: int
) -> RenderedSource:
    if not (plugin := plugin_for(at.source, to.argocd.plugins)):
        raise PlannerError(f"{at.label} is rendered by {how_to_map(at.source)}")
    if plugin.command:
        progress.say(f"Rendering {at.label}")
        made, not_run = renderer.run(plugin, at, to, repositories)
        return RenderedSource("plugin", made, at, scripts_not_run=not_run)
    # The plugin runs its own Kustomize, so Argo CD's options for that do not count.
    argocd = replace(to.argocd, build_options=f"--enable-helm {plugin.build_options}")
    mapped = replace(at, source=plugin.in_place_of(at.source), place=None)
    return _built_in(plugin.renderer, mapped, replace(to, argocd=argocd), repositories, attempt)


def _built_in(
    form: str, at: ResolvedSource, to: Destination, repositories: Repositories, attempt: int
) -> RenderedSource:
    workspace = repositories.workspace
    if form == "directory":
        return _directory(at, to)
    progress.say(f"Rendering {at.label}")
    run = None
    try:
        if form == "kustomize":
            options = repr(
                (at.source.get("kustomize"), at.pins, to.kube_minor, to.extra_apis, to.argocd)
            )
            inputs = (at.path, options, to if "$" in options else None, attempt)
            built = partial(
                build.build,
                at.path,
                at.tree,
                at.source,
                to,
                at.pins,
                repositories.trusted,
                workspace,
            )
            text, notes = workspace.once(inputs, built)
            return RenderedSource("kustomize", manifests.rendered(text, at.label), at, notes=notes)
        chart = charts.with_dependencies(at.path, at.tree, at.pins, workspace)
        run = helm_options(at, to, workspace).run(chart)
        run = replace(run, layers=run.layers + at.layers, parameters=run.parameters + at.parameters)
        notes = ()
        if not repositories.trusted and values_schema.reaches_outside(chart, workspace):
            run = replace(run, flags=(*run.flags, "--skip-schema-validation"))
            notes = (values_schema.NOT_VALIDATED,)
        text = template.output(run, workspace, attempt)
    except PlannerError as error:
        message = f"{at.label}: {error}"
        if run and isinstance(error, template.ChartError):
            raise Refused(message, RenderedSource("helm", [], at, run)) from None
        if form == "kustomize" and may_vary(at):
            raise Refused(message, RenderedSource("kustomize", [], at)) from None
        raise PlannerError(message) from None
    try:
        check_objects(found := manifests.rendered(text, at.label))
    except reader.LimitError:
        raise
    except PlannerError as error:
        raise Refused(str(error), RenderedSource("helm", [], at, run)) from None
    return RenderedSource("helm", found, at, run, notes, faults=tuple(_lock_faults(at, workspace)))


def _lock_faults(at: ResolvedSource, workspace: Workspace) -> Iterator[tuple[str, str]]:
    if not at.stands_in and charts.has_stale_lock(at.path, workspace):
        name = f"{at.label}/Chart.lock"
        yield name, f"The lock file {code(name)} does not match the chart's dependencies."


def helm_options(at: ResolvedSource, to: Destination, workspace: Workspace) -> SourceOptions:
    return SourceOptions(at.source, at.place, at.path, at.tree, at.refs, at.told(to), workspace)


def _directory(at: ResolvedSource, to: Destination) -> RenderedSource:
    at.tree.require(at.path, bool(get(at.source, "directory", "recurse")))
    found = directory.read(at.path, at.label, at.tree, at.source, to)
    faults = () if at.stands_in else tuple(found.faults.items())
    return RenderedSource(
        "files", bundles.without_metadata(found.documents, at.label), at, faults=faults
    )
