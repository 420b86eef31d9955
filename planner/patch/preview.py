"""Renders a source as it would be once a Changeset is written."""

from dataclasses import replace
from pathlib import Path

from planner.kube.fields import Body, mapping
from planner.kube.yaml_reader import Document
from planner.patch.changeset import Changeset
from planner.planning.setting import Setting
from planner.sources import files, helm, kustomize, render
from planner.sources.destination import Destination
from planner.sources.git import Tree
from planner.sources.helm import HelmRun
from planner.sources.render import Located, Part


def plain_files(at: Located) -> list[tuple[Path, str]]:
    """Each manifest file of a source, with the name that its documents carry."""
    if not at.path.is_dir():
        return [(at.path, at.label)]
    found = files.folder_files(at.path, mapping(at.source, "directory"))
    return [(path, (Path(at.label) / path.relative_to(at.path)).as_posix()) for path in found]


def of_files(part: Part, at: Located, changes: Changeset) -> Part:
    documents: list[Document] = []
    for path, name in plain_files(at):
        if path.resolve() in changes.after and any(d.file == name for d in part.documents):
            documents += files.manifests(changes.text(path), name)
        else:
            documents += [document for document in part.documents if document.file == name]
    return replace(part, documents=documents)


def of_kustomization(
    at: Located, more: set[Path], to: Destination, setting: Setting, changes: Changeset
) -> Part:
    """In a copy. `more` are paths that only the changed files refer to."""
    root = at.tree.root
    used = kustomize.inputs(at.path, root, mapping(at.source, "kustomize"))
    used.paths |= more
    copy = kustomize.stage(used, root, setting.workspace)
    for path, data in changes.after.items():
        if path.is_relative_to(root):
            (target := copy / path.relative_to(root)).parent.mkdir(parents=True, exist_ok=True)
            target.unlink(missing_ok=True) if data is None else target.write_bytes(data)
    staged = replace(at, tree=Tree(copy), path=copy / at.path.relative_to(root))
    return render.render(staged, to, setting.repositories)


def of_chart(
    at: Located, run: HelmRun, source: Body, to: Destination, setting: Setting, changes: Changeset
) -> Part:
    """`source` is the Application's, as edited."""
    inline = {
        key: value
        for key, value in mapping(source, "helm").items()
        if key in ("values", "valuesObject")
    }
    options = {
        key: v
        for key, v in mapping(at.source, "helm").items()
        if not source or key not in ("values", "valuesObject")
    }
    edited = render.with_overrides(
        replace(at, source={**at.source, "helm": options | inline}), to.application
    )
    layers = (
        helm.run_for(
            run.chart, at.path, at.tree, edited.source, at.refs, to, setting.workspace
        ).layers
        + at.layers
    )
    if (own := at.path / "values.yaml") in changes.after:
        layers = (helm.ValuesFile("values.yaml", "", own), *layers)
    run = replace(
        run, layers=tuple(v._replace(text=changes.text(v.path)) if v.path else v for v in layers)
    )
    return Part(
        "helm", list(files.manifests(helm.template(run, setting.workspace), at.label)), at, run
    )
