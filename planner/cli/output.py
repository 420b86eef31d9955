"""Printing reports, and showing progress on a terminal."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import click

from planner.common import progress
from planner.common.errors import PlannerError
from planner.common.text import one_line


def emit(report: str, output: str | None = None, err: bool = False) -> None:
    """Always UTF-8, and in colour only on a terminal."""
    stream = sys.stderr if err else sys.stdout
    to_file = output not in (None, "-")
    coloured = (
        not to_file
        and stream.isatty()
        and not os.environ.get("NO_COLOR")
        and os.environ.get("TERM") != "dumb"
    )
    data = (report if coloured or "\x1b" not in report else click.unstyle(report)).encode(
        errors="replace"
    )
    if not to_file:
        try:
            click.echo(data, nl=False, err=err)
        except BrokenPipeError:
            discard(stream)  # The reader has seen enough. The work and the exit code still count.
        return
    try:
        Path(str(output)).write_bytes(data)
    except OSError as error:
        raise PlannerError(f"{output}: cannot be written: {error.strerror}") from None


def discard(stream: TextIO) -> None:
    """Sends the rest of a stream nowhere, so that closing it does not fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def showing_progress() -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.text import Text

    with (
        Console(stderr=True).status("Reading") as status,
        progress.listening(lambda activity: status.update(Text(one_line(activity)))),
    ):
        yield
