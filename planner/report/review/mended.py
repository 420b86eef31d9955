"""What `upgrade` and `pr --fix` did, for a terminal, a comment and a commit's message."""

import textwrap
from collections.abc import Iterator

from planner.common.groups import grouped
from planner.common.text import code, count, listing, one_line
from planner.model.mended import Edited, Mended
from planner.model.plan import ValueAction
from planner.model.review import Review
from planner.model.values import key_name
from planner.report import markup, terminal
from planner.report.document import Document
from planner.report.review.groups import alike
from planner.report.review.titles import title_of_group

_MOST = 12
_APPLY = "`git apply --unidiff-zero` takes it, unless a secret in it is hidden."


def _value(action: ValueAction) -> str:
    key = code(key_name(action.key))
    if action.to and action.to != action.key:
        return f"{key} is now {code(key_name(action.to))}"
    verbs = {"remove": "removed", "reshape": "rewritten"}
    return f"{key} is {verbs.get(action.action, 'set')}"


def _sentence(edited: Edited) -> str:
    done = list(dict.fromkeys(map(_value, edited.values)))
    if edited.patches:
        names = listing((patch.resource.shown for patch in edited.patches), 4)
        done.append(f"{names} {'gets' if len(edited.patches) == 1 else 'get'} sync annotations")
    if edited.has_sync_settings:
        done.append("the Application gets other sync settings")
    more = [f"and {count(len(done) - _MOST, 'more edit')}"] if len(done) > _MOST else []
    return "; ".join([*done[:_MOST], *more])


def edits(mended: Mended) -> list[str]:
    return [
        f"{listing(code(one.application) for one in own)}: {sentence}."
        for sentence, own in grouped(mended.edited, _sentence).items()
        if sentence
    ]


def headline(mended: Mended) -> str:
    names = listing(map(code, mended.files), 8)
    if not mended.files:
        return "Nothing to change."
    if mended.withheld:
        return f"Would write {names}, but {mended.withheld}."
    return f"Wrote {names}" + (f" in commit {code(mended.commit[:8])}." if mended.commit else ".")


def as_text(mended: Mended) -> str:
    diff = [one_line(line) for line in mended.diff.splitlines()] if mended.shows_diff else []
    lines = [*terminal.wrapped(headline(mended), "", 2), *terminal.bullets(edits(mended))]
    notes = [line for note in mended.notes for line in terminal.wrapped(note, "", 2)]
    return terminal.joined([diff, lines, notes])


def as_markdown(mended: Mended, with_diff: bool) -> Iterator[str]:
    if mended.files:
        yield f"🔧 {markup.inline(headline(mended))}"
    said = (*edits(mended), *mended.notes, *mended.then)
    yield "\n".join(f"- {markup.inline(line)}" for line in said)
    if mended.diff and mended.shows_diff and with_diff:
        yield markup.folded("The patch", [markup.fenced(mended.diff.splitlines(), "diff"), _APPLY])


def commit_message(review: Review) -> str:
    """With the verdict, what is left, and the steps that Argo CD does not take."""
    assert review.mended is not None
    plans = [(entry.label, entry.plan) for entry in review.entries if entry.plan]
    by_version = grouped(plans, lambda pair: pair[1].to).items()
    goals = (f"{listing((label for label, _ in own), 3)} to {to}" for to, own in by_version)
    blocks = [[one_line(f"Upgrade {listing(goals, 2)}")], _bullets(edits(review.mended))]
    for group in alike(review.entries):
        if plan := group[0].plan:
            document = Document(plan, group[0].gate)
            left = (
                f"{cause.first.severity}: {cause.headline}"
                for own in document.counting
                for cause in own.parts
            )
            blocks.append([terminal.plain(title_of_group(group)), *_bullets(list(left))])
            blocks.append(list(_manual_steps(document)))
    return terminal.joined([*blocks, _bullets(list(review.mended.then))])


def fix_message(mended: Mended) -> str:
    names = listing(dict.fromkeys(one.application for one in mended.edited if _sentence(one)), 3)
    return terminal.joined(
        [[one_line(f"Mend {names} for the new version")], _bullets(edits(mended))]
    )


def _manual_steps(document: Document) -> Iterator[str]:
    manual = [one for one in document.shown_steps if one.step.manual]
    yield from ["Manual steps:"] if manual else ()
    for _, step, commands in manual:
        yield from _bullets([f"{step.label}: {step.title}"])
        yield from (f"    {one_line(command)}" for command in commands)


def _bullets(messages: list[str]) -> list[str]:
    wrapper = textwrap.TextWrapper(72, "- ", "  ", break_long_words=False, break_on_hyphens=False)
    return [line for message in messages for line in wrapper.wrap(one_line(message))]
