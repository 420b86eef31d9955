"""A Kustomize wrapper around a chart that has no value for a patch."""

import os
from pathlib import Path

from planner.argocd.application import revision_of
from planner.common.errors import PlannerError
from planner.common.text import code, listing
from planner.edit.changeset import Changeset
from planner.kube.redaction import SecretRegister
from planner.render.helm import template
from planner.render.helm.template import HelmRun
from planner.render.helm.values import leaf_paths, put_all
from planner.render.kustomize import kustomization
from planner.render.source import ResolvedSource
from planner.sources import chart_archives
from planner.sources.git import public
from planner.sources.repositories import Checkout, Repositories
from planner.system import files
from planner.system.workspace import Workspace
from planner.yamlio.fields import Body, get, mapping, string, strings
from planner.yamlio.style import Style

_ENABLE_HELM = (
    "Argo CD needs `kustomize.buildOptions: --enable-helm` in `argocd-cm` for the wrapper. "
    "Its Helm credentials are not used for it."
)
_HEADER = (
    "# Made by `planner apply --wrap`. Argo CD needs `kustomize.buildOptions: --enable-helm`.\n"
)
_VALUES = "values.yaml"


def write(
    folder: Path, at: ResolvedSource, run: HelmRun, register: SecretRegister, changes: Changeset
) -> list[str]:
    """Returns what the user should know about it."""
    _refuse_what_would_harm(folder, at, run, register, changes)
    about, options = chart_archives.metadata(at.path), mapping(at.source, "helm")
    entry: Body = {"name": string(about, "name")}
    body: Body = {"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization"}
    notes = [_ENABLE_HELM]
    url, chart = public(string(at.source, "repoURL")), string(at.source, "chart")
    if chart or url.startswith("oci://"):
        repository, _, name = f"{url.rstrip('/')}/{chart}".rstrip("/").rpartition("/")
        entry = {
            "name": name,
            "repo": repository if "://" in repository else f"oci://{repository}",
            "version": at.revision,
        }
    elif at.tree.editable and run.chart == at.path:
        entry["name"] = at.path.name
        body["helmGlobals"] = {"chartHome": os.path.relpath(at.path.parent, folder)}
    else:
        home = folder / "charts" / entry["name"]
        for stale in filter(Path.is_file, home.rglob("*")):
            changes.put(stale, None)
        for path in filter(Path.is_file, run.chart.rglob("*")):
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
    texts = _values(run, changes.workspace)
    names = [_VALUES, *(f"values-{number}.yaml" for number in range(2, len(texts) + 1))]
    kept = {
        "additionalValuesFiles": names[1:],
        "skipTests": options.get("skipTests"),
        "kubeVersion": string(options, "kubeVersion"),
        "apiVersions": strings(options, "apiVersions"),
    }
    body["helmCharts"] = [entry | {key: value for key, value in kept.items() if value}]
    written = f"{_HEADER}{Style().block(body, 0)}\n"
    changes.put(folder / kustomization.FILE_NAMES[0], written.encode())
    for name, text in zip(names, texts, strict=True):
        changes.put(folder / name, text.encode())
    if run.layers or run.parameters:
        unread = [code(files.shown(layer.path)) for layer in run.layers if layer.path]
        notes.append(f"The chart's values are now in {code(files.shown(folder))}.")
        if unread:
            notes[-1] += f" Edits to {listing(unread)} no longer reach this Application."
    return notes


def _refuse_private_values(folder: Path, at: ResolvedSource, register: SecretRegister) -> None:
    """A Secret's value that is not in the repository now must not be copied into it."""
    checkout = Checkout.around(folder)
    given = {"--set": " ".join(parameter.value for parameter in at.parameters)}
    for layer in at.layers:
        if checkout and layer.path and not layer.path.is_relative_to(checkout.root):
            given[layer.name] = layer.text
    for name, text in given.items():
        if register.holds(text):
            raise PlannerError(
                f"--wrap would copy a Secret's value from {name} into the repository, "
                "so nothing was written"
            )


def _values(run: HelmRun, workspace: Workspace) -> list[str]:
    """A file each, with its comments. Helm itself works out what the parameters come to."""
    texts = [
        Style().block(v.values, 0) + "\n" if v.text.startswith("{") else v.text for v in run.layers
    ]
    if run.parameters:
        merged = template.merged_values(run, workspace)
        changed = (key for key in leaf_paths(merged) if get(merged, *key) != get(run.values, *key))
        own = put_all({}, ((key, get(merged, *key)) for key in changed))
        texts.append(Style().block(own, 0) + "\n")
    return texts or ["{}\n"]


def source_for(folder: Path, siblings: list[Body], repositories: Repositories) -> Body:
    """The Application's source that points at the wrapper."""
    checkout = Checkout.around(folder)
    if checkout is None or not checkout.remotes:
        raise PlannerError(
            f"--wrap {files.shown(folder)}: must be in a Git checkout with a remote, "
            "for Argo CD to read it"
        )
    own = next((s for s in siblings if checkout.is_remote(string(s, "repoURL"))), {})
    follows = repositories.follows_checkout(string(own, "repoURL"), revision_of(own))
    return {
        "repoURL": own.get("repoURL") or public(checkout.remotes[0]),
        "path": folder.resolve().relative_to(checkout.root).as_posix(),
        "targetRevision": (follows and own.get("targetRevision")) or "HEAD",
    }


def _refuse_what_would_harm(
    folder: Path, at: ResolvedSource, run: HelmRun, register: SecretRegister, changes: Changeset
) -> None:
    present = kustomization.file_in(folder)
    is_ours = present and changes.text(present).startswith(_HEADER.strip())
    if not is_ours and (present or (folder / _VALUES).exists()):
        raise PlannerError(
            f"--wrap {files.shown(folder)}: already holds other files; choose a new folder"
        )
    _refuse_private_values(folder, at, register)
    for layer in run.layers:
        if how := changes.encrypted_by(layer.path) if layer.path else "":
            raise PlannerError(
                f"--wrap would copy the values of {layer.name}, which {how} encrypts, "
                "so nothing was written"
            )
