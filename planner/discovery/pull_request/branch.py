"""The two sides of a pull request: the merge base and the head, exported from Git."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from planner.argocd.installation import Installation
from planner.common.errors import PlannerError
from planner.sources import git
from planner.sources.repositories import Checkout, Repositories
from planner.sources.source import Tree
from planner.system import files
from planner.system.workspace import Workspace


@dataclass(frozen=True)
class Branch:
    #: As the user wrote it.
    base_name: str
    base: Repositories
    head: Repositories
    #: Relative to the root of the repository. The manifests among them are taken on both sides.
    changed: frozenset[str]
    #: Where the command was run, relative to that root.
    here: Path

    def under(self, argocd: Installation) -> "Branch":
        base, head = (replace(side, argocd=argocd) for side in (self.base, self.head))
        return replace(self, base=base, head=head)


def read(
    base: str, head: str, repo_urls: tuple[str, ...], merges_into: str, workspace: Workspace
) -> Branch:
    """`merges_into` is the branch that CI names, for a `base` that is a commit."""
    checkout = Checkout.around(Path.cwd())
    if checkout is None:
        raise PlannerError("`planner pr` must be run in a Git checkout, with git on PATH")
    checkout = replace(checkout, aliases=repo_urls)
    root = checkout.root
    start, last = git.branch_points(root, base, head)
    names = git.output(root, "diff-tree", "-r", "-z", "--name-only", "--no-renames", start, last)
    target = _branch_name(root, base) or merges_into
    likely = () if target else _branches_with(root, start)
    nothing = Repositories(workspace, checkout, Tree(root), target, likely_targets=likely)
    sides = [replace(nothing, side=nothing.at_commit(commit)) for commit in (start, last)]
    sides[1] = replace(sides[1], scripts_from=sides[0].side)
    changed = frozenset(os.fsdecode(names).split("\0")[:-1])
    suffixes = (*files.MANIFEST_SUFFIXES, *files.JSONNET_SUFFIXES)
    for tree in (side.own_tree for side in sides):
        tree.take(*(tree.root / name for name in changed if name.endswith(suffixes)))
    return Branch(base, sides[0], sides[1], changed, Path.cwd().resolve().relative_to(root))


def _branch_name(root: Path, base: str) -> str:
    """The branch that sources must track for the merge to reach them; empty if it is not known."""
    full = git.ask(root, "rev-parse", "--symbolic-full-name", "--verify", "--quiet", base)
    if full.startswith("refs/heads/"):
        return full.split("/", 2)[2]
    return full.split("/", 3)[3] if full.startswith("refs/remotes/") else ""


def _branches_with(root: Path, commit: str) -> tuple[str, ...]:
    words = ("for-each-ref", "--format=%(refname)", f"--contains={commit}")
    refs = git.ask(root, *words, "refs/heads", "refs/remotes").splitlines()
    return tuple(re.sub("^refs/(heads|remotes/[^/]+)/", "", ref) for ref in refs)
