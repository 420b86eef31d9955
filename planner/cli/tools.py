"""`planner tools`"""

from pathlib import Path
from typing import Any

import click

from planner.cli import options
from planner.cli.output import emit


@click.command("tools")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@options.argocd_version
def command(folder: Path, **flags: Any) -> None:
    """Download the Helm of your Argo CD, and Kustomize, into FOLDER.

    It skips what is on PATH already. Afterwards, put FOLDER first on PATH.
    """
    from planner.workflows.tools import install

    for line in install(flags, folder):
        emit(f"{line}\n")
