"""The places where a chart's values are written, each as something that an edit can be made in."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from planner.edit.changeset import Changeset
from planner.edit.values_text import rewritten
from planner.errors import PlannerError
from planner.helm.values import Parameter
from planner.model.values import Edit
from planner.sources import files
from planner.yamlio import editing, reader
from planner.yamlio.fields import FieldPath, get, put, string, within
from planner.yamlio.places import Place


@dataclass(frozen=True)
class Spot:
    """A path in one document of a file."""

    file: Path
    document: int
    path: FieldPath

    @classmethod
    def of(cls, file: Path, place: Place, changes: Changeset) -> "Spot":
        """To be called before the file is edited. Documents are counted, since lines will move."""
        chunks = reader.chunks(changes.text(file), files.shown(file))
        lines = [chunk.line for chunk in chunks]
        return cls(file, sum(line <= place.first_line for line in lines) - 1, place.path)

    def edit(self, changes: Changeset, change: Callable[[str], str]) -> None:
        def in_file(text: str) -> str:
            chunk = reader.chunks(text, files.shown(self.file))[self.document]
            return _spliced(text, chunk, change(chunk.text))

        changes.edit(self.file, in_file)

    def set(self, changes: Changeset, change: Callable[[object], object]) -> None:
        name = files.shown(self.file)

        def in_document(body: object) -> object:
            return put(body, self.path, change(get(body, *self.path)))

        self.edit(changes, lambda text: editing.edit_map(text, in_document, name))


def _spliced(text: str, chunk: reader.Chunk, new: str) -> str:
    return text[: chunk.offset] + new + text[chunk.offset + len(chunk.text) :]


Writer = Callable[[Edit], None]


def file_writer(path: Path, changes: Changeset) -> Writer:
    name = files.shown(path)

    def write(edit: Edit) -> None:
        def in_file(text: str) -> str:
            chunks = [c for c in reader.chunks(text, name) if editing.value_of(c.text, name)]
            if not chunks:
                return rewritten(text, (), edit, name)
            for chunk in reversed(chunks):
                # Settings go into the last document alone.
                own = edit if chunk is chunks[-1] else Edit(edit.moves)
                text = _spliced(text, chunk, rewritten(chunk.text, (), own, name))
            return text

        changes.edit(path, in_file)

    return write


def map_writer(spot: Spot, changes: Changeset) -> Writer:
    name = files.shown(spot.file)
    return lambda edit: spot.edit(changes, lambda text: rewritten(text, spot.path, edit, name))


def text_writer(spot: Spot, changes: Changeset) -> Writer:
    """For `values: |`."""
    return lambda edit: spot.set(
        changes, lambda text: rewritten(string(text), (), edit, "helm.values")
    )


def parameter_writer(parameter: Parameter, spot: Spot, changes: Changeset) -> Writer:
    """A parameter has one value, so it can only be renamed."""

    def renamed(entry: object, edit: Edit) -> object:
        now = parameter._replace(key=string(entry, "name"))
        for move in (move for move in edit.moves if within(now.path, move.old)):
            steps = (*move.new, *now.path[len(move.old) :])
            name = ".".join(re.sub(r"\.", r"\\.", str(step)) for step in steps)
            return put(entry, ("name",), name + "".join(now.key.partition("[")[1:]))
        return entry

    return lambda edit: spot.set(changes, lambda entry: renamed(entry, edit))


def unwritable(where: str) -> Writer:
    def write(edit: Edit) -> None:
        raise PlannerError(f"it is set in {where}")

    return write
