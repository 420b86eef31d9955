"""Edits of an Application's own file, or of its ApplicationSet's template."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from planner.argocd import ignore
from planner.argocd.application import Application
from planner.argocd.policy import ApplicationEdits, SyncPolicy
from planner.argocd.templates import as_glob
from planner.common import globs
from planner.edit.changeset import Changeset
from planner.edit.values_places import Spot
from planner.kube.inventory import Inventory
from planner.load.overlay import Overlay
from planner.load.target import UpgradeTarget
from planner.render.source import ResolvedSource
from planner.system import files
from planner.yamlio import reader
from planner.yamlio.edit import edit_documents, identity, marked_paths, value_of
from planner.yamlio.fields import (
    Body,
    FieldPath,
    Json,
    get,
    leaves,
    mapping,
    mappings,
    put,
    sequence,
    strings,
    within,
    without,
)

_OPTIONS: FieldPath = ("spec", "syncPolicy", "syncOptions")
_IGNORES: FieldPath = ("spec", "ignoreDifferences")
_NAME_LINE = re.compile(r"^[ -]*name: ")


class ApplicationFile:
    def __init__(self, application: Application, target: UpgradeTarget, changes: Changeset) -> None:
        self.application, self._target, self._changes = application, target, changes
        self.path = Path(str(target.request.application))
        self._template: FieldPath = ("spec", "template") if application.is_generated else ()

    def spot(self, at: ResolvedSource, *below: str | int) -> Spot | None:
        """Where a field of that source is written."""
        found = at.place and Spot.of(self.path, at.place.below(*below), self._changes)
        return found and replace(found, is_text=below[-1] == "values")

    def _is_own(self, value: Json) -> bool:
        return identity(value) == identity(self.application.document.value)

    def edit(self, change: Callable[[Body], Body], marked: re.Pattern[str] | None = None) -> None:
        """`change` gets the Application, or the template, as the file has it."""
        at = self._template
        self.edit_document(lambda body: put(body, at, change(mapping(body, *at))), marked)

    def edit_document(
        self, change: Callable[[Body], Body], marked: re.Pattern[str] | None = None
    ) -> None:
        def inside(value: Json) -> Json:
            if isinstance(get(value, "items"), list):
                return {**value, "items": [inside(item) for item in value["items"]]}
            return change(value) if self._is_own(value) else value

        name = files.shown(self.path)
        self._changes.edit(self.path, lambda text: edit_documents(text, inside, name, marked))

    def marked(self, below: FieldPath) -> list[FieldPath]:
        """What the planner added below a field, relative to it."""
        name, prefix = files.shown(self.path), (*self._template, *below)
        chunks = reader.chunks(self._changes.text(self.path), name)
        own = [chunk.text for chunk in chunks if self._is_own(value_of(chunk.text, name))]
        paths = (at for text in own for at in marked_paths(text))
        return [at[len(prefix) :] for at in paths if within(at, prefix)]

    def apply(self, edits: ApplicationEdits, objects: Inventory) -> None:
        """Its own entries go once their object is gone; in a template, another Application may need
        them.
        """
        ours = set() if self.application.is_generated else {at[0] for at in self.marked(_IGNORES)}

        def change(body: Body) -> Body:
            entries = mappings(body, *_IGNORES)
            kept = [
                e
                for n, e in enumerate(entries)
                if n not in ours or any(ignore.matches(e, r.id) for r in objects)
            ]
            options = tuple(strings(body, *_OPTIONS))
            policy = SyncPolicy(options=options, ignores=tuple(kept)).edited(edits)
            for at, wanted in ((_OPTIONS, list(policy.options)), (_IGNORES, list(policy.ignores))):
                if wanted != sequence(body, *at) and (edits or at == _IGNORES):
                    body = put(body, at, wanted) if wanted else without(body, at)
            return body

        self.edit(change, _NAME_LINE)

    def generator_files(self) -> list[Path]:
        """Those of the checkout that a Git generator may read. Its likeliest own first."""
        checkout = self._target.new.context.repositories.checkout
        spec = self.application.document.value["spec"]
        patterns = [
            as_glob(str(value)).removesuffix("*") if "{{" in str(value) else str(value)
            for at, value in leaves(get(spec, "generators"))
            if at[-4:-2] == ("git", "files") and at[-1] == "path"
        ]
        if not checkout or not patterns:
            return []
        names = [
            name
            for name in checkout.work_tree.listing()[1]
            if any(globs.matches_pathspec(name, pattern) for pattern in patterns)
        ]
        words = set(re.findall(r"\w+", f"{self.application.name} {self.application.cluster}"))
        names.sort(key=lambda name: -len(words.intersection(re.findall(r"\w+", name))))
        return [checkout.root / name for name in names]

    def reread(self) -> Application | None:
        """With the edits so far. None if they have changed its name."""
        return Overlay(self._changes.after, self._changes.workspace).application(self._target)
