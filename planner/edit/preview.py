"""Renders a source as it would be once a Changeset is written."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from planner.argocd.destination import Destination
from planner.edit.changeset import Changeset
from planner.helm import running
from planner.helm.running import HelmRun
from planner.helm.values import ValuesFile
from planner.kube import manifests
from planner.load import directory, kustomize, kustomize_build, render
from planner.load.context import RenderContext
from planner.load.locating import Located, with_overrides
from planner.load.render import Part
from planner.sources.source import Tree
from planner.yamlio.fields import Body, mapping
from planner.yamlio.reader import Document


def plain_files(at: Located) -> list[tuple[Path, str]]:
    """Each manifest file of a source, with the name that its documents carry."""
    if not at.path.is_dir():
        return [(at.path, at.label)]
    found = directory.folder_files(at.path, mapping(at.source, "directory"))
    return [(path, (Path(at.label) / path.relative_to(at.path)).as_posix()) for path in found]


def of_files(part: Part, at: Located, changes: Changeset) -> Part:
    documents: list[Document] = []
    for path, name in plain_files(at):
        if path.resolve() in changes.after and any(d.file == name for d in part.documents):
            documents += manifests.in_file(changes.text(path), name)
        else:
            documents += [document for document in part.documents if document.file == name]
    return replace(part, documents=documents)


def of_kustomization(
    at: Located,
    to: Destination,
    context: RenderContext,
    changes: Changeset,
    more: Iterable[Path] = (),
) -> Part:
    """In a copy. `more` are paths that only the changed files refer to."""
    root = at.tree.root
    used = kustomize.inputs(at.path, at.tree, mapping(at.source, "kustomize"))
    used.paths.update(more)
    copy = kustomize_build.stage(used, root, context.workspace)
    for path, data in changes.after.items():
        if path.is_relative_to(root):
            target = copy / path.relative_to(root)
            target.parent.mkdir(parents=True, exist_ok=True)
            if data is None:
                target.unlink(missing_ok=True)
            else:
                target.write_bytes(data)
    staged = replace(at, tree=Tree(copy), path=copy / at.path.relative_to(root))
    return render.render(staged, to, context.repositories)


def of_chart(
    at: Located,
    run: HelmRun,
    source: Body,
    to: Destination,
    context: RenderContext,
    changes: Changeset,
) -> Part:
    run = chart_run(at, run, source, to, context, changes)
    if (own := at.path / "values.yaml") in changes.after:
        run = replace(run, layers=(ValuesFile("values.yaml", changes.text(own)), *run.layers))
    return Part(
        "helm", list(manifests.in_file(running.template(run, context.workspace), at.label)), at, run
    )


def chart_run(
    at: Located,
    run: HelmRun,
    source: Body,
    to: Destination,
    context: RenderContext,
    changes: Changeset,
) -> HelmRun:
    """`source` is the Application's, as edited."""
    editable = ("values", "valuesObject", "parameters")
    inline = {key: value for key, value in mapping(source, "helm").items() if key in editable}
    options = {
        k: v for k, v in mapping(at.source, "helm").items() if not source or k not in editable
    }
    edited = with_overrides(
        replace(at, source={**at.source, "helm": options | inline}), to.application
    )
    own = render.helm_options(edited, to, context.workspace).run(run.chart)
    layers = (
        v._replace(text=changes.text(v.path)) if v.path else v for v in own.layers + at.layers
    )
    return replace(run, layers=tuple(layers), parameters=own.parameters + at.parameters)
