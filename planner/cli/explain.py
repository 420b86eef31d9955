"""`planner explain`"""

import click

from planner.cli.output import emit
from planner.common.errors import PlannerError


def _names(_context: click.Context, _parameter: click.Parameter, start: str) -> list[str]:
    from planner.rules.registry import all_rules

    return [name for name in all_rules() if name.startswith(start)]


@click.command("explain")
@click.argument("name", metavar="[RULE]", required=False, shell_complete=_names)
def command(name: str | None) -> None:
    """Say what a rule finds and how to fix it, with an example. Without one, list the rules."""
    from difflib import get_close_matches

    from planner.report import manual
    from planner.rules.registry import all_rules

    rules = all_rules()
    if name is not None and name not in rules:
        hint = "".join(f" Did you mean {close}?" for close in get_close_matches(name, rules, 1))
        raise PlannerError(f"there is no rule {name!r}.{hint} `planner explain` lists them")
    emit(manual.page(rules[name]).removeprefix("# ") if name else manual.index())
