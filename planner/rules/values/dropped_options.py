"""The part of `default-changed` on the flags and variables that the same values no longer give."""

from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.analysis.programs.options import options_of
from planner.analysis.programs.updates import is_same_program
from planner.analysis.workloads.calls import texts_given
from planner.common.text import code, listing, verbatim
from planner.model.findings import Hazard
from planner.model.values import Reliance


def dropped_options(analysis: Analysis) -> Iterator[Hazard]:
    """Not in a workload that a lost value or a changed default is reported on."""
    charts = [chart for chart in analysis.upgrade.charts if chart.gated is not None]
    gated = {name: key for chart in charts for name, key in (chart.gated or {}).items()}
    told = {value.resource for chart in charts for value in chart.broken}
    told |= {d.resource for c in charts for d in c.defaults if d.reliance is not Reliance.NONE}
    for pair in (p for p in analysis.changed_pods if charts and p.old.id not in told):
        for old, new in (
            two for two in pair.containers if is_same_program(two[0].image, two[1].image)
        ):
            gone = options_of(old, pair.old, analysis.old) - options_of(
                new, pair.new, analysis.desired
            )
            given = " ".join(texts_given(new, pair.new, analysis.desired)) if gone else ""
            names = sorted(name for name in gone if name.lstrip("-") not in given)
            start = f"With the same values, {code(new.name)} no longer gets"
            if off := [name for name in names if name in gated]:
                keys = listing(map(verbatim, dict.fromkeys(gated[name] for name in off)))
                yield Hazard(
                    "warning",
                    pair.new.id,
                    "will lose a setting to a new switch of the chart",
                    f"{start} {listing(map(verbatim, off))}. That now depends on {keys}.",
                    "Set that key, if you need it.",
                    subjects=tuple(off),
                )
            if rest := [name for name in names if name not in gated]:
                consequence = "will get fewer settings from the chart"
                evidence = f"{start} {listing(map(verbatim, rest))}."
                fix = "Nothing, unless you rely on one."
                yield Hazard("note", pair.new.id, consequence, evidence, fix, subjects=tuple(rest))
