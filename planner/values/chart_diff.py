"""Compares two releases of one chart for the values that this user sets."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from planner.common.records import record
from planner.model.guide import MoveFact
from planner.model.programs import PackagedProgram
from planner.model.values import (
    BrokenValue,
    ChangedDefault,
    ChartChange,
    DiffLine,
    Move,
    UpstreamNote,
)
from planner.render.helm import template
from planner.render.helm.charts import own_defaults
from planner.render.helm.template import ChartError, HelmRun
from planner.render.helm.values import differing, leaf_paths, prefixes, put_all
from planner.sources.chart_archives import metadata
from planner.system.workspace import Workspace
from planner.values import shapes
from planner.values.changed_defaults import changed_defaults, with_reliance
from planner.values.chart import notes
from planner.values.chart.chart_keys import ChartKeys
from planner.values.chart.switches import new_switches
from planner.values.map.mapping import Release
from planner.values.map.rendered_fields import Fields
from planner.values.map.trials import Budget, OutOfTrials, ValueTrials
from planner.values.moves.accepted import (
    Accepted,
    nearest_accepted,
    refusal,
    refusals_of,
    without_refused_edits,
)
from planner.values.moves.guided import following_guides
from planner.values.moves.migration import Migration
from planner.values.moves.proof import together
from planner.values.moves.refusals import named_in
from planner.yamlio.fields import (
    Body,
    FieldPath,
    get,
    has,
    mapping,
    overlay,
    string,
    strings,
    within,
)
from planner.yamlio.writer import as_text

#: For the defaults and for a render to judge, even if the values have used up the rest.
_LAST_TRIALS = 20
#: A chart's key, its old and its new folder, and what it says about the upgrade.
_ChartNotes = tuple[FieldPath, Path, Path, list[notes.Section]]


@record
class Comparison:
    change: ChartChange
    #: The new release, with the values as the user has them.
    run: HelmRun
    old: HelmRun
    #: If the chart refuses those, the nearest that it renders: migrated, and without what is left.
    accepted: Body | None
    left_out: tuple[FieldPath, ...]


def paired(old: list[HelmRun], new: list[HelmRun]) -> Iterator[tuple[HelmRun, HelmRun]]:
    earlier = {(run.release, metadata(run.chart).get("name")): run for run in old}
    for now in new:
        was = earlier.get((now.release, metadata(now.chart).get("name")))
        if was := was or (old[0] if len(old) == len(new) == 1 else None):
            yield was, now


def renders(run: HelmRun, workspace: Workspace) -> bool:
    with suppress(ChartError):
        return template.output(run, workspace) is not None
    return False


def compare(
    old: HelmRun,
    new: HelmRun,
    moves: Sequence[MoveFact],
    is_own: bool,
    workspace: Workspace,
) -> Comparison:
    """`is_own` is for a chart that the user writes."""
    return _Comparer(old, new, workspace).run(moves, is_own)


class _Comparer:
    def __init__(self, old: HelmRun, new: HelmRun, workspace: Workspace) -> None:
        self._run, self._workspace, budget = new, workspace, Budget()
        self._old_trials, self._trials = (ValueTrials(r, budget, workspace) for r in (old, new))
        self._old_keys, self._keys = (ChartKeys(run.chart, workspace) for run in (old, new))
        self._values, self._budget = self._trials.values, budget

    def run(self, moves: Sequence[MoveFact], is_own: bool) -> Comparison:
        messages = [] if self._trials.as_given else refusals_of(self._run, self._workspace)
        every_chart = list(self._sections())
        found = [entry for entry in every_chart if entry[0] or not is_own]
        passages = (text for *_, own in found for section in own for text in section.passages)
        old, stated = self._old_side(), dict(self._stated(moves))
        migration = Migration(old, self._trials, self._keys, "\n".join([*messages, *passages]))
        broken = migration.run(named_in(" ".join(messages), self._values), stated)
        self._budget.extend(_LAST_TRIALS)
        broken = following_guides(without_refused_edits(broken, self._trials), stated, migration)
        values = shapes.edited(self._values, together(v.edit for v in broken if v.edit))
        defaults, accepted = self._changed_defaults(is_own), Accepted(values)
        with suppress(OutOfTrials):
            accepted = nearest_accepted(values, broken, old, migration)
            defaults = self._relied_on(defaults, accepted.values or values, old.render)
        change = ChartChange(
            string(metadata(self._run.chart), "name"),
            tuple(
                replace(v, location=self._run.locate(v.key)) for v in (*broken, *accepted.refused)
            ),
            tuple(defaults),
            refusal(messages, broken, accepted, migration),
            tuple(self._notes(found)),
            tuple(_diff(self._values, put_all(values, accepted.settings))),
            tuple(_packaged(was, now) for _, was, now, _ in every_chart),
            self._gated(found),
            tuple(accepted.required),
            _unharmed(self._values, [*broken, *accepted.refused]),
        )
        stand_in = accepted.values if messages and accepted.is_reachable else None
        return Comparison(change, self._run, self._old_trials.run, stand_in, accepted.left_out)

    def _gated(self, found: list[_ChartNotes]) -> dict[str, str] | None:
        is_unchanged = found and self._old_trials.values == self._values
        return new_switches([(was, now) for _, was, now, _ in found]) if is_unchanged else None

    def _changed_defaults(self, is_own: bool) -> list[ChangedDefault]:
        """In a chart of their own, the user has changed values.yaml on purpose."""
        keys = (self._old_keys, self._keys)
        written = [own_defaults(side.chart) for side in keys if is_own]
        found = changed_defaults(*keys, overlay(self._old_trials.values, self._values))
        return [default for default in found if not any(has(own, default.key) for own in written)]

    def _old_side(self) -> Release:
        """A value that changes with the version is followed as it is now."""
        trials, keys, settings = self._old_trials, self._old_keys, []
        for key in differing(self._values, trials.values):
            was, now = get(trials.values, *key), get(self._values, *key)
            # The user may have moved a part of a text to another key.
            is_part = isinstance(now, str) and now in string(trials.values, *key)
            is_old_key = has(keys.defaults, key) and self._keys.is_closed_to(key)
            if type(was) is type(now) and not is_part if has(trials.values, key) else is_old_key:
                settings.append((key, now))
        values = put_all(trials.values, settings)
        if render := trials.render(values):
            return Release(trials, keys, values, render)
        return Release(trials, keys, trials.values, trials.as_given or Fields(()))

    def _stated(self, facts: Sequence[MoveFact]) -> Iterator[tuple[Move, str]]:
        """Each move that a guide states, below its chart's key, with the guide's source."""
        for prefix, folder in self._keys.family if facts else ():
            for fact in facts:
                if metadata(folder).get("name") == fact.component.name:
                    yield Move((*prefix, *fact.old), (*prefix, *fact.new)), fact.source

    def _relied_on(
        self, defaults: list[ChangedDefault], values: Body, old: Fields
    ) -> list[ChangedDefault]:
        """An edit may have set a key whose default changed."""
        edited = differing(values, self._values)
        defaults = [default for default in defaults if _is_apart(default.key, edited)]
        if not defaults:
            return []
        now = self._trials.render(values, checked=values == self._values)
        if now is None:
            return defaults
        new = Release(self._trials, self._keys, values, now)
        found = with_reliance(defaults, old, new)
        return [replace(d, location=self._run.locate(d.because)) if d.because else d for d in found]

    def _sections(self) -> Iterator[_ChartNotes]:
        """For the chart, and for each subchart that renders something."""
        rendered = template.output(self._old_trials.run, self._workspace)
        earlier = dict(self._old_keys.family)
        for prefix, folder in self._keys.family:
            was = earlier.get(prefix)
            is_used = not prefix or f"/charts/{prefix[-1]}/templates/" in rendered
            if was and is_used and metadata(was).get("name") == metadata(folder).get("name"):
                yield prefix, was, folder, notes.sections(was, folder)

    def _notes(self, found: list[_ChartNotes]) -> Iterator[UpstreamNote]:
        for prefix, was, now, sections in found:
            for note in notes.notes(was, now, sections, prefix, mapping(self._values, *prefix)):
                yield replace(note, location=self._run.locate(note.keys[0])) if note.keys else note


def _packaged(old: Path, new: Path) -> PackagedProgram:
    was, now = metadata(old), metadata(new)
    return PackagedProgram(
        string(now, "name"),
        (as_text(was.get("version")), as_text(now.get("version"))),
        (as_text(was.get("appVersion")), as_text(now.get("appVersion"))),
        tuple(filter(None, [*strings(now, "sources"), string(now, "home")])),
    )


def _unharmed(values: Body, broken: list[BrokenValue]) -> int:
    named = {value.key for value in broken}
    named |= {move.old for value in broken if value.edit for move in value.edit.moves}
    return sum(named.isdisjoint(prefixes(key)) for key in leaf_paths(values))


def _diff(before: Body, after: Body) -> Iterator[DiffLine]:
    yield from (DiffLine("-", key, get(before, *key)) for key in differing(before, after))
    yield from (DiffLine("+", key, get(after, *key)) for key in differing(after, before))


def _is_apart(key: FieldPath, others: list[FieldPath]) -> bool:
    return not any(within(key, other) or within(other, key) for other in others)
