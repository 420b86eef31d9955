"""Which files the Applications of a commit read, kept for the next run on those Git objects.

The head of a pull request takes the base's answer wherever that names no file that it edits.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from planner.argocd.application import Application
from planner.discovery.changed import Changed
from planner.sources.repositories import Repositories, root_of
from planner.system import cache as shared

#: Fewer are found in no time.
_WORTH_KEEPING = 100


class _Table:
    def __init__(self, side: Repositories) -> None:
        tree, self.key = side.own_tree, tuple[str, ...]()
        if tree.stored and not tree.absent:
            names = repr((sorted(tree.urls), side.target_branch or side.base_commit))
            self.key = "inputs", shared.own_code(), tree.stored.whole_fingerprint(), names
        known = shared.answer(self.key, shared.KEPT_SECONDS) if self.key else None
        #: By a hash of each Application's name and sources, since those may hold secrets.
        self.paths: dict[str, list[str]] = known if isinstance(known, dict) else {}
        self.kept = len(self.paths)
        self._of_base: dict[str, list[str]] = {}
        base = side.scripts_from
        edited = (
            tree.stored.edited_since(base.stored) if tree.stored and base and base.stored else None
        )
        if base and edited is not None:
            self._of_base = _table(replace(side, side=base, scripts_from=None)).paths
        self._is_edited = cache(Changed(edited or frozenset(), side).touches)

    def find(self, name: str, work_out: Callable[[], list[str]]) -> list[str]:
        if name not in self.paths:
            known = self._of_base.get(name)
            if known is None or any(map(self._is_edited, known)):
                known = work_out()
            self.paths[name] = known
        return self.paths[name]


def _table(side: Repositories) -> _Table:
    return side.workspace.once(("table of inputs", root_of(side)), partial(_Table, side))


def find(
    application: Application, side: Repositories, work_out: Callable[[], list[str]]
) -> list[str]:
    name = shared.name_for((*application.render_key, repr(side.argocd.plugins)))
    return _table(side).find(name, work_out)


def keep(side: Repositories) -> None:
    table = _table(side)
    if table.key and len(table.paths) >= table.kept + _WORTH_KEEPING:
        table.kept = len(table.paths)
        shared.keep_answer(table.key, dict(table.paths))
