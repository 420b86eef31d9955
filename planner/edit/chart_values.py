"""The values of one chart as the user's files have them, and edits of them that are read back."""

from collections.abc import Callable
from dataclasses import replace

from planner.edit import preview, values_places
from planner.edit.application_file import ApplicationFile
from planner.edit.changeset import Changeset
from planner.edit.values_places import Spot, Writer
from planner.errors import PlannerError
from planner.helm import running, shapes
from planner.helm.running import HelmRun
from planner.helm.value_trials import Budget, Randomness, ValueTrials
from planner.helm.values import ValuesFile, differing
from planner.load.chart_runs import chart_runs
from planner.load.context import RenderContext
from planner.load.render import Part
from planner.model.values import Edit, Setting
from planner.text import code, listing
from planner.yamlio.fields import Body, get, has, mapping, within

#: The other Applications that read these values, and stay on the old version.
Readers = Callable[[ValuesFile], list[str]]


class ChartValues:
    def __init__(
        self,
        part: Part,
        run: HelmRun,
        context: RenderContext,
        file: ApplicationFile | None,
        changes: Changeset,
        readers: Readers,
    ) -> None:
        """To be made before any file is edited, while the lines are still where they were read."""
        self._part, self._first, self._context = part, run, context
        self._file, self._changes, self._readers = file, changes, readers
        self._place = part.located.place if part.located and file else None
        self._layers = [(layer, self._writer(layer)) for layer in run.layers]
        self._parameters = [
            values_places.parameter_writer(one, Spot.of(file.path, one.place, changes), changes)
            if one.place and file
            else values_places.unwritable("--set")
            for one in run.parameters
        ]
        inline = next((layer.inline for layer in run.layers if layer.inline), "valuesObject")
        self._inline = ValuesFile("the Application", "", inline=inline if part.helm else "")
        self._write_inline = self._writer(self._inline)
        self.notes: list[str] = []

    def _writer(self, layer: ValuesFile) -> Writer:
        changes, given = self._changes, self._part.located.layers if self._part.located else ()
        if not self._file and layer not in given:
            return values_places.unwritable(f"{layer.name}, and there is no --application")
        if layer.path and layer.place and layer.place.path:
            return values_places.map_writer(Spot.of(layer.path, layer.place, changes), changes)
        if layer.path:
            return values_places.file_writer(layer.path, changes)
        if not (layer.inline and self._place and self._file):
            return values_places.unwritable(f"{layer.name}, which is not in your work tree")
        spot = Spot.of(self._file.path, self._place.below("helm", layer.inline), changes)
        if layer.inline == "values":
            return values_places.text_writer(spot, changes)
        return values_places.map_writer(spot, changes)

    @property
    def run(self) -> HelmRun:
        """With the edits so far."""
        part, at, context = self._part, self._part.located, self._context
        to = context.destination([at] if at else [])
        if part.helm and at:
            source: Body = {}
            if self._file and self._place:
                index = next((step for step in self._place.path if isinstance(step, int)), 0)
                source = mapping(self._file.reread().sources, index)
            helm = preview.chart_run(at, part.helm, source, to, context, self._changes)
            part = replace(part, helm=helm)
        runs = list(chart_runs([part], to, context.workspace, self._changes.text))
        same = (r for r in runs if (r.release, r.chart) == (self._first.release, self._first.chart))
        return next(same, runs[0])

    @property
    def values(self) -> Body:
        return running.all_values(self.run, self._context.workspace)

    def write(self, edit: Edit) -> None:
        """Each key is rewritten in every place that sets it. Raises if that cannot be done."""
        run, wanted = self.run, shapes.edited(self.values, edit)
        keys = [move.old for move in edit.moves]
        names = {layer.name for layer in run.layers if any(has(layer.values, k) for k in keys)}
        holding = [(layer, write) for layer, write in self._layers if layer.name in names]
        if shared := next((layer for layer, _ in holding if self._readers(layer)), None):
            self._write_beside(edit, shared)
            return
        for _, write in holding:
            write(Edit(edit.moves))
        for parameter, write in zip(run.parameters, self._parameters, strict=False):
            if any(within(parameter.path, key) for key in keys):
                write(edit)
        if edit.settings:
            self._last_own_place()(Edit(settings=edit.settings))
        if self.values != wanted:
            raise PlannerError("the places that set it cannot hold the new form")

    def _last_own_place(self) -> Writer:
        for layer, write in reversed([(self._inline, self._write_inline), *self._layers]):
            if (layer.path or layer.inline) and not self._readers(layer):
                return write
        raise PlannerError("no values file is this Application's alone")

    def _write_beside(self, edit: Edit, shared: ValuesFile) -> None:
        """The Application itself gets the new keys and, if they do harm, a null for the old."""
        names, values = listing(map(code, self._readers(shared))), self.values
        wanted = shapes.edited(values, edit)
        added = [Setting(key, get(wanted, *key)) for key in differing(wanted, values)]
        nulls = [Setting(move.old, None) for move in edit.moves if not has(wanted, move.old)]
        for settings in (added, [*nulls, *added]) if not self._readers(self._inline) else ():
            beside = Edit(settings=tuple(settings))
            if self._inline.inline and self._renders_alike(shapes.edited(values, beside), wanted):
                self._write_inline(beside)
                self.notes.append(
                    f"{code(shared.name)} stays as it is, since {names} will still read it with "
                    "the old chart. The new keys are in the Application."
                )
                return
        raise PlannerError(f"{names} will still read {code(shared.name)} with the old chart")

    def _renders_alike(self, values: Body, wanted: Body) -> bool:
        trials = ValueTrials(self._first, Budget(), self._context.workspace)
        checked = trials.render(wanted) is not None
        got, intended = trials.render(values, checked), trials.render(wanted, checked)
        if got is None or intended is None:
            return False
        random = Randomness(intended, trials.render(wanted, checked, attempt=1))
        return not random.steady(got.all ^ intended.all)
