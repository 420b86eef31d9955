"""The summary of a plan in words: as one line, or as a line for each topic."""

from collections.abc import Iterable, Iterator

from planner.argocd.prune import Removal
from planner.common.groups import grouped
from planner.common.text import code, listing
from planner.kube.resource import named
from planner.model.not_checked import Reason
from planner.model.plan import Plan
from planner.model.programs import ProgramChange
from planner.model.summary import Start
from planner.report import changes

_STARTS = {
    Start.ON_MERGE: "syncs on merge",
    Start.BY_HAND: "synced by hand",
    Start.IN_A_WINDOW: "syncs when its sync window allows",
    Start.NO_DIFFERENCE: "no sync starts on merge",
    Start.REFUSED: "Argo CD refuses to sync it",
    Start.MAY_BE_REFUSED: "Argo CD may refuse to sync it",
}


def _image(change: ProgramChange) -> str:
    """By its last part, unless it also comes from somewhere else."""
    old, new = change.old, change.new
    was, now = (image.shown(short=old.home == new.home) for image in (old, new))
    if was == now:
        return f"{code(now)} with a new digest"
    return f"{code(was)} → {code(now)}{' (major)' if change.step == 'major' else ''}"


def _images(found: Iterable[ProgramChange]) -> Iterator[str]:
    """The majors come first. Images with the same two tags are told together."""
    ordered = sorted(found, key=lambda change: change.step != "major")
    by_tags = grouped(
        ordered, lambda c: (c.old.tag, c.new.tag, c.old.repository == c.new.repository or c)
    )
    for first, *rest in by_tags.values():
        names = dict.fromkeys(code(c.new.name) for c in rest if c.new.name != first.new.name)
        yield _image(first) + (f" (likewise {listing(names, 8)})" if names else "")


def topics(plan: Plan, most: int) -> dict[str, str]:
    """Those that have something to say. A first install creates all that it has."""
    summary = plan.summary
    created = [c.resource for c in plan.changes if c.action == "create" and plan.from_ is not None]
    deleted = [c.resource for c in plan.changes if c.removal is Removal.PRUNED]
    found = {
        "images": listing(dict.fromkeys(_images(summary.images)), max(most, 3)),
        "creates": named(created, most),
        "deletes": named(deleted, most),
        "restarts": named(summary.restarts, most),
        "new rights": listing(summary.rights, most),
        "new exposure": listing(summary.exposure, most),
    }
    return {topic: words for topic, words in found.items() if words}


def _tally(plan: Plan) -> str:
    is_refused = any(note.reason is Reason.VALUES_REFUSED for note in plan.not_checked)
    if is_refused and not plan.changes:
        return "changes not known, since the new chart does not render"
    return changes.tally(plan.changes)


def _on_merge(plan: Plan) -> str:
    start = plan.summary.start
    if start is None or not plan.changes:
        return ""
    return _STARTS.get(start, "no sync starts on merge, so sync it by hand")


def _on_revert(plan: Plan) -> str:
    if plan.rollback is None or not plan.changes:
        return ""
    words = {"safe": "is safe", "review": "needs care", "blocked": "is not safe"}
    return f"revert {words[plan.rollback.verdict]}"


def _unseen(plan: Plan) -> str:
    """What the verdict was reached without."""
    is_missing = any(finding.traits.is_caveat for finding in plan.findings)
    return "not all could be looked up" if is_missing else ""


def in_one_line(plan: Plan) -> str:
    words = (
        text if topic == "images" else f"{topic} {text}" for topic, text in topics(plan, 2).items()
    )
    return "; ".join(
        filter(None, [_tally(plan), *words, _on_merge(plan), _on_revert(plan), _unseen(plan)])
    )


def headline(plan: Plan) -> str:
    """What goes above the topics."""
    return "; ".join(filter(None, [_tally(plan), _on_merge(plan), _on_revert(plan), _unseen(plan)]))
