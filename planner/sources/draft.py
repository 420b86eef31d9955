"""A scratch copy of a checkout, in which one edit builds on another before any is kept."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Self

from planner.common.errors import PlannerError
from planner.sources import blobs, git
from planner.sources.overlaid import OverlaidFiles
from planner.sources.repositories import Checkout, Repositories
from planner.system import files
from planner.system.workspace import Workspace


class Draft:
    def __init__(self, original: Checkout, folder: Path, commit: str, is_trusted: bool) -> None:
        """`folder` has the files, and becomes a checkout of `commit` with the original's refs."""
        self.original, self._commit = original, commit
        aliases = (*original.aliases, str(original.root))
        self.checkout = replace(original, root=folder, aliases=aliases, is_trusted=is_trusted)
        #: By name in the repository, what each edited file had, and has. None if it is absent.
        self.before: dict[str, bytes | None] = {}
        self.after: dict[str, bytes | None] = {}
        self._make_repository(original.root, folder)

    @classmethod
    def of_work_tree(cls, checkout: Checkout, only_committed: bool, workspace: Workspace) -> Self:
        """Without the files that Git ignores, which Argo CD never gets."""
        root = checkout.root
        if not (commit := git.commit_of(root, "HEAD")):
            raise PlannerError("this repository has no commit yet, so nothing runs from it")
        edited = git.uncommitted(root) if only_committed else []
        stored = blobs.listed(root, commit) if edited else {}
        reverted = {
            root / name: git.output(root, "cat-file", "--filters", f"HEAD:{name}")
            if name in stored
            else None
            for name in edited
            if name not in stored or stored[name].mode.startswith("100")
        }
        copy = OverlaidFiles(root, reverted, workspace)
        copy.take(copy.root / name for name in copy.names())
        return cls(checkout, copy.root, commit, True)

    @classmethod
    def of_commit(cls, side: Repositories, commit: str, workspace: Workspace) -> Self:
        """For a side of a pull request, whose files stay untrusted."""
        assert side.checkout is not None
        tree = replace(side, workspace=workspace).at_commit(commit)
        tree.take(tree.root)
        return cls(side.checkout, tree.root, commit, False)

    def _make_repository(self, root: Path, folder: Path) -> None:
        git.init_borrowing(folder, root)
        git.output(folder, "config", "include.path", str(git.own_file(root, "config")))
        if (shallow := git.own_file(root, "shallow")).is_file():
            shutil.copyfile(shallow, git.own_file(folder, "shallow"))
        git.own_file(folder, "modules").symlink_to(git.own_file(root, "modules"))

        def run(*words: str, stdin: bytes = b"") -> None:
            git.output(folder, *words, stdin=stdin, env=git.settings(git.NO_HOOKS))

        refs = git.output(root, "for-each-ref", "--format=create %(refname) %(objectname)")
        run("update-ref", "--stdin", stdin=refs)
        if default := self.original.default_branch:
            run("symbolic-ref", "refs/remotes/origin/HEAD", f"refs/remotes/origin/{default}")
        if self.original.branch and git.commit_of(root, "HEAD") == self._commit:
            run("symbolic-ref", "HEAD", f"refs/heads/{self.original.branch}")
        else:
            run("update-ref", "--no-deref", "HEAD", self._commit)
        run("read-tree", "HEAD")

    def folder_for(self, path: Path) -> Path:
        """Its own for a folder of the original."""
        own = self.checkout.root / path.resolve().relative_to(self.original.root)
        own.mkdir(parents=True, exist_ok=True)
        return own

    def note(self, edits: Mapping[Path, bytes | None]) -> None:
        """Call it just before they are written."""
        for path, data in edits.items():
            name = path.relative_to(self.checkout.root).as_posix()
            self.before.setdefault(name, files.read_bytes(path) if path.is_file() else None)
            self.after[name] = data
            if data == self.before[name]:
                del self.after[name]

    def public(self, message: object) -> str:
        return str(message).replace(f"{self.checkout.root}{os.sep}", "")
