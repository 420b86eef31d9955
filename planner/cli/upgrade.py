"""`planner upgrade`"""

from typing import TYPE_CHECKING, Any

import click

from planner.cli import ending, options
from planner.cli.output import emit, showing_progress
from planner.report import formats

if TYPE_CHECKING:
    from planner.model.findings import Severity


@click.command("upgrade")
@click.argument(
    "names", metavar="NAME[@CLUSTER]...", nargs=-1, required=True, shell_complete=options.names
)
@click.option(
    "--to",
    default="latest",
    show_default=True,
    metavar="VERSION",
    help="A version, `latest`, or `safe`: the newest with no new warning.",
)
@click.option(
    "--chart",
    metavar="NAME",
    help="Which chart, image or pinned release, as `outdated` names it. It may be a glob.",
)
@click.option(
    "--base", default="HEAD", show_default=True, metavar="REF", help="What the cluster runs."
)
@options.wrap
@click.option("--commit", is_flag=True, help="Commit it, with the verdict and the manual steps.")
@click.option("--dry-run", is_flag=True, help="Write nothing.")
@options.settings
@options.report(name for name in formats.REVIEW if name != "sarif")
def command(form: str, output: str | None, fail_on: "Severity | None", **flags: Any) -> None:
    """Set the new version, move your values, write the patches, and say what is left.

    It writes all of that or nothing. A name may be a glob, such as `*@staging`.
    """
    from planner.workflows.upgrade import Wanted, upgrade

    wanted = Wanted(*(flags.pop(name) for name in Wanted._fields))
    emit("", output)  # A report that cannot be written stops it before any file changes.
    with showing_progress():
        result = upgrade(flags, wanted)
    emit(formats.written(result, formats.REVIEW, form), output)
    ending.on_review(result, fail_on)
