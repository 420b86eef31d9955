"""`planner pr`"""

from typing import TYPE_CHECKING, Any

import click

from planner.cli import ending, options
from planner.cli.output import emit, showing_progress
from planner.report import formats

if TYPE_CHECKING:
    from planner.model.findings import Severity
    from planner.model.review import Shard


@click.command("pr")
@click.option(
    "--base", required=True, metavar="REF", help="The branch that the pull request goes into."
)
@click.option("--head", metavar="REF", help="[default: HEAD, with your uncommitted edits]")
@click.option("--comment", is_flag=True, help="Keep one comment up to date on GitHub or GitLab.")
@click.option(
    "--comment-key",
    default="plan",
    metavar="NAME",
    help="Tells apart the comments of several jobs.",
)
@click.option("--html", "page", metavar="FILE", help="Also write the HTML report here.")
@options.shard
@options.only
@options.repo_url
@options.settings
@options.report(["markdown", *formats.REVIEW])
def command(
    base: str,
    head: str | None,
    comment: bool,
    comment_key: str,
    page: str | None,
    shard: "Shard | None",
    only: tuple[str, ...],
    repo_url: tuple[str, ...],
    form: str,
    output: str | None,
    fail_on: "Severity | None",
    **flags: Any,
) -> None:
    """Plan every Application that a branch affects.

    Exits 2 if one could not be planned. A standing warning does not count for --fail-on.
    """
    from planner.workflows import pr
    from planner.workflows.options import Scope

    with showing_progress():
        result = pr.review(flags, base, head, Scope(only, repo_url, shard))
    fitting = {"limit": pr.comment_limit(comment_key), "page": page}
    emit(formats.written(result, formats.REVIEW, form, markdown=fitting), output)
    if page:
        emit(formats.written(result, formats.REVIEW, "html"), page)
    pr.add_to_job_summary(result)
    if comment:
        emit(f"{pr.comment(result, comment_key, page)}\n", err=True)
    ending.on_review(result, fail_on)
