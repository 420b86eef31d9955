"""Versions that lie on this machine: a folder of them, or a path with `{version}`."""

import re
from dataclasses import replace
from pathlib import Path

from planner.common import versions
from planner.common.errors import PlannerError
from planner.sources.repositories import Checkout
from planner.sources.source import Fetched, Tree

PLACEHOLDER = "{version}"
_RELEASE_NAME = re.compile(r"(?:.*?-)??(v?[0-9]+\.[0-9].*?)(?:\.(?:tgz|ya?ml|json)(?:\.gz)?)?")


class FolderOfVersions:
    def __init__(self, written: str, chart: str) -> None:
        """`chart` picks among the archives of several charts."""
        self._written = written
        self._paths = _filled_in(written) if PLACEHOLDER in written else _entries(written, chart)

    def versions(self) -> list[str]:
        return list(self._paths)

    def fetch(self, version: str, work_tree: bool = False) -> Fetched:
        name = versions.choose(version, self.versions(), self._written)
        return replace(at_path(str(self._paths[name])), revision=name)


def at_path(written: str) -> Fetched:
    path = Path(written)
    if not path.exists():
        raise PlannerError(f"{written}: no such file or folder")
    found = path.resolve() if path.is_dir() else path
    return Fetched(home_of(path), found, written, stands_in=True)


def home_of(path: Path) -> Tree:
    checkout = Checkout.around(path)
    root = checkout.root if checkout else Path(path.resolve().anchor)
    return Tree(root, editable=True, trusted=True)


def _filled_in(pattern: str) -> dict[str, Path]:
    head = pattern.partition(PLACEHOLDER)[0]
    base = Path(head + "x").parent
    rest = pattern[head.rfind("/") + 1 :]
    first, *others = map(re.escape, rest.split(PLACEHOLDER))
    spelled = re.compile(first + "([^/]+)" + r"\1".join(others))
    found = base.glob(rest.replace(PLACEHOLDER, "*"))
    return {m[1]: path for path in found if (m := spelled.fullmatch(str(path.relative_to(base))))}


def _entries(folder: str, chart: str) -> dict[str, Path]:
    if not Path(folder).is_dir():
        raise PlannerError(
            f"--source {folder}: no such folder. A Helm repository needs its URL and --chart"
        )
    entries = [p for p in sorted(Path(folder).iterdir()) if p.is_dir() or p.name.startswith(chart)]
    named = {p.name: p for p in entries if p.is_dir() and not p.name.startswith(".")}
    return named | {m[1]: path for path in entries if (m := _RELEASE_NAME.fullmatch(path.name))}
