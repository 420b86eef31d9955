"""Compares the charts of two sides, and stands in for a render that the new chart refuses."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from planner.argocd.application import revision_of
from planner.common.errors import PlannerError
from planner.common.text import listing, verbatim
from planner.kube import manifests
from planner.load.context import RenderContext
from planner.load.inline_places import place_of_value
from planner.load.sides import Renders
from planner.model.guide import MoveFact
from planner.model.not_checked import NotChecked, Reason
from planner.model.release import Release
from planner.model.values import key_name
from planner.render.chart_runs import chart_runs
from planner.render.helm import template
from planner.render.helm.content import content_of
from planner.render.helm.template import HelmRun
from planner.render.rendered import RenderedSource
from planner.system.workspace import Workspace
from planner.yamlio.fields import Body, get, string

if TYPE_CHECKING:
    from planner.values.chart_diff import Comparison


class ComparedChart(NamedTuple):
    #: Which of the new side's sources has it.
    part: int
    comparison: "Comparison"


def compare_charts(
    context: RenderContext, renders: Renders, old: Release, new: Release
) -> list[ComparedChart]:
    if all(part.form == "files" for part in renders.new):
        return []
    from planner.values import chart_diff  # A plan with no chart need not load it.

    to, workspace = context.destination([]), context.workspace
    earlier = list(chart_runs(renders.old, to, workspace))
    runs = {
        run: number
        for number, part in enumerate(renders.new)
        for run in chart_runs([part], to, workspace)
    }
    moves = [
        fact
        for fact in new.facts
        if isinstance(fact, MoveFact) and fact.holds_from(old.components.get(fact.component))
    ]

    def is_own(part: RenderedSource) -> bool:
        source = part.located.source if part.helm and part.located else {}
        url = string(source, "repoURL")
        return context.repositories.follows_checkout(url, revision_of(source))

    found = [
        ComparedChart(
            runs[now],
            chart_diff.compare(was, now, moves, is_own(renders.new[runs[now]]), workspace),
        )
        for was, now in chart_diff.paired(earlier, list(runs))
        if (
            content_of(was.chart, workspace) != content_of(now.chart, workspace)
            or renders.new[runs[now]].failure
        )
        and chart_diff.renders(was, workspace)
    ]
    for number, part in enumerate(renders.new):
        if part.failure and number not in _refused(found):
            raise PlannerError(part.failure)
    return [chart._replace(comparison=_located(chart.comparison, context)) for chart in found]


def _located(comparison: "Comparison", context: RenderContext) -> "Comparison":
    """A render has no lines, so the values of an Application that is made get theirs here."""
    application, change = context.application, comparison.change
    if application is None or all(value.location for value in change.broken):
        return comparison
    values = template.all_values(comparison.run, context.workspace)
    broken = (
        replace(v, location=v.location or place_of_value(application, v.key, get(values, *v.key)))
        for v in change.broken
    )
    return replace(comparison, change=replace(change, broken=tuple(broken)))


def with_values(
    part: RenderedSource, run: HelmRun, values: Body, workspace: Workspace, attempt: int
) -> RenderedSource:
    """The source as it renders with these values in place of the user's."""
    run = run.with_only(values)
    text = template.output(run, workspace, attempt)
    return replace(part, documents=manifests.rendered(text, run.chart.name))


def standing_in(
    renders: Renders, compared: Sequence[ComparedChart], workspace: Workspace
) -> Renders:
    """With the nearest values that each chart takes. If there are none, nothing is judged."""
    if not any(part.failure for part in renders.new):
        return renders
    refused = _refused(compared)
    if not _can_stand_in(renders, refused):
        blank = [replace(part, documents=[]) for part in renders.new]
        blank[0] = replace(blank[0], documents=[d for part in renders.old for d in part.documents])
        return Renders(renders.old, blank, blank, is_unknown=True)

    def side(parts: list[RenderedSource], attempt: int) -> list[RenderedSource]:
        return [
            with_values(part, refused[n].run, refused[n].accepted or {}, workspace, attempt)
            if n in refused
            else part
            for n, part in enumerate(parts)
        ]

    return Renders(renders.old, side(renders.new, 0), renders.again and side(renders.again, 1))


def stand_in_notes(renders: Renders, compared: Sequence[ComparedChart]) -> Iterator[NotChecked]:
    if not (refused := _refused(compared)):
        return
    message = (
        "The new chart does not render with these values, so its objects were not judged. "
        "Plan again when the values are mended."
    )
    if _can_stand_in(renders, refused):
        names = listing(verbatim(key_name(k)) for one in refused.values() for k in one.left_out)
        message = (
            "The new chart refuses the values, so its objects were judged with the values migrated"
            + (f", and without {names}." if names else ".")
        )
    yield NotChecked(Reason.VALUES_REFUSED, message)


def _refused(compared: Sequence[ComparedChart]) -> dict[int, "Comparison"]:
    return {chart.part: chart.comparison for chart in compared if chart.comparison.change.refusal}


def _can_stand_in(renders: Renders, refused: dict[int, "Comparison"]) -> bool:
    return all(one.accepted is not None and renders.new[n].helm for n, one in refused.items())
