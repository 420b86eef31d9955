"""Asks for what the rules on programs need: look-ups, and the releases to stop at."""

from dataclasses import replace

from planner.analysis.analysis import Analysis
from planner.analysis.programs.options import options_of
from planner.analysis.programs.table import numbers_in, path_of
from planner.analysis.programs.updates import ProgramUpdate
from planner.common.groups import grouped
from planner.kube import pods
from planner.kube.containers import containers_of
from planner.kube.images import Image
from planner.model.programs import PackagedProgram, Question
from planner.planning import route
from planner.planning.inputs import Lookups


def with_programs(analysis: Analysis, lookups: Lookups) -> Analysis:
    stops = route.chart_stops(analysis, lookups.between)
    by_images = grouped(analysis.program_updates, lambda update: (update.old, update.new))
    questions = [_question(alike, analysis) for alike in by_images.values() if alike[0].numbers[0]]
    images = [image for pair in by_images for image in pair]
    images += _new_images(analysis)
    local = _never_pulled(analysis) if images else set()
    pulled = [image for image in dict.fromkeys(images) if image not in local]
    found = lookups.programs(pulled, [q for q in questions if q.was < q.now]) if images else None
    if not stops and not found:
        return analysis
    upgrade = replace(
        analysis.upgrade, chart_stops=stops, looked_up=found or analysis.upgrade.looked_up
    )
    return Analysis(upgrade, analysis.renames)


def _new_images(analysis: Analysis) -> list[Image]:
    had = {image for w in analysis.old.workloads for image in pods.images(w).values()}
    named = (image for w in analysis.fresh_workloads for image in pods.images(w).values())
    return [image for image in named if image not in had]


def _never_pulled(analysis: Analysis) -> set[Image]:
    """Such an image is on the nodes already."""
    given = (
        c
        for workload in (*analysis.old.workloads, *analysis.desired.workloads)
        for c in containers_of(workload)
    )
    return {c.image for c in given if c.body.get("imagePullPolicy") == "Never" or not c.image.name}


def _question(alike: list[ProgramUpdate], analysis: Analysis) -> Question:
    first, path = alike[0], path_of(alike[0].new.repository)
    given = (
        options_of(u.containers[1], u.resource, analysis.desired) for u in alike if u.containers
    )
    packaged = (one for chart in analysis.upgrade.charts for one in chart.programs)
    urls = (url for one in packaged for url in _urls(one, first))
    return Question(
        first.old,
        first.new,
        *first.numbers,
        path.repository if path else "",
        tuple(dict.fromkeys(urls)),
        frozenset().union(*given),
    )


def _urls(packaged: PackagedProgram, update: ProgramUpdate) -> list[str]:
    """All, for the program that the chart is about. For another, those that are named as it is."""
    own = [numbers_in(Image("", text, "")) for text in packaged.app_versions]
    named = [url for url in packaged.urls if url.rstrip("/").endswith(f"/{update.new.name}")]
    is_its = any(a == b for a, b in zip(own, update.numbers, strict=True))
    return [*named, *packaged.urls] if is_its or packaged.chart == update.new.name else named
