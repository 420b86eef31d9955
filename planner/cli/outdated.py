"""`planner outdated`"""

from typing import Any

import click

from planner.cli import options
from planner.cli.output import emit, showing_progress
from planner.common.errors import PlannerError
from planner.report import formats


@click.command("outdated")
@click.option(
    "--plan",
    "plans",
    is_flag=True,
    help="Add the verdict for the newest version, and the furthest with no new warning.",
)
@options.only
@options.repo_url
@options.settings
@options.output(formats.OUTDATED)
def command(
    plans: bool,
    only: tuple[str, ...],
    repo_url: tuple[str, ...],
    form: str,
    output: str | None,
    **flags: Any,
) -> None:
    """List each Application's charts, tags and images, with their newest versions.

    Exits 2 if a chart's or a tag's versions could not be listed, or its newest was not planned.
    """
    from planner.workflows.options import Scope
    from planner.workflows.outdated import outdated

    with showing_progress():
        result = outdated(flags, Scope(only, repo_url), plans)
    emit(formats.written(result, formats.OUTDATED, form), output)
    if failed := dict.fromkeys(row.label for row in result.rows if row.error and not row.is_image):
        raise PlannerError(f"not listed, or not planned: {', '.join(failed)}")
