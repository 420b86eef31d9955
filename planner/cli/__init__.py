"""The command line: parse, call, print. Each command imports its work only when it runs."""

import atexit
import gc
import os
import sys
import time
from importlib import import_module
from typing import Any, NoReturn

import click

from planner.cli import diagnostics
from planner.cli.output import discard, emit
from planner.common import trace
from planner.common.errors import PlannerError
from planner.common.own_version import VERSION
from planner.common.text import one_line
from planner.system import signals

#: Each has a file of its name here.
_COMMANDS = (
    "apply",
    "check",
    "completion",
    "explain",
    "init",
    "migrate",
    "outdated",
    "plan",
    "pr",
    "rehearse",
    "tools",
    "upgrade",
)


def _exit_on_closed_pipe() -> NoReturn:
    """As a shell reports SIGPIPE. Click would exit 1."""
    discard(sys.stdout)
    sys.exit(141)


class _Commands(click.Group):
    def list_commands(self, context: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        """A command is loaded when it is asked for. To suggest one, Click needs them all."""
        for wanted in [name] if name in _COMMANDS else _COMMANDS:
            self.add_command(import_module(f"planner.cli.{wanted}").command)
        return self.commands.get(name)

    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(context, args)
        except BrokenPipeError:
            _exit_on_closed_pipe()

    def invoke(self, context: click.Context) -> Any:
        """Exit code 1 is for `--fail-on` alone, so every failure is 2."""
        # A plan makes millions of small objects and no garbage worth looking for.
        gc.set_threshold(1_000_000)
        atexit.register(gc.freeze)
        started = time.perf_counter()
        with trace.recording() as recorded:
            try:
                with signals.stopping_on_signals():
                    return super().invoke(context)
            except signals.Stopped as stop:
                message, exit_code = "interrupted", 128 + stop.signal
            except BrokenPipeError:
                _exit_on_closed_pipe()
            except (click.ClickException, click.exceptions.Exit):
                raise
            except Exception as error:
                diagnostics.show_traceback(context, error)
                message, exit_code = _cause(error), 2
            finally:
                diagnostics.report(context, recorded, time.perf_counter() - started)
        emit(f"planner: {one_line(message)}\n", err=True)
        sys.exit(exit_code)


def _cause(error: Exception) -> str:
    if isinstance(error, PlannerError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename or 'system'}: {error.strerror or error}"
    if isinstance(error, MemoryError):
        return "out of memory"
    if os.environ.get("PLANNER_DEBUG"):
        raise error
    # Its text could quote the input, and so a Secret.
    return f"internal error ({type(error).__name__}). Add --debug to see where, and report it"


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(VERSION, prog_name="planner", message="%(prog)s %(version)s")
def main() -> None:
    """Say what an Argo CD upgrade will break, and in what order to sync it.

    Exit codes: 0, done; 1, --fail-on was met; 2, an error.
    """
