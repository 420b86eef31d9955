"""Finds the files of an Application's sources, at their own revisions or at another version."""

import re
from collections.abc import Mapping
from dataclasses import field, replace
from pathlib import Path

from planner.argocd.application import Application, renders, revision_of
from planner.argocd.destination import Destination
from planner.common import versions
from planner.common.errors import PlannerError
from planner.common.records import record
from planner.render.helm import charts
from planner.render.helm.values import Parameter, ValuesFile
from planner.render.kustomize import kustomization
from planner.sources import chart_archives, git
from planner.sources.choose import open_source
from planner.sources.repositories import Repositories
from planner.sources.source import Fetched, Tree
from planner.system import files
from planner.system.workspace import Workspace
from planner.yamlio.fields import Body, mapping, mappings, merge_patch, string
from planner.yamlio.places import Place
from planner.yamlio.writer import as_text

_FIXED_IN_SOURCE = ("repoURL", "path", "chart", "targetRevision")


@record
class ResolvedSource:
    """One source of an Application, found: a file or folder in a tree."""

    source: Body
    tree: Tree
    path: Path
    #: How messages name it.
    label: str
    #: The version or revision that it resolved to.
    revision: str = ""
    #: Other versions for the charts of a kustomization or an umbrella chart, and other URLs.
    pins: Mapping[str, str] = field(default_factory=dict)
    #: Where `source` is written.
    place: Place | None = None
    refs: Mapping[str, Tree] = field(default_factory=dict)
    #: From `--values` and `--set`, above whatever the source has.
    layers: tuple[ValuesFile, ...] = ()
    parameters: tuple[Parameter, ...] = ()
    #: These files were given in place of a source, so Argo CD never reads them as they are.
    stands_in: bool = False

    def with_revision(self, to: Destination) -> Destination:
        """With what its revision resolves to, if the source asks for that."""
        if "ARGOCD_APP_REVISION" not in repr(self.source):
            return to
        is_checkout = self.tree.editable and (self.tree.root / ".git").exists()
        commit = git.commit_of(self.tree.root, "HEAD") if is_checkout else self.tree.commit
        return replace(to, revision=commit or self.revision)

    def kustomize_inputs(self) -> kustomization.Inputs:
        return kustomization.inputs(self.path, self.tree, mapping(self.source, "kustomize"))


def located(source: Body, found: Fetched, place: Place | None = None) -> ResolvedSource:
    """For files that stand in, only the source's options for their type of folder are used."""
    if found.stands_in:
        form = "helm" if found.path.suffix == ".tgz" else detected_type(found.path)
        own = source.get(form) or ({"recurse": True} if form == "directory" else None)
        source = {form: own} if own else {}
    at = ResolvedSource(
        source, found.tree, found.path, found.label, found.revision, found.pins, place
    )
    return replace(at, stands_in=found.stands_in)


def with_overrides(at: ResolvedSource, application: str) -> ResolvedSource:
    """`.argocd-source.yaml` and its per-Application twin win over the Application."""
    source = at.source
    for name in (".argocd-source.yaml", f".argocd-source-{application.replace('/', '_')}.yaml"):
        at.tree.take(at.path / name)
        if (at.path / name).is_file():
            given = mapping(files.read_yaml(at.path / name, f"{at.label}/{name}"))
            allowed = {key: value for key, value in given.items() if key not in _FIXED_IN_SOURCE}
            source = merge_patch(source, allowed)
    return replace(at, source=source)


def detected_type(path: Path) -> str:
    """How Argo CD renders a folder if the source does not say. Empty for a file."""
    if kustomization.file_in(path):
        return "kustomize"
    if chart_archives.is_chart(path):
        return "helm"
    return "directory" if path.is_dir() else ""


def locate(application: Application, index: int, repositories: Repositories) -> ResolvedSource:
    source = application.sources[index]
    found = open_source(source, repositories).fetch(revision_of(source), work_tree=True)
    return located(source, found, application.source_place(index))


def locate_all(application: Application, repositories: Repositories) -> list[ResolvedSource]:
    if not application.sources:
        raise PlannerError("it has no `source`")
    refs = referenced_trees(application.sources, repositories)
    return [
        replace(locate(application, index, repositories), refs=refs)
        for index, source in enumerate(application.sources)
        if renders(source)
    ]


def referenced_trees(sources: list[Body], repositories: Repositories) -> dict[str, Tree]:
    found = {}
    for source in (source for source in sources if string(source, "ref")):
        name = source["ref"]
        if name in found or not re.fullmatch(r"[\w-]+", name, re.ASCII):
            raise PlannerError(
                f"the `ref` {name!r} is repeated, or is more than letters, digits, - and _"
            )
        if not source.get("chart"):
            found[name] = repositories.tree(string(source, "repoURL"), revision_of(source))[0]
    return found


def pinnable_charts(at: ResolvedSource) -> dict[str, Body]:
    """The remote charts that a kustomization inflates, or that an umbrella chart depends on."""
    return _remote_charts(at.path) if at.path.is_dir() else {}


def all_pinnable_charts(at: ResolvedSource) -> dict[str, Body]:
    """With those of a kustomization's bases."""
    if not kustomization.file_in(at.path):
        return pinnable_charts(at)
    folders = at.kustomize_inputs().inflating
    return {name: chart for folder in folders for name, chart in _remote_charts(folder).items()}


def _remote_charts(folder: Path) -> dict[str, Body]:
    if kustomization.file_in(folder):
        listed = mappings(kustomization.read(folder), "helmCharts")
        entries = [{**entry, "repository": entry.get("repo")} for entry in listed]
    else:
        entries = charts.dependencies(folder)
    fetched = (entry for entry in entries if string(entry, "repository"))
    return {string(e, "name"): e for e in fetched if not e["repository"].startswith("file:")}


@record
class InnerChart:
    """As a source: the folder of an umbrella chart or a kustomization, by its chart's versions."""

    folder: ResolvedSource
    #: As `pinnable_charts` gives it.
    dependency: Body
    workspace: Workspace

    @property
    def current(self) -> str:
        return as_text(self.dependency.get("version"))

    def versions(self) -> list[str]:
        return charts.dependency_repository(self.dependency, self.workspace).versions()

    def fetch(self, version: str, work_tree: bool = False) -> Fetched:
        name, at = string(self.dependency, "name"), self.folder
        if version != self.current and not versions.is_exact(version):
            version = versions.choose(version, self.versions(), name)
        pins = {} if version == self.current else {name: version}
        return Fetched(at.tree, at.path, at.label, version, pins, at.stands_in)
