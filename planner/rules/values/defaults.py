"""The rule on the chart's defaults."""

from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.common.passwords import is_password
from planner.common.text import code, count, listing, verbatim
from planner.model.findings import Hazard
from planner.model.values import ChangedDefault, Reliance, ValueProblem, key_name
from planner.rules.registry import rule
from planner.rules.values.crd_defaults import crd_defaults
from planner.rules.values.dropped_options import dropped_options
from planner.rules.values.messages import MIGRATE, key_at, value_hazard
from planner.yamlio.writer import as_text

_KEEP = "To keep the old one, set it, or run `planner migrate --keep-defaults`."


@rule("default-changed", rank=222, about_values=True)
def default_changed(analysis: Analysis) -> Iterator[Hazard]:
    """A default of the chart or of a CRD changes, and you rely on it.

    You do if your own values merge with it or refer to it, if a feature that you run goes off, or
    if the chart no longer renders without it. It counts only if setting the old default brings back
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
            message = "used to replace the chart's defaults, which now come in addition."
            consequence = "will get the chart's defaults beside your own value"
            key = value.resource or analysis.application
            yield value_hazard(key, value, consequence, message, MIGRATE)
        for default in (d for d in chart.defaults if d.reliance is not Reliance.NONE):
            yield Hazard(
                "warning",
                analysis.new_id(default.resource or analysis.application),
                "will change with a default that you rely on",
                f"{_change(default)}. {_why(default)}",
                _KEEP,
                subjects=(key_name(default.key),),
                location=default.location,
            )
        if rest := [d for d in chart.defaults if d.reliance is Reliance.NONE]:
            keys = listing((verbatim(key_name(default.key)) for default in rest), 8)
            yield Hazard(
                "note",
                analysis.application,
                "will get the new chart's defaults",
                f"{count(len(rest), 'default')} that you do not set changed: {keys}.",
                "Nothing, unless you want one as it was.",
            )


def _change(default: ChangedDefault) -> str:
    name = verbatim(key_name(default.key))
    sides = (default.old, default.new)
    if any(is_password(default.key[-1], v) or isinstance(v, dict | list) for v in sides):
        return f"The default of {name} changes"
    was, now = (code(as_text(v)) if as_text(v) else "nothing" for v in sides)
    return f"The default of {name} goes from {was} to {now}"


def _why(default: ChangedDefault) -> str:
    own = key_at(default.because, default.location)
    return {
        Reliance.MERGES: f"Your {own} merges with it.",
        Reliance.REFERRED_TO: f"Your {own} has the old value.",
        Reliance.TURNS_OFF: "What it turned on is running now.",
        Reliance.REQUIRED: "The chart does not render without it.",
    }[default.reliance]
