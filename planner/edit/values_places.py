"""The places where a chart's values are written, each as something that an edit can be made in."""

import re
from collections.abc import Callable, Hashable
from functools import partial
from pathlib import Path

from planner.common.records import record
from planner.edit import chart_templates
from planner.edit.changeset import Changeset
from planner.edit.values_text import as_it_ended, rewritten
from planner.model.values import Edit
from planner.render.helm.values import Parameter
from planner.system import files
from planner.yamlio import reader
from planner.yamlio.edit import edit_map, value_of
from planner.yamlio.fields import FieldPath, get, put, string, within
from planner.yamlio.places import Place


@record
class Spot:
    """A path in one document of a file."""

    file: Path
    document: int
    path: FieldPath
    #: What it holds is YAML in a text.
    is_text: bool = False

    @classmethod
    def of(cls, file: Path, place: Place, changes: Changeset) -> "Spot":
        """Documents are counted, since edits move lines."""
        name = files.shown(file)
        chunks = reader.chunks(reader.checked_text(changes.original(file) or b"", name), name)
        lines = [chunk.line for chunk in chunks]
        return cls(file.resolve(), sum(line <= place.first_line for line in lines) - 1, place.path)

    def edit(self, changes: Changeset, change: Callable[[str], str]) -> None:
        def in_file(text: str) -> str:
            chunk = reader.chunks(text, files.shown(self.file))[self.document]
            return _spliced(text, chunk, change(chunk.text))

        is_template = chart_templates.is_template(self.file)
        changes.edit(
            self.file, partial(chart_templates.edited, change=in_file) if is_template else in_file
        )

    def set(self, changes: Changeset, change: Callable[[object], object]) -> None:
        name = files.shown(self.file)

        def in_document(body: object) -> object:
            return put(body, self.path, change(get(body, *self.path)))

        self.edit(changes, lambda text: edit_map(text, in_document, name))


def _spliced(text: str, chunk: reader.Chunk, new: str) -> str:
    return text[: chunk.offset] + new + text[chunk.offset + len(chunk.text) :]


Writer = Callable[[Edit], None]


def _once(where: Hashable, changes: Changeset, write: Writer) -> Writer:
    """Each chosen Application that reads a place asks for the edit, and not all can be repeated."""

    def write_once(edit: Edit) -> None:
        if (where, repr(edit)) not in changes.made:
            write(edit)
            changes.made.add((where, repr(edit)))

    return write_once


def file_writer(path: Path, changes: Changeset) -> Writer:
    name = files.shown(path)

    def write(edit: Edit) -> None:
        def in_file(text: str) -> str:
            chunks = [c for c in reader.chunks(text, name) if value_of(c.text, name)]
            if not chunks:
                return rewritten(text, (), edit, name)
            for chunk in reversed(chunks):
                # Settings go into the last document alone.
                own = edit if chunk is chunks[-1] else Edit(edit.moves)
                text = _spliced(text, chunk, rewritten(chunk.text, (), own, name))
            return text

        changes.edit(path, in_file)

    return _once(path.resolve(), changes, write)


def map_writer(spot: Spot, changes: Changeset) -> Writer:
    name = files.shown(spot.file)

    def write(edit: Edit) -> None:
        spot.edit(changes, lambda text: rewritten(text, spot.path, edit, name))

    return _once(spot, changes, write)


def text_writer(spot: Spot, changes: Changeset) -> Writer:
    """For `values: |`."""

    def write(edit: Edit) -> None:
        change = partial(rewritten, below=(), edit=edit, file="helm.values")
        spot.set(changes, lambda text: as_it_ended(string(text), change))

    return _once(spot, changes, write)


def parameter_writer(parameter: Parameter, spot: Spot, changes: Changeset) -> Writer:
    def write(edit: Edit) -> None:
        def change(entry: object) -> object:
            now = parameter._replace(key=string(entry, "name"))
            return put(entry, ("name",), renamed(now, edit).key)

        spot.set(changes, change)

    return _once(spot, changes, write)


def renamed(parameter: Parameter, edit: Edit) -> Parameter:
    """A parameter has one value, so it can only be renamed."""
    for move in (move for move in edit.moves if within(parameter.path, move.old)):
        steps = (*move.new, *parameter.path[len(move.old) :])
        name = ".".join(re.sub(r"\.", r"\\.", str(step)) for step in steps)
        return parameter._replace(key=name + "".join(parameter.key.partition("[")[1:]))
    return parameter
