"""`planner rehearse`"""

import sys
from typing import Any

import click

from planner.cli import options
from planner.cli.output import emit, showing_progress


@click.command("rehearse")
@options.upgrade
@options.children
@click.option("--patched", is_flag=True, help="Replay the upgrade with the plan's patches.")
@click.option("--steps", is_flag=True, help="Run the plan's kubectl steps too, with its patches.")
@click.option("--unready", is_flag=True, help="As --steps, with no pod ready until the sync.")
@options.report("text", "markdown", "json")
def command(
    patched: bool,
    steps: bool,
    unready: bool,
    form: str,
    output: str | None,
    fail_on: str | None,
    **given: Any,
) -> None:
    """Replay an upgrade on a throw-away control plane, and compare it with the plan.

    Needs etcd, kube-apiserver, kube-controller-manager and kubectl on PATH. For --fail-on,
    whatever it observes, or a command that fails, is a blocker.
    """
    from planner.load.options import Options
    from planner.rehearsal.outcome import rehearse
    from planner.report import rehearsal
    from planner.report.as_json import dumps
    from planner.system.workspace import Workspace
    from planner.workflows.plan import planned

    with showing_progress(), Workspace() as workspace:
        made = planned(Options(**given), workspace)
        result = rehearse(made, patched, steps or unready, unready)
    if form == "json":
        emit(dumps(rehearsal.as_data(result)), output)
    elif form == "markdown":
        emit(rehearsal.as_markdown(result), output)
    else:
        emit(rehearsal.as_text(result), output)
    if fail_on and (result.observed or result.failed):
        sys.exit(1)
