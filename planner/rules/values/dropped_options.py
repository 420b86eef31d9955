"""The part of `default-changed` on the flags and variables that the same values no longer give."""

from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.analysis.diff.workload_updates import WorkloadUpdate
from planner.analysis.programs.options import options_of
from planner.analysis.programs.updates import is_same_program
from planner.analysis.workloads.calls import texts_given
from planner.common.text import code, listing, verbatim
from planner.kube.containers import Container
from planner.kube.resource import ResourceId
from planner.model.findings import Hazard


def dropped_options(analysis: Analysis) -> Iterator[Hazard]:
    """Not in a workload that a lost value or a changed default is reported on."""
    charts = [chart for chart in analysis.upgrade.charts if chart.gated is not None]
    gated = {name: key for chart in charts for name, key in (chart.gated or {}).items()}
    lost = [field for chart in charts for value in chart.broken for field in value.fields]
    lost += (field for chart in charts for default in chart.defaults for field in default.fields)
    told = {analysis.object_named(field.kind, field.name) for field in lost}
    for pair in (p for p in analysis.changed_pods if charts and p.old.id not in told):
        for old, new in pair.containers:
            if names := _dropped(pair, old, new, analysis):
                yield from _hazards(pair.new.id, new.name, names, gated)


def _dropped(pair: WorkloadUpdate, old: Container, new: Container, analysis: Analysis) -> list[str]:
    """But for those that move into a config file."""
    if not is_same_program(old.image, new.image):
        return []
    gone = options_of(old, pair.old, analysis.old) - options_of(new, pair.new, analysis.desired)
    given = " ".join(texts_given(new, pair.new, analysis.desired)) if gone else ""
    return sorted(name for name in gone if name.lstrip("-") not in given)


def _hazards(
    key: ResourceId, container: str, names: list[str], gated: dict[str, str]
) -> Iterator[Hazard]:
    start = f"With the same values, {code(container)} no longer gets"
    if off := [name for name in names if name in gated]:
        keys = listing(map(verbatim, dict.fromkeys(gated[name] for name in off)))
        yield Hazard(
            "warning",
            key,
            "will lose a setting to a new switch of the chart",
            f"{start} {listing(map(verbatim, off))}. That now depends on {keys}.",
            "Set that key, if you need it.",
            subjects=tuple(off),
        )
    if rest := [name for name in names if name not in gated]:
        consequence = "will get fewer settings from the chart"
        evidence, fix = (
            f"{start} {listing(map(verbatim, rest))}.",
            "Nothing, unless you rely on one.",
        )
        yield Hazard("note", key, consequence, evidence, fix, subjects=tuple(rest))
