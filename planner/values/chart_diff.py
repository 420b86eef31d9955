"""Compares two releases of one chart for the values that this user sets."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from planner.common import limits
from planner.common.errors import PlannerError
from planner.common.text import listing, verbatim
from planner.kube import manifests
from planner.kube.inventory import Inventory
from planner.kube.resource import ResourceId
from planner.model.guide import MoveFact
from planner.model.not_checked import NotChecked, Reason
from planner.model.programs import PackagedProgram
from planner.model.values import (
    ChangedDefault,
    ChartChange,
    DiffLine,
    Move,
    Refusal,
    Reliance,
    UpstreamNote,
    key_name,
)
from planner.render.helm import template
from planner.render.helm.charts import own_defaults
from planner.render.helm.template import ChartError, HelmRun
from planner.render.helm.values import differing, leaf_paths, put_all
from planner.sources.chart_archives import metadata
from planner.system.workspace import Workspace
from planner.values import notes, value_uses
from planner.values.changed_defaults import changed_defaults, with_reliance
from planner.values.chart_keys import ChartKeys
from planner.values.migration import Migration
from planner.values.refusals import named_in, refused_keys, without_keys
from planner.values.rendered_fields import Fields, Owner
from planner.values.suspects import suspects
from planner.values.switches import new_switches
from planner.values.trials import Budget, OutOfTrials, ValueTrials
from planner.values.without_checks import fail_messages
from planner.yamlio.fields import (
    Body,
    FieldPath,
    get,
    has,
    mapping,
    overlay,
    put,
    string,
    strings,
    within,
)
from planner.yamlio.writer import as_text

#: For the defaults and for a render to judge, even if the values have used up the rest.
_LAST_TRIALS = 20
#: A chart's key, its old and its new folder, and what it says about the upgrade.
_ChartNotes = tuple[FieldPath, Path, Path, list[notes.Section]]


@dataclass(frozen=True)
class Comparison:
    change: ChartChange
    #: The new release, with the values as the user has them.
    run: HelmRun
    old: HelmRun
    #: If the chart refuses those, the nearest that it renders: migrated, and without what is left.
    accepted: Body | None
    left_out: tuple[FieldPath, ...]
    not_checked: tuple[NotChecked, ...]


def paired(old: list[HelmRun], new: list[HelmRun]) -> Iterator[tuple[HelmRun, HelmRun]]:
    earlier = {(run.release, metadata(run.chart).get("name")): run for run in old}
    for now in new:
        was = earlier.get((now.release, metadata(now.chart).get("name")))
        if was := was or (old[0] if len(old) == len(new) == 1 else None):
            yield was, now


def refusal_of(run: HelmRun, workspace: Workspace) -> str:
    """What Helm says, or why what it prints are not objects. Empty if all is well."""
    try:
        text = template.output(run, workspace)
    except ChartError as error:
        return error.said
    try:
        template.check_objects(manifests.rendered(text, "the chart"))
    except PlannerError as error:
        return template.public(str(error), run)
    return ""


def renders(run: HelmRun, workspace: Workspace) -> bool:
    with suppress(ChartError):
        return template.output(run, workspace) is not None
    return False


def compare(
    old: HelmRun,
    new: HelmRun,
    objects: Inventory,
    moves: Sequence[MoveFact],
    is_own: bool,
    workspace: Workspace,
) -> Comparison:
    """`objects` are those of the old release. `is_own` is for a chart that the user writes."""
    return _Comparer(old, new, objects, workspace).run(moves, is_own)


class _Comparer:
    def __init__(
        self, old: HelmRun, new: HelmRun, objects: Inventory, workspace: Workspace
    ) -> None:
        self._run, self._objects, self._workspace, budget = new, objects, workspace, Budget()
        self._old_trials, self._trials = (ValueTrials(r, budget, workspace) for r in (old, new))
        self._old_keys, self._keys = (ChartKeys(run.chart, workspace) for run in (old, new))
        self._values = self._trials.values
        self._budget, self._left_out = budget, list[FieldPath]()

    def run(self, moves: Sequence[MoveFact], is_own: bool) -> Comparison:
        messages, stated = self._messages(), dict(self._stated(moves))
        every_chart = list(self._sections())
        found = [entry for entry in every_chart if entry[0] or not is_own]
        is_unchanged = (
            found and template.all_values(self._old_trials.run, self._workspace) == self._values
        )
        passages = (text for *_, own in found for section in own for text in section.passages)
        hints = "\n".join([*messages, *passages])
        values, old = self._old_side()
        keys, trials = (self._old_keys, self._keys), (self._old_trials, self._trials)
        migration = Migration(trials, keys, (values, old), hints, self._identify, [*stated])
        refused = self._find_moves(migration, values, old, messages)
        defaults, accepted = self._changed_defaults(is_own), None
        self._budget.extend(_LAST_TRIALS)
        with suppress(OutOfTrials):
            for move, source in stated.items():
                migration.follow_guide(move, source)
            if messages:
                defaults, accepted = self._nearest_accepted(migration, defaults, messages)
            defaults = self._relied_on(defaults, accepted or migration.values, old)
        locate = self._run.locate
        refusal = Refusal(tuple(messages), tuple((key, locate(key)) for key in refused))
        change = ChartChange(
            string(metadata(self._run.chart), "name"),
            tuple(replace(value, location=locate(value.key)) for value in migration.broken),
            tuple(replace(d, location=locate(d.because)) if d.because else d for d in defaults),
            refusal if messages else None,
            tuple(self._notes(found)),
            tuple(_diff(self._values, migration.values)),
            tuple(_packaged(was, now) for _, was, now, _ in every_chart),
            new_switches([(was, now) for _, was, now, _ in found]) if is_unchanged else None,
        )
        untried = tuple(_not_tried(migration.untried))
        left_out = tuple(self._left_out)
        return Comparison(change, self._run, self._old_trials.run, accepted, left_out, untried)

    def _messages(self) -> list[str]:
        """Why the new chart refuses the values. Empty if it takes them."""
        if self._trials.as_given or not (said := refusal_of(self._run, self._workspace)):
            return []
        more = fail_messages(self._run, self._workspace)
        return [said, *(text for text in more if text and text[:60] not in said)]

    def _find_moves(
        self, migration: Migration, values: Body, old: Fields, messages: list[str]
    ) -> list[FieldPath]:
        """Of the keys that the old side has too. Returns those that the new chart refuses."""
        only_new = [key for key in leaf_paths(self._values) if not has(values, key)]
        shared = without_keys(self._values, only_new)
        now = shared and (self._trials.as_given or self._trials.render(self._values, checked=False))
        likely = suspects(shared, self._old_keys, self._keys, old, now or None) if shared else []
        likely = [key for key in likely if not (now and self._was_split(key, now))]
        refused = self._refused(likely, messages)
        migration.run([*likely, *(k for k in refused if has(shared, k) and _is_apart(k, likely))])
        return refused

    def _changed_defaults(self, is_own: bool) -> list[ChangedDefault]:
        """In a chart of their own, the user has changed values.yaml on purpose."""
        keys = (self._old_keys, self._keys)
        written = [own_defaults(side.chart) for side in keys if is_own]
        found = changed_defaults(*keys, overlay(self._old_trials.values, self._values))
        return [default for default in found if not any(has(own, default.key) for own in written)]

    def _old_side(self) -> tuple[Body, Fields]:
        """A value that changes with the version is followed as it is now."""
        values = self._old_trials.values
        for key in leaf_paths(self._values):
            was, now = get(values, *key), get(self._values, *key)
            if has(values, key) and was != now and type(was) is type(now):
                values = put(values, key, now)
        if render := self._old_trials.render(values):
            return values, render
        return self._old_trials.values, self._old_trials.as_given or Fields(())

    def _was_split(self, key: FieldPath, now: Fields) -> bool:
        """The user has moved a part of the text to another key, and the whole still lands."""
        was, rest = string(self._old_trials.values, *key), string(self._values, *key)
        before = self._old_trials.as_given
        if not (before and rest and rest != was and rest in was):
            return False
        landed = value_uses.uses_of(value_uses.texts_of(was), before.all)
        return bool(landed) and all(value_uses.is_in(at, now, before) for at in landed)

    def _identify(self, owner: Owner) -> ResourceId | None:
        named = (r.id for r in self._objects if (r.id.kind, r.id.name) == owner[:2])
        return next(named, None)

    def _stated(self, facts: Sequence[MoveFact]) -> Iterator[tuple[Move, str]]:
        """Each move that a guide states, below its chart's key, with the guide's source."""
        for prefix, folder in self._keys.family if facts else ():
            for fact in facts:
                if metadata(folder).get("name") == fact.component.name:
                    yield Move((*prefix, *fact.old), (*prefix, *fact.new)), fact.source

    def _refused(self, likely: list[FieldPath], messages: list[str]) -> list[FieldPath]:
        if not messages:
            return []
        named = named_in(" ".join(messages), self._values)
        first = [*likely, *(k for k in named if _is_apart(k, likely))]
        with suppress(OutOfTrials):
            # A chart that refuses a key as a rule names it.
            few = [key for key in named if not mapping(self._values, *key)]
            if few and self._trials.render(without_keys(self._values, few)):
                first = few
            return refused_keys(self._values, first, self._trials, checked=True) or named
        return named

    def _nearest_accepted(
        self, migration: Migration, defaults: list[ChangedDefault], messages: list[str]
    ) -> tuple[list[ChangedDefault], Body | None]:
        values, said = migration.values, " ".join(messages)
        required = [d for d in defaults if not d.new and ".".join(map(str, d.key)) in said]
        values = put_all(values, ((default.key, default.old) for default in required))
        left = [value.key for value in migration.broken if not value.edit]
        enough = (keys for keys in ([], left) if self._trials.render(without_keys(values, keys)))
        if left_out := next(enough, None):
            left_out = refused_keys(values, left_out, self._trials, checked=True)
        if left_out is None:
            return defaults, None
        self._left_out = left_out
        marked = [replace(d, reliance=Reliance.REQUIRED) if d in required else d for d in defaults]
        return marked, without_keys(values, left_out)

    def _relied_on(
        self, defaults: list[ChangedDefault], values: Body, old: Fields
    ) -> list[ChangedDefault]:
        """An edit may have set a key whose default changed."""
        edited = differing(values, self._values)
        defaults = [
            d for d in defaults if d.reliance is Reliance.REQUIRED or _is_apart(d.key, edited)
        ]
        if not defaults:
            return []
        now = self._trials.render(values, checked=values == self._values)
        if now is None:
            return defaults
        keys, renders = self._keys, (old, now)
        return list(with_reliance(defaults, values, keys, renders, self._trials, self._identify))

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


def _not_tried(keys: list[FieldPath]) -> Iterator[NotChecked]:
    if names := listing((verbatim(key_name(key)) for key in keys), 8):
        yield NotChecked(
            Reason.VALUES_NOT_TRIED,
            f"Whether the new chart reads {names} is not known: it cannot be rendered without "
            f"them, or not within the limit of {limits.VALUE_TRIALS} trial renders.",
            "Look them up in the new chart's `values.yaml`.",
        )


def _diff(before: Body, after: Body) -> Iterator[DiffLine]:
    yield from (DiffLine("-", key, get(before, *key)) for key in differing(before, after))
    yield from (DiffLine("+", key, get(after, *key)) for key in differing(after, before))


def _is_apart(key: FieldPath, others: list[FieldPath]) -> bool:
    return not any(within(key, other) or within(other, key) for other in others)
