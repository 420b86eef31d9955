"""For a chart that refuses the values: what it wants, and the nearest values that it takes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from planner.common.errors import PlannerError
from planner.common.text import joined_lines
from planner.kube import manifests
from planner.model.values import BrokenValue, Refusal, RequiredValue, Setting, ValueProblem
from planner.render.helm import errors, template
from planner.render.helm.template import ChartError, HelmRun
from planner.render.helm.values import leaf_paths, put_all
from planner.system.workspace import Workspace
from planner.values.chart.without_checks import fail_messages
from planner.values.map.mapping import Release
from planner.values.map.trials import ValueTrials
from planner.values.moves.migration import Migration
from planner.values.moves.proof import together
from planner.values.moves.refusals import named_in, of_wrong_type, refused_keys
from planner.values.moves.required import required_values
from planner.values.shapes import edited, pruned
from planner.yamlio.fields import Body, FieldPath, has, within


@dataclass
class Accepted:
    #: None if the chart takes none that are near.
    values: Body | None
    required: list[RequiredValue] = field(default_factory=list)
    #: What it says of the migrated values.
    messages: Sequence[str] = ()
    left_out: tuple[FieldPath, ...] = ()
    #: Those of them that no other entry names.
    refused: list[BrokenValue] = field(default_factory=list)
    #: The user can get this render by removing what is left out, and has nothing to rewrite first.
    is_reachable: bool = True
    #: Its templates fail even without their checks, and without values of a wrong type.
    crashes: bool = False

    @property
    def settings(self) -> list[Setting]:
        return [one for value in self.required if value.edit for one in value.edit.settings]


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


def refusals_of(run: HelmRun, workspace: Workspace) -> list[str]:
    """With every `fail` that the values reach, since Helm stops at the first."""
    if not (said := refusal_of(run, workspace)):
        return []
    others = filter(None, fail_messages(run, workspace))
    return [said, *(text for text in others if joined_lines(text)[:60] not in joined_lines(said))]


def refusal(
    messages: list[str], broken: Sequence[BrokenValue], accepted: Accepted, migration: Migration
) -> Refusal | None:
    """`messages` are the chart's, for the values as the user has them."""
    if not messages:
        return None
    causes = [*migration.changes.refused, *migration.changes.crashing, *accepted.left_out]
    causes += (value.key for value in accepted.refused)
    keys = _touched([value.key for value in (*broken, *accepted.refused)], causes)
    if not keys and accepted.values is not None and not accepted.required:
        keys = [value.key for value in broken if value.edit]
    afterwards = tuple(text for text in accepted.messages if text not in messages)
    is_charts_fault = accepted.crashes and not broken
    phrases = errors.phrases_in(errors.message_texts(migration.trials.run.chart))
    return Refusal(tuple(messages), tuple(keys), afterwards, is_charts_fault, phrases)


def _touched(keys: Sequence[FieldPath], others: Sequence[FieldPath]) -> list[FieldPath]:
    """Those that are in one of the others, or hold one."""
    return [key for key in keys if any(within(k, key) or within(key, k) for k in others)]


def without_refused_edits(broken: list[BrokenValue], trials: ValueTrials) -> list[BrokenValue]:
    """The trials ran without the chart's schema, which has the last word on an edit."""
    edits = [value.edit for value in broken if value.edit]
    outcome = trials.outcome(edited(trials.values, together(edits)), checked=True) if edits else ""
    keys = of_wrong_type(outcome) if isinstance(outcome, str) else []
    refused = [edit for edit in edits if any(within(k, t) for k in keys for t in edit.targets)]
    return [replace(value, edit=None) if value.edit in refused else value for value in broken]


def nearest_accepted(
    values: Body, broken: Sequence[BrokenValue], old: Release, migration: Migration
) -> Accepted:
    """`values` are the user's, migrated."""
    trials = migration.trials
    if trials.render(values):
        return Accepted(values)
    if (new := migration.release) is None:
        return Accepted(None, crashes=True)
    run = trials.run if values == trials.values else trials.run.with_only(values)
    messages = refusals_of(run, trials.workspace)
    one_each = list(map(joined_lines, messages))
    required = [one for one in required_values(one_each, old, new) if not has(values, one.key)]
    found = Accepted(None, required, messages)
    values = put_all(values, found.settings)
    guesses = _to_leave_out(values, broken, found, migration)
    if (left_out := refused_keys(values, guesses, trials, checked=True)) is not None:
        _leave_out(found, values, left_out, broken, migration)
    else:  # Some checks are reached only once the other values are migrated.
        named = filter(new.keys.has_dropped, named_in(" ".join(one_each), values))
        unlisted = (key for key in named if not _touched([key], [value.key for value in broken]))
        found.refused = [BrokenValue(key, ValueProblem.REFUSED) for key in unlisted]
    return found


def _to_leave_out(
    values: Body, broken: Sequence[BrokenValue], found: Accepted, migration: Migration
) -> Iterator[list[FieldPath]]:
    """Guesses, the smallest first. There are none if the user must write something in any case."""
    named = named_in(" ".join(found.messages), values)
    left = {value.key: value for value in broken if not value.edit and has(values, value.key)}
    known = _touched(list(left), [*named, *migration.changes.crashing])
    if all(value.edit for value in found.required) and all(_is_gone(left[key]) for key in known):
        yield from (known, [*left, *named])
        if not named and not found.required:
            yield list(leaf_paths(values))


def _leave_out(
    found: Accepted,
    values: Body,
    keys: list[FieldPath],
    broken: Sequence[BrokenValue],
    migration: Migration,
) -> None:
    found.values, found.left_out = pruned(values, *keys), tuple(keys)
    for key in keys:
        own = [value for value in broken if _touched([value.key], [key])]
        found.refused += [] if own else [BrokenValue(key, ValueProblem.REFUSED)]
        is_gone = all(map(_is_gone, own))
        found.is_reachable &= is_gone and (bool(own) or not migration.is_needed(key))


def _is_gone(value: BrokenValue) -> bool:
    return value.problem in (ValueProblem.IGNORED, ValueProblem.REFUSED) and not value.suggestion
