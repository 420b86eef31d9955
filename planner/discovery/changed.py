"""The changed files, under every name by which they can be read."""

import os
from collections import defaultdict
from pathlib import Path

from planner.common import globs
from planner.sources.repositories import Repositories, root_of


class Changed:
    """The changed files, and the links that lead to them."""

    def __init__(self, names: frozenset[str], side: Repositories) -> None:
        links = side.workspace.once(("links", root_of(side)), lambda: _Links(side))
        self.names = {alias for name in names for alias in links.names_of(name)}
        self._above = {str(folder) for name in self.names for folder in Path(name).parents}

    def touches(self, path: str) -> bool:
        """A changed name may be a submodule, and then stands for all that is in it."""
        if path in self.names or (path or ".") in self._above:
            return True
        if any(str(folder) in self.names for folder in Path(path).parents):
            return True
        is_glob = any(sign in path for sign in "*?[")
        return is_glob and any(
            globs.matches_path(name, path) or globs.matches(name, path) for name in self.names
        )


class _Links:
    def __init__(self, side: Repositories) -> None:
        #: By path, the links that lead to it, and those that lead to something inside it.
        self._to: dict[str, set[str]] = defaultdict(set)
        self._into: dict[str, set[str]] = defaultdict(set)
        root = root_of(side)
        for link in side.side.links if side.side else ():
            name = os.path.relpath(link, root)
            for path in (link.parent / link.readlink(), os.path.realpath(link)):
                target = os.path.relpath(path, root)
                self._to[target].add(name)
                for folder in Path(target).parents:
                    self._into[str(folder)].add(name)

    def names_of(self, name: str) -> set[str]:
        """Each link is followed in one round only, since links may form a loop."""
        found, fresh, followed = {name}, {name}, set[str]()
        while fresh and self._to:
            steps = [step for one in fresh for step in self._steps(one) if step[0] not in followed]
            followed |= {link for link, _ in steps}
            fresh = {link + rest for link, rest in steps} - found
            found |= fresh
        return found

    def _steps(self, name: str) -> list[tuple[str, str]]:
        """Each link that leads here or into it, with the rest of the way."""
        targets = [name, *map(str, Path(name).parents[:-1])]
        steps = [(link, name[len(at) :]) for at in targets for link in self._to.get(at, ())]
        return steps + [(link, "") for link in self._into.get(name, ())]
