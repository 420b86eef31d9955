"""The place where a chart's values are written: a values file, or the Application."""

import re
from collections.abc import Callable
from pathlib import Path

from planner.argocd.annotations import PATCHED_KEYS
from planner.edit.application_file import ApplicationFile
from planner.edit.changeset import Changeset
from planner.helm.running import HelmRun
from planner.helm.shapes import pruned
from planner.load.locating import Located
from planner.sources import files, git
from planner.sources.repositories import Checkout
from planner.yamlio import editing, reader
from planner.yamlio.fields import Body, FieldPath, mapping, put, string

_ANNOTATION_LINE = re.compile("|".join(map(re.escape, PATCHED_KEYS)))


class ValuesHome:
    """Of the places that are the user's, the one with the highest precedence."""

    def __init__(
        self,
        at: Located,
        run: HelmRun,
        application: ApplicationFile | None,
        index: int,
        changes: Changeset,
    ) -> None:
        self._changes, self._application = changes, application
        self._helm: FieldPath = (
            (*application.application.source_path(index), "helm") if application else ()
        )
        own = mapping(application.application.body, *self._helm) if application else {}
        self._as_text = own.get("valuesObject") is None and bool(string(own, "values"))
        self._text = string(own, "values")
        self.file: Path | None = run.layers[-1].path if run.layers else None
        if self.file is None and application is None and at.tree.editable:
            self.file = at.path / "values.yaml"

    @property
    def exists(self) -> bool:
        return bool(self.file or self._application)

    def _is_shared(self) -> bool:
        """Whether other Applications may read these values too."""
        own = self._application
        if own and own.application.is_generated:
            return True
        checkout = Checkout.around(self.file.parent) if self.file else None
        if not self.file or not checkout:
            return False
        name = "/".join(self.file.parts[-2:]) if self.file.name == "values.yaml" else self.file.name
        found = git.ask(
            checkout.root, "grep", "--untracked", "-lF", "-e", name, "--", "*.yaml", "*.yml"
        )
        return len(found.splitlines()) > 1

    def marked(self) -> list[FieldPath]:
        """The values that the planner wrote before, and that are this Application's alone."""
        if self._is_shared():
            return []
        if self.file:
            chunks = reader.chunks(self._changes.text(self.file), files.shown(self.file))
            return [path for chunk in chunks for path in editing.marked_paths(chunk.text)]
        if self._as_text:
            return editing.marked_paths(self._text)
        return self._application.marked((*self._helm, "valuesObject")) if self._application else []

    def edit(self, change: Callable[[Body], Body]) -> None:
        def in_text(text: str) -> str:
            name = files.shown(self.file) if self.file else "helm.values"
            return editing.edit_map(text, change, name, _ANNOTATION_LINE)

        def in_application(body: Body) -> Body:
            at = (*self._helm, "values" if self._as_text else "valuesObject")
            wanted = in_text(string(body, *at)) if self._as_text else change(mapping(body, *at))
            changed: Body = put(body, at, wanted) if wanted or self._text else pruned(body, at)
            return changed

        if self.file:
            self._changes.edit(self.file, in_text)
        elif self._application:
            self._application.edit(in_application, None if self._as_text else _ANNOTATION_LINE)
