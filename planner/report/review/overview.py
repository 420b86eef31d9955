"""What a report on several Applications opens with: each cause once, and what to do next."""

from typing import NamedTuple

from planner.common.text import code, count, listing
from planner.model.findings import SEVERITIES, Severity
from planner.report.document import Document
from planner.report.next_step import Next, next_step
from planner.report.review.groups import shared_plan
from planner.report.review.titles import Group

_MOST_CAUSES = 12


class Overview(NamedTuple):
    #: The worst first. Each message starts with the Applications that have the cause.
    causes: list[tuple[Severity, str]]
    #: How many causes did not fit, in words.
    left_out: str
    next: Next | None


def overview(groups: list[Group]) -> Overview | None:
    """None if there is one plan, which opens so itself, or nothing to do. The worst is first."""
    planned = [
        (group, Document(shared_plan(group, plan), group[0].gate))
        for group in groups
        if (plan := group[0].plan) and group[0].verdict != "safe"
    ]
    planned = [(group, document) for group, document in planned if document.counting]
    if not planned or len(groups) < 2:
        return None
    who: dict[tuple[Severity, str], list[str]] = {}
    for group, document in planned:
        for cause in document.counting:
            names = who.setdefault((cause.first.severity, cause.headline), [])
            names += (code(entry.label) for entry in group)
    causes = [
        (severity, f"{listing(dict.fromkeys(who[severity, headline]), 2)}: {headline}")
        for severity, headline in sorted(who, key=lambda key: SEVERITIES.index(key[0]))
    ]
    more = len(causes[_MOST_CAUSES:])
    left_out = f"and {count(more, 'more cause')}, below" if more else ""
    return Overview(causes[:_MOST_CAUSES], left_out, _next(planned))


def _next(planned: list[tuple[Group, Document]]) -> Next | None:
    """That of the worst plan. A command names its Application, and a step does not."""
    first = next_step(planned[0][1])
    if first is None or not first.words:
        return first
    worst = planned[0][1].counting[0].headline
    alike = (one for one in planned if one[1].counting[0].headline == worst)
    groups = (group for group, document in alike if next_step(document) == first)
    whose = listing((code(entry.label) for group in groups for entry in group), 2)
    return first._replace(words=f"For {whose}: {first.words}")
