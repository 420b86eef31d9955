"""The place where `apply` writes a chart's values: a values file, or the Application."""

import re
from collections.abc import Callable
from pathlib import Path

from planner.argocd.annotations import PATCHED_KEYS
from planner.edit.application_file import ApplicationFile
from planner.edit.changeset import Changeset
from planner.edit.values_text import as_it_ended
from planner.render.helm.template import HelmRun
from planner.render.source import ResolvedSource
from planner.system import files
from planner.values.shapes import pruned
from planner.yamlio import reader
from planner.yamlio.edit import edit_map, marked_paths
from planner.yamlio.fields import Body, FieldPath, mapping, put, string

_ANNOTATION_LINE = re.compile("|".join(map(re.escape, PATCHED_KEYS)))


class ValuesHome:
    """Of the places that are this Application's alone, the one with the highest precedence."""

    def __init__(
        self,
        at: ResolvedSource,
        run: HelmRun,
        application: ApplicationFile | None,
        index: int,
        changes: Changeset,
    ) -> None:
        self._changes, self._application = changes, application
        self._helm: FieldPath = ()
        own: Body = {}
        if application:
            self._helm = (*application.application.source_path(index), "helm")
            own = mapping(application.application.body, *self._helm)
        self._text = string(own, "values")
        self._as_text = own.get("valuesObject") is None and bool(self._text)
        # None stands for the Application's inline values.
        paths = [layer.path for layer in reversed(run.layers) if layer.path or application]
        if application:
            paths.append(None)
        elif not paths and at.tree.editable:
            paths.append(at.path / "values.yaml")
        usable = (p for p in paths if not p or not (changes.readers(p) or changes.encrypted_by(p)))
        self.file: Path | None = next(usable, paths[0] if paths else None)

    @property
    def exists(self) -> bool:
        return bool(self.file or self._application)

    def marked(self) -> list[FieldPath]:
        """The values that the planner wrote before. One that others read may be theirs."""
        if self.file and not self._changes.readers(self.file):
            chunks = reader.chunks(self._changes.text(self.file), files.shown(self.file))
            return [path for chunk in chunks for path in marked_paths(chunk.text)]
        if self.file or not self._application or self._application.application.is_generated:
            return []
        if self._as_text:
            return marked_paths(self._text)
        return self._application.marked((*self._helm, "valuesObject"))

    def edit(self, change: Callable[[Body], Body]) -> None:
        def in_text(text: str) -> str:
            name = files.shown(self.file) if self.file else "helm.values"
            return edit_map(text, change, name, _ANNOTATION_LINE)

        def in_application(body: Body) -> Body:
            at = (*self._helm, "values" if self._as_text else "valuesObject")
            if self._as_text:
                wanted: object = as_it_ended(string(body, *at), in_text)
            else:
                wanted = change(mapping(body, *at))
            changed: Body = put(body, at, wanted) if wanted or self._text else pruned(body, at)
            return changed

        if self.file:
            self._changes.edit(self.file, in_text)
        elif self._application:
            self._application.edit(in_application, None if self._as_text else _ANNOTATION_LINE)
