"""`planner check`"""

from typing import TYPE_CHECKING, Any

import click

from planner.cli import ending, options
from planner.cli.output import emit, showing_progress
from planner.report import formats

if TYPE_CHECKING:
    from planner.model.findings import Severity
    from planner.model.review import Shard


@click.command("check")
@click.option(
    "--from-kube-version",
    metavar="1.N",
    help="Report only what an upgrade from this version to --kube-version breaks.",
)
@options.shard
@options.only
@options.repo_url
@options.settings
@options.report(formats.REVIEW)
def command(
    from_kube_version: str | None,
    shard: "Shard | None",
    only: tuple[str, ...],
    repo_url: tuple[str, ...],
    form: str,
    output: str | None,
    fail_on: "Severity | None",
    **flags: Any,
) -> None:
    """Plan every Application of the checkout, as it stands.

    Exits 2 if one could not be planned.
    """
    from planner.workflows.check import check
    from planner.workflows.options import Scope

    with showing_progress():
        result = check(flags, from_kube_version, Scope(only, repo_url, shard))
    emit(formats.written(result, formats.REVIEW, form), output)
    ending.on_review(result, fail_on)
