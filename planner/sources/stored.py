"""The files of a commit, which are written to a folder only when something needs them."""

import hashlib
import os
import re
import shutil
import tempfile
import threading
from bisect import bisect_left
from collections.abc import Iterable
from pathlib import Path

from planner.sources import blobs
from planner.sources.blobs import Blob
from planner.system.workspace import Workspace

_GLOB_SIGN = re.compile(r"[*?\[{\\]")


def fixed_part(name: str) -> str:
    """Of a glob, the folder that all its matches are in. Any other name stays as it is."""
    start = _GLOB_SIGN.split(name)[0]
    return name if start == name else start.rpartition("/")[0]


class StoredFiles:
    """Names are relative to `root`, which is itself the empty name."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.root = workspace, workspace.folder()
        self.files: dict[str, Blob] = {}
        #: By name, what each link leads to in the end.
        self.links: dict[str, str] = {}
        self.submodules: list[str] = []
        #: Links that lead outside, and the files that were asked for and are over the limit.
        self.refused: list[Path] = []
        #: Most files are as in another tree, and nothing changes them, so they share one copy.
        self._copies: dict[Blob, str] = workspace.once("copies of blobs", dict)
        self._copies_folder = workspace.once("folder of blobs", workspace.folder)
        self._sorted: list[str] = []
        self._link_names: list[str] = []
        self._asked: set[str] = set()
        self._taken: set[str] = set()
        self._lock = threading.Lock()

    def take(self, paths: Iterable[Path]) -> None:
        """Writes these files, all in these folders or globs, and what links there lead to."""
        queue = [name for name in map(self.real_name, paths) if name is not None]
        with self._lock:
            asked, found = set[str](), set[str]()
            while queue:
                name = queue.pop()
                if name in asked or name in self._asked:
                    continue
                asked.add(name)
                covered = self._covered_by(name)
                found.update(one for one in covered if one in self.files)
                queue += (self.links[one] for one in covered if one in self.links)
            self._write(found - self._taken)
            self._taken |= found
            self._asked |= asked

    def has_file(self, path: Path) -> bool:
        """Whether it is taken or not."""
        return self.real_name(path) in self.files

    def real_name(self, path: Path | str) -> str | None:
        """With links followed. None if it lies outside."""
        if len(self._link_names) != len(self.links):
            self._link_names = [link.rpartition("/")[2] for link in self.links]
        has_link = self.links and not {*str(path).split("/")}.isdisjoint(self._link_names)
        real, top = os.path.realpath(path) if has_link else os.path.normpath(path), f"{self.root}/"
        return real[len(top) :] if f"{real}/".startswith(top) else None

    def fingerprint(self, paths: Iterable[Path]) -> str:
        """The same wherever these files, and all in these folders, are the same Git objects."""
        total = hashlib.sha256()
        for path in sorted(map(str, paths)):
            name = self.real_name(path)
            covered = self._covered_by(name) if name is not None else []
            if any(one in self.links for one in covered):
                return ""
            own = [(one, self.files[one][1:]) for one in covered]
            total.update(repr((path.removeprefix(str(self.root)), own)).encode())
        return total.hexdigest()

    def edited_since(self, other: "StoredFiles") -> frozenset[str] | None:
        """None if they differ in more than the content of files."""
        if self.files.keys() != other.files.keys() or self.links != other.links:
            return None
        return frozenset(
            name for name, blob in self.files.items() if blob.id != other.files[name].id
        )

    def whole_fingerprint(self) -> str:
        listed = [f"{name} {blob.mode} {blob.id}" for name, blob in self.files.items()]
        return hashlib.sha256(ascii([listed, self.links]).encode()).hexdigest()

    def name_of(self, path: Path) -> str:
        return "/".join(path.relative_to(self.root).parts)

    def _covered_by(self, name: str) -> list[str]:
        """Files and links. A glob covers all that starts as it does."""
        if name in self.files:
            return [name]
        if len(self._sorted) != len(self.files) + len(self.links):
            self._sorted = sorted([*self.files, *self.links])
        start = _GLOB_SIGN.split(f"{name}/")[0].lstrip("/")
        first, end = (bisect_left(self._sorted, bound) for bound in (start, start + "\U0010ffff"))
        return self._sorted[first:end]

    def _write(self, names: set[str]) -> None:
        """A file appears whole, since another process of this run may be looking."""
        wanted = (self.files[name] for name in names)
        for blob, content in blobs.contents(blob for blob in wanted if blob not in self._copies):
            handle, copy = tempfile.mkstemp(dir=self._copies_folder)
            with os.fdopen(handle, "wb") as file:
                file.write(content)
                if blob.is_executable:  # A plugin's command may be a script of the repository.
                    os.fchmod(handle, 0o700)
            self._copies[blob] = copy
        self.make_folders(name.rpartition("/")[0] for name in names)
        for name in sorted(names):
            if self.files[name] in self._copies:
                _share(self._copies[self.files[name]], self.root / name)
            else:
                self.refused.append(self.root / name)

    def make_folders(self, names: Iterable[str]) -> None:
        for name in set(names):
            (self.root / name).mkdir(parents=True, exist_ok=True)

    def listing(self) -> tuple[list[str], list[str]]:
        """All folders and all files. A link counts as what it leads to."""
        folders = {"", *self.submodules}
        for name in (*self.files, *self.links, *self.submodules):
            while (name := name.rpartition("/")[0]) not in folders:
                folders.add(name)
        to_folders = {link for link, target in self.links.items() if target in folders}
        names = {*self.files, *self.links} - to_folders
        return sorted((folders | to_folders) - {""}), sorted(names)


def _share(copy: str, path: Path) -> None:
    try:
        os.link(copy, path)
    except FileExistsError:
        pass  # Another process was first, or the disk does not tell two names apart.
    except OSError:
        shutil.copy(copy, path)
