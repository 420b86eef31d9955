"""The files that a command would write: held in memory, shown as a diff, written all or none."""

import contextlib
import gzip
import os
import secrets
import stat
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from planner import waiting
from planner.edit.diffs import unified_diff
from planner.errors import PlannerError
from planner.kube.redaction import SecretRegister
from planner.load.locating import Located
from planner.load.options import Options
from planner.sources import files
from planner.sources.repositories import Checkout
from planner.text import edited_bytes
from planner.yamlio import reader


class _Staged(NamedTuple):
    """Files beside the target."""

    #: None if the target is to be deleted.
    new: Path | None
    #: A copy of the target. None if there is none yet.
    old: Path | None


class Changeset:
    def __init__(self, allowed: list[Path]) -> None:
        """`allowed` are the files that the user named, and the folders that are theirs."""
        self._allowed = [path.resolve() for path in allowed]
        self._before: dict[Path, bytes | None] = {}
        #: None for a file to delete.
        self.after: dict[Path, bytes | None] = {}

    @classmethod
    def around(cls, options: Options, sources: list[Located], *more: str | None) -> "Changeset":
        """For what the options name, the user's own sources, and the checkouts that they are in."""
        named = [Path(name) for name in (options.application, *more, *options.values) if name]
        named += [at.path for at in sources if at.tree.editable]
        homes = [checkout.root for path in named if (checkout := Checkout.around(path.parent))]
        return cls(named + homes)

    def read(self, path: Path) -> bytes | None:
        path = path.resolve()
        if path not in self._before:
            self._before[path] = files.read_bytes(path) if path.is_file() else None
        return self.after.get(path, self._before[path])

    def text(self, path: Path) -> str:
        return reader.checked_text(self.read(path) or b"", files.shown(path))

    def put(self, path: Path, data: bytes | None) -> None:
        """A link is followed, and stays a link."""
        if data == self.read(path):
            return
        path = path.resolve()
        if not any(path.is_relative_to(allowed) for allowed in self._allowed):
            raise PlannerError(f"{path}: lies outside your repository, so nothing was written")
        self.after[path] = data
        if data == self._before[path]:
            del self.after[path]

    def edit(self, path: Path, change: Callable[[str], str]) -> None:
        self.put(path, edited_bytes(self.read(path) or b"", change))

    def diff(self, register: SecretRegister) -> str:
        return "".join(
            unified_diff(files.shown(path), self._before[path], data, register)
            for path, data in sorted(self.after.items())
        )

    def write(self) -> None:
        """Everything that can fail for want of room happens before any file is replaced."""
        made: list[Path] = []
        staged: dict[Path, _Staged] = {}
        with waiting.uninterrupted():
            try:
                for path, data in self.after.items():
                    staged[path] = self._stage(path, data, made)
                _swap(staged)
            except OSError as error:
                raise _unwritten(path, error) from None
            finally:
                for leftover in reversed(made):
                    with contextlib.suppress(OSError):
                        leftover.rmdir() if leftover.is_dir() else leftover.unlink()

    def _stage(self, path: Path, data: bytes | None, made: list[Path]) -> _Staged:
        """Adds the files and folders that it makes to `made`."""
        if (files.read_bytes(path) if path.is_file() else None) != self._before[path]:
            raise PlannerError(f"{files.shown(path)}: changed in the meantime. Nothing was written")
        for folder in (folder for folder in reversed(path.parents) if not folder.exists()):
            folder.mkdir()
            made.append(folder)
        status = path.stat() if path.exists() else None

        def beside(content: bytes) -> Path:
            made.append(spare := path.with_name(f".planner-{secrets.token_hex(6)}"))
            mode = stat.S_IMODE(status.st_mode) if status else 0o666
            with os.fdopen(
                os.open(spare, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb"
            ) as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if status:
                with contextlib.suppress(OSError, AttributeError):
                    os.chown(spare, status.st_uid, status.st_gid)
                spare.chmod(mode)
            return spare

        packed = gzip.compress(data, mtime=0) if data and path.suffix == ".gz" else data
        new = None if packed is None else beside(packed)
        return _Staged(new, beside(path.read_bytes()) if status else None)


def _swap(staged: dict[Path, _Staged]) -> None:
    done = []
    try:
        for path, (new, _) in staged.items():
            _replace(path, new)
            done.append(path)
    except OSError as error:
        for replaced in done:
            _replace(replaced, staged[replaced].old)
        raise _unwritten(path, error) from None


def _replace(path: Path, by: Path | None) -> None:
    if by:
        by.replace(path)
    else:
        path.unlink()


def _unwritten(path: Path, error: OSError) -> PlannerError:
    return PlannerError(f"{files.shown(path)}: {error.strerror}. Nothing was written")
