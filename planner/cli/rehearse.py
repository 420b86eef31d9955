"""`planner rehearse`"""

import sys
from typing import Any

import click

from planner.cli import options
from planner.cli.output import emit, showing_progress
from planner.report import formats


@click.command("rehearse")
@options.upgrade
@options.children
@click.option("--argocd", is_flag=True, help="Let a real Argo CD do the sync.")
@click.option("--patched", is_flag=True, help="Try the upgrade with the plan's patches.")
@click.option(
    "--steps", is_flag=True, help="Run the plan's kubectl steps too, with its patches and --argocd."
)
@click.option("--unready", is_flag=True, help="As --steps, with no pod ready until the sync.")
@click.option("--merged", is_flag=True, help="As --steps, after Argo CD has tried the upgrade.")
@options.report(formats.REHEARSAL)
def command(
    argocd: bool,
    patched: bool,
    steps: bool,
    unready: bool,
    merged: bool,
    form: str,
    output: str | None,
    fail_on: str | None,
    **flags: Any,
) -> None:
    """Try an upgrade on a throw-away control plane, and compare it with the plan.

    Needs etcd, kube-apiserver, kube-controller-manager and kubectl on PATH; with --argocd or
    --steps, argocd and redis-server too. For --fail-on, whatever it observes, or a command that
    fails, is a blocker.
    """
    from planner.rehearsal.outcome import Manner
    from planner.workflows.rehearse import rehearse

    with showing_progress():
        result = rehearse(
            flags, Manner(patched, argocd, steps or unready or merged, unready, merged)
        )
    emit(formats.written(result, formats.REHEARSAL, form), output)
    if fail_on and (result.observed or result.failed):
        sys.exit(1)
