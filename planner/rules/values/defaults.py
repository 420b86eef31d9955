"""The rule on the chart's defaults."""

from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.common.text import count, listing, verbatim
from planner.model.findings import Hazard
from planner.model.values import Reliance, ValueProblem, key_name
from planner.rules.registry import rule
from planner.rules.values.crd_defaults import crd_defaults
from planner.rules.values.dropped_options import dropped_options
from planner.rules.values.messages import (
    change_of,
    object_of,
    reliance_on,
    value_hazard,
)

_IN_TABLE = "will change with the chart's defaults"
_KEEP = "To keep the old one, set it, or run `planner migrate --keep-defaults`."


@rule("default-changed", rank=222, about_values=True)
def default_changed(analysis: Analysis) -> Iterator[Hazard]:
    """A default of the chart or of a CRD changes, and you rely on it.

    You do if your own values merge with it or refer to it, or if a feature that you run goes off.
    It counts only if setting the old default brings back
    a part of the old render. Other changed defaults are one note; image tags are left out. Any
    other finding that a changed default causes names that key too.

    A flag or a variable that your unchanged values no longer give is a warning if the chart has
    put it behind a new key, and otherwise a note.

    A CRD's default counts if it gets another value, unless `--context` shows no object of the kind.

    Fix: set the old value, as `planner migrate --keep-defaults` does, or accept the new one.
    """
    yield from crd_defaults(analysis)
    yield from dropped_options(analysis)
    for chart in analysis.upgrade.charts:
        for value in (v for v in chart.broken if v.problem is ValueProblem.DEFAULTS_RETURN):
            consequence = "will get the chart's defaults beside your own value"
            yield value_hazard(value, analysis, consequence, _IN_TABLE)
        for default in (d for d in chart.defaults if d.reliance is not Reliance.NONE):
            name, why = verbatim(key_name(default.key)), reliance_on(default, default.location)
            yield Hazard(
                "warning",
                object_of(default.fields, analysis),
                "will change with a default that you rely on",
                f"The default of {name} {change_of(default)}, and {why}.",
                _KEEP,
                subjects=(key_name(default.key),),
                location=default.location,
                in_table=_IN_TABLE,
            )
        if rest := [d for d in chart.defaults if d.reliance is Reliance.NONE]:
            keys = listing((verbatim(key_name(default.key)) for default in rest), 8)
            yield Hazard(
                "note",
                analysis.application,
                "will get the new chart's defaults",
                f"{count(len(rest), 'default')} that you do not set changed: {keys}.",
                "To keep one as it was, set it.",
            )
