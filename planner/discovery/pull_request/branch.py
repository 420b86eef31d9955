"""The two sides of a pull request: the merge base and the head, exported from Git."""

import os
from dataclasses import replace
from pathlib import Path

from planner.common.errors import PlannerError
from planner.common.records import record
from planner.sources import git
from planner.sources.repositories import Checkout, Repositories
from planner.sources.source import Tree
from planner.system import files
from planner.system.workspace import Workspace


@record
class Branch:
    #: As the user wrote it.
    base_name: str
    base: Repositories
    head: Repositories
    #: Relative to the root of the repository. The manifests among them are taken on both sides.
    changed: frozenset[str]
    #: Where the command was run, relative to that root.
    here: Path
    #: The merge base, and the head's last commit.
    commits: tuple[str, str]
    #: Of the changed files, those with edits that are not committed.
    uncommitted: frozenset[str] = frozenset()

    def under(self, settled: Repositories) -> "Branch":
        """With what planner.yaml says of Argo CD, and of the repository's URLs."""
        base, head = (
            replace(side, argocd=settled.argocd, checkout=settled.checkout)
            for side in (self.base, self.head)
        )
        return replace(self, base=base, head=head)


def read(
    base: str, head: str | None, repo_urls: tuple[str, ...], merges_into: str, workspace: Workspace
) -> Branch:
    """With no `head`, that is the work tree. `merges_into` is the branch that CI names."""
    checkout = Checkout.around(Path.cwd())
    if checkout is None:
        raise PlannerError("`planner pr` must be run in a Git checkout, with git on PATH")
    checkout = replace(checkout, aliases=repo_urls)
    root = checkout.root
    start, last = git.branch_points(root, base, head or "HEAD")
    edits = None if head else git.snapshot(root, workspace)
    changed = (
        _differing(edits.repository, start, edits.tree) if edits else _differing(root, start, last)
    )
    target = _branch_name(root, base) or merges_into
    nothing = Repositories(workspace, checkout, Tree(root), target, base_commit=start)
    before = replace(nothing, side=nothing.at_commit(start))
    sides = [
        before,
        replace(nothing, side=nothing.at_commit(last, edits), scripts_from=before.side),
    ]
    suffixes = (*files.MANIFEST_SUFFIXES, *files.JSONNET_SUFFIXES)
    for tree in (side.own_tree for side in sides):
        tree.take(*(tree.root / name for name in changed if name.endswith(suffixes)))
    here = Path.cwd().resolve().relative_to(root)
    branch = Branch(base, sides[0], sides[1], changed, here, (start, last))
    if edits is None:
        return branch
    return replace(
        branch,
        uncommitted=_differing(edits.repository, last, edits.tree),
    )


def _differing(repository: Path, old: str, new: str) -> frozenset[str]:
    names = git.output(repository, "diff-tree", "-r", "-z", "--name-only", "--no-renames", old, new)
    return frozenset(os.fsdecode(names).split("\0")[:-1])


def _branch_name(root: Path, base: str) -> str:
    """The branch that sources must track for the merge to reach them; empty if it is not known."""
    full = git.ask(root, "rev-parse", "--symbolic-full-name", "--verify", "--quiet", base)
    if full.startswith("refs/heads/"):
        return full.split("/", 2)[2]
    return full.split("/", 3)[3] if full.startswith("refs/remotes/") else ""
