"""The changed files, under every name by which they can be read."""

import os
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import Path

from planner.common import globs
from planner.sources.repositories import Repositories, root_of


class Changed:
    """The changed files, and the links that lead to them."""

    def __init__(self, names: frozenset[str], side: Repositories) -> None:
        links = side.workspace.once(("links", root_of(side)), lambda: _Links(side))
        #: By each name, the changed files that it stands for.
        self.names: dict[str, list[str]] = {}
        for name in names:
            for alias in links.names_of(name):
                self.names.setdefault(alias, []).append(name)
        self._sorted = sorted(self.names)

    def touches(self, path: str) -> bool:
        return any(True for _ in self._at(path))

    def among(self, paths: Iterable[str]) -> set[str]:
        """The changed files that these paths, folders or globs read."""
        return {name for path in paths for alias in self._at(path) for name in self.names[alias]}

    def _at(self, path: str) -> Iterator[str]:
        """A changed name may be a submodule, and then stands for all that is in it."""
        above = path
        while above:
            if above in self.names:
                yield above
            above = above.rpartition("/")[0]
        yield from self._starting_with("" if path in ("", ".") else f"{path}/")
        if any(sign in path for sign in "*?["):
            near = self._starting_with(re.split(r"[*?\[{\\]", path)[0])
            yield from (n for n in near if globs.matches_path(n, path) or globs.matches(n, path))

    def _starting_with(self, start: str) -> Iterator[str]:
        following = range(bisect_left(self._sorted, start), len(self._sorted))
        return takewhile(lambda n: n.startswith(start), map(self._sorted.__getitem__, following))


def changed_on(side: Repositories, names: frozenset[str]) -> Changed:
    """One for all who ask."""
    return side.workspace.once(("changed", root_of(side), names), lambda: Changed(names, side))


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
