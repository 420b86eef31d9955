"""A Kustomize wrapper around a chart that has no value for a patch."""

import json
import os
from dataclasses import replace
from pathlib import Path

from planner.errors import PlannerError
from planner.kube import secrets, yaml_reader
from planner.kube.fields import Body, mapping, string, strings
from planner.patch.changeset import Changeset
from planner.patch.yaml_style import Style
from planner.sources import charts, files, helm, kustomize
from planner.sources.git import public
from planner.sources.helm import HelmRun
from planner.sources.render import Located
from planner.sources.repositories import Checkout
from planner.sources.workspace import Workspace

ENABLE_HELM = (
    "Argo CD needs `kustomize.buildOptions: --enable-helm` in `argocd-cm` for the wrapper. "
    "Its Helm credentials are not used for it."
)
_HEADER = (
    "# Made by `planner apply --wrap`. Argo CD needs `kustomize.buildOptions: --enable-helm`.\n"
)
_VALUES = "values.yaml"


def write(
    folder: Path, at: Located, run: HelmRun, changes: Changeset, workspace: Workspace
) -> list[str]:
    """Returns what the user should know about it."""
    present = kustomize.file_in(folder)
    if (present and not changes.text(present).startswith(_HEADER.strip())) or (
        not present and (folder / _VALUES).exists()
    ):
        raise PlannerError(
            f"--wrap {files.shown(folder)}: already holds other files; choose a new folder"
        )
    about, options = charts.metadata(at.path), mapping(at.source, "helm")
    entry: Body = {"name": string(about, "name")}
    body: Body = {"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization"}
    notes = [ENABLE_HELM]
    url, chart = public(string(at.source, "repoURL")), string(at.source, "chart")
    if chart or url.startswith("oci://"):
        repository, _, name = f"{url.rstrip('/')}/{chart}".rstrip("/").rpartition("/")
        entry = {
            "name": name,
            "repo": repository if "://" in repository else f"oci://{repository}",
            "version": at.revision,
        }
    elif at.tree.editable and run.chart == at.path:
        entry["name"], body["helmGlobals"] = (
            at.path.name,
            {"chartHome": os.path.relpath(at.path.parent, folder)},
        )
    else:
        home = folder / "charts" / entry["name"]
        for stale in (path for path in home.rglob("*") if path.is_file()):
            changes.put(stale, None)
        for path in (path for path in run.chart.rglob("*") if path.is_file()):
            changes.put(home / path.relative_to(run.chart), path.read_bytes())
        notes.append(
            "Kustomize cannot fetch this chart by itself, so the wrapper holds a copy of it."
        )
    entry |= {
        "releaseName": run.release,
        "namespace": run.namespace,
        "includeCRDs": not options.get("skipCrds"),
        "valuesFile": _VALUES,
    }
    kept = {
        "skipTests": options.get("skipTests"),
        "kubeVersion": string(options, "kubeVersion"),
        "apiVersions": strings(options, "apiVersions"),
    }
    body["helmCharts"] = [entry | {key: value for key, value in kept.items() if value}]
    changes.put(folder / kustomize.FILE_NAMES[0], f"{_HEADER}{Style().block(body, 0)}\n".encode())
    changes.put(folder / _VALUES, _values(run, workspace).encode())
    if run.layers or run.parameters:
        notes.append(f"The chart's values now live in `{files.shown(folder / _VALUES)}`.")
    return notes


def _values(run: HelmRun, workspace: Workspace) -> str:
    """A single file keeps its comments. Helm itself works out what the parameters come to."""
    if len(run.layers) == 1 and not run.parameters and not run.layers[0].text.startswith("{"):
        return run.layers[0].text
    values = run.values
    if run.parameters:
        chart = workspace.folder()
        (chart / "templates").mkdir()
        (chart / "Chart.yaml").write_text("apiVersion: v2\nname: values\nversion: 0.0.0\n")
        (chart / "templates/out.yaml").write_text("values: {{ toJson .Values | b64enc }}\n")
        printed = yaml_reader.single(helm.template(replace(run, chart=chart), workspace), "helm")
        values = helm.overlay(values, json.loads(secrets.decoded(printed["values"])))
    return Style().block(values, 0) + "\n"


def source_for(folder: Path, siblings: list[Body]) -> Body:
    """The Application's source that points at the wrapper."""
    checkout = Checkout.around(folder)
    if checkout is None or not checkout.remotes:
        raise PlannerError(
            f"--wrap {files.shown(folder)}: must be in a Git checkout with a remote, "
            "for Argo CD to read it"
        )
    own = next((s for s in siblings if checkout.is_remote(string(s, "repoURL"))), {})
    return {
        "repoURL": own.get("repoURL") or public(checkout.remotes[0]),
        "path": folder.resolve().relative_to(checkout.root).as_posix(),
        "targetRevision": own.get("targetRevision") or "HEAD",
    }
