"""Keeps a pull request's own scripts from running: a plugin gets those of the base."""

import os
import posixpath
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from planner.argocd.plugins import Plugin
from planner.sources.source import Tree
from planner.system import files

_SCRIPT_NAME = re.compile(
    r"\.((ba|z|k)?sh|pyc?|so|rb|pl|pm|[cm]?js|awk|mk)$|(^|/)(GNU)?[Mm]akefile$"
)
_INTERPRETED = re.compile(
    r"(?:^|[\s/;&|(])(?:(?:ba|da|a|z|k)?sh|python[\d.]*|node|ruby|perl|source|\.)"
    r"\s+(?:-\S+\s+)*[\"']?([^\s;&|)\"']+)"
)
_DATA_SUFFIXES = (*files.MANIFEST_SUFFIXES, *files.JSONNET_SUFFIXES)


def named_scripts(plugin: Plugin, folder: str) -> set[str]:
    """What the command runs, or hands to an interpreter. From the top of the repository."""
    program, line = plugin.command[0], " ".join(plugin.command)
    found = [posixpath.join(folder, word) for word in _INTERPRETED.findall(line)]
    return {posixpath.normpath(name) for name in [*found, *[program] * ("/" in program)]}


def put_back(copy: Path, tree: Tree, base: Tree, named: set[str]) -> list[str]:
    """In a copy of `tree`, makes each script as `base` has it. Returns those that differed."""
    named = named | {base.name_of(base.root / name) for name in named}
    differing = sorted(set(_differing(tree, base)))
    base.take(*(base.root / name for name in (*differing, *named)))
    scripts = [
        name
        for name in sorted({*differing, *named})
        if name in named or any(_is_script(side.root / name) for side in (tree, base))
        if not name.startswith(("/", "../")) and _content(copy / name) != _content(base.root / name)
    ]
    for name in scripts:
        _clear(copy, name)
        if (base.root / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(base.root / name, copy / name)
    return scripts


def _differing(tree: Tree, base: Tree) -> Iterator[str]:
    def entries(side: Tree) -> set[tuple[str, str]]:
        if side.stored is None:
            return {(name, "") for name in side.listing()[1]}
        own = {(name, blob.mode + blob.id) for name, blob in side.stored.files.items()}
        return own | set(side.stored.links.items())

    return (name for name, _ in entries(tree) ^ entries(base))


def _is_script(path: Path) -> bool:
    """Some file systems mark every file as executable, so that says nothing of a manifest."""
    if not path.is_file():
        return False
    if _SCRIPT_NAME.search(path.as_posix()):
        return True
    with path.open("rb") as file:
        has_interpreter = file.read(3) in (b"#!/", b"#! ")
    return (has_interpreter or os.access(path, os.X_OK)) and path.suffix not in _DATA_SUFFIXES


def _content(path: Path) -> tuple[bytes, bool] | None:
    return (path.read_bytes(), os.access(path, os.X_OK)) if path.is_file() else None


def _clear(copy: Path, name: str) -> None:
    """Removes it, and any link or file that stands where one of its folders belongs."""
    for folder in (copy / part for part in reversed(Path(name).parents[:-1])):
        if folder.is_symlink() or folder.is_file():
            folder.unlink()
    if (path := copy / name).is_symlink() or path.is_file():
        path.unlink()
    elif path.is_dir() and path != copy:
        shutil.rmtree(path)
