"""What every kind of source can do."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from planner.sources import files


@dataclass(frozen=True)
class Tree:
    root: Path
    #: The user's own files, which `apply` may write and a render must leave as they are.
    editable: bool = False
    #: Links that lead outside it, and files over the limit, which were left out.
    refused: tuple[Path, ...] = ()
    links: tuple[Path, ...] = ()

    def name_of(self, path: Path) -> str:
        """From the top of its repository. A file that is in none is named as the user would."""
        if self.root == Path(self.root.anchor):
            return files.shown(path)
        return os.path.relpath(path.resolve(), self.root.resolve())


@dataclass(frozen=True)
class Fetched:
    """One version: a file or a folder in a tree."""

    tree: Tree
    path: Path
    #: How messages name it.
    label: str
    #: The version or revision that it resolved to.
    revision: str = ""
    #: Other versions for the charts of a kustomization or an umbrella chart.
    pins: Mapping[str, str] = field(default_factory=dict)
    #: These files take the place of an Application's source, and may be of another type.
    stands_in: bool = False


class Source(Protocol):
    def versions(self) -> list[str]:
        """Empty if it cannot list them."""

    def fetch(self, version: str, work_tree: bool = False) -> Fetched:
        """With `work_tree`, a revision that this checkout follows is read as the files are now."""
