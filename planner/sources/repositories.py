"""From a `repoURL` and a revision to files. This checkout's own remote is read locally."""

import shutil
from dataclasses import field, replace
from functools import cached_property, partial
from pathlib import Path

from planner.argocd.installation import Installation
from planner.common import versions
from planner.common.errors import PlannerError
from planner.common.records import record
from planner.sources import git, submodules, trees
from planner.sources.source import Fetched, Tree
from planner.system import files
from planner.system.workspace import Workspace


@record
class Checkout:
    root: Path
    #: Other URLs of the same repository.
    aliases: tuple[str, ...] = ()
    #: False if its files are a pull request's.
    is_trusted: bool = True

    @classmethod
    def around(cls, path: Path) -> "Checkout | None":
        here = path.resolve()
        roots = (folder for folder in (here, *here.parents) if (folder / ".git").exists())
        found = next(roots, None)
        return cls(found) if found and shutil.which("git") else None

    @cached_property
    def remotes(self) -> list[str]:
        """`origin` first."""
        # Where Git distrusts a checkout, `git config` passes over it in silence. This says why.
        git.output(self.root, "rev-parse", "--git-dir")
        lines = git.ask(self.root, "config", "--get-regexp", r"^remote\..*\.url$").splitlines()
        lines.sort(key=lambda line: ".origin." not in line)
        return [line.partition(" ")[2] for line in lines]

    @cached_property
    def default_branch(self) -> str:
        head = git.ask(self.root, "symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD")
        return head.removeprefix("origin/")

    @cached_property
    def branch(self) -> str:
        return git.ask(self.root, "branch", "--show-current")

    @cached_property
    def work_tree(self) -> Tree:
        why = "it is not checked out. Run `git submodule update --init --recursive`"
        folders = (self.root / path for path in submodules.declared(self.root, ""))
        absent = tuple((folder, why) for folder in folders if not any(folder.glob("*")))
        return Tree(self.root, editable=True, trusted=self.is_trusted, absent=absent)

    @cached_property
    def spellings(self) -> set[str]:
        return {git.same_repository(url) for url in (*self.remotes, *self.aliases, str(self.root))}

    def is_remote(self, url: str) -> bool:
        return git.same_repository(url) in self.spellings


