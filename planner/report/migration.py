"""What `migrate` did, what it leaves to the user, and what comes next."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from planner.model.arguments import Arguments
from planner.model.plan import ValueAction
from planner.model.values import Setting, key_name
from planner.report import terminal
from planner.report.document import Document
from planner.report.terminal import plain, section, wrapped


class Summary(NamedTuple):
    files: list[str]
    version: str | None
    written: tuple[ValueAction, ...]
    kept_defaults: list[Setting]
    notes: list[str]
    #: With these, a command sees the upgrade once the files are written. None if none can.
    arguments: Arguments | None
    dry_run: bool
    #: What `--also` named.
    also: Sequence[str]


def text(summary: Summary, document: Document) -> str:
    verb = "Would write" if summary.dry_run else "Wrote"
    done = [f"  version: {plain(summary.version)}"] if summary.version else []
    plan = document.plan
    done += terminal.value_lines(replace(plan, values=summary.written, unharmed_values=0))
    done += terminal.indented(
        f"{key_name(key)}: the old default" for key, _ in summary.kept_defaults
    )
    # Where no later command can see the old values, the other findings are told here too.
    tells_all = summary.arguments is None
    left = document.causes(
        lambda f: f.severity != "note" and (tells_all or not f.traits.about_objects)
    )
    lines = [line for one in left for line in terminal.cause_lines(one)]
    return terminal.joined(
        [
            [f"{verb} {plain(name)}" for name in summary.files] or ["Nothing to change."],
            done,
            [line for note in summary.notes for line in wrapped(note, "", 0)],
            section("Left for you", [*lines, *terminal.value_lines(plan)]),
            [terminal.headline(document), _next(summary, document, bool(left or plan.values))],
        ]
    )


def _next(summary: Summary, document: Document, has_work: bool) -> str:
    plan = document.plan
    if summary.dry_run and summary.files:
        return "Next: the same command without --dry-run"
    verb = "apply" if (plan.patches or plan.application_patch) and not has_work else "plan"
    if summary.arguments is None:
        if summary.files:
            when = "once that is mended" if has_work else "with the new version"
            return plain(f"Next: {shlex.join(['git', 'add', *summary.files])}, {when}")
        return f"Next: planner {verb}, with the same options"
    arguments = summary.arguments + Arguments.of(also=summary.also if verb == "apply" else ())
    return plain(f"Next: {shlex.join(arguments.command(verb))}")
