"""Tells charts apart by their files, wherever those are."""

import hashlib
import os
from functools import partial
from pathlib import Path

from planner.system.workspace import Workspace


def content_of(chart: Path, workspace: Workspace) -> str:
    """The same for folders with the same files. One with a link to a folder goes by its path."""
    return workspace.once(("content", chart), partial(_checksum, chart))


def _checksum(chart: Path) -> str:
    total = hashlib.sha256()
    for parent, folders, names in os.walk(chart):
        folders[:] = sorted(name for name in folders if name != ".git")
        for path in (Path(parent, name) for name in (*folders, *sorted(names))):
            if not path.is_file() and (path.is_symlink() or not path.is_dir()):
                return str(chart)
            data = path.read_bytes() if path.is_file() else b""
            total.update(b"%s\0%d\0%s" % (bytes(path)[len(bytes(chart)) :], len(data), data))
    return total.hexdigest()
