"""What `apply` did, and what it leaves to the user."""

from planner.common.text import count
from planner.report.document import Document
from planner.report.terminal import (
    cause_lines,
    indented,
    joined,
    plain,
    section,
    step_lines,
    wrapped,
)

_MOST_FILES = 20


def text(
    document: Document, files: list[str], notes: list[str], dry_run: bool, has_application: bool
) -> str:
    verb = "Would write" if dry_run else "Wrote"
    head = [f"{verb} {plain(name)}" for name in files[:_MOST_FILES]]
    if len(files) > _MOST_FILES:
        head.append(f"and {count(len(files) - _MOST_FILES, 'more file')}")
    left = document.causes(lambda finding: not finding.patched and finding.severity != "note")
    entries = [] if has_application else document.application_lines
    manual = [one for one in document.steps if one.step.manual]
    return joined(
        [
            head or ["Nothing to change."],
            [line for note in notes for line in wrapped(note, "", 0)],
            section("Edit the Application by hand, or give --application", indented(entries)),
            *(cause_lines(cause) for cause in left),
            section("Still to do by hand", step_lines(manual)),
        ]
    )
