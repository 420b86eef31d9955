"""A Review as text, HTML and JSON."""

from dataclasses import replace

from planner.common.text import count
from planner.model.gaps import Gap
from planner.model.mended import Mended
from planner.model.review import Entry, Review
from planner.report import published, terminal
from planner.report.as_json import dumps, plan_data
from planner.report.document import Document
from planner.report.review import gaps, mended, rollouts
from planner.report.review.groups import alike, shared_plan
from planner.report.review.overview import overview
from planner.report.review.titles import (
    Group,
    caveats,
    messages,
    remarks,
    title_of_group,
    title_of_review,
    true_of_all,
    when_empty,
    why,
    without_notes,
)

_FOR_MORE = "--format html"


def _text_of(group: Group) -> str:
    plan, names = group[0].plan, ", ".join(entry.label for entry in group)
    if plan is None:
        return terminal.plain(f"{names}: not planned. {group[0].error}") + "\n"
    if group[0].status != "present":
        named = replace(shared_plan(group, plan), name=names)
        return terminal.text(Document(named, group[0].gate), for_more=_FOR_MORE)
    shown = tuple(f for f in plan.findings if group[0].gate.counts(f) or not f.only_at_install)
    if shown or plan.changes:
        document = Document(replace(plan, name=names, findings=shown), group[0].gate)
        text = terminal.text(document, for_more=_FOR_MORE)
    else:
        lines = [terminal.plain(f"{names}: safe"), *terminal.bullets(caveats(group[0]))]
        text = terminal.joined([lines])
    if folded_away := len(plan.findings) - len(shown):
        what = count(folded_away, "warning")
        text += f"  {what} on an empty cluster only; see --format markdown\n"
    return text


def _overview(groups: list[Group]) -> list[str]:
    if not (found := overview(groups)):
        return []
    lines = [terminal.in_one_line(*cause) for cause in found.causes]
    lines += [f"{'':<9}{found.left_out}"] if found.left_out else []
    return [terminal.joined([[*lines, *terminal.next_lines(found.next)]])]


def as_text(review: Review) -> str:
    shared = [] if review.is_of_checkout else true_of_all(review)
    groups = alike(without_notes(review, shared).entries)
    blocks = [*_overview(groups), *map(_text_of, groups)]
    notes = [terminal.plain(message) + "\n" for message in (*messages(review), *remarks(review))]
    for rollout in review.rollouts:
        lines = terminal.table(rollouts.HEAD, rollouts.rows(rollout, review))
        notes.append(
            terminal.joined(
                [
                    terminal.section(
                        terminal.plain(rollouts.title(rollout)), terminal.indented(lines)
                    )
                ]
            )
        )
    if shared:
        lines = terminal.bullets(note.message for note in shared)
        notes.append(terminal.joined([terminal.section("Not checked, in every plan", lines)]))
    end = f"{title_of_review(review)}\n" if blocks else ""
    if not review.is_of_checkout:
        end += f"Verdict: {review.verdict}\n"
    if len(blocks) > 1 or any(entry.newly_accepted for entry in review.entries):
        blocks.insert(0, f"{title_of_review(review)}\n")
    if done := review.mended:
        then = (terminal.plain(f"Next: {line}") + "\n" for line in done.then)
        parts = [mended.as_text(done), *blocks, *notes, end if blocks else "", *then]
    else:
        parts = [*(blocks or [f"{when_empty(review)}\n"]), *notes, end]
    return "\n".join(filter(None, parts))


def as_page(review: Review) -> str:
    from planner.report import as_html

    shared = true_of_all(review)
    sections = [
        as_html.Section(
            title_of_group(group).replace(f": {group[0].verdict}", ""),
            group[0].verdict,
            Document(shared_plan(group, plan, len(group)), group[0].gate)
            if (plan := group[0].plan)
            else None,
            group[0].error,
            [entry.label for entry in group],
        )
        for group in alike(without_notes(review, shared).entries, in_full=True)
    ]
    tables = {
        rollouts.title(one): [rollouts.HEAD, *rollouts.rows(one, review)] for one in review.rollouts
    }
    title = title_of_review(review) if sections else when_empty(review)
    notes = [*messages(review), *remarks(review)]
    if done := review.mended:
        notes += [mended.headline(done), *mended.edits(done), *done.notes, *done.then]
    limits = [note.message for note in shared]
    first = found.next if (found := overview(alike(review.entries))) else None
    return as_html.page(title, review.verdict, sections, why(review), notes, tables, limits, first)


def _at_install(entry: Entry) -> list[published.Finding]:
    found = entry.plan.findings if entry.plan else ()
    return [published.finding(finding) for finding in found if finding.only_at_install]


def _gap(gap: Gap) -> dict[str, object]:
    scope = {"files": sorted({*gap.own_files, *gap.hidden_files}), "applications": gap.applications}
    return {
        "reason": gap.reason.value,
        "scope": scope,
        "counts": gap.counts,
        "name": gap.name,
        "message": gaps.headline(gap),
    }


def _edits(done: Mended) -> dict[str, object]:
    return {
        "files": done.files,
        "diff": done.diff,
        "commit": done.commit or None,
        "withheld": done.withheld or None,
        "notes": [*mended.edits(done), *done.notes, *done.then],
    }


def as_json(review: Review) -> str:
    return dumps(
        verdict=review.verdict,
        shard=review.shard and str(review.shard),
        applications=[
            {
                "application": entry.application,
                "environment": entry.environment or None,
                "home": entry.home,
                "status": entry.status,
                "plan": plan_data(Document(entry.plan)) if entry.plan else None,
                "error": entry.error,
                "newly_accepted": [published.finding(found) for found in entry.newly_accepted],
                "verdict": entry.verdict,
                **({"on_empty_cluster": _at_install(entry)} if review.is_of_checkout else {}),
            }
            for entry in review.entries
        ],
        not_checked=messages(review),
        unread_files=list(review.unread_files),
        gaps=list(map(_gap, review.gaps)),
        uncommitted=review.uncommitted,
        edits=review.mended and _edits(review.mended),
        environments=[
            {"chart": one.chart, **place._asdict(), "since": place.since or None}
            for one in review.rollouts
            for place in one.places
        ],
    )
