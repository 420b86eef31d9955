"""`planner init`"""

import click

from planner.cli import options
from planner.cli.output import emit, showing_progress


@click.command("init")
@click.option(
    "--forge",
    type=click.Choice(["github", "gitlab", "gitea", "forgejo"]),
    help="Whose CI job to write.  [default: that of the remote]",
)
@options.repo_url
@click.option("--dry-run", is_flag=True, help="Print the diff, and write nothing.")
def command(forge: str | None, repo_url: tuple[str, ...], dry_run: bool) -> None:
    """Write planner.yaml and the CI job for this repository.

    It adds to the files that exist, and changes nothing that is there.
    """
    from planner.report.setup import as_text
    from planner.workflows.init import init

    with showing_progress():
        setup, diff = init(forge, repo_url, dry_run)
    if dry_run:
        emit(diff)
    emit(as_text(setup, dry_run), err=dry_run)
