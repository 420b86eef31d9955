"""`planner completion`"""

import click
from click.shell_completion import get_completion_class


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script for shell completion: eval "$(planner completion bash)"."""
    if completer := get_completion_class(shell):
        click.echo(
            completer(context.find_root().command, {}, "planner", "_PLANNER_COMPLETE").source()
        )
