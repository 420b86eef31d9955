"""`helm template`, with the arguments and the order of values that Argo CD uses."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from planner import process
from planner.errors import PlannerError
from planner.kube import yaml_reader
from planner.kube.fields import (
    Body,
    FieldPath,
    Json,
    get,
    leaves,
    mapping,
    mappings,
    string,
    strings,
)
from planner.sources import files
from planner.sources.destination import Destination
from planner.sources.git import Tree, public
from planner.sources.helm_errors import without_values
from planner.sources.workspace import Workspace


class ChartError(PlannerError):
    """The chart itself refuses to render, with these values."""


class ValuesFile(NamedTuple):
    name: str
    text: str
    #: Where it is, if it is the user's to edit.
    path: Path | None = None

    @property
    def values(self) -> Body:
        merged: Body = {}
        for document in yaml_reader.documents(self.text, self.name):
            if not isinstance(document.value, dict):
                raise PlannerError(f"{document.origin}: Helm values must be a map")
            merged = overlay(merged, document.value)
        return merged


class Parameter(NamedTuple):
    flag: str
    key: str
    value: str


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


def overlay(base: Json, over: Json) -> Json:
    """Maps merge. Unlike in a merge patch a null stays, since it removes the chart's default."""
    if isinstance(base, dict) and isinstance(over, dict):
        return {**base, **{key: overlay(base.get(key), value) for key, value in over.items()}}
    return over


def as_text(value: Json) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def run_for(
    chart: Path,
    folder: Path,
    tree: Tree,
    source: Body,
    refs: Mapping[str, Tree],
    to: Destination,
    workspace: Workspace,
) -> HelmRun:
    """`folder` is the chart's place in `tree`; `chart` may be a copy with its dependencies."""
    options = mapping(source, "helm")

    def locate(written: str) -> tuple[Tree, Path, str]:
        name, _, rest = written.partition("/")
        if name.startswith("$") and name[1:] in refs:
            return refs[name[1:]], refs[name[1:]].root, to.expand(rest, source)
        if name.startswith("$") and not name.startswith(("$ARGOCD", "${")):
            raise PlannerError(f"the values file {written} needs a source with `ref: {name[1:]}`")
        return tree, folder, to.expand(written, source)

    layers: dict[object, ValuesFile] = {}
    for written in strings(options, "valueFiles"):
        if written.startswith(("http://", "https://")):
            from planner.sources.downloads import download

            layers[written] = ValuesFile(
                public(written), yaml_reader.decode(download(written, workspace), public(written))
            )
            continue
        home, base, relative = locate(written)
        found = _matching(home, base, relative)
        if not found and not options.get("ignoreMissingValueFiles"):
            raise PlannerError(f"the values file {written} does not exist")
        for path in found:
            name = path.relative_to(home.root.resolve()).as_posix()
            layers.setdefault(
                path, ValuesFile(name, files.read_text(path, name), path if home.editable else None)
            )
    if options.get("valuesObject") is not None:
        layers["inline"] = ValuesFile(
            "helm.valuesObject", yaml_reader.as_yaml(options["valuesObject"])
        )
    elif string(options, "values"):
        layers["inline"] = ValuesFile("helm.values", options["values"])
    parameters = {}
    for entry in mappings(options, "parameters"):
        flag, value = (
            "--set-string" if entry.get("forceString") else "--set",
            to.expand(as_text(entry.get("value")), source),
        )
        escaped = value if re.fullmatch(r"\{.*\}", value) else re.sub(r"(?<!\\),", r"\\,", value)
        parameters[flag, string(entry, "name")] = escaped
    for entry in mappings(options, "fileParameters"):
        home, base, relative = locate(string(entry, "path"))
        path = files.inside(home.root, base, relative, "the file parameter")
        # A comma or `=` would start another assignment, whose file Helm would read unchecked.
        if re.search(r"[,={\\]", string(entry, "name") + relative):
            raise PlannerError(
                f"the file parameter {relative!r} has a comma, a backslash, `{{` or `=`"
            )
        parameters["--set-file", string(entry, "name")] = str(path)
    switches = {
        "--include-crds": not options.get("skipCrds"),
        "--skip-tests": options.get("skipTests"),
        "--skip-schema-validation": options.get("skipSchemaValidation"),
    }
    kube = re.search(r"[0-9]+(\.[0-9]+){1,2}", as_text(get(options, "kubeVersion")))
    flags = [
        f"--kube-version={kube[0] if kube else to.kube_version}",
        *(f"--api-versions={api}" for api in strings(options, "apiVersions") or to.api_versions),
        *(flag for flag, wanted in switches.items() if wanted),
    ]
    return HelmRun(
        chart,
        string(options, "releaseName") or to.application,
        string(options, "namespace") or to.namespace,
        tuple(flags),
        tuple(layers.values()),
        tuple(Parameter(*key, value) for key, value in parameters.items()),
    )


