"""A commit as a folder, with its submodules; or the user's files, with edits laid over them.

At first the folder has only the links, the folders of manifests, and the files that say what a
folder is. Whoever reads anything else asks the Tree for it.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from planner.common.errors import PlannerError
from planner.sources import blobs, git, submodules
from planner.sources.blobs import Blob
from planner.sources.overlaid import OverlaidFiles
from planner.sources.source import Tree
from planner.sources.stored import StoredFiles
from planner.system import files
from planner.system.workspace import Workspace

_DEEPEST = 5
_WRITTEN_AT_ONCE = (
    *(f"/{name}" for name in (*files.KUSTOMIZATIONS, "Chart.yaml", "requirements.yaml")),
    "/planner.yaml",
    ".jsonnet",
)


class Origin(NamedTuple):
    """How to come by a repository's submodules."""

    url: str
    #: They may be on this machine.
    is_trusted: bool


def export(
    repository: Path,
    commit: str,
    origin: Origin | None,
    workspace: Workspace,
    edits: git.Snapshot | None = None,
) -> Tree:
    """The files as they are stored, with no filter. Without `origin`, with no submodule."""
    key = ("tree", repository, commit, origin, edits)
    return workspace.once(key, lambda: _Export(workspace, edits).run(repository, commit, origin))


def overlaid(own: Tree, edits: Mapping[Path, bytes | None], workspace: Workspace) -> Tree:
    """`own` is a work tree, or the whole disk."""
    laid = OverlaidFiles(own.root, edits, workspace)
    names = laid.names()
    for folder in _folders_of_manifests(names):
        (laid.root / folder).mkdir(parents=True, exist_ok=True)
    links = tuple(laid.make_links())
    laid.take(laid.root / name for name in names if f"/{name}".endswith(_WRITTEN_AT_ONCE))
    commit = git.commit_of(own.root, "HEAD") if (own.root / ".git").exists() else ""
    absent = tuple((laid.mirrored(path), why) for path, why in own.absent)
    return Tree(laid.root, False, own.trusted, None, links, commit, absent, overlaid=laid)


def _folders_of_manifests(names: list[str]) -> set[str]:
    return {name.rpartition("/")[0] for name in names if name.endswith(files.MANIFEST_SUFFIXES)}


class _Export:
    def __init__(self, workspace: Workspace, edits: git.Snapshot | None) -> None:
        self._edits = edits
        self._workspace, self._stored = workspace, StoredFiles(workspace)
        self._root = self._stored.root
        self._links: dict[str, Blob] = {}
        self._absent: dict[Path, str] = {}

    def run(self, repository: Path, commit: str, origin: Origin | None) -> Tree:
        stored = self._stored
        self._add(repository, commit, "", origin, 0)
        names = [*stored.files, *self._links]
        stored.make_folders([*_folders_of_manifests(names), *stored.submodules])
        self._make_links()
        stored.take(self._root / name for name in names if f"/{name}".endswith(_WRITTEN_AT_ONCE))
        links = tuple(self._root / name for name in stored.links)
        return Tree(self._root, False, False, stored, links, commit, tuple(self._absent.items()))

    def _make_links(self) -> None:
        """Each is judged with all in place, and none stands where a file or a folder belongs."""
        stored = self._stored
        stored.make_folders(name.rpartition("/")[0] for name in self._links)
        taken = {*stored.files, *stored.listing()[0]} if self._links else set()
        targets, made = dict(blobs.contents(self._links.values())), []
        for name, blob in self._links.items():
            if name not in taken and not os.path.lexists(path := self._root / name):
                path.symlink_to(os.fsdecode(targets.get(blob, b"")).replace("\0", "") or "/")
                made.append(path)
        while escaping := [path for path in made if path.is_symlink() and self._escapes(path)]:
            for path in escaping:
                path.unlink()
            stored.refused += escaping
        for path in filter(Path.is_symlink, made):
            stored.links[stored.name_of(path)] = stored.name_of(Path(os.path.realpath(path)))

    def _escapes(self, link: Path) -> bool:
        return not Path(os.path.realpath(link)).is_relative_to(self._root)

    def _add(
        self, repository: Path, commit: str, top: str, origin: Origin | None, depth: int
    ) -> None:
        """`top` is empty, or ends in a slash."""
        modules, listed = {}, blobs.listed(repository, commit)
        if self._edits and not top:
            edited = blobs.listed(self._edits.repository, self._edits.tree).items()
            listed = {
                n: listed[n] if n in listed and listed[n][1:] == b[1:] else b for n, b in edited
            }
        for name, blob in listed.items():
            if blob.is_submodule:
                modules[name] = blob.id
            elif blob.is_link:
                self._links[top + name] = blob
            else:
                self._stored.files[top + name] = blob
        self._stored.submodules += (top + name for name in modules)
        if modules and origin:
            self._add_submodules(repository, modules, top, origin, depth)

    def _add_submodules(
        self, repository: Path, commits: dict[str, str], top: str, origin: Origin, depth: int
    ) -> None:
        """One that cannot be had is an error only for what reads it."""
        self._stored.take([self._root / top / ".gitmodules"])
        known = submodules.declared(self._root / top, origin.url)
        for name, commit in commits.items():
            try:
                if name not in known or depth >= _DEEPEST:
                    raise PlannerError("it is not in .gitmodules, or is nested too deep")
                own = known[name]
                clone = submodules.repository_with(
                    own, commit, repository, origin.is_trusted, self._workspace
                )
                self._add(clone, commit, f"{top}{name}/", origin._replace(url=own.url), depth + 1)
            except PlannerError as error:
                self._absent[self._root / top / name] = str(error)
