"""The command line: parse, call, print. Each command imports its work only when it runs."""

import atexit
import gc
import os
import sys
from typing import Any

import click

from planner import __version__
from planner.cli import apply, completion, explain, plan, pr, rehearse
from planner.errors import PlannerError
from planner.text import one_line


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        """Exit code 1 is for `--fail-on` alone, so every failure is 2."""
        # A plan makes millions of small objects and no garbage worth looking for.
        gc.set_threshold(1_000_000)
        atexit.register(gc.freeze)
        try:
            return super().invoke(context)
        except PlannerError as error:
            cause = str(error)
        except KeyboardInterrupt:
            click.echo("planner: interrupted", err=True)
            sys.exit(130)
        except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
            raise
        except OSError as error:
            cause = f"{error.filename or 'system'}: {error.strerror or error}"
        except MemoryError:
            cause = "out of memory"
        except Exception as error:
            if os.environ.get("PLANNER_DEBUG"):
                raise
            # Its text could quote the input, and so a Secret.
            cause = (
                f"internal error ({type(error).__name__}). Set PLANNER_DEBUG=1 to see where, "
                "and report it"
            )
        click.echo(f"planner: {one_line(cause)}", err=True)
        sys.exit(2)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="planner", message="%(prog)s %(version)s")
def main() -> None:
    """Say what an Argo CD upgrade will break, and in what order to sync it.

    Exit codes: 0, done; 1, --fail-on was met; 2, an error.
    """


for _module in (plan, apply, rehearse, pr, explain, completion):
    main.add_command(_module.command)
