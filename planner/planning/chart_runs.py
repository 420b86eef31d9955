"""The Helm runs inside a rendered source, each with the values that are the user's own."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from planner.kube.fields import mapping, mappings, string, strings
from planner.kube.yaml_reader import as_yaml
from planner.planning.subject import pinnable_charts
from planner.sources import charts, files, kustomize
from planner.sources.charts import ChartRepository
from planner.sources.destination import Destination
from planner.sources.helm import HelmRun, ValuesFile, as_text
from planner.sources.render import Located, Part
from planner.sources.workspace import Workspace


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
    values = (
        ValuesFile("values.yaml", files.read_text(path)).values if names and path.is_file() else {}
    )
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

    own = ValuesFile("values.yaml", as_yaml({key: v for key, v in values.items() if key in names}))
    return replace(
        run, chart=workspace.once(("umbrella", run.chart), without_them), layers=(own, *run.layers)
    )


def _inflated(at: Located, to: Destination, workspace: Workspace) -> Iterator[HelmRun]:
    for folder in kustomize.inputs(
        at.path, at.tree.root, mapping(at.source, "kustomize")
    ).inflating:
        for entry in mappings(kustomize.read(folder), "helmCharts"):
            name, url = string(entry, "name"), string(entry, "repo")
            written = [string(entry, "valuesFile"), *strings(entry, "additionalValuesFiles")]
            layers = [
                ValuesFile(file, files.read_text(folder / file))
                for file in written
                if (folder / file).is_file()
            ]
            if inline := mapping(entry, "valuesInline"):
                layers.append(ValuesFile("valuesInline", as_yaml(inline)))
            if url and layers and not charts.is_chart(folder / "charts" / name):
                chart = ChartRepository(url, name, workspace).pull(
                    at.pins.get(name) or as_text(entry.get("version"))
                )
                flags = (
                    f"--kube-version={to.kube_version}",
                    *(f"--api-versions={api}" for api in to.api_versions),
                )
                release, namespace = (
                    string(entry, "releaseName") or "release-name",
                    string(entry, "namespace"),
                )
                yield HelmRun(chart, release, namespace or to.namespace, flags, tuple(layers))
