"""Makes the edits of one chart's values in the places that set them, or else in one of its own."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from planner.common.errors import PlannerError
from planner.common.records import record
from planner.common.text import code, listing
from planner.edit import patched_values, values_places
from planner.edit.application_file import ApplicationFile
from planner.edit.changeset import Changeset
from planner.edit.made_application import MadeApplication
from planner.edit.values_places import Spot, Writer
from planner.edit.values_text import SharedLines
from planner.load.upgrade import LoadedUpgrade
from planner.model.values import Edit, Setting
from planner.render.helm import template
from planner.render.helm.template import HelmRun
from planner.render.helm.values import Parameter, ValuesFile, differing
from planner.render.rendered import RenderedSource
from planner.system import files
from planner.values import shapes
from planner.values.map.trials import renders_alike
from planner.yamlio.fields import Body, get, has, leaves, mappings, within
from planner.yamlio.writer import as_yaml


@record
class _Place:
    """Where one layer of values, or one parameter, is written."""

    name: str
    #: None if it cannot be written, and `name` then says where it is.
    write: Writer | None = None
    file: Path | None = None


class ChartValues:
    def __init__(
        self,
        part: RenderedSource,
        run: HelmRun,
        loaded: LoadedUpgrade,
        file: ApplicationFile | None,
        changes: Changeset,
    ) -> None:
        self._file, self._changes = file, changes
        #: From `--values`.
        self._given = part.located.layers if part.located else ()
        self._workspace, self._secrets = loaded.context.workspace, loaded.secrets
        self._source = part.located if part.helm and file else None
        if self._source and not any(layer.inline for layer in run.layers):
            run = _with_inline_values(run, len(self._given))
        #: As it is meant to be, with the edits so far.
        self.run = self._first_run = run
        self.notes: list[str] = []

    @cached_property
    def _layers(self) -> list[_Place]:
        """Found when first needed, since that can take renders."""
        return [self._place_of(layer) for layer in self._first_run.layers]

    @cached_property
    def _parameters(self) -> list[_Place]:
        return list(map(self._place_of_parameter, self._first_run.parameters))

    def _place_of_parameter(self, parameter: Parameter) -> _Place:
        key = "fileParameters" if parameter.flag == "--set-file" else "parameters"
        at = self._source
        names = [entry.get("name") for entry in mappings(at.source, "helm", key)] if at else []
        if not at or not self._file or parameter in at.parameters or parameter.key not in names:
            return _Place("--set")
        last = len(names) - 1 - names[::-1].index(parameter.key)
        if spot := self._file.spot(at, "helm", key, last):
            return _Place(
                "the Application",
                values_places.parameter_writer(parameter, spot, self._changes),
                spot.file,
            )
        return _Place("a parameter that a template makes")

    def _place_of(self, layer: ValuesFile) -> _Place:
        changes = self._changes
        if not self._file and layer not in self._given:
            return _Place(f"{layer.name}, and there is no --application")
        if layer.path and layer.place and layer.place.path:
            inside = Spot.of(layer.path, layer.place, changes)
            return _Place(layer.name, values_places.map_writer(inside, changes), layer.path)
        if layer.path:
            return _Place(layer.name, values_places.file_writer(layer.path, changes), layer.path)
        if not (layer.inline and self._source and self._file):
            return _Place(f"{layer.name}, which is not in your work tree")
        if not (spot := self._file.spot(self._source, "helm", layer.inline)):
            return _Place(f"{layer.name}, which no file has as it is")
        writer = values_places.text_writer if spot.is_text else values_places.map_writer
        write = writer(spot, changes)
        if not isinstance(self._file, MadeApplication):
            return _Place(layer.name, write, spot.file)
        if not spot.is_text:
            path = self._file.path_of(self._source, "helm", layer.inline)
            write = patched_values.writer(write, self._file, path, changes)
        return _Place(files.shown(spot.file), write, spot.file)

    @property
    def values(self) -> Body:
        return template.all_values(self.run, self._workspace)

    def write(self, edit: Edit) -> None:
        """Raises if that cannot be done, and then leaves all as it was."""
        if shapes.overwritten(self.values, edit):
            raise PlannerError("you have set its new key to another value")
        wanted, holding = shapes.edited(self.values, edit), self._holding(edit)
        for place in holding:
            if place.write is None:
                raise PlannerError(f"it is set in {place.name}")
        if encrypted := self.encrypted_places(edit):
            raise PlannerError(f"it is set in {encrypted}")
        obstacle = next(filter(None, map(self._readers, holding)), "")
        if not obstacle:
            try:
                with self._all_or_none():
                    return self._write_in_place(edit, wanted)
            except SharedLines as error:
                obstacle = str(error)
        return self._write_beside(edit, wanted, obstacle)

    def encrypted_places(self, edit: Edit) -> str:
        """In words, those that set a key which it moves. Empty if there are none."""
        return listing(
            f"{code(place.name)}, which {how} encrypts"
            for place in self._holding(edit)
            if place.file and (how := self._changes.encrypted_by(place.file))
        )

    def _holding(self, edit: Edit) -> list[_Place]:
        keys, run = [move.old for move in edit.moves], self.run
        found = [
            place
            for layer, place in zip(run.layers, self._layers, strict=True)
            if any(has(layer.values, key) for key in keys)
        ]
        return found + [
            place
            for parameter, place in zip(run.parameters, self._parameters, strict=True)
            if any(within(parameter.path, key) for key in keys)
        ]

    def _readers(self, place: _Place) -> str:
        """Why other Applications keep it from being edited. Empty if they do not."""
        names = self._changes.readers(place.file) if place.file else []
        verb = "reads" if len(names) == 1 else "read"
        return f"{listing(map(code, names))} {verb} {code(place.name)} too" if names else ""

    def _own_layers(self) -> list[int]:
        """The last first. Values files come before inline values that the Application lacks."""
        found = [
            number
            for number, place in enumerate(self._layers)
            if place.file
            and not self._readers(place)
            and not self._changes.encrypted_by(place.file)
        ]
        return sorted(found, key=lambda number: (not self.run.layers[number].text, -number))

    @contextmanager
    def _all_or_none(self) -> Iterator[None]:
        run, saved = self.run, self._changes.saved()
        try:
            yield
        except (PlannerError, shapes.DoesNotFit):
            self.run = run
            self._changes.restore(saved)
            raise

    def _write_in_place(self, edit: Edit, wanted: Body) -> None:
        self._move(edit, self._holding(edit))
        if edit.settings:
            if not (own := self._own_layers()):
                raise PlannerError("no values file is this Application's alone")
            self._in_layer(own[0], Edit(settings=edit.settings))
        if self.values != wanted:
            raise PlannerError("the places that set it cannot hold the new form")

    def _move(self, edit: Edit, places: list[_Place]) -> None:
        for number in (n for n, place in enumerate(self._layers) if place in places):
            self._in_layer(number, Edit(edit.moves))
        parameters = list(self.run.parameters)
        for number, place in enumerate(self._parameters):
            if place.write and place in places:
                place.write(edit)
                parameters[number] = values_places.renamed(parameters[number], edit)
        self.run = replace(self.run, parameters=tuple(parameters))

    def _in_layer(self, number: int, edit: Edit) -> None:
        layers, write = list(self.run.layers), self._layers[number].write
        assert write is not None
        write(edit)
        text = as_yaml(shapes.edited(layers[number].values, edit))
        layers[number] = layers[number]._replace(text=text)
        self.run = replace(self.run, layers=tuple(layers))

    def _write_beside(self, edit: Edit, wanted: Body, obstacle: str) -> None:
        """A place of its own gets the new keys and, if they do harm, a null for the old."""
        arriving = (get(wanted, *key) for key in differing(wanted, self.values))
        secret = {text for _, text in self._secrets.values}
        for _, value in leaves(list(arriving)):
            if str(value) in secret or self._secrets.holds(str(value)):
                raise PlannerError(f"{obstacle}, and a secret is not copied to another place")
        nulls = [Setting(move.old, None) for move in edit.moves if not has(wanted, move.old)]
        for number, more in ((n, more) for n in self._own_layers() for more in ([], nulls)):
            try:
                with self._all_or_none():
                    self._set(number, edit, wanted, more)
            except (PlannerError, shapes.DoesNotFit):
                continue
            name = self._layers[number].name
            self.notes.append(f"The old keys stay, since {obstacle}. The new are in {code(name)}.")
            return
        is_shared = any(map(self._readers, self._holding(edit)))
        raise PlannerError(
            f"{obstacle} (`--also NAME` migrates another with it)" if is_shared else obstacle
        )

    def _set(self, number: int, edit: Edit, wanted: Body, nulls: list[Setting]) -> None:
        """What its own places set is moved there, and only the rest is added."""
        for place in (place for place in self._holding(edit) if not self._readers(place)):
            with suppress(SharedLines), self._all_or_none():
                self._move(edit, [place])
        added = [Setting(key, get(wanted, *key)) for key in differing(wanted, self.values)]
        self._in_layer(number, Edit(settings=(*nulls, *added)))
        if not renders_alike(self.run, self.values, wanted, self._workspace):
            raise PlannerError("the old key gets in the way")


def _with_inline_values(run: HelmRun, flags: int) -> HelmRun:
    """With an empty `valuesObject`, below the last `flags` layers, which `--values` gives."""
    at, inline = len(run.layers) - flags, ValuesFile("the Application", "", inline="valuesObject")
    return replace(run, layers=(*run.layers[:at], inline, *run.layers[at:]))
