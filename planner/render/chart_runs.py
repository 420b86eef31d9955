"""The Helm runs inside a rendered source, each with the values that are the user's own."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from planner.argocd.destination import Destination
from planner.render.helm import values_schema
from planner.render.helm.template import HelmRun, cluster_flags
from planner.render.helm.values import ValuesFile
from planner.render.kustomize import kustomization
from planner.render.rendered import RenderedSource
from planner.render.source import ResolvedSource, pinnable_charts
from planner.sources import chart_archives
from planner.sources.chart_repositories import chart_source
from planner.system import files
from planner.system.workspace import Workspace
from planner.yamlio import reader
from planner.yamlio.fields import mapping, mappings, string, strings
from planner.yamlio.places import Place
from planner.yamlio.writer import as_text, as_yaml

Read = Callable[[Path], str]


def chart_runs(
    parts: list[RenderedSource], to: Destination, workspace: Workspace, read: Read = files.read_text
) -> Iterator[HelmRun]:
    """With another `read`, as the files will be after an edit."""
    for part, at in ((part, part.located) for part in parts if part.located):
        if part.helm:
            # A chart that was pulled has its dependencies inside it, and is not the user's.
            is_own_folder = at.tree.trusted and part.helm.chart != at.path
            is_umbrella = not at.source.get("chart") and (is_own_folder or at.source.get("path"))
            yield _umbrella(part.helm, at, workspace, read) if is_umbrella else part.helm
        elif part.form == "kustomize":
            yield from _inflated(at, to, workspace, read)


def _umbrella(run: HelmRun, at: ResolvedSource, workspace: Workspace, read: Read) -> HelmRun:
    """What an umbrella chart's values.yaml says to a remote dependency is the user's setting."""
    names = {string(entry, "alias") or name for name, entry in pinnable_charts(at).items()}
    path = run.chart / "values.yaml"
    if not names or not path.is_file():
        return run
    own, names = _file(at.path / path.name, at, read), names | {"global"}
    values = own.values
    first = _file(at.path / path.name, at, files.read_text).values
    if names.isdisjoint(first):
        return run

    def without_them() -> Path:
        copy = files.copy_folder(run.chart, workspace.folder() / "chart")
        files.write_yaml(copy / path.name, {key: v for key, v in first.items() if key not in names})
        return copy

    own = own._replace(text=as_yaml({key: v for key, v in values.items() if key in names}))
    chart = workspace.once(("umbrella", run.chart), without_them)
    return replace(run, chart=chart, layers=(own, *run.layers))


def _inflated(
    at: ResolvedSource, to: Destination, workspace: Workspace, read: Read
) -> Iterator[HelmRun]:
    for folder in at.kustomize_inputs().inflating:
        for index, entry in enumerate(mappings(kustomization.read(folder), "helmCharts")):
            name, url = string(entry, "name"), string(entry, "repo")
            written = [string(entry, "valuesFile"), *strings(entry, "additionalValuesFiles")]
            paths = (folder / file for file in written)
            layers = [_file(path, at, read) for path in paths if path.is_file()]
            if mapping(entry, "valuesInline") and (path := kustomization.file_in(folder)):
                whole, below = _file(path, at, read), ("helmCharts", index, "valuesInline")
                inline = mapping(reader.single(whole.text, whole.name), *below)
                place = Place(whole.name, whole.text).below(*below)
                layers.append(ValuesFile("valuesInline", as_yaml(inline), whole.path, place))
            if url and not chart_archives.is_chart(folder / "charts" / name):
                version = at.pins.get(name) or as_text(entry.get("version"))
                chart = chart_source(url, name, workspace).fetch(version).path
                flags = cluster_flags(to.kube_version, to.api_versions)
                chart = values_schema.self_contained(chart, workspace).folder
                release = string(entry, "releaseName") or "release-name"
                namespace = string(entry, "namespace") or to.namespace
                yield HelmRun(chart, release, namespace, flags, tuple(layers), is_published=True)


def _file(path: Path, at: ResolvedSource, read: Read) -> ValuesFile:
    return ValuesFile.of_file(at.tree.name_of(path), read(path), path if at.tree.editable else None)
