"""What every format says of a Review: its titles, and its notes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from planner.common.text import code, count, listing
from planner.model.not_checked import NotChecked, Reason
from planner.model.plan import Plan
from planner.model.review import VERDICTS, Entry, Review
from planner.report.causes import tally
from planner.report.document import Document
from planner.report.review import gaps

_MOST_FILES, _MOST_LOOK_UPS = 30, 2
#: These tell of the run or of the whole fleet, so most plans have them.
_COMMON = (
    Reason.ASSUMED,
    Reason.CLUSTER_NOT_READ,
    Reason.NO_CRD,
    Reason.NOT_LOOKED_UP,
    Reason.NO_SECOND_RENDER,
    Reason.OTHER_HELM_VERSION,
    Reason.SYNCED_BY_HAND,
)
_BECAUSE = {
    "not planned": ("not planned", "could not be rendered", "could not be rendered"),
    "blocked": ("blocked", "has a blocker", "have blockers"),
    "review": ("for you to review", "has a warning", "have warnings"),
}
Group = list[Entry]


def _accepted(entries: Sequence[Entry]) -> str:
    number = sum(len(entry.newly_accepted) for entry in entries)
    return f"{count(number, 'finding')} newly accepted by this branch" if number else ""


def title_of_group(group: Group) -> str:
    entry, plan = group[0], group[0].plan
    title = listing((code(member.label) for member in group), 8 if len(group) < 10 else 3)
    if plan is None:
        return f"{title}: not planned"
    if entry.status == "removed":
        title += " removed"
    elif entry.status == "added":
        title += f" added at {code(plan.to)}"
    elif plan.from_ != plan.to:
        title += f" {Document(plan).versions}"
    if entry.status == "renamed":
        title += ", renamed"
    counted = tally(Document(plan, entry.gate).causes(entry.gate.counts))
    found = ", ".join(filter(None, [counted, _accepted(group[:1])]))
    return f"{title}: {entry.verdict} ({found})" if found else f"{title}: {entry.verdict}"


def caveats(entry: Entry) -> list[str]:
    """What was not checked of this Application in particular."""
    notes = entry.plan.not_checked if entry.plan else ()
    found = [note.message for note in notes if note.reason not in _COMMON]
    failed = (f for f in (entry.plan.findings if entry.plan else ()) if f.traits.is_caveat)
    found += list(dict.fromkeys(finding.hazard.evidence for finding in failed))[:_MOST_LOOK_UPS]
    return [f"Not checked: {message}" for message in found]


def true_of_all(review: Review) -> list[NotChecked]:
    """What every plan has under "Not checked", if there are several. It is said once."""
    notes = [entry.plan.not_checked for entry in review.entries if entry.plan]
    usual = (note for note in notes[0] if note.reason in _COMMON) if notes[1:] else ()
    return [note for note in usual if all(note in own for own in notes)]


def without_notes(review: Review, notes: list[NotChecked]) -> Review:
    def without(plan: Plan) -> Plan:
        return replace(plan, not_checked=tuple(n for n in plan.not_checked if n not in notes))

    entries = (replace(entry, plan=entry.plan and without(entry.plan)) for entry in review.entries)
    return replace(review, entries=tuple(entries)) if notes else review


def why(review: Review) -> str:
    """The reason for its verdict."""
    if review.verdict == "safe":
        return "It is safe, since no Application has a blocker or a warning that counts."
    reasons = {}
    for verdict, (_, one, many) in _BECAUSE.items():
        if names := [code(entry.label) for entry in review.entries if entry.verdict == verdict]:
            reasons[verdict] = f"{listing(names, 3)} {many if names[1:] else one}"
    reason = reasons.pop(review.verdict, "not all of the change could be read")
    also = f" Also, {'; '.join(reasons.values())}." if reasons else ""
    return f"It is {_BECAUSE[review.verdict][0]}, since {reason}.{also}"


def when_empty(review: Review) -> str:
    if review.shard:
        which = "Application" if review.is_of_checkout else "affected Application"
        return f"No {which} falls to shard {review.shard}."
    if review.is_of_checkout:
        return "No Application could be read."
    if review.unread_files or any(gap.counts for gap in review.gaps):
        return "This pull request affects no Application that could be read."
    return "This pull request affects no Application."


def _summary(review: Review) -> str:
    numbers = Counter(entry.verdict for entry in review.entries)
    counted = [f"{numbers[name]} {name}" for name in VERDICTS if numbers[name]]
    unread = count(len(review.unread_files), "file") if review.unread_files else ""
    more = [unread and f"{unread} not planned", review.is_blind and "not all could be read"]
    return ", ".join(part for part in (*counted, _accepted(review.entries), *more) if part)


def title_of_review(review: Review) -> str:
    what = "Upgrade plan"
    if review.is_of_checkout:
        what = f"Check of {count(len(review.entries), 'Application')}"
    return f"{what}{shard_suffix(review)}: {_summary(review)}"


def messages(review: Review) -> list[str]:
    """What may keep the result from being whole."""
    found = [note.message for note in review.not_checked]
    found += gaps.messages(review.gaps, [entry.error for entry in review.entries if entry.error])
    if review.unread_files:
        found.append(
            f"No known Application reads {listing(map(code, review.unread_files), _MOST_FILES)}. "
            "If they make Applications, name them under `roots` in planner.yaml. Otherwise "
            "plan them with `planner plan`, or exempt them under `ignore`."
        )
    return found


def remarks(review: Review) -> list[str]:
    """What does not bear on the verdict."""
    edits = listing(map(code, review.uncommitted))
    notes = (note for entry in review.entries if entry.plan for note in entry.plan.not_checked)
    found = [
        edits and f"This includes your uncommitted edits of {edits}.",
        gaps.others(review.gaps),
        *(note.message for note in notes if note.reason is Reason.OTHER_HELM_VERSION),
    ]
    return list(dict.fromkeys(filter(None, found)))


def shard_suffix(review: Review) -> str:
    return f" (shard {review.shard})" if review.shard else ""
