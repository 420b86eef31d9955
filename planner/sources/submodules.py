"""A repository's submodules, and where their commits can be had."""

import os
import posixpath
import re
from pathlib import Path
from typing import NamedTuple

from planner.common.errors import PlannerError
from planner.sources import git
from planner.system.workspace import Workspace


class Submodule(NamedTuple):
    name: str
    url: str


def declared(root: Path, parent_url: str) -> dict[str, Submodule]:
    """By path. A relative URL is taken from that of the repository itself."""
    file = root / ".gitmodules"
    if file.is_symlink() or not file.is_file():
        return {}
    words = ("config", "--no-includes", f"--file={file}", "--null", "--get-regexp", r"^submodule\.")
    entries = dict(line.partition("\n")[::2] for line in git.ask(root, *words).split("\0"))
    names = (m[1] for key in entries if (m := re.fullmatch(r"submodule\.(.*)\.path", key)))
    found = {}
    for name in names:
        url = _absolute(entries.get(f"submodule.{name}.url", ""), parent_url)
        found[posixpath.normpath(entries[f"submodule.{name}.path"])] = Submodule(name, url)
    return found


def _absolute(url: str, parent: str) -> str:
    if not url.startswith(("./", "../")):
        return url
    server = re.match(r"\w+://[^/]*/?|[^/]*:|", parent)
    start = server.end() if server else 0
    return parent[:start] + posixpath.normpath(f"{parent[start:]}/{url}")


def repository_with(
    submodule: Submodule, commit: str, parent: Path, is_trusted: bool, workspace: Workspace
) -> Path:
    """A repository that has the commit: the checkout's own copy if there is one, else a fetch."""
    modules = Path(git.ask(parent, "rev-parse", "--absolute-git-dir"), "modules")
    local = Path(os.path.realpath(modules / submodule.name))
    is_cloned = local.is_relative_to(modules.resolve()) and (local / "HEAD").is_file()
    if is_cloned and git.commit_of(local, commit):
        return local
    if not submodule.url:
        raise PlannerError("it has no `url` in .gitmodules")
    return git.fetched(git.allowed(submodule.url, is_trusted), commit, workspace)
