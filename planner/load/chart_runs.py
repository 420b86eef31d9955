"""The Helm runs inside a rendered source, each with the values that are the user's own."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from planner.argocd.destination import Destination
from planner.helm.running import HelmRun
from planner.helm.values import ValuesFile
from planner.load import kustomize
from planner.load.locating import Located, pinnable_charts
from planner.load.render import Part
from planner.sources import chart_archives, files
from planner.sources.chart_repositories import chart_source
from planner.sources.workspace import Workspace
from planner.yamlio.fields import mapping, mappings, string, strings
from planner.yamlio.places import Place
from planner.yamlio.writing import as_text, as_yaml


def chart_runs(parts: list[Part], to: Destination, workspace: Workspace) -> Iterator[HelmRun]:
    for part, at in ((part, part.located) for part in parts if part.located):
        if part.helm:
            is_umbrella = not at.source.get("chart") and (at.tree.editable or at.source.get("path"))
            yield _umbrella(part.helm, at, workspace) if is_umbrella else part.helm
        elif part.form == "kustomize":
            yield from _inflated(at, to, workspace)


def _umbrella(run: HelmRun, at: Located, workspace: Workspace) -> HelmRun:
    """What an umbrella chart's values.yaml says to a remote dependency is the user's setting."""
    names = {string(entry, "alias") or name for name, entry in pinnable_charts(at).items()}
    path = run.chart / "values.yaml"
    name = at.tree.name_of(at.path / path.name)
    own = ValuesFile.of_file(
        name, files.read_text(at.path / path.name) if names and path.is_file() else ""
    )
    values = own.values
    if names.isdisjoint(values):
        return run

    def without_them() -> Path:
        copy = shutil.copytree(
            run.chart, workspace.folder() / "chart", ignore_dangling_symlinks=True
        )
        (copy / path.name).write_text(
            as_yaml({key: v for key, v in values.items() if key not in names}), encoding="utf-8"
        )
        return copy

    own = own._replace(text=as_yaml({key: v for key, v in values.items() if key in names}))
    return replace(
        run, chart=workspace.once(("umbrella", run.chart), without_them), layers=(own, *run.layers)
    )


def _inflated(at: Located, to: Destination, workspace: Workspace) -> Iterator[HelmRun]:
    for folder in kustomize.inputs(
        at.path, at.tree.root, mapping(at.source, "kustomize")
    ).inflating:
        for index, entry in enumerate(mappings(kustomize.read(folder), "helmCharts")):
            name, url = string(entry, "name"), string(entry, "repo")
            written = [string(entry, "valuesFile"), *strings(entry, "additionalValuesFiles")]
            layers = [_file(folder / file, at) for file in written if (folder / file).is_file()]
            if (inline := mapping(entry, "valuesInline")) and (path := kustomize.file_in(folder)):
                whole = _file(path, at)
                place = Place(whole.name, whole.text).below("helmCharts", index, "valuesInline")
                layers.append(ValuesFile("valuesInline", as_yaml(inline), None, place))
            if url and layers and not chart_archives.is_chart(folder / "charts" / name):
                version = at.pins.get(name) or as_text(entry.get("version"))
                chart = chart_source(url, name, workspace).fetch(version).path
                flags = (
                    f"--kube-version={to.kube_version}",
                    *(f"--api-versions={api}" for api in to.api_versions),
                )
                release, namespace = (
                    string(entry, "releaseName") or "release-name",
                    string(entry, "namespace"),
                )
                yield HelmRun(chart, release, namespace or to.namespace, flags, tuple(layers))


def _file(path: Path, at: Located) -> ValuesFile:
    return ValuesFile.of_file(at.tree.name_of(path), files.read_text(path))
