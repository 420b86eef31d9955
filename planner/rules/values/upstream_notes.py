"""The rule on what a chart says about its own upgrade."""

from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.common.text import code, listing, shorten, verbatim
from planner.model.findings import Hazard
from planner.model.values import UpstreamNote, key_name
from planner.rules.registry import rule

_LONGEST_QUOTE = 300


@rule("upstream-note", rank=225, quotes_upstream=True)
def upstream_note(analysis: Analysis) -> Iterator[Hazard]:
    """The chart's authors warn of a version that the upgrade crosses.

    It reads what the chart and its subcharts in use ship: the upgrade sections of the README,
    upgrade and change logs, `artifacthub.io/changes` and `deprecated`. A section on a major
    version, an entry marked as breaking, a manual step, or the removal of a key that you set is a
    warning, with a quotation and its place. The rest is one note.

    Fix: read the place that it names.
    """
    for chart in analysis.upgrade.charts:
        breaking = [note for note in chart.notes if note.is_breaking]
        for note in sorted(breaking, key=lambda note: not note.keys):
            keys = listing(verbatim(key_name(key)) for key in note.keys)
            quotes = " ".join(verbatim(shorten(text, _LONGEST_QUOTE)) for text in note.quotes)
            yield Hazard(
                "warning",
                chart.resource,
                "may break as the chart's own notes say",
                f"{_place(note)}{f', on your {keys}' if keys else ''}: {quotes}",
                "Read the notes in full.",
                subjects=(f"{note.chart} {note.version}",),
                location=note.location,
            )
        if rest := [note for note in chart.notes if not note.is_breaking]:
            quoted = (f"{_place(n)}: {verbatim(shorten(n.quotes[0], 100))}" for n in rest)
            consequence = "will get changes that the chart's notes do not call breaking"
            yield Hazard("note", chart.resource, consequence, f"{listing(quoted, 3)}.", "Nothing.")


def _place(note: UpstreamNote) -> str:
    return f"{code(f'{note.chart} {note.version}')} in {code(note.place)}"
