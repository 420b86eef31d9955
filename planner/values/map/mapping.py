"""Builds a release's map by rendering: texts and numbers all at once, and switches in groups."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from planner.common.groups import grouped
from planner.model.values import Move, Setting
from planner.render.helm.template import HelmRun
from planner.render.helm.values import all_paths, leaf_paths, put_all
from planner.system.workspace import Workspace
from planner.values import shapes
from planner.values.chart.chart_keys import ChartKeys
from planner.values.map import group_trials
from planner.values.map.group_trials import Effect
from planner.values.map.marks import Marked, Marks, numbers_in
from planner.values.map.places import Landing
from planner.values.map.rendered_fields import (
    IN_TEXT,
    Field,
    Fields,
    fields_of,
    own_steps,
    texts_as_printed,
)
from planner.values.map.trials import Budget, OutOfTrials, ValueTrials
from planner.values.map.values_map import NO_EFFECT, Reach, ValuesMap
from planner.values.texts import holds, scalar, texts_of
from planner.yamlio.fields import Body, FieldPath, Json, get, has, mapping

#: In place of a value: leave the key out.
_UNSET = object()
#: For one set of marks, when the chart fails on some of them.
_MOST_RENDERS = 5
_TEMPLATE = re.compile(r"[\w-]+/templates/[\w./-]+\w(?::[0-9]+)?")

ProbeId = tuple[FieldPath, Move | None, bool]


class Probe(NamedTuple):
    """A key to mark, and the value that it has meanwhile."""

    key: FieldPath
    value: Json
    move: Move | None = None
    #: The value is a map or a list, and gets one entry more.
    is_entry: bool = False

    @property
    def id(self) -> ProbeId:
        return self.key, self.move, self.is_entry


class Release(NamedTuple):
    """A chart with some values, and its render of them."""

    trials: ValueTrials
    keys: ChartKeys
    values: Body
    render: Fields

    def marked(self, probes: Sequence[Probe], failing: set[ProbeId]) -> Marked:
        """If a template fails, the probes that it names are left out, and added to `failing`.

        If that is no help, all entries are left out, and at last the template.
        """
        marks, settings = self._with_marks(probes)
        probes = [probe for probe in probes if probe.id in settings]
        left_out, blamed, last = frozenset[str](), set[ProbeId](), ""
        for _ in range(_MOST_RENDERS if probes else 0):
            tried = (settings[probe.id] for probe in probes if probe.id not in blamed)
            outcome = self.trials.marked(put_all(self.values, tried), left_out)
            places = (
                []
                if isinstance(outcome, Fields)
                else _TEMPLATE.findall(outcome.rpartition("Error: ")[2])
            )
            if places[-1:] != [last]:
                failing |= blamed
                probes = [probe for probe in probes if probe.id not in blamed]
            if isinstance(outcome, Fields) or not places:
                return (
                    marks.read(outcome, self.render)
                    if isinstance(outcome, Fields)
                    else self._unmarked
                )
            blamed = self._blamed(outcome, probes, blamed if places[-1] == last else set())
            left_out, last = (
                left_out | (set() if blamed else {places[0].partition(":")[0]}),
                places[-1],
            )
        return self._unmarked

    @property
    def _unmarked(self) -> Marked:
        return Marked(self.render, {}, {})

    def _with_marks(self, probes: Sequence[Probe]) -> tuple[Marks, dict[ProbeId, Setting]]:
        texts, names = {field.text for field in self.render.all}, self._names()
        numbers = numbers_in(*texts, str(self.values), str([probe.value for probe in probes]))
        marks = Marks(numbers, lambda text: text in names or self.keys.is_choice(text))
        return marks, {
            p.id: Setting(p.key, p.value) if scalar(p.value) in names else _with_mark(p, marks)
            for p in probes
            if p.move or not self._names_an_entry(p)
        }

    def value_of(self, key: FieldPath) -> Json:
        return get(self.values if has(self.values, key) else self.keys.defaults, *key)

    def is_bold(self, probe: Probe) -> bool:
        """It sets something, where a mark on the key's own text changes nothing else."""
        own = self.value_of(probe.key)
        return probe.is_entry or probe.value != own or self.keys.is_choice(own)

    def _blamed(self, error: str, batch: list[Probe], in_vain: set[ProbeId]) -> set[ProbeId]:
        """`in_vain` are those without which it has failed in the same way."""
        entries = {probe.id for probe in batch if probe.is_entry}
        if not self.render.all or (in_vain and entries <= in_vain):
            return set()  # It does not render without probes either.
        for suspects in [list(filter(self.is_bold, batch)), batch] if not in_vain else ():
            for names in self.keys.names_near(error):
                if blamed := {p.id for p in suspects if any(_is_named(p.key, n) for n in names)}:
                    return blamed
        return entries

    def _names_an_entry(self, probe: Probe) -> bool:
        """Of a map beside it, as in `defaultStore: main` and `stores: {main: ...}`."""
        beside = mapping(self.keys.defaults, *probe.key[:-1]) if probe.key[1:] else {}
        return isinstance(probe.value, str) and any(
            probe.value in mapping(v) for v in beside.values()
        )

    def _names(self) -> set[str | int]:
        """A text that is the name of an entry may refer to it."""
        return {path[-1] for path in all_paths(self.values)}

    def effects(self, changes: Sequence[Setting], is_thorough: bool = True) -> list[Effect | None]:
        def render(group: Sequence[Setting]) -> Fields | None:
            values = shapes.pruned(self.values, *(key for key, value in group if value is _UNSET))
            changed = (setting for setting in group if setting.value is not _UNSET)
            return self.trials.render(put_all(values, changed), checked=False)

        return group_trials.effects(changes, self.render, render, self.steady, is_thorough)

    def steady(self, fields: frozenset[Field]) -> frozenset[Field]:
        """Without those that differ from one render to the next in any case."""
        return self.trials.randomness(self.values).steady(fields)

    def map(
        self, marked: Collection[FieldPath], tried: Collection[FieldPath], is_thorough: bool = True
    ) -> ValuesMap:
        """Those of `tried` whose mark shows nowhere are tried as switches.

        Unless `is_thorough`, that is spared if the marks have changed nothing else.
        """
        names = self._names()
        probes = [Probe(key, get(self.values, *key)) for key in marked]
        probes = [probe for probe in probes if self._takes_a_mark(probe.value, names)]
        found = self.marked(probes, failing := set[ProbeId]())
        reach = dict(self._landings(found))
        is_plain = found.render is not self.render and not failing
        if not is_thorough and is_plain and not self.steady(found.render.all ^ self.render.all):
            reach = {probe.key: Reach() for probe in probes if texts_of(probe.value)} | reach
        return self.with_switches(ValuesMap(self.render, reach), tried, is_thorough)

    def with_switches(
        self, known: ValuesMap, tried: Collection[FieldPath], is_thorough: bool = True
    ) -> ValuesMap:
        reach = dict(known.reach)
        switches = [
            key
            for key in tried
            if key not in reach or (is_thorough and self._replaces_a_default(key))
        ]
        changes = [Setting(key, self._other_value(key)) for key in switches]
        effects = dict(zip(switches, self.effects(changes), strict=True))
        # The block around it may not render without it.
        needed = [
            key
            for key in switches
            if effects[key] is None and key[1:] and get(self.values, *key) not in (True, False)
        ]
        effects |= zip(needed, self.effects([Setting(k[:-1], _UNSET) for k in needed]), strict=True)
        for key, effect in effects.items():
            if effect is not None:
                own = effect.reversed()
                landings = reach[key].landings if key in reach else self._in(own.added, key)
                replaces = not landings or self._replaces_a_default(key)
                reach[key] = Reach(landings, own if replaces else NO_EFFECT)
        return ValuesMap(self.render, reach)

    def _takes_a_mark(self, value: Json, names: set[str | int]) -> bool:
        """A choice, or the name of another entry, must stay as it is."""
        if isinstance(value, str):
            return not self.keys.is_choice(value) and value not in names
        return bool(value) and not isinstance(value, bool | float)

    def _replaces_a_default(self, key: FieldPath) -> bool:
        default = get(self.keys.defaults, *key)
        return isinstance(default, list) and bool(default) and default != get(self.values, *key)

    def _other_value(self, key: FieldPath) -> Json:
        value = get(self.values, *key)
        if isinstance(value, bool):
            return not value
        if value != get(self.keys.defaults, *key) or not isinstance(value, str | int | float):
            return _UNSET
        return f"{value}x" if isinstance(value, str) else value + 1

    def _landings(self, marked: Marked) -> Iterator[tuple[FieldPath, Reach]]:
        hits = [
            (mark.key, Landing(field, mark.text if mark.text in field.text else field.text))
            for field, marks in marked.hits.items()
            for mark in marks
            if field in self.render.all
        ]
        for key, own in grouped(hits, lambda hit: hit[0]).items():
            landings = {landing for _, landing in own}
            value = get(self.values, *key)
            if isinstance(value, list) or "\n" in str(value):
                landings.update(_unmarked_parts(value, self.render, {at.field for at in landings}))
            yield key, Reach(tuple(sorted(landings)))

    def _in(self, fields: frozenset[Field], key: FieldPath) -> tuple[Landing, ...]:
        texts = texts_as_printed(get(self.values, *key))
        return tuple(sorted(Landing(f, t) for f in fields for t in texts if holds(f.text, t)))


