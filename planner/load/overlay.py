"""Loads Applications and sources as they will be once a set of edits is written."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from planner.argocd.application import Application, documents_in
from planner.common.errors import PlannerError
from planner.load import from_request
from planner.load.applications import applications
from planner.load.context import RenderContext
from planner.load.target import UpgradeTarget
from planner.render import renderers
from planner.render.helm import charts
from planner.render.helm.values import ValuesFile
from planner.render.kustomize import kustomization
from planner.render.rendered import Refused, RenderedSource
from planner.render.source import ResolvedSource, locate
from planner.sources import trees
from planner.sources.folders import home_of
from planner.sources.repositories import Repositories
from planner.sources.source import Tree
from planner.system import files
from planner.system.workspace import Workspace
from planner.yamlio import reader
from planner.yamlio.edit import identity
from planner.yamlio.fields import mapping


class Overlay:
    def __init__(self, edits: Mapping[Path, bytes | None], workspace: Workspace) -> None:
        """By real path, each file's new content, or None if it is deleted."""
        self.edits, self._workspace = dict(edits), workspace
        self._trees: dict[Path, Tree] = {}

    def tree(self, own: Tree) -> Tree:
        if own.root not in self._trees:
            self._trees[own.root] = trees.overlaid(own, self.edits, self._workspace)
        return self._trees[own.root]

    def repositories(self, now: Repositories) -> Repositories:
        return replace(now, side=self.tree(now.checkout.work_tree)) if now.checkout else now

    def application(self, target: UpgradeTarget) -> Application | None:
        """That of the new side, read again."""
        context, was = target.new.context, target.new.context.application
        if was is None:
            return None
        if target.named and not target.request.application:
            return (
                target.named.again(self.repositories(context.repositories)) if self.edits else was
            )
        path = Path(str(target.request.application))
        text = self._text(path)
        if text is None and not (was.is_generated and self.edits):
            return was
        documents = [was.document] if text is None else documents_in(text, files.shown(path))
        side = self.repositories(context.repositories) if was.is_generated else context.repositories
        found = (
            application
            for document in documents
            if identity(document.value) == identity(was.document.value)
            for application in applications(document, side, context.clusters)
        )
        return next((one for one in found if one.name == was.name), None)

    def new_side(
        self,
        target: UpgradeTarget,
        was: list[RenderedSource],
        wrapped: tuple[int, Path] | None = None,
    ) -> tuple[RenderContext, list[ResolvedSource]]:
        """`wrapped` is a source's place among `was`, and the folder that now stands for it."""
        before = target.new.context
        if (application := self.application(target)) is None and before.application:
            raise PlannerError("nothing was written, since the Application would get another name")
        context = replace(
            before, application=application, repositories=self.repositories(before.repositories)
        )
        if target.new.stream is not None:
            return context, []
        if not wrapped or wrapped[0]:
            found = from_request.new_side(target, context).sources
        else:
            found = [self._wrapper(wrapped[1], context, target.source_index)]
            found += (self._again(part.located, context) for part in was[1:] if part.located)
        # An archive of the old version may still lie in the chart's folder.
        pins = [part.located.pins if part.located else {} for part in was]
        return context, [
            replace(self._laid_over(at), pins=at.pins or own)
            for at, own in zip(found, pins, strict=True)
        ]

    def render(
        self, at: ResolvedSource, was: RenderedSource, context: RenderContext, attempt: int = 0
    ) -> RenderedSource:
        """A single file that stays as it is may be a pipe, and is not read again."""
        before = was.located
        is_file = before and was.form == "files" and not before.path.is_dir()
        if before and is_file and before.path.resolve() not in self.edits:
            return was
        try:
            return renderers.render(at, context.destination([at]), context.repositories, attempt)
        except Refused as refused:
            return refused.part

    def _wrapper(self, folder: Path, context: RenderContext, index: int | None) -> ResolvedSource:
        if context.application:
            return locate(context.application, index or 0, context.repositories)
        return ResolvedSource({}, home_of(folder), folder, files.shown(folder))

    def _again(self, at: ResolvedSource, context: RenderContext) -> ResolvedSource:
        assert context.application is not None
        index = context.application.sources.index(at.source)
        return replace(locate(context.application, index, context.repositories), refs=at.refs)

    def _laid_over(self, at: ResolvedSource) -> ResolvedSource:
        """For what the flags name on the disk."""
        at = replace(at, layers=tuple(map(self._layer, at.layers)))
        if not at.tree.editable:
            return at
        tree, real = self.tree(at.tree), at.path.resolve()
        assert tree.overlaid is not None
        read = {real, *self.edits}
        if kustomization.file_in(real):
            read |= kustomization.inputs(real, at.tree, mapping(at.source, "kustomize")).paths
        read.update(charts.local_family(at.tree.root, real))
        inside = (path for path in read if path.is_relative_to(at.tree.root))
        tree.take(*map(tree.overlaid.mirrored, inside))
        return replace(at, tree=tree, path=tree.overlaid.mirrored(real))

    def _layer(self, layer: ValuesFile) -> ValuesFile:
        text = self._text(layer.path) if layer.path else None
        return layer if text is None else ValuesFile.of_file(layer.name, text, layer.path)

    def _text(self, path: Path) -> str | None:
        """None if it is not edited."""
        if (real := path.resolve()) not in self.edits:
            return None
        return reader.checked_text(self.edits[real] or b"", files.shown(path))
