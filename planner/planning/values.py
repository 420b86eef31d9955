"""What a plan says about Helm values beyond the findings of their rules."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from typing import Literal

from planner.analysis.analysis import Analysis
from planner.common.errors import PlannerError
from planner.common.text import count, listing, verbatim
from planner.kube import secret_fields
from planner.load.chart_changes import ComparedChart, with_values
from planner.load.sides import in_order
from planner.load.upgrade import LoadedUpgrade
from planner.model import actions
from planner.model.findings import Finding
from planner.model.plan import ValueAction
from planner.model.release import Upgrade
from planner.model.steps import Stage, Step
from planner.model.values import (
    ChangedDefault,
    ChartChange,
    DiffLine,
    Reliance,
    ValueProblem,
    key_name,
)
from planner.planning.run_rules import run_rules
from planner.render.helm import template
from planner.yamlio.fields import Body, leaves, put

_MOST_RENDERS = 12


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


def values_diff(loaded: LoadedUpgrade) -> Iterator[DiffLine]:
    """A value is as secret under its new key as under its old."""
    lines = [line for chart in loaded.upgrade.charts for line in chart.diff]
    moved = reduce(lambda values, line: put(values, line.key, line.value), lines, Body())
    texts = {text for _, text in loaded.secrets.values | secret_fields.of_values(moved).whole}
    for line in lines:
        keys = {str(key) for path, _ in leaves(line.value, line.key) for key in path}
        whole = {(key, text) for key in keys for text in texts}
        yield line._replace(value=loaded.secrets.value(line.value, str(line.key[-1]), whole))


def migrate_step(
    charts: Sequence[ChartChange], arguments: tuple[str, ...] | None
) -> Iterator[Step]:
    if number := sum(bool(value.edit) for chart in charts for value in chart.broken):
        title = f"Rewrite {count(number, 'Helm value')}, and commit that with the new version"
        if arguments:
            yield Step(Stage.COMMIT, title, (), (actions.MigrateValues(arguments),))
        else:
            yield Step(Stage.COMMIT, f"{title}; `planner migrate` does it, given the same inputs")


def with_causes(
    findings: Sequence[Finding], loaded: LoadedUpgrade, upgrade: Upgrade
) -> list[Finding]:
    """A new finding that goes away with an old default names that key."""
    found = list(findings)
    for chart in loaded.charts:
        new = [f for f in found if f.new and f.severity != "note" and f.traits.about_objects]
        for finding, default in _Causes(chart, loaded, upgrade).of(new):
            keys = listing(verbatim(key_name(one.key)) for one in default)
            told = (
                f"{finding.hazard.evidence} The old default of {keys} restores the old behaviour."
            )
            found[found.index(finding)] = replace(
                finding, hazard=replace(finding.hazard, evidence=told)
            )
    return found


class _Causes:
    def __init__(self, chart: ComparedChart, loaded: LoadedUpgrade, upgrade: Upgrade) -> None:
        self._chart, self._loaded, self._upgrade = chart, loaded, upgrade
        self._left = _MOST_RENDERS

    def of(self, findings: list[Finding]) -> list[tuple[Finding, list[ChangedDefault]]]:
        defaults, part = self._chart.comparison.change.defaults, self._chart.part
        if not findings or not defaults or not self._loaded.renders.new[part].helm:
            return []
        cured = self._cured(findings, list(defaults))
        return list(self._narrowed(cured, list(defaults)))

    def _narrowed(
        self, cured: list[Finding], defaults: list[ChangedDefault]
    ) -> Iterator[tuple[Finding, list[ChangedDefault]]]:
        halves = (defaults[: len(defaults) // 2], defaults[len(defaults) // 2 :])
        for half in halves if len(defaults) > 1 else ():
            own = self._cured(cured, half)
            yield from self._narrowed(own, half) if own else ()
            cured = [finding for finding in cured if finding not in own]
        yield from ((finding, defaults) for finding in cured if len(defaults) <= 3)

    def _cured(self, findings: list[Finding], defaults: list[ChangedDefault]) -> list[Finding]:
        if not findings or self._left <= 0:
            return []
        self._left -= 1
        comparison, workspace = self._chart.comparison, self._loaded.context.workspace
        if comparison.change.refusal and comparison.accepted is None:
            return []
        values = comparison.accepted or template.all_values(comparison.run, workspace)
        for default in defaults:
            values = put(values, default.key, default.old)
        rules = {finding.rule for finding in findings}
        try:
            sides = []
            for attempt in (0, 1) if any(f.traits.needs_second_render for f in findings) else (0,):
                parts, number = list(self._loaded.renders.new), self._chart.part
                parts[number] = with_values(
                    parts[number], comparison.run, values, workspace, attempt
                )
                documents = in_order(parts, self._loaded.context.application)
                sides.append(self._loaded.objects_of(documents))
        except PlannerError:
            return []
        new = replace(self._upgrade.new, objects=sides[0], second_render=sides[-1])
        left = run_rules(Analysis(replace(self._upgrade, new=new)), only=rules).alarm_keys
        return [finding for finding in findings if finding.keys.isdisjoint(left)]
