"""`planner pr`"""

import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from planner.cli import options
from planner.cli.output import emit, showing_progress
from planner.errors import PlannerError

if TYPE_CHECKING:
    from planner.model.findings import Severity

_SUMMARY_BYTES = 2**20


def _shard(
    _context: click.Context, _parameter: click.Parameter, text: str | None
) -> tuple[int, int] | None:
    if text is None:
        return None
    found = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise click.BadParameter("expected K/N, with K from 1 to N")
    return int(found[1]), int(found[2])


@click.command("pr")
@click.option(
    "--base", required=True, metavar="REF", help="The branch that the pull request goes into."
)
@click.option("--head", default="HEAD", show_default=True, metavar="REF")
@click.option("--comment", is_flag=True, help="Keep one comment up to date on GitHub or GitLab.")
@click.option(
    "--comment-key",
    default="plan",
    metavar="NAME",
    help="Tells apart the comments of several jobs.",
)
@click.option(
    "--shard", metavar="K/N", callback=_shard, help="Plan one part of the affected Applications."
)
@click.option(
    "--repo-url",
    multiple=True,
    metavar="URL",
    help="A repoURL that means this repository, beside its remotes.",
)
@options.settings
@options.report("markdown", "text", "json")
def command(
    base: str,
    head: str,
    comment: bool,
    comment_key: str,
    shard: tuple[int, int] | None,
    repo_url: tuple[str, ...],
    form: str,
    output: str | None,
    fail_on: "Severity | None",
    **given: Any,
) -> None:
    """Plan every Application that a branch affects.

    Exits 2 if one could not be planned. A standing warning does not count for --fail-on.
    """
    from planner.load.options import Options
    from planner.pr import branch, forges
    from planner.pr import comment as views
    from planner.pr.reviewing import review
    from planner.report.as_json import dumps
    from planner.sources.workspace import Workspace

    with showing_progress(), Workspace() as workspace:
        result = review(branch.read(base, head, repo_url, workspace), Options(**given), shard)
    fitted = views.as_markdown(
        result, forges.comment_limit(os.environ) - len(comment_key.encode()) - 64
    )
    if form == "json":
        emit(dumps(views.as_data(result)), output)
    else:
        emit(fitted if form == "markdown" else views.as_text(result), output)
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(summary).open("ab") as file:
            file.write(
                views.as_markdown(result, _SUMMARY_BYTES - file.tell()).encode(errors="replace")
            )
    if comment:
        from planner.pr import posting

        forge, mark = forges.from_environment(os.environ), posting.marker(comment_key, result.shard)
        emit(posting.post(forge, mark, fitted, create=bool(result.entries)) + "\n", err=True)
    if result.incomplete:
        names = ", ".join(entry.application for entry in result.entries if entry.error)
        raise PlannerError(f"not planned, or not rendered: {names}")
    if fail_on and result.fails(fail_on):
        sys.exit(1)
