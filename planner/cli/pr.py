"""`planner pr`"""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from planner.cli import options
from planner.cli.output import emit, showing_progress
from planner.cli.reviews import conclude, emit_review

if TYPE_CHECKING:
    from planner.model.findings import Severity

_SUMMARY_BYTES = 2**20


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
@click.option("--html", "page", metavar="FILE", help="Also write the HTML report here.")
@options.shard
@options.repo_url
@options.settings
@options.report("markdown", "text", "json", "html")
def command(
    base: str,
    head: str,
    comment: bool,
    comment_key: str,
    page: str | None,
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
    from planner.discovery.pull_request import branch
    from planner.forges import forge
    from planner.load.options import Options
    from planner.report.review.comment import as_markdown
    from planner.system.workspace import Workspace
    from planner.workflows.pr import review

    with showing_progress(), Workspace() as workspace:
        result = review(branch.read(base, head, repo_url, workspace), Options(**given), shard)
    limit = forge.comment_limit(os.environ) - len(comment_key.encode()) - 64
    emit_review(result, form, output, limit, page)
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(summary).open("ab") as file:
            file.write(as_markdown(result, _SUMMARY_BYTES - file.tell()).encode(errors="replace"))
    if comment:
        from planner.forges import comments

        found, mark = forge.from_environment(os.environ), comments.marker(comment_key, result.shard)
        is_wanted = bool(result.entries) or result.verdict != "safe"
        said = comments.post(found, mark, as_markdown(result, limit, page), create=is_wanted)
        emit(f"{said}\n", err=True)
    conclude(result, fail_on)
