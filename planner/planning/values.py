"""What a plan says about Helm values beyond the findings of their rules."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from typing import Literal

from planner.analysis.analysis import Analysis
from planner.analysis.workloads.data_versions import over_data
from planner.common.text import count
from planner.kube import secret_fields
from planner.kube.redaction import SecretRegister
from planner.model import actions
from planner.model.arguments import Arguments
from planner.model.plan import ValueAction
from planner.model.steps import Stage, Step
from planner.model.values import (
    ChartChange,
    DiffLine,
    Reliance,
    ValueProblem,
)
from planner.planning.inputs import Lookups
from planner.yamlio.fields import Body, leaves, put


def value_actions(charts: Sequence[ChartChange]) -> Iterator[ValueAction]:
    for chart in charts:
        for value in chart.broken:
            if value.edit:
                is_move = value.edit.is_plain_move and value.problem is not ValueProblem.OTHER_SHAPE
                for target in value.targets:
                    action: Literal["move", "reshape"] = "move" if is_move else "reshape"
                    yield ValueAction(value.key, action, target, not value.guide)
            elif value.problem is not ValueProblem.IGNORED:
                yield ValueAction(value.key, "reshape", None, False)
            elif value.suggestion:
                yield ValueAction(value.key, "move", value.suggestion, False)
            else:
                yield ValueAction(value.key, "remove", None, False)
        for default in (d for d in chart.defaults if d.reliance is not Reliance.NONE):
            yield ValueAction(default.key, "keep-default", default.key, True)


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
    if number := sum(bool(value.edit) for chart in charts for value in chart.broken):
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
