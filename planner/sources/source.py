"""What every kind of source can do."""

import os
from collections.abc import Callable, Hashable, Mapping
from dataclasses import field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeVar

from planner.common.errors import PlannerError
from planner.common.records import record
from planner.system import files

if TYPE_CHECKING:
    from planner.sources.overlaid import OverlaidFiles
    from planner.sources.stored import StoredFiles

T = TypeVar("T")


@record
class Tree:
    root: Path
    #: On the user's disk, where `apply` may write them and a render must leave as they are.
    editable: bool = False
    #: They are the user's own: as they are, at an earlier commit, or with edits laid over them.
    trusted: bool = False
    #: Of a commit. Its files are on the disk only once they are taken.
    stored: "StoredFiles | None" = None
    links: tuple[Path, ...] = ()
    #: The commit or the digest that it was made from.
    commit: str = ""
    #: The submodules that could not be read, each with the reason.
    absent: tuple[tuple[Path, str], ...] = ()
    #: The spellings of its repository's URL, and the branches, that mean these very files.
    urls: frozenset[str] = frozenset()
    is_own_branch: Callable[[str], bool] = field(
        default=frozenset[str]().__contains__, compare=False, repr=False
    )
    #: The user's own files with edits laid over them, which must be taken as those of a commit.
    overlaid: "OverlaidFiles | None" = None

    @property
    def refused(self) -> list[Path]:
        """Links that lead outside it, and files over the limit, which were left out."""
        return self.stored.refused if self.stored else []

    def take(self, *paths: Path) -> None:
        """Call it before reading these files, or any in these folders or globs."""
        if lazy := self.stored or self.overlaid:
            lazy.take(paths)

    def has(self, path: Path) -> bool:
        """A commit's file need not be taken for that."""
        if self.stored and self.stored.has_file(path):
            return True
        self.take(path)
        return path.exists()

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        """What follows from a commit's files is worked out once. Other files may be edited."""
        return (
            self.stored.workspace.once((self.root, self.urls, key), make) if self.stored else make()
        )

    def listing(self) -> tuple[list[str], list[str]]:
        """The names of all folders and of all files, taken or not, in order."""
        if lazy := self.stored or self.overlaid:
            return lazy.listing()
        folders, names = [], []
        for parent, below, present in os.walk(self.root):
            below[:] = [name for name in below if name != ".git"]
            here = parent[len(str(self.root)) + 1 :]
            prefix = f"{here}/" if here else ""
            names += [prefix + name for name in present]
            folders += [prefix + name for name in below]
        return sorted(folders), sorted(names)

    def require(self, path: Path, with_subfolders: bool = False) -> None:
        """Raises if the path is in a submodule that could not be read."""
        for module, why in self.absent:
            if path.is_relative_to(module) or (with_subfolders and module.is_relative_to(path)):
                raise PlannerError(f"the submodule {self.name_of(module)} cannot be read: {why}")

    def name_of(self, path: Path) -> str:
        """From the top of its repository. A file that is in none is named as the user would."""
        if self.root == Path(self.root.anchor):
            return files.shown(path)
        if self.overlaid and not self.overlaid.origin.name and path.is_relative_to(self.root):
            return files.shown(self.overlaid.original(path))
        return os.path.relpath(path.resolve(), self.root.resolve())


@record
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
