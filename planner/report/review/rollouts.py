"""The table of the places where a chart runs."""

from planner.common.groups import grouped
from planner.common.text import code, listing
from planner.model.review import Placement, Review, Rollout

HEAD = ("Environment", "Version", "Verdict")


def title(rollout: Rollout) -> str:
    return f"Where {code(rollout.chart)} runs"


def rows(rollout: Rollout, review: Review) -> list[tuple[str, str, str]]:
    """Places that differ in nothing share a row. Those that change come first."""
    verdicts = {entry.label: entry.verdict for entry in review.entries}

    def cells(place: Placement) -> tuple[str, str]:
        verdict = verdicts.get(place.application, "")
        if place.old and place.old != place.new:
            return f"{code(place.old)} → {code(place.new)}", verdict or "not in this report"
        since = f" since {place.since}" if place.since else ""
        return code(place.new) + since, verdict or "not changed"

    ordered = sorted(rollout.places, key=lambda place: (place.old == place.new, not place.since))
    return [
        (listing((code(p.application) for p in alike), 4), *rest)
        for rest, alike in grouped(ordered, cells).items()
    ]
