"""The files that a command would write: held in memory, shown as a diff, written all or none."""

import contextlib
import os
import secrets
import stat
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import NamedTuple

from planner.common.errors import PlannerError
from planner.common.text import decode, edited_bytes
from planner.edit.diffs import unified_diff
from planner.kube.redaction import SecretRegister
from planner.load.target import UpgradeTarget
from planner.sources import encryption
from planner.sources.repositories import Checkout
from planner.system import files, signals
from planner.system.workspace import Workspace
from planner.yamlio import reader
from planner.yamlio.edit import edit_map
from planner.yamlio.fields import Body

_Saved = tuple[dict[Path, bytes | None], set[Hashable]]


class _Staged(NamedTuple):
    """Files beside the target."""

    #: None if the target is to be deleted.
    new: Path | None
    #: A copy of the target. None if there is none yet.
    old: Path | None


class Changeset:
    def __init__(self, allowed: list[Path], workspace: Workspace) -> None:
        """`allowed` are the files that the user named, and the folders that are theirs."""
        self._allowed, self.workspace = [path.resolve() for path in allowed], workspace
        self._before: dict[Path, bytes | None] = {}
        #: None for a file to delete.
        self.after: dict[Path, bytes | None] = {}
        #: The edits that have been made, since two Applications may ask for the same.
        self.made: set[Hashable] = set()
        #: The files that are best left alone, each with the other Applications that read it.
        self.shared: dict[Path, list[str]] = {}

    @classmethod
    def around(cls, targets: Sequence[UpgradeTarget], *more: str | None) -> "Changeset":
        """For what the options name, the user's own sources, and the checkouts that they are in."""
        named = [Path(name) for name in more if name]
        for target in targets:
            named += [Path(n) for n in (target.request.application, *target.helm.values) if n]
            named += target.named.made_from[:1] if target.named else ()
            named += [at.path for at in target.new.sources if at.tree.editable]
        homes = [checkout.root for path in named if (checkout := Checkout.around(path.parent))]
        return cls(named + homes, targets[0].new.context.workspace)

    @property
    def names(self) -> list[str]:
        return [files.shown(path) for path in sorted(self.after)]

    def readers(self, path: Path) -> list[str]:
        return self.shared.get(path.resolve(), [])

    def encrypted_by(self, path: Path) -> str:
        return encryption.encrypted_by(path, decode(self.original(path) or b""), self.workspace)

    def saved(self) -> _Saved:
        return dict(self.after), set(self.made)

    def restore(self, saved: _Saved) -> None:
        self.after, self.made = dict(saved[0]), set(saved[1])

    def original(self, path: Path) -> bytes | None:
        path = path.resolve()
        if path not in self._before:
            self._before[path] = files.read_bytes(path) if path.is_file() else None
        return self._before[path]

    def read(self, path: Path) -> bytes | None:
        return self.after.get(path.resolve(), self.original(path))

    def text(self, path: Path) -> str:
        return reader.checked_text(self.read(path) or b"", files.shown(path))

    def put(self, path: Path, data: bytes | None) -> None:
        """A link is followed, and stays a link."""
        if data == self.read(path):
            return
        path = path.resolve()
        if not any(path.is_relative_to(allowed) for allowed in self._allowed):
            raise PlannerError(f"{path}: lies outside your repository, so nothing was written")
        if how := self.encrypted_by(path):
            raise PlannerError(
                f"{files.shown(path)}: {how} encrypts it, so nothing was written. "
                "Make the change that `planner plan` prints by hand"
            )
        self.after[path] = data
        if data == self._before[path]:
            del self.after[path]

    def edit(self, path: Path, change: Callable[[str], str]) -> None:
        self.put(path, edited_bytes(self.read(path) or b"", change))

    def edit_yaml(self, path: Path, change: Callable[[Body], Body]) -> None:
        self.edit(path, lambda text: edit_map(text, change, files.shown(path)))

    def diff(self, register: SecretRegister) -> str:
        return "".join(
            unified_diff(files.shown(path), self._before[path], data, register)
            for path, data in sorted(self.after.items())
        )

    def write(self) -> None:
        """Everything that can fail for want of room happens before any file is replaced."""
        made: list[Path] = []
        staged: dict[Path, _Staged] = {}
        with signals.uninterrupted():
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
            handle = os.open(spare, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
            with os.fdopen(handle, "wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if status:
                with contextlib.suppress(OSError, AttributeError):
                    os.chown(spare, status.st_uid, status.st_gid)
                spare.chmod(mode)
            return spare

        new = None if data is None else beside(files.packed(path, data))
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
