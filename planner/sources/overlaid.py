"""The user's files with edits laid over them. As of a commit, each is written when it is needed."""

import os
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path

from planner.sources import git
from planner.sources.stored import fixed_part
from planner.system import files
from planner.system.workspace import Workspace


class OverlaidFiles:
    def __init__(
        self, origin: Path, edits: Mapping[Path, bytes | None], workspace: Workspace
    ) -> None:
        """`origin` is a checkout, or the top of the disk. An edit of None deletes its file."""
        self.origin, self.root, self._workspace = origin, workspace.folder(), workspace
        self._edits = {path: data for path, data in edits.items() if path.is_relative_to(origin)}
        self._taken: set[Path] = set()
        self._lock = threading.Lock()

    def mirrored(self, path: Path) -> Path:
        return self.root / path.relative_to(self.origin)

    def original(self, path: Path) -> Path:
        return self.origin / path.relative_to(self.root)

    def read(self, name: str) -> bytes:
        """A link, or a file that is gone, is empty."""
        path = self.origin / name
        if path in self._edits:
            return self._edits[path] or b""
        return path.read_bytes() if path.is_file() and not path.is_symlink() else b""

    def names(self) -> list[str]:
        """Of all files and links but those that Git ignores. Outside a checkout, of none."""
        listed = self._workspace.once(("files", self.origin), lambda: _listed(self.origin))
        edited = {p.relative_to(self.origin).as_posix(): data for p, data in self._edits.items()}
        return sorted(name for name in {*listed, *edited} if edited.get(name, b"") is not None)

    def listing(self) -> tuple[list[str], list[str]]:
        """All folders and all files. A link counts as what it leads to."""
        names = self.names()
        links = {name for name in self.links() if (self.origin / name).is_dir()}
        parents = {name.rpartition("/")[0] for name in names}
        folders = {str(above) for name in parents for above in (Path(name), *Path(name).parents)}
        return sorted((folders | links) - {"."}), [name for name in names if name not in links]

    def links(self) -> list[str]:
        def find() -> list[str]:
            return [name for name in self.names() if (self.origin / name).is_symlink()]

        return self._workspace.once(("links of", self.origin), find)

    def take(self, paths: Iterable[Path]) -> None:
        """Writes these files, all in these folders or globs, and what links there lead to."""
        inside = (Path(os.path.normpath(path)) for path in paths)
        with self._lock:
            for path in (path for path in inside if path.is_relative_to(self.root)):
                self._take(self.original(path))

    def _take(self, path: Path) -> None:
        if not os.path.lexists(path) and path not in self._edits:
            path = self.origin / fixed_part(path.relative_to(self.origin).as_posix())
        if path in self._taken:
            return
        self._taken.add(path)
        way = [above for above in (*reversed(path.parents), path) if self.origin in above.parents]
        if link := next(filter(Path.is_symlink, way), None):
            self._link(link)
            if (real := Path(os.path.realpath(path))).is_relative_to(self.origin) and real != path:
                self._take(real)
        elif path in self._edits or path.is_file():
            self._write(path)
        else:
            added = (edited for edited in self._edits if path in edited.parents)
            for child in [*(path.iterdir() if path.is_dir() else ()), *added]:
                if child.name != ".git":
                    self._take(child)
            if path.is_dir():
                self.mirrored(path).mkdir(parents=True, exist_ok=True)

    def make_links(self) -> list[Path]:
        with self._lock:
            return [self._link(self.origin / name) for name in self.links()]

    def _link(self, link: Path) -> Path:
        own, target = self.mirrored(link), Path(os.path.realpath(link))
        if not os.path.lexists(own):
            own.parent.mkdir(parents=True, exist_ok=True)
            is_inside = target.is_relative_to(self.origin)
            own.symlink_to(os.path.relpath(target, link.parent) if is_inside else target)
        return own

    def _write(self, path: Path) -> None:
        data = self._edits[path] if path in self._edits else path.read_bytes()
        if data is not None:
            (own := self.mirrored(path)).parent.mkdir(parents=True, exist_ok=True)
            own.write_bytes(files.packed(path, data) if path in self._edits else data)
            if os.access(path, os.X_OK):  # A plugin's command may be a script of the repository.
                own.chmod(0o700)


def _listed(root: Path) -> list[str]:
    """With the files of submodules."""
    if not (root / ".git").exists():
        return []
    said = git.output(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    found = []
    for name in (name.rstrip("/") for name in os.fsdecode(said).split("\0")[:-1]):
        if (path := root / name).is_symlink() or path.is_file():
            found.append(name)
        elif path.is_dir():
            found += (f"{name}/{inner}" for inner in _listed(path))
    return found
