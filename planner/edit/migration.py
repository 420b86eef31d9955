"""Works out what `migrate` writes for one Application: the version, and the edits of its values."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial

from planner.common import versions
from planner.common.errors import PlannerError
from planner.common.text import listing, verbatim
from planner.edit import chart_version
from planner.edit.application_file import ApplicationFile
from planner.edit.changeset import Changeset
from planner.edit.chart_values import ChartValues
from planner.edit.made_application import application_file
from planner.load.chart_changes import ComparedChart
from planner.load.options import LATEST
from planner.load.overlay import Overlay
from planner.load.sides import Renders
from planner.load.upgrade import LoadedUpgrade, loaded_from
from planner.model.values import BrokenValue, ChartChange, Edit, Move, Refusal, Setting, key_name
from planner.render.chart_runs import chart_runs
from planner.render.helm import template
from planner.render.helm.template import HelmRun
from planner.sources.chart_archives import metadata
from planner.values import shapes
from planner.values.changed_defaults import worth_keeping
from planner.values.map.trials import renders_alike
from planner.values.moves.accepted import refusals_of
from planner.yamlio.fields import FieldPath, string


@dataclass
class Migrated:
    #: The upgrade with the files as they will be.
    after: LoadedUpgrade
    #: The version that is set.
    version: str | None = None
    #: For each chart, the values that are written.
    written: list[ChartChange] = field(default_factory=list)
    kept_defaults: list[Setting] = field(default_factory=list)
    #: What the user must know or do.
    notes: list[str] = field(default_factory=list)


class Migrator:
    def __init__(self, loaded: LoadedUpgrade, keep_defaults: bool) -> None:
        self._loaded, self._context, self._keep_defaults = loaded, loaded.context, keep_defaults
        self.result = Migrated(loaded)
        #: With the values as they are meant to be, and with what is then left to say.
        self._charts: list[ComparedChart] = []

    def edit(self, changes: Changeset) -> None:
        loaded, file = self._loaded, application_file(self._loaded.target, changes)
        self.result = Migrated(loaded)
        if file:
            self._set_version(file, changes)
        self._charts = []
        for chart in loaded.charts:
            part = loaded.renders.new[chart.part]
            home = ChartValues(part, chart.comparison.run, loaded, file, changes)
            self._charts.append(self._migrate(chart, home))
            self.result.notes += dict.fromkeys(home.notes)

    def verify(self, overlay: Overlay) -> None:
        loaded = self._loaded
        renders = self._rendered(overlay) if overlay.edits else loaded.renders
        if self._charts:
            self.result.after = loaded_from(loaded.target, renders, self._charts)

    def _rendered(self, overlay: Overlay) -> Renders:
        loaded, workspace = self._loaded, self._context.workspace
        context, sources = overlay.new_side(loaded.target, loaded.renders.new)
        both = list(zip(sources, loaded.renders.new, strict=True))
        parts = [overlay.render(at, was, context) for at, was in both]
        for chart in self._charts:
            meant = chart.comparison.run
            found = chart_runs([parts[chart.part]], context.destination([]), workspace)
            actual = next((run for run in found if _is_same_release(run, meant)), None)
            wanted = template.all_values(meant, workspace)
            got = template.all_values(actual, workspace) if actual else None
            if got is None or not renders_alike(meant, got, wanted, workspace):
                raise PlannerError(
                    f"nothing was written, since the chart {chart.comparison.change.name} would "
                    "not get the values as they are meant"
                )
        if any(chart.comparison.change.refusal for chart in self._charts):
            return loaded.renders  # The stand-ins stay while a chart still refuses the values.
        if failure := next(filter(None, (part.failure for part in parts)), ""):
            raise PlannerError(f"nothing was written, since it would not render: {failure}")
        again = [overlay.render(at, was, context, 1) for at, was in both]
        return Renders(loaded.renders.old, parts, again)

    def _set_version(self, file: ApplicationFile, changes: Changeset) -> None:
        target, request, result = self._loaded.target, self._loaded.target.request, self.result
        if target.current in (None, request.to) or target.source_index is None:
            return
        at = target.new.sources[0]
        is_resolved = at.pins or request.to == LATEST or versions.is_exact(request.to)
        wanted = at.revision if is_resolved else request.to
        follows = partial(self._context.repositories.follows_checkout, string(at.source, "repoURL"))
        if wanted == target.current or (follows(wanted) and follows(str(target.current))):
            return
        if at.pins:
            chart_version.set_pins(at, changes)
        elif request.source:
            note = "The version was not set, since `--source` is not the Application's."
            result.notes.append(note)
            return
        elif note := chart_version.set_revision(file, target.source_index, wanted, changes):
            result.notes.append(note)
            return
        result.version = wanted

    def _migrate(self, chart: ComparedChart, home: ChartValues) -> ComparedChart:
        change, workspace = chart.comparison.change, self._context.workspace
        done = {id(edit) for edit in change.edits if self._write(home, edit)}
        left, defaults = [v for v in change.broken if id(v.edit) not in done], list(change.defaults)
        written = ChartChange(
            change.name,
            tuple(value for value in change.broken if id(value.edit) in done),
            required=tuple(value for value in change.required if id(value.edit) in done),
        )
        self.result.written.append(written)
        for key in (value.key for value in left if not value.edit):
            if places := home.encrypted_places(Edit((Move(key, key),))):
                self.result.notes.append(f"{_named([key])} is set in {places}: mend it there.")
        kept = []
        if self._keep_defaults:
            kept = worth_keeping(defaults, chart.comparison.old, home.run, workspace)
        for default in kept:
            setting = Setting(default.key, default.old)
            if self._write(home, Edit(settings=(setting,))):
                self.result.kept_defaults.append(setting)
                defaults.remove(default)
        change = replace(
            change,
            broken=tuple(left),
            required=tuple(value for value in change.required if id(value.edit) not in done),
            defaults=tuple(defaults),
            refusal=self._refusal(change, left, home.run),
            diff=(),
            is_migrated=True,
        )
        return chart._replace(comparison=replace(chart.comparison, change=change, run=home.run))

    def _refusal(
        self, change: ChartChange, left: list[BrokenValue], run: HelmRun
    ) -> Refusal | None:
        if not (messages := refusals_of(run, self._context.workspace)):
            return None
        first = change.refusal or Refusal((), ())
        keys = tuple(value.key for value in left if value.key in first.keys)
        return replace(first, messages=tuple(messages), keys=keys, afterwards=())

    def _write(self, home: ChartValues, edit: Edit) -> bool:
        before = home.values
        try:
            home.write(edit)
        except (PlannerError, shapes.DoesNotFit) as error:
            keys = dict.fromkeys(move.old for move in edit.moves) or edit.targets
            why = str(error) or "its parts are in several places"
            message = f"{_named(keys)} was not written: {why}."
            if edit.moves:
                message += f" Move it to {_named(move.new for move in edit.moves)} yourself."
            self.result.notes.append(message)
        return home.values != before


def _named(keys: Iterable[FieldPath]) -> str:
    return listing(verbatim(key_name(key)) for key in keys)


def _is_same_release(one: HelmRun, other: HelmRun) -> bool:
    names = (metadata(run.chart).get("name") for run in (one, other))
    return one.release == other.release and len(set(names)) == 1
