"""What a rule is, and the table of them all."""

import pkgutil
from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from inspect import cleandoc
from pathlib import Path
from typing import Any

from planner.analysis.analysis import Analysis
from planner.common.records import record
from planner.model.findings import Hazard, Traits

Check = Callable[[Analysis], Iterable[Hazard]]
#: From the rule's hazards in an upgrade, what that upgrade does for good.
OnRevert = Callable[[Analysis, list[Hazard]], Iterable[Hazard]]


@record
class Rule:
    id: str
    check: Check
    #: Among findings of one severity, and among their steps, the lowest comes first.
    rank: int
    traits: Traits
    on_revert: OnRevert | None

    @property
    def explanation(self) -> str:
        """Markdown: a sentence on what it finds, then why that matters and how to fix it."""
        return cleandoc(self.check.__doc__ or "")


_rules: dict[str, Rule] = {}


def rule(
    name: str, *, rank: int, on_revert: OnRevert | None = None, **traits: Any
) -> Callable[[Check], Rule]:
    """Registers a function as a rule, with `Traits`. Its docstring is its page in the manual."""

    def register(check: Check) -> Rule:
        if name in _rules:
            raise ValueError(f"two rules have the id {name}")
        _rules[name] = Rule(name, check, rank, Traits(**traits), on_revert)
        return _rules[name]

    return register


@cache
def all_rules() -> dict[str, Rule]:
    """By id, in order of rank. Every module below `rules/` is read, so none can be left out."""
    for module in pkgutil.walk_packages([str(Path(__file__).parent)], f"{__package__}."):
        import_module(module.name)
    return dict(sorted(_rules.items(), key=lambda item: (item[1].rank, item[0])))
