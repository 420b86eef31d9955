"""Looks for the Helm values that keep the old image of each program that changes its major."""

from dataclasses import replace

from planner.analysis.analysis import Analysis
from planner.analysis.workloads.data_versions import over_data
from planner.load.upgrade import LoadedUpgrade
from planner.values.image_values import pinning


def with_pins(analysis: Analysis, loaded: LoadedUpgrade) -> Analysis:
    changes = over_data(analysis) if loaded.charts else ()
    images = {c.new.image: c.old.image for c in changes if c.endangers_data}
    pins = {}
    for comparison in (chart.comparison for chart in loaded.charts):
        run = comparison.run
        if comparison.accepted:
            run = run.with_only(comparison.accepted)
        for new, old in images.items():
            if new not in pins and (settings := pinning(run, old, new, loaded.context.workspace)):
                pins[new] = settings
    if not pins:
        return analysis
    return Analysis(replace(analysis.upgrade, image_pins=pins), analysis.renames)
