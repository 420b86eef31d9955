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
    "--base",
    metavar="REF",
    help="The branch that the pull request goes into.  [default: the one that CI names]",
)
@click.option("--head", metavar="REF", help="[default: HEAD, with your uncommitted edits]")
@click.option("--comment", is_flag=True, help="Keep one comment up to date on the pull request.")
@click.option("--fix", is_flag=True, help="Commit the proven edits to the branch.")
@click.option("--push", is_flag=True, help="With --fix: push that commit, without force.")
@click.option(
    "--comment-key",
    default="plan",
    metavar="NAME",
    help="Tells apart the comments of several jobs.",
)
@click.option("--html", "page", metavar="FILE", help="Also write the HTML report here.")
@click.option("--verdict", metavar="FILE", help="Add the line `verdict=…` to this file.")
@options.shard
@options.only
@options.repo_url
@options.settings
@options.report(["markdown", *formats.REVIEW])
def command(
    base: str | None,
    head: str | None,
    fix: bool,
    push: bool,
    verdict: str | None,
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

    if push and not fix:
        raise click.UsageError("--push needs --fix")
    if fix and shard:
        raise click.UsageError("--fix makes one commit, so it cannot be shared among shards")
    with showing_progress():
        base, head = pr.sides_for(base, head, fix)
        result = pr.review(flags, base, head, Scope(only, repo_url, shard), fix, push)
    fitting = {"limit": pr.comment_limit(comment_key), "page": page}
    emit(formats.written(result, formats.REVIEW, form, markdown=fitting), output)
    if page:
        emit(formats.written(result, formats.REVIEW, "html"), page)
    emit(pr.tell_the_job(result, verdict), err=True)
    if comment:
        emit(f"{pr.comment(result, comment_key, page)}\n", err=True)
    ending.on_review(result, fail_on)
