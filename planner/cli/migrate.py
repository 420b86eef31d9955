"""`planner migrate`"""

from typing import TYPE_CHECKING, Any

import click

from planner.cli import ending, options
from planner.cli.output import showing_progress

if TYPE_CHECKING:
    from planner.model.findings import Severity


@click.command("migrate")
@options.upgrade
@options.also
@click.option("--dry-run", is_flag=True, help="Print the diff, and write nothing.")
@click.option(
    "--keep-defaults", is_flag=True, help="Also set each changed default to its old value."
)
@options.report_on_edits
def command(
    also: tuple[str, ...],
    dry_run: bool,
    keep_defaults: bool,
    form: str,
    output: str | None,
    fail_on: "Severity | None",
    **flags: Any,
) -> None:
    """Set the new version, and rewrite your Helm values for it.

    It writes only what a render proves, and lists the rest. Formats other than text report the plan
    with the values migrated.
    """
    from planner.workflows.migrate import migrate

    with showing_progress():
        edits = migrate(flags, also, keep_defaults, dry_run)
    ending.write(edits, dry_run, form, output)
    ending.on_plans(edits.plans, fail_on)
