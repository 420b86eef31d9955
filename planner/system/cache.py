"""The cache of downloads that runs share.

An entry holds one folder, which is named by the checksum of its files. One that no longer matches,
because a cleaner or a CI cache lost a part of it, counts as absent.
"""

import hashlib
import json
import shutil
import tempfile
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

#: Entries of another format were not checked in the same way, and are not read.
_FORMAT = "3"
#: An answer that is older than this is deleted.
KEPT_SECONDS = 30 * 24 * 3600


def name_for(key: tuple[str, ...]) -> str:
    return hashlib.sha256("\0".join(key).encode()).hexdigest()[:32]


@cache
def own_code() -> str:
    """For the key of what the planner has worked out: other code may find something else."""
    total = hashlib.sha256()
    for path in sorted(map(str, Path(__file__).parents[1].rglob("*.py"))):
        total.update(Path(path).read_bytes())
    return total.hexdigest()


def find(key: tuple[str, ...]) -> Path | None:
    with suppress(OSError):
        return next((own for own in _entry(key).iterdir() if own.name == _checksum(own)), None)
    return None


def store(key: tuple[str, ...], folder: Path) -> None:
    """The entry appears whole. A cache that is full or read-only is no error."""
    entry = _entry(key)
    with suppress(OSError):
        entry.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with tempfile.TemporaryDirectory(dir=entry.parent, prefix="partial-") as aside:
            new = Path(aside, "new")
            shutil.copytree(folder, new / _checksum(folder), symlinks=True)
            if find(key):
                return  # Another run was first, and a third may be reading its entry.
            with suppress(FileNotFoundError):
                entry.rename(Path(aside, "damaged"))
            new.rename(entry)


def answer(key: tuple[str, ...], seconds: float) -> Any:
    """What `keep_answer` stored no longer ago than that, or else None."""
    with suppress(OSError, ValueError):
        path = _entry(key).with_suffix(".json")
        if time.time() - path.stat().st_mtime <= seconds:
            return json.loads(path.read_bytes())
    return None


def keep_answer(key: tuple[str, ...], value: object) -> None:
    path = _entry(key).with_suffix(".json")
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix="partial-") as aside:
            (new := Path(aside, "new")).write_text(json.dumps(value))
            new.replace(path)
        _forget_old_answers(path.parent)


@cache
def _forget_old_answers(folder: Path) -> None:
    for path in folder.glob("*.json"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > KEPT_SECONDS:
                path.unlink()


def _entry(key: tuple[str, ...]) -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("planner").resolve() / name_for((_FORMAT, *key))


def _checksum(folder: Path) -> str:
    """Empty folders count too, since Git needs its own."""
    total = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        total.update(bytes(path.relative_to(folder)) + b"\0")
        if path.is_file():
            with path.open("rb") as file:
                total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()
