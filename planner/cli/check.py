"""`planner check`"""

from typing import TYPE_CHECKING, Any

import click

from planner.cli import options
from planner.cli.output import showing_progress
from planner.cli.reviews import conclude, emit_review
from planner.common.errors import PlannerError

if TYPE_CHECKING:
    from planner.model.findings import Severity


@click.command("check")
@click.option(
    "--from-kube-version",
    metavar="1.N",
    help="Report only what an upgrade from this version to --kube-version breaks.",
)
@options.shard
@options.repo_url
@options.settings
@options.report("text", "markdown", "json", "html")
def command(
    from_kube_version: str | None,
    shard: tuple[int, int] | None,
    repo_url: tuple[str, ...],
    form: str,
    output: str | None,
    fail_on: "Severity | None",
    **given: Any,
) -> None:
    """Plan every Application of the checkout, as it stands.

    Exits 2 if one could not be planned.
    """
    from planner.discovery import work_tree
    from planner.load.options import Options, kube_minor_of
    from planner.system.workspace import Workspace
    from planner.workflows.check import check

    flags = Options(**given)
    if from_kube_version is not None:
        start = kube_minor_of(from_kube_version, "--from-kube-version")
        if flags.kube_minor is None or flags.kube_minor <= start:
            raise PlannerError("--from-kube-version needs a later --kube-version")
    with showing_progress(), Workspace() as workspace:
        result = check(work_tree.read(flags, repo_url, workspace), from_kube_version, shard)
    emit_review(result, form, output)
    conclude(result, fail_on)
