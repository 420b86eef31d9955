"""Renders a chart's folder as a source."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from planner.argocd.destination import Destination
from planner.common import progress
from planner.common.errors import PlannerError
from planner.common.text import code
from planner.kube import manifests
from planner.model.not_checked import NotChecked
from planner.render.helm import charts, template, values_schema
from planner.render.helm.source_options import SourceOptions
from planner.render.helm.template import HelmRun
from planner.render.rendered import Refused, RenderedSource
from planner.render.source import ResolvedSource
from planner.sources.repositories import Repositories
from planner.system.workspace import Workspace
from planner.yamlio import reader
from planner.yamlio.reader import Document


def inputs(at: ResolvedSource) -> set[Path]:
    return set(charts.local_family(at.tree.root, at.path))


def may_vary(at: ResolvedSource) -> bool:
    return True


def render(
    at: ResolvedSource, to: Destination, repositories: Repositories, attempt: int
) -> RenderedSource:
    progress.say(f"Rendering {at.label}")
    workspace, run, notes = repositories.workspace, None, tuple[NotChecked, ...]()
    try:
        chart = charts.with_dependencies(at.path, at.tree, at.pins, workspace)
        run = SourceOptions(at, at.with_revision(to), workspace).run(chart)
        run = replace(run, layers=run.layers + at.layers, parameters=run.parameters + at.parameters)
        if not repositories.trusted:
            run = replace(run, chart=values_schema.self_contained(chart, workspace).folder)
        # Only a repository's Applications are rendered again and again.
        text = template.output(run, workspace, attempt, keep=bool(repositories.side))
        if run.chart != chart:
            notes = tuple(_unchecked_values(chart, run, workspace))
    except PlannerError as error:
        if run and isinstance(error, template.ChartError):
            raise Refused(f"{at.label}: {error}", RenderedSource("helm", [], at, run)) from None
        raise PlannerError(f"{at.label}: {error}") from None
    try:
        found = list(workspace.once(("objects", text, at.label), partial(_objects, text, at.label)))
    except reader.LimitError:
        raise
    except PlannerError as error:
        raise Refused(str(error), RenderedSource("helm", [], at, run)) from None
    return RenderedSource("helm", found, at, run, notes, faults=tuple(_build_faults(at, workspace)))


def _objects(text: str, label: str) -> list[Document]:
    template.check_objects(found := manifests.rendered(text, label))
    return found


def _unchecked_values(chart: Path, run: HelmRun, workspace: Workspace) -> Iterator[NotChecked]:
    """Only if a value falls under a part of the schema that is missing."""
    if (lenient := values_schema.self_contained(chart, workspace)).missing:
        strict = values_schema.self_contained(chart, workspace, stand_in=False)
        try:
            template.output(replace(run, chart=strict.folder), workspace)
        except template.ChartError:
            yield lenient.note(template.all_values(run, workspace))


def _build_faults(at: ResolvedSource, workspace: Workspace) -> Iterator[tuple[str, str]]:
    for file, why in charts.build_faults(at.path, workspace) if not at.stands_in else ():
        name = f"{at.label}/{file}"
        yield name, f"{code(name)} {why}, so `helm dependency build` fails."