def _matching(tree: Tree, base: Path, relative: str) -> list[Path]:
    path = files.inside(tree.root, base, relative, "the values file")
    if path in tree.refused:
        raise PlannerError(f"the values file {relative!r} leads outside the repository")
    if not re.search(r"[*?[]", relative):
        return [path] if path.is_file() else []
    root = tree.root.resolve()
    matches = sorted(root.glob(re.sub(r"\*\*+(?!/)", "*", str(path.relative_to(root)))))
    return [
        files.inside(root, root, str(m.relative_to(root)), "the values file")
        for m in matches
        if m.is_file()
    ]


def template(run: HelmRun, workspace: Workspace, attempt: int = 0) -> str:
    """Identical inputs are rendered once in a run. Another `attempt` is a render of its own."""
    inputs = replace(run, layers=tuple(ValuesFile("", layer.text) for layer in run.layers))
    return workspace.once((inputs, attempt), lambda: _template(run, workspace))


def _template(run: HelmRun, workspace: Workspace) -> str:
    command = [
        "helm",
        "template",
        ".",
        f"--name-template={run.release}",
        f"--namespace={run.namespace}",
    ]
    for flag, key, value in run.parameters:
        text = re.sub(r"[,\\]", r"\\\g<0>", value) if flag == "--set-file" else value
        command.append(f"{flag}={key}={text}")
    given = [leaf for layer in run.layers for leaf in leaves(layer.values)]
    folder = workspace.folder() if run.layers else Path()
    for number, layer in enumerate(run.layers):
        # See `yaml_reader.as_yaml` for the line end. Helm reads the flag as a line of CSV.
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
    return done.stdout.decode(errors="replace")


def _parameter_values(run: HelmRun) -> Iterator[tuple[FieldPath, Json]]:
    for flag, key, text in run.parameters:
        if flag != "--set-file":
            parts = re.split(r"(?<!\\)[,{}=]", text)
            yield from (((key,), part.replace("\\", "")) for part in (text, *parts))
        elif Path(text).is_file():
            yield (key,), files.read_bytes(Path(text)).decode(errors="replace")


def _defaults(chart: Path) -> Iterator[tuple[FieldPath, Json]]:
    """In a chart of the user's own, these are the user's values too."""
    for path in chart.rglob("values.yaml"):
        with suppress(PlannerError):
            yield from leaves(files.read_yaml(path))


def version_note(argocd: tuple[int, int], workspace: Workspace) -> list[str]:
    said = workspace.once(
        "helm version", lambda: process.run(["helm", "version", "--short"]).stdout.decode()
    )
    found, wanted = re.search(r"v([0-9]+)\.", said), "4" if argocd >= (3, 5) else "3"
    if not found or found[1] == wanted:
        return []
    return [
        f"Rendered with Helm {found[1]}, but Argo CD {argocd[0]}.{argocd[1]} uses Helm {wanted}; "
        "the output may differ."
    ]