@record
class Repositories:
    workspace: Workspace
    checkout: Checkout | None = None
    #: What stands in for the work tree: a side of a pull request, a commit, an overlay, or itself.
    side: Tree | None = None
    #: The branch that the pull request will be merged into.
    target_branch: str = ""
    argocd: Installation = field(default_factory=Installation)
    #: Where that branch is not known, it may be any that has this commit.
    base_commit: str = ""
    #: For the head of a pull request, the base, whose scripts run in place of its own.
    scripts_from: Tree | None = None

    @property
    def trusted(self) -> bool:
        return self.side.trusted if self.side else not self.checkout or self.checkout.is_trusted

    def _is_followed(self, branch: str) -> bool:
        if branch in ("", "HEAD") or self.target_branch or not self.checkout:
            return branch in ("", "HEAD", self.target_branch)
        default = self.checkout.default_branch
        if branch in (self.checkout.branch, *([default] if default else ["main", "master"])):
            return True
        ask = partial(git.branch_has, self.checkout.root, branch, self.base_commit)
        return bool(self.base_commit) and self.workspace.once(("has", *ask.args), ask)

    @cached_property
    def own_tree(self) -> Tree:
        """The files that a source reads if it follows the checkout."""
        assert self.checkout is not None
        tree = self.side or self.checkout.work_tree
        urls = frozenset(self.checkout.spellings)
        return replace(tree, urls=urls, is_own_branch=self._is_followed)

    def follows_checkout(self, url: str, revision: str) -> bool:
        """Whether a source reads whatever is committed here, not a pinned revision."""
        branch = revision.removeprefix("refs/heads/")
        return self.is_local(url) and self._is_followed(branch)

    def is_local(self, url: str) -> bool:
        return bool(self.checkout and self.checkout.is_remote(url))

    def tree(
        self, url: str, revision: str, committed: bool = False, tag_prefix: str = ""
    ) -> tuple[Tree, str]:
        """The files, and the revision's resolved name. `committed` rules the work tree out."""
        if self.checkout and self.follows_checkout(url, revision) and not committed:
            return self.own_tree, revision or "HEAD"
        wanted = git.not_an_option(revision or "HEAD", "the revision")
        name = self._resolved(url, wanted, tag_prefix)
        if commit := self._local_commit(url, name):
            return self.at_commit(commit), name
        spelling = git.same_repository(url)
        if self.checkout and spelling == git.same_repository(str(self.checkout.root)):
            raise versions.no_such(name, self.tags(url), url)
        allowed = git.allowed(url, self.trusted)
        if not (commit := git.remote_commit(allowed, name, self.workspace)):
            raise versions.no_such(name, self.tags(url), git.public(url))
        repository = git.fetched(allowed, commit, self.workspace)
        return self._export(repository, git.commit_of(repository, commit), allowed), name

    def at_commit(self, commit: str, edits: git.Snapshot | None = None) -> Tree:
        """Of this checkout."""
        assert self.checkout is not None
        root, remotes = self.checkout.root, self.checkout.remotes
        return self._export(root, commit, remotes[0] if remotes else str(root), edits)

    def _export(
        self, repository: Path, commit: str, url: str, edits: git.Snapshot | None = None
    ) -> Tree:
        origin = trees.Origin(url, self.trusted) if self.argocd.submodules else None
        return trees.export(repository, commit, origin, self.workspace, edits)

    def _resolved(self, url: str, revision: str, prefix: str) -> str:
        """A range is the highest tag in it, if there is one. Anything else is a name as it is."""
        if not versions.is_range(revision):
            return prefix + revision if versions.parse(revision) else revision
        found = versions.highest(revision, _after_prefix(self.tags(url), prefix))
        return prefix + found if found else revision

    def _local_commit(self, url: str, name: str) -> str:
        if not self.checkout or not self.is_local(url):
            return ""
        names = (name, f"origin/{name.removeprefix('refs/heads/')}")
        return next(filter(None, (git.commit_of(self.checkout.root, one) for one in names)), "")

    def has_ref(self, url: str, name: str) -> bool:
        if self.is_local(url):
            return bool(self._local_commit(url, name))
        return bool(git.remote_commit(git.allowed(url, self.trusted), name, self.workspace))

    def tags(self, url: str) -> list[str]:
        if self.checkout and self.is_local(url):
            return git.ask(self.checkout.root, "tag", "--list").split()
        refs = git.remote_refs(git.allowed(url, self.trusted), self.workspace)
        return [name.removeprefix("refs/tags/") for name in refs if name.startswith("refs/tags/")]


def _after_prefix(tags: list[str], prefix: str) -> list[str]:
    return [tag.removeprefix(prefix) for tag in tags if tag.startswith(prefix)]


def root_of(repositories: Repositories) -> Path:
    """Of its `side`."""
    assert repositories.side is not None
    return repositories.side.root


@record
class GitFolder:
    """A folder of a Git repository, as a source. Its versions are the tags."""

    repositories: Repositories
    url: str
    path: str
    #: Only the tags that start with it count, and their versions are what follows it.
    tag_prefix: str = ""
    #: The versions are a person's, so `1.2.0` finds the tag `v1.2.0`. Argo CD would not.
    is_lenient: bool = False

    def versions(self) -> list[str]:
        return _after_prefix(self.repositories.tags(self.url), self.tag_prefix)

    def fetch(self, version: str, work_tree: bool = False) -> Fetched:
        repositories, prefix = self.repositories, self.tag_prefix
        may_be_respelled = self.is_lenient and versions.parse(version)
        if may_be_respelled and not repositories.has_ref(self.url, prefix + version):
            version = versions.highest(version, self.versions()) or version
        tree, name = repositories.tree(self.url, version, not work_tree, prefix)
        folder = files.inside(tree.root, tree.root, self.path, "the source's path")
        tree.require(folder)
        # A kustomization names what it reads, and may lie beside a program's source code.
        if not any((folder / name).is_file() for name in files.KUSTOMIZATIONS):
            tree.take(folder)
        for refused in tree.refused:
            if refused.is_relative_to(folder) or folder.is_relative_to(refused):
                link = refused.relative_to(tree.root)
                raise PlannerError(
                    f"{link} is a link that leads outside the repository, or is too large"
                )
        if not folder.is_dir():
            raise PlannerError(f"{git.public(self.url)} has no folder {self.path} at {name}")
        return Fetched(tree, folder, self.path, name.removeprefix(prefix))
