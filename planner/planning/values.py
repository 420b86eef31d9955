"""What a plan says about Helm values beyond the findings of their rules."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce

from planner.analysis.analysis import Analysis
from planner.analysis.workloads.data_versions import over_data
from planner.common.text import code, count
from planner.kube import secret_fields
from planner.kube.redaction import SecretRegister
from planner.model import actions
from planner.model.arguments import Arguments
from planner.model.plan import ValueAction, ValueVerb
from planner.model.steps import Stage, Step
from planner.model.values import (
    BrokenValue,
    ChartChange,
    DiffLine,
    Reliance,
    Shape,
    ValueProblem,
)
from planner.planning.inputs import Lookups
from planner.rules.values import messages
from planner.yamlio.fields import Body, FieldPath, leaves, put, within


def value_actions(charts: Sequence[ChartChange]) -> Iterator[ValueAction]:
    for chart in charts:
        for value in chart.broken:
            action, targets = _action(value)
            proven = bool(value.edit) and not value.guide
            words = (messages.fate(value), messages.to_write(value))
            yield from (
                ValueAction(value.key, action, to, proven, value.location, *words) for to in targets
            )
        for needed in chart.required:
            said = ": ".join(
                filter(None, [needed.type_name, needed.description and code(needed.description)])
            )
            settings = needed.edit.settings if needed.edit else ()
            advice = "".join(f"{messages.setting(*one)} (as in the old render)" for one in settings)
            reason = f"is required now ({said})" if said else "is required now"
            yield ValueAction(
                needed.key,
                "set",
                needed.key,
                bool(settings),
                None,
                reason,
                advice or "a value of your own",
            )
        for default in (d for d in chart.defaults if d.reliance is not Reliance.NONE):
            change, why = messages.change_of(default), messages.reliance_on(default)
            reason = f"has a default that {change}, and {why}"
            advice = f"{messages.setting(default.key, default.old)}, to keep the old default"
            yield ValueAction(
                default.key, "keep-default", default.key, True, default.location, reason, advice
            )


def _action(value: BrokenValue) -> tuple[ValueVerb, Sequence[FieldPath | None]]:
    if value.edit:
        moves = [move for move in value.edit.moves if within(move.old, value.key)]
        is_plain = moves and all(move.shape is Shape.SAME for move in moves)
        return "move" if is_plain else "reshape", value.targets
    if value.problem is ValueProblem.NOT_JUDGED:
        return "check", [None]
    if value.suggestion:
        return "move", [value.suggestion]
    is_unread = value.problem in (ValueProblem.IGNORED, ValueProblem.REFUSED)
    return "remove" if is_unread else "reshape", [None]


def values_diff(charts: Sequence[ChartChange], secrets: SecretRegister) -> Iterator[DiffLine]:
    """A value is as secret under its new key as under its old."""
    lines = [line for chart in charts for line in chart.diff]
    moved = reduce(lambda values, line: put(values, line.key, line.value), lines, Body())
    texts = {text for _, text in secrets.values | secret_fields.of_values(moved).whole}
    for line in lines:
        keys = {str(key) for path, _ in leaves(line.value, line.key) for key in path}
        whole = {(key, text) for key in keys for text in texts}
        yield line._replace(value=secrets.value(line.value, str(line.key[-1]), whole))


def migrate_step(charts: Sequence[ChartChange], arguments: Arguments | None) -> Iterator[Step]:
    edits = [value.edit for chart in charts for value in chart.broken]
    edits += (value.edit for chart in charts for value in chart.required)
    if number := sum(map(bool, edits)):
        title = f"Rewrite {count(number, 'Helm value')}, and commit that with the new version"
        if arguments:
            yield Step(Stage.COMMIT, title, (), (actions.MigrateValues(arguments),))
        else:
            yield Step(Stage.COMMIT, f"{title}; `planner migrate` does it, given the same inputs")


def with_image_pins(analysis: Analysis, lookups: Lookups) -> Analysis:
    """With the values that keep the old image of each program that changes its major."""
    changes = over_data(analysis) if analysis.upgrade.charts else ()
    images = {c.new.image: c.old.image for c in changes if c.endangers_data}
    pins = {new: pin for new, old in images.items() if (pin := lookups.image_pin(old, new))}
    return (
        Analysis(replace(analysis.upgrade, image_pins=pins), analysis.renames) if pins else analysis
    )
