"""Works out what `migrate` writes: the version, and the edits of values that are proven."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from planner.argocd.application import Application
from planner.edit import chart_version, preview
from planner.edit.application_file import ApplicationFile, is_same_source
from planner.edit.changeset import Changeset
from planner.edit.chart_values import ChartValues
from planner.errors import PlannerError
from planner.helm import comparing, running, shapes
from planner.helm.changed_defaults import worth_keeping
from planner.helm.values import ValuesFile
from planner.load import render
from planner.load.chart_changes import ComparedChart, with_values
from planner.load.locating import revision_of
from planner.load.render import Part
from planner.load.sides import Renders
from planner.load.upgrade import LoadedUpgrade, loaded_from
from planner.model.values import BrokenValue, Edit, Refusal, Setting, key_name
from planner.text import code, listing, verbatim
from planner.yamlio.fields import mapping, within

#: The Applications of the checkout that read a file.
FindReaders = Callable[[Path], list[Application]]


@dataclass
class Migrated:
    changes: Changeset
    #: The upgrade with the files as they will be.
    after: LoadedUpgrade
    diff: str = ""
    #: The version that is set.
    version: str | None = None
    written: list[BrokenValue] = field(default_factory=list)
    kept_defaults: list[Setting] = field(default_factory=list)
    #: What the user must know or do.
    notes: list[str] = field(default_factory=list)


def prepare(loaded: LoadedUpgrade, keep_defaults: bool, find_readers: FindReaders) -> Migrated:
    """Nothing is written yet."""
    return _Migrator(loaded, find_readers).run(keep_defaults)


class _Migrator:
    def __init__(self, loaded: LoadedUpgrade, find_readers: FindReaders) -> None:
        self._loaded, self._context, self._find_readers = loaded, loaded.context, find_readers
        self._changes = Changeset.around(loaded.context.options, loaded.target.new.sources)
        self._result = Migrated(self._changes, loaded)
        self._file = ApplicationFile.of(loaded.context, self._changes)

    def run(self, keep_defaults: bool) -> Migrated:
        loaded, result = self._loaded, self._result
        homes = [
            ChartValues(
                loaded.renders.new[chart.part],
                chart.comparison.run,
                self._context,
                self._file,
                self._changes,
                self._readers,
            )
            for chart in loaded.charts
        ]
        self._set_version()
        charts = [
            self._migrate(chart, home, keep_defaults)
            for chart, home in zip(loaded.charts, homes, strict=True)
        ]
        result.notes += dict.fromkeys(note for home in homes for note in home.notes)
        result.diff = self._changes.diff(loaded.secrets)
        if result.written or result.kept_defaults:
            result.after = loaded_from(loaded.target, self._renders(charts), charts)
        return result

    def _set_version(self) -> None:
        target, wanted, result = self._loaded.target, self._context.options.to, self._result
        if not self._file or target.current in (None, wanted) or target.source_index is None:
            return
        at, before = target.new.sources[0], {app.name: app.body for app in self._file.siblings()}
        if at.pins:
            result.notes += chart_version.set_pins(at.path, at.pins, self._changes)
        elif not self._context.options.source:
            index = target.source_index
            result.notes += chart_version.set_revision(self._file, index, wanted, self._changes)
        else:
            result.notes.append(
                "The version was not set, since `--source` is not the Application's."
            )
        result.version = (at.revision if at.pins else wanted) if self._changes.after else None
        before.pop(self._file.application.name, None)
        if others := [
            a.name for a in self._file.siblings() if before.get(a.name, a.body) != a.body
        ]:
            result.notes.append(
                f"The version changes for {listing(map(code, others))} too. For values of their "
                f"own, run this again with `--app NAME` and {code(f'--from {target.current}')}."
            )

    def _readers(self, layer: ValuesFile) -> list[str]:
        if not self._file or not (layer.inline or layer.path):
            return []
        own = self._file.reread()
        edited = {app.name: app for app in self._file.siblings()}
        found = self._find_readers(layer.path) if layer.path else list(edited.values())
        source = mapping(own.sources, self._loaded.target.source_index or 0)

        def comes_along(app: Application) -> bool:
            return any(
                is_same_source(other, source) and revision_of(other) == revision_of(source)
                for other in app.sources
            )

        return sorted({app.name for app in found if not comes_along(edited.get(app.name, app))})

    def _migrate(self, chart: ComparedChart, home: ChartValues, keep: bool) -> ComparedChart:
        """Gives the chart with what is then left to say of it."""
        change, workspace = chart.comparison.change, self._context.workspace
        left, defaults = list(change.broken), list(change.defaults)
        for edit in change.edits:
            if self._write(home, edit):
                self._result.written += [value for value in left if value.edit is edit]
                left = [value for value in left if value.edit is not edit]
        kept = worth_keeping(defaults, chart.comparison.old, home.run, workspace) if keep else []
        for default in kept:
            setting = Setting(default.key, default.old)
            if self._write(home, Edit(settings=(setting,))):
                self._result.kept_defaults.append(setting)
                defaults.remove(default)
        run, refusal = home.run, None
        if said := comparing.refusal_of(run, workspace):
            keys = change.refusal.keys if change.refusal else ()
            done = [value.key for value in self._result.written]
            unmended = ((key, at) for key, at in keys if not any(within(key, d) for d in done))
            refusal = Refusal((said,), tuple(unmended))
        change = replace(
            change, broken=tuple(left), defaults=tuple(defaults), refusal=refusal, diff=()
        )
        after = replace(chart.comparison, change=change, run=run)
        return chart._replace(comparison=after)

    def _write(self, home: ChartValues, edit: Edit) -> bool:
        before = dict(self._changes.after)
        try:
            home.write(edit)
        except (PlannerError, shapes.DoesNotFit) as error:
            self._changes.after = before
            keys = dict.fromkeys(move.old for move in edit.moves) or edit.targets
            self._result.notes.append(
                f"{listing(verbatim(key_name(key)) for key in keys)} was not written: "
                f"{str(error) or 'its parts are in several places'}."
            )
        return self._changes.after != before

    def _renders(self, charts: list[ComparedChart]) -> Renders:
        """The stand-ins stay while a chart still refuses the values."""
        renders, context = self._loaded.renders, self._context
        if any(chart.comparison.change.refusal for chart in charts):
            return renders
        runs = {chart.part: chart.comparison.run for chart in charts}

        def rendered(number: int, part: Part, attempt: int) -> Part:
            if not (at := part.located):
                return part
            if part.helm and number in runs:
                values = running.all_values(runs[number], context.workspace)
                part = with_values(part, runs[number], values, context.workspace, attempt)
                return replace(part, failure="")
            to = context.destination(self._loaded.target.new.sources)
            if number in runs:
                return preview.of_kustomization(at, to, context, self._changes)
            return render.render(at, to, context.repositories, attempt)

        new, again = ([rendered(n, p, k) for n, p in enumerate(renders.new)] for k in (0, 1))
        return Renders(renders.old, new, again)
