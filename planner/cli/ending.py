"""How the commands end: what they write, and their exit code."""

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from planner.cli.output import emit
from planner.common.errors import PlannerError
from planner.report import formats

if TYPE_CHECKING:
    from planner.model.findings import Severity
    from planner.model.plan import Plan
    from planner.model.review import Review
    from planner.workflows.writing import Edits


def on_plans(plans: Iterable["Plan"], fail_on: "Severity | None") -> None:
    from planner.model.verdict import Gate

    if fail_on and any(Gate.PLAN.fails(plan.findings, fail_on) for plan in plans):
        sys.exit(1)


def on_review(result: "Review", fail_on: "Severity | None") -> None:
    if names := [entry.label for entry in result.entries if entry.error]:
        raise PlannerError(f"not planned, or not rendered: {', '.join(names)}")
    if fail_on and result.fails(fail_on):
        sys.exit(1)


def write(edits: "Edits", dry_run: bool, form: str, output: str | None) -> None:
    from planner.report.document import Document

    emit("", output)  # A report that cannot be written stops it before any file changes.
    if dry_run:
        emit(edits.diff)
    else:
        edits.changes.write()
        if edits.stream is not None:
            click.echo(edits.stream, nl=False)
    plan = Document(edits.plans[0])
    report = edits.text if form == "text" else formats.written(plan, formats.PLAN, form)
    emit(report, output, err=dry_run or edits.stream is not None)
