"""A plan as text for a terminal. Colour is always added; the printer strips it where unwanted."""

import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import replace

from click import style

from planner.grouping import grouped
from planner.model.plan import UNUSED_ACCEPTANCE, Plan
from planner.report import summary
from planner.text import count, listing, one_line

COLOURS = {
    "blocker": "red",
    "blocked": "red",
    "warning": "yellow",
    "review": "yellow",
    "note": "blue",
    "safe": "green",
}
_WIDTH = 100
_MOST = 6
_ALL = 10**9


def plain(message: str) -> str:
    return one_line(message).replace("`", "")


def wrapped(message: str, first: str, rest: int) -> list[str]:
    """Names are never broken, so that they can be copied."""
    lines = textwrap.wrap(
        plain(message), _WIDTH - rest, break_long_words=False, break_on_hyphens=False
    )
    return [(" " * rest if number else first) + line for number, line in enumerate(lines)]


def text(plan: Plan, verbose: bool = False) -> str:
    verdict = style(plan.verdict, fg=COLOURS[plan.verdict], bold=True)
    found = f" ({summary.tally(plan.findings)})" if plan.findings else ""
    head = [
        f"{style(plain(plan.name), bold=True)} {plain(summary.versions(plan))}: {verdict}{found}",
        plain(summary.overview(plan)),
    ]
    if plan.hops:
        head.append(plain(f"Hops: {', '.join(plan.hops)}"))
    most = _ALL if verbose else _MOST
    stale = [note for note in plan.not_checked if note.startswith(UNUSED_ACCEPTANCE)]
    if summary.is_routine(plan) and not verbose:
        unseen = [note for note in plan.not_checked if note not in stale]
        urgent = [
            note
            for note in unseen[1:]
            if not note.startswith(("Objects outside", "Only the given", "No CRD"))
        ]
        more = (
            f" See --verbose for {count(len(unseen) - 1 - len(urgent), 'more limit')}."
            if len(unseen) > 1 + len(urgent)
            else ""
        )
        head += [style(plain(note) + more, dim=True) for note in unseen[:1]] + [
            plain(note) for note in (*urgent, *stale)
        ]
        blocks = [head, *_findings(plan, most)]
    else:
        blocks = [
            head,
            *_findings(plan, most),
            section("Steps", _steps(plan)),
            section("Patches", _patches(plan, most)),
            section(
                "Application",
                (
                    f"  {one_line(line)}"
                    for line in summary.application_lines(plan.application_edits)
                ),
            ),
            section(
                "Changes",
                (
                    f"  {line}"
                    for c in plan.changes
                    if verbose
                    for line in summary.change_lines(c, most)
                ),
            ),
            section(
                "Not checked",
                (line for note in plan.not_checked for line in wrapped(note, "  - ", 4)),
            ),
        ]
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def applied(
    plan: Plan, files: list[str], notes: list[str], dry_run: bool, has_application: bool
) -> str:
    """What `apply` did, and what it leaves to the user."""
    head = [f"{'Would write' if dry_run else 'Wrote'} {plain(name)}" for name in files[:20]]
    head += [f"and {count(len(files) - 20, 'more file')}"] * (len(files) > 20)
    rest = replace(
        plan,
        findings=tuple(f for f in plan.findings if not f.patched and f.severity != "note"),
    )
    entries = [] if has_application else summary.application_lines(plan.application_edits)
    blocks = [
        head or ["Nothing to change."],
        [line for note in notes for line in wrapped(note, "", 0)],
        section(
            "Edit the Application by hand, or give --application",
            (f"  {one_line(line)}" for line in entries),
        ),
        *_findings(rest, _MOST),
        section("Still to do by hand", _steps(plan, only_manual=True)),
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def section(title: str, lines: Iterable[str]) -> list[str]:
    body = list(lines)
    return [style(title, bold=True), *body] if body else []


def _findings(plan: Plan, most: int) -> Iterator[list[str]]:
    for cause in summary.causes(plan.findings):
        severity, indent = cause.first.severity, " " * 9
        lines = wrapped(cause.headline, style(f"{severity:<9}", fg=COLOURS[severity], bold=True), 9)
        lines[-1] += "  " + style(
            plain(f"[{', '.join([cause.first.rule, *cause.tags])}]"), dim=True
        )
        for detail in cause.details(most):
            lines += wrapped(detail, indent, 11 if len(cause.findings) > 1 else 9)
        yield lines + wrapped(("" if cause.first.accepted else "Fix: ") + cause.remedy, indent, 9)


def _steps(plan: Plan, only_manual: bool = False) -> Iterator[str]:
    listed = [(n, step) for n, step in enumerate(plan.steps, 1) if step.manual or not only_manual]
    width = max((len(step.stage) for _, step in listed), default=0) + 2
    for number, step in listed:
        yield from wrapped(step.title, f"{number:>3}  {step.stage:<{width}}", width + 5)
        yield from (
            " " * (width + 7) + style(one_line(command), fg="cyan") for command in step.commands
        )


def _patches(plan: Plan, most: int) -> Iterator[str]:
    for lines, alike in grouped(
        plan.patches, lambda patch: tuple(summary.patch_lines(patch))
    ).items():
        yield from wrapped(
            listing((summary.shown(patch.resource) for patch in alike), 4 * most), "  ", 2
        )
        yield from (f"    {style(one_line(line), fg='green')}" for line in lines)
        for reason in list(dict.fromkeys(patch.reason for patch in alike))[
            : 2 if most == _MOST else most
        ]:
            yield from (style(line, dim=True) for line in wrapped(reason, "    ", 4))
