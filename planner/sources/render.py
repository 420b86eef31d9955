"""Renders an Application's sources, or one path, as Argo CD's repository server does."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal

from planner import progress
from planner.errors import PlannerError
from planner.kube import yaml_reader
from planner.kube.fields import Body, mapping, merge_patch, string
from planner.kube.yaml_reader import Document
from planner.sources import charts, files, helm, kustomize, olm, values_schema
from planner.sources.application import Application, explicit_type
from planner.sources.charts import ChartRepository
from planner.sources.destination import Destination
from planner.sources.git import Tree, public
from planner.sources.helm import HelmRun, Parameter, ValuesFile
from planner.sources.repositories import Repositories

_FIXED_IN_SOURCE = ("repoURL", "path", "chart", "targetRevision")


@dataclass(frozen=True)
class Located:
    """One source, found: a file or folder in a tree."""

    source: Body
    tree: Tree
    path: Path
    #: How messages name it.
    label: str
    #: The version or revision that it resolved to.
    revision: str = ""
    #: Other versions for the charts of a kustomization or an umbrella chart.
    pins: Mapping[str, str] = field(default_factory=dict)
    refs: Mapping[str, Tree] = field(default_factory=dict)
    #: From `--values` and `--set`, above whatever the source has.
    layers: tuple[ValuesFile, ...] = ()
    parameters: tuple[Parameter, ...] = ()


@dataclass(frozen=True)
class Part:
    """One source, rendered."""

    form: Literal["files", "stream", "helm", "kustomize"]
    documents: list[Document]
    located: Located | None = None
    helm: HelmRun | None = None
    #: What could not be rendered.
    notes: tuple[str, ...] = ()
    #: Standard input, as it came.
    data: bytes = b""


def documents(parts: list[Part]) -> list[Document]:
    return [document for part in parts for document in part.documents]


def from_stream(data: bytes) -> Part:
    text = yaml_reader.decode(data, files.STDIN)
    return Part("stream", list(files.manifests(text, files.STDIN)), data=data)


def chart_repository(source: Body, repositories: Repositories) -> ChartRepository | None:
    url, chart = string(source, "repoURL"), string(source, "chart")
    return (
        ChartRepository(url, chart, repositories.workspace)
        if chart or url.startswith("oci://")
        else None
    )


def renders(source: Body) -> bool:
    """A source that is only a `ref` has nothing of its own."""
    return bool(
        source.get("chart") or source.get("path") or string(source, "repoURL").startswith("oci://")
    )


def locate(source: Body, repositories: Repositories, committed: bool = False) -> Located:
    url, revision = string(source, "repoURL"), helm.as_text(source.get("targetRevision"))
    if not url:
        raise PlannerError("a source has no `repoURL`")
    if repository := chart_repository(source, repositories):
        folder = repository.pull(revision)
        found = charts.metadata(folder)
        version = str(found.get("version"))
        return Located(source, Tree(folder), folder, f"{found.get('name')} {version}", version)
    tree, name = repositories.tree(url, revision, committed)
    path = string(source, "path") or "."
    folder = files.inside(tree.root, tree.root, path, "the source's path")
    for refused in tree.refused:
        if refused.is_relative_to(folder) or folder.is_relative_to(refused):
            link = refused.relative_to(tree.root)
            raise PlannerError(
                f"{link} is a link that leads outside the repository, or is too large"
            )
    if not folder.is_dir():
        raise PlannerError(f"{public(url)} has no folder {path} at {name}")
    return Located(source, tree, folder, path, name)


def referenced_trees(sources: list[Body], repositories: Repositories) -> dict[str, Tree]:
    return {
        source["ref"]: repositories.tree(
            string(source, "repoURL"), helm.as_text(source.get("targetRevision"))
        )[0]
        for source in sources
        if string(source, "ref")
    }


def locate_all(application: Application, repositories: Repositories) -> list[Located]:
    if not application.sources:
        raise PlannerError("it has no `source`; a `sourceHydrator` is not rendered")
    refs = referenced_trees(application.sources, repositories)
    return [replace(locate(s, repositories), refs=refs) for s in application.sources if renders(s)]


def with_overrides(at: Located, application: str) -> Located:
    """`.argocd-source.yaml` and its per-Application twin win over the Application."""
    source = at.source
    for name in (".argocd-source.yaml", f".argocd-source-{application.replace('/', '_')}.yaml"):
        if (at.path / name).is_file():
            given = mapping(files.read_yaml(at.path / name, f"{at.label}/{name}"))
            source = merge_patch(
                source, {k: v for k, v in given.items() if k not in _FIXED_IN_SOURCE}
            )
    return replace(at, source=source)


def form_of(at: Located) -> str:
    detected = (
        "kustomize"
        if kustomize.file_in(at.path)
        else "helm"
        if charts.is_chart(at.path)
        else "directory"
    )
    return explicit_type(at.source) or detected


def may_vary(at: Located) -> bool:
    """Whether a second render could differ: only Helm makes values up."""
    if not at.path.is_dir():
        return at.path.suffix == ".tgz"
    if form_of(at) != "kustomize":
        return charts.is_chart(at.path)
    used = kustomize.inputs(at.path, at.tree.root, mapping(at.source, "kustomize"))
    return bool(used.inflating or used.remotes)


def render(at: Located, to: Destination, repositories: Repositories, attempt: int = 0) -> Part:
    workspace = repositories.workspace
    if at.path.suffix == ".tgz" and at.path.is_file():
        folder = charts.unpack(at.path, workspace)
        at = replace(at, tree=Tree(folder), path=folder)
    if not at.path.is_dir():
        return Part(
            "files", list(files.manifests(files.read_text(at.path, at.label), at.label)), at
        )
    at = with_overrides(at, to.application)
    form = form_of(at)
    if form == "directory":
        return _directory(at)
    if form == "plugin":
        name = string(at.source, "plugin", "name") or "a config management plugin"
        raise PlannerError(
            f"{at.label} is rendered by a plugin ({name}), which the planner does not run. "
            "Give the rendered files as --from and --to"
        )
    progress.say(f"Rendering {at.label}")
    try:
        if form == "kustomize":
            options = repr((at.source.get("kustomize"), at.pins, to.kube_minor, to.extra_apis))
            inputs = (at.path, options, to if "$" in options else None, attempt)
            build = partial(
                kustomize.build,
                at.path,
                at.tree,
                at.source,
                to,
                at.pins,
                repositories.trusted,
                workspace,
            )
            text, notes = workspace.once(inputs, build)
            built = list(files.manifests(text, f"{at.label} (rendered)"))
            return Part("kustomize", built, at, notes=notes)
        chart = charts.with_dependencies(at.path, at.tree.root, at.pins, workspace)
        run = helm.run_for(chart, at.path, at.tree, at.source, at.refs, to, workspace)
        run = replace(run, layers=run.layers + at.layers, parameters=run.parameters + at.parameters)
        notes = ()
        if not repositories.trusted and values_schema.reaches_outside(chart, workspace):
            run = replace(run, flags=(*run.flags, "--skip-schema-validation"))
            notes = (values_schema.NOT_VALIDATED,)
        text = helm.template(run, workspace, attempt)
    except PlannerError as error:
        raise PlannerError(f"{at.label}: {error}") from None
    return Part("helm", list(files.manifests(text, f"{at.label} (rendered)")), at, run, notes)


def _directory(at: Located) -> Part:
    found, notes = [], []
    for path in files.folder_files(at.path, mapping(at.source, "directory")):
        name = (Path(at.label) / path.relative_to(at.path)).as_posix()
        if path.suffix == ".jsonnet":
            notes.append(
                f"`{name}` is Jsonnet, which is not rendered: its objects are not in this plan."
            )
        else:
            found += files.folder_file(path, name)
            files.check_count(len(found), name)
    # Beside its manifests/, a bundle's folder has metadata and tests, which OLM does not apply.
    homes = {Path(d.file).parent for d in found if d.value["kind"] == olm.CSV}
    if len(homes) > 1:
        raise PlannerError(
            f"{at.label} holds several OLM bundles. Give it as --source, with two versions"
        )
    return Part(
        "files",
        [d for d in found if not homes or Path(d.file).parent in homes],
        at,
        notes=tuple(notes),
    )