def texts_map(run: HelmRun, workspace: Workspace) -> ValuesMap:
    """Of the user's texts and numbers alone, which takes one render."""

    def make() -> ValuesMap:
        trials = ValueTrials(run, Budget(), workspace)
        if (render := trials.as_given) is None:
            return ValuesMap(Fields(()))
        release = Release(trials, ChartKeys(run.chart, workspace), trials.values, render)
        with suppress(OutOfTrials):
            return release.map(list(leaf_paths(trials.values)), ())
        return ValuesMap(render)

    return workspace.once(("map of texts", run), make)


def _with_mark(probe: Probe, marks: Marks) -> Setting:
    key, value, move, is_entry = probe
    if not is_entry:
        return Setting(key, marks.on(key, value, move))
    if isinstance(value, list):
        return Setting(key, [*value, marks.entry(key)])
    ((name, text),) = marks.entry(key).items()
    return Setting((*key, name), text)


def _is_named(key: FieldPath, name: FieldPath) -> bool:
    """By `.Values.a.b`, by its end as in `$x.b`, or as a part of what that names."""
    return key[: len(name)] == name or key[-len(name) :] == name or key[-len(name) - 1 : -1] == name


def _unmarked_parts(value: Json, render: Fields, marked: set[Field]) -> Iterator[Landing]:
    """The numbers of a list, and the other lines of a text, beside the fields with a mark."""
    own = {(field.path, field.text) for field in fields_of(value)}
    homes = {
        (field.owner, field.path[: len(field.path) - own_steps(value, field)]) for field in marked
    }
    for owner, home in homes:
        for field in (f for f in render.by_owner[owner] if f.path[: len(home)] == home):
            rest = field.path[len(home) :]
            if (rest, field.text) in own or ((IN_TEXT, *rest), field.text) in own:
                yield Landing(field, field.text)
