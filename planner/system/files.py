"""Reading and copying files, within the limits and within a repository."""

import gzip
import os
import shutil
import sys
import zlib
from collections.abc import Collection
from pathlib import Path

from planner.common import limits
from planner.common.errors import PlannerError
from planner.yamlio import reader
from planner.yamlio.fields import Json
from planner.yamlio.writer import as_yaml

STDIN = "<stdin>"
MANIFEST_SUFFIXES = (".yaml", ".yml", ".json")
JSONNET_SUFFIXES = (".jsonnet", ".libsonnet")
KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_SMALL = 2**16


def shown(path: Path) -> str:
    """Relative to the working directory where it lies below it."""
    absolute = Path(os.path.normpath(path.absolute()))
    return str(absolute.relative_to(Path.cwd()) if absolute.is_relative_to(Path.cwd()) else path)


def read_bytes(path: Path, name: str = "") -> bytes:
    """One byte past the limit at most, so that decoding can refuse it."""
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            start = file.read(_SMALL)  # Python sets aside as much memory as is asked for.
            is_whole = len(start) < _SMALL
            return start if is_whole else start + file.read(max(limits.INPUT_BYTES + 1 - _SMALL, 0))
    except (OSError, EOFError, ValueError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise PlannerError(f"{name or shown(path)}: cannot be read: {cause}") from None


def packed(path: Path, data: bytes) -> bytes:
    """The reverse of `read_bytes`."""
    return gzip.compress(data, mtime=0) if data and path.suffix == ".gz" else data


def read_text(path: Path, name: str = "") -> str:
    return reader.checked_text(read_bytes(path, name), name or shown(path))


def read_stdin() -> bytes:
    return sys.stdin.buffer.read(limits.INPUT_BYTES + 1)


def read_yaml(path: Path, name: str = "") -> Json:
    return reader.single(read_text(path, name), name or shown(path))


def write_yaml(path: Path, value: Json) -> None:
    path.write_text(as_yaml(value), encoding="utf-8")


def inside(root: Path, base: Path, relative: str, what: str) -> Path:
    """The path, with links followed, provided that it stays below `root`."""
    written = root / relative.lstrip("/") if relative.startswith("/") else base / relative
    try:
        path = written.resolve()
    except (OSError, RuntimeError, ValueError):
        raise PlannerError(f"{what} {relative!r} is not a usable path") from None
    if not f"{path}/".startswith(f"{root}/") and not path.is_relative_to(root.resolve()):
        raise PlannerError(f"{what} {relative!r} leads outside the repository")
    return path


def copy_folder(folder: Path, copy: Path, without: Collection[str] = ()) -> Path:
    """A link is copied as what it leads to. `without` are names at the top of the folder.

    A broken link stays broken, so that Helm refuses the copy if it would refuse the folder.
    """
    broken: list[Path] = []

    # `ignore_dangling_symlinks` would look for a relative link's target in the working directory.
    def left_out(parent: str, names: list[str]) -> list[str]:
        here = Path(parent)
        unwanted = [".git", *(without if here == folder else ())]
        paths = (here / name for name in names if name not in unwanted)
        links = [path for path in paths if path.is_symlink() and _leads_nowhere_or_back(path)]
        broken.extend(copy / link.relative_to(folder) for link in links)
        return [*unwanted, *(link.name for link in links)]

    shutil.copytree(
        folder, copy, ignore=left_out, copy_function=shutil.copyfile, dirs_exist_ok=True
    )
    for link in broken:
        link.unlink(missing_ok=True)
        link.symlink_to("/nonexistent/target")
    return copy


def _leads_nowhere_or_back(link: Path) -> bool:
    return not link.exists() or any(link.samefile(above) for above in link.parents)


def matching(root: Path, pattern: str) -> list[Path]:
    """Those that `globs.matches_path`. A folder's files come before those of its subfolders."""
    from wcmatch import glob

    flags = glob.CASE | glob.DOTGLOB | glob.GLOBSTAR | glob.NODIR | glob.BRACE
    found = (root / name for name in glob.glob(pattern, root_dir=root, flags=flags))
    return sorted(found, key=lambda path: (path.parent.parts, path.name))
