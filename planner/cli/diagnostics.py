"""`--debug` and `--timings`: what a run did, on standard error, and with no Secret in it."""

import re
import shlex
import traceback
from pathlib import Path

import click

from planner.cli.output import emit
from planner.common.groups import grouped
from planner.common.passwords import HIDDEN
from planner.common.text import count, one_line, shorten
from planner.common.trace import Program, Trace

_VALUE = re.compile(r"(?s)^(--set(?:-string)?=[^=]*=).*")


def remember(context: click.Context, option: click.Parameter, given: bool) -> None:
    """The flags are for the outermost command, which sees the run to its end."""
    if given:
        context.meta[f"planner.{option.name}"] = True


def report(context: click.Context, found: Trace, seconds: float) -> None:
    lines = []
    if context.meta.get("planner.debug"):
        lines += [f"ran {_described(program)}" for program in found.programs]
    if context.meta.get("planner.timings"):
        rows = dict(found.seconds)
        for name, runs in grouped(found.programs, lambda p: Path(p.command[0]).name).items():
            rows[f"{name}, {count(len(runs), 'run')}"] = sum(run.seconds for run in runs)
        lines += [f"{spent:7.2f} s  {name}" for name, spent in {**rows, "in all": seconds}.items()]
    emit("".join(f"{line}\n" for line in lines), err=True)


def show_traceback(context: click.Context, error: BaseException) -> None:
    """The lines of code alone: the text of an unexpected error could quote the input."""
    if context.meta.get("planner.debug"):
        frames = "".join(traceback.format_tb(error.__traceback__))
        emit(f"Traceback (most recent call last):\n{frames}{type(error).__name__}\n", err=True)


def _described(program: Program) -> str:
    """Without values, logins and a URL's query, and without Helm's many `--api-versions`."""
    words = [
        _VALUE.sub(rf"\1{HIDDEN}", re.sub(r"(?<=://)[^/@\s]+@|(?<=\w)\?\w+=\S*", "", word))
        for word in program.command
        if not word.startswith(("--api-versions=", "--helm-api-versions="))
    ]
    if words[1:2] == ["edit"]:  # Kustomize is given the Application's annotations.
        words = words[: words.index("--")]
    ending = "stopped" if program.exit_code is None else f"exit {program.exit_code}"
    return f"{shorten(one_line(shlex.join(words)), 600)} ({ending}, {program.seconds:.2f} s)"
