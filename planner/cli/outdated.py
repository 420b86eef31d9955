"""`planner outdated`"""

from typing import Any

import click

from planner.cli import options
from planner.cli.output import emit, showing_progress
from planner.common.errors import PlannerError


@click.command("outdated")
@click.option(
    "--plan",
    "plans",
    is_flag=True,
    help="Add the verdict for the newest version, and the furthest with no new warning.",
)
@options.repo_url
@options.settings
@options.output("text", "markdown", "json")
def command(
    plans: bool, repo_url: tuple[str, ...], form: str, output: str | None, **given: Any
) -> None:
    """List each Application's charts and tags, with their newest versions.

    Exits 2 if the versions of one could not be listed, or its newest could not be planned.
    """
    from planner.discovery import work_tree
    from planner.load.options import Options
    from planner.report import outdated as views
    from planner.report.as_json import dumps
    from planner.system.workspace import Workspace
    from planner.workflows.outdated import outdated

    with showing_progress(), Workspace() as workspace:
        tree = work_tree.read(Options(**given), repo_url, workspace)
        rows, notes = outdated(tree, plans), tree.not_checked()
    if form == "json":
        emit(dumps(views.as_data(rows, notes, plans)), output)
    elif form == "markdown":
        emit(views.as_markdown(rows, notes, plans), output)
    else:
        emit(views.as_text(rows, notes, plans), output)
    if failed := dict.fromkeys(row.application for row in rows if row.error):
        raise PlannerError(f"not listed, or not planned: {', '.join(failed)}")
