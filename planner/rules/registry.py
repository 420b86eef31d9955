"""What a rule is, and the table of them all."""

import pkgutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from inspect import cleandoc
from pathlib import Path

from planner.analysis.analysis import Analysis
from planner.model.findings import Hazard

Check = Callable[[Analysis], Iterable[Hazard]]


@dataclass(frozen=True)
class Rule:
    id: str
    check: Check
    #: Among findings of one severity, and among their steps, the lowest comes first.
    rank: int
    #: Whether the old version can have it too; most rules are about the change itself.
    standing: bool
    #: It is about Argo CD's sync, and says nothing of what OLM applies.
    argocd_only: bool

    @property
    def explanation(self) -> str:
        """Markdown: a sentence on what it finds, then why that matters and how to fix it."""
        return cleandoc(self.check.__doc__ or "")


_rules: dict[str, Rule] = {}


def rule(
    name: str, *, rank: int, standing: bool = False, argocd_only: bool = False
) -> Callable[[Check], Rule]:
    """Registers a function as a rule. Its docstring is its page in the manual."""

    def register(check: Check) -> Rule:
        if name in _rules:
            raise ValueError(f"two rules have the id {name}")
        _rules[name] = Rule(name, check, rank, standing, argocd_only)
        return _rules[name]

    return register


@cache
def all_rules() -> dict[str, Rule]:
    """By id, in order of rank. Every module below `rules/` is read, so none can be left out."""
    for module in pkgutil.walk_packages([str(Path(__file__).parent)], f"{__package__}."):
        import_module(module.name)
    return dict(sorted(_rules.items(), key=lambda item: (item[1].rank, item[0])))
