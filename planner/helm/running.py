"""One run of `helm template`."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from planner import process
from planner.errors import PlannerError
from planner.helm.errors import without_values
from planner.helm.values import Parameter, ValuesFile
from planner.kube import secrets
from planner.model.not_checked import NotChecked, Reason
from planner.sources import files
from planner.sources.workspace import Workspace
from planner.text import decode
from planner.yamlio import reader
from planner.yamlio.fields import (
    Body,
    FieldPath,
    Json,
    has,
    leaves,
    mapping,
    overlay,
    within,
)
from planner.yamlio.places import Location
from planner.yamlio.writing import as_yaml


class ChartError(PlannerError):
    """The chart itself refuses to render, with these values."""


@dataclass(frozen=True)
class HelmRun:
    chart: Path
    release: str
    namespace: str
    flags: tuple[str, ...]
    #: Lowest precedence first.
    layers: tuple[ValuesFile, ...] = ()
    parameters: tuple[Parameter, ...] = ()

    @property
    def values(self) -> Body:
        """The user's values files and inline values, merged."""
        merged: Body = {}
        for layer in self.layers:
            merged = overlay(merged, layer.values)
        return merged

    def with_values(self, values: Body) -> "HelmRun":
        """In place of its values files and inline values."""
        return replace(self, layers=(ValuesFile("values", as_yaml(values)),))

    def locate(self, key: FieldPath) -> Location | None:
        """Where the value that counts is written. None if that is on the command line."""
        for parameter in reversed(self.parameters):
            if within(parameter.path, key):
                return parameter.place and parameter.place.location
        setting = [layer for layer in self.layers if has(layer.values, key)]
        return setting[-1].locate(key) if setting else None


def template(run: HelmRun, workspace: Workspace, attempt: int = 0) -> str:
    """Identical inputs are rendered once in a run. Another `attempt` is a render of its own."""
    layers = tuple(ValuesFile("", layer.text) for layer in run.layers)
    parameters = tuple(parameter._replace(place=None) for parameter in run.parameters)
    inputs = replace(run, layers=layers, parameters=parameters)
    return workspace.once((inputs, attempt), lambda: _template(run, workspace))


def _template(run: HelmRun, workspace: Workspace) -> str:
    command = [
        "helm",
        "template",
        ".",
        f"--name-template={run.release}",
        f"--namespace={run.namespace}",
    ]
    for flag, key, value, _ in run.parameters:
        text = re.sub(r"[,\\]", r"\\\g<0>", value) if flag == "--set-file" else value
        command.append(f"{flag}={key}={text}")
    given = [leaf for layer in run.layers for leaf in leaves(layer.values)]
    folder = workspace.folder() if run.layers else Path()
    for number, layer in enumerate(run.layers):
        # See `as_yaml` for the line end. Helm reads the flag as a line of CSV.
        path = folder / f"{number}.yaml"
        path.write_text(layer.text.removesuffix("\n") + "\n", encoding="utf-8")
        command.append('--values="{}"'.format(str(path).replace('"', '""')))
    done = process.run([*command, *run.flags], cwd=run.chart)
    if done.returncode:
        said = without_values(
            process.complaint(done), [*given, *_parameter_values(run)], _defaults(run.chart)
        )
        failure = ChartError if done.returncode == 1 else PlannerError
        raise failure(f"helm cannot render it: {said[:1000]}")
    return decode(done.stdout)


def _parameter_values(run: HelmRun) -> Iterator[tuple[FieldPath, Json]]:
    for flag, key, text, _ in run.parameters:
        if flag != "--set-file":
            parts = re.split(r"(?<!\\)[,{}=]", text)
            yield from (((key,), part.replace("\\", "")) for part in (text, *parts))
        elif Path(text).is_file():
            yield (key,), decode(files.read_bytes(Path(text)))


def _defaults(chart: Path) -> Iterator[tuple[FieldPath, Json]]:
    """In a chart of the user's own, these are the user's values too."""
    for path in chart.rglob("values.yaml"):
        with suppress(PlannerError):
            yield from leaves(files.read_yaml(path))


def version_note(argocd: tuple[int, int], workspace: Workspace) -> list[NotChecked]:
    said = workspace.once(
        "helm version", lambda: decode(process.run(["helm", "version", "--short"]).stdout)
    )
    found, wanted = re.search(r"v([0-9]+)\.", said), "4" if argocd >= (3, 5) else "3"
    if not found or found[1] == wanted:
        return []
    message = (
        f"Rendered with Helm {found[1]}, but Argo CD {argocd[0]}.{argocd[1]} uses Helm {wanted}; "
        "the output may differ."
    )
    return [NotChecked(Reason.OTHER_HELM_VERSION, message)]


def merged_values(run: HelmRun, workspace: Workspace) -> Body:
    """What the user's layers and parameters come to, as Helm itself works it out."""
    chart = workspace.folder()
    (chart / "templates").mkdir()
    (chart / "Chart.yaml").write_text("apiVersion: v2\nname: values\nversion: 0.0.0\n")
    (chart / "templates/out.yaml").write_text("values: {{ toJson .Values | b64enc }}\n")
    printed = reader.single(template(replace(run, chart=chart), workspace), "helm")
    return mapping(json.loads(secrets.decoded(printed["values"])))
