"""From a `repoURL` and a revision to files. This checkout's own remote is read locally."""

import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from planner import versions
from planner.errors import PlannerError
from planner.sources import files, git
from planner.sources.source import Fetched, Tree
from planner.sources.workspace import Workspace


@dataclass(frozen=True)
class Checkout:
    root: Path
    #: Other URLs of the same repository.
    aliases: tuple[str, ...] = ()

    @classmethod
    def around(cls, path: Path) -> "Checkout | None":
        here = path.resolve()
        found = next(
            (folder for folder in (here, *here.parents) if (folder / ".git").exists()), None
        )
        return cls(found) if found and shutil.which("git") else None

    @cached_property
    def remotes(self) -> list[str]:
        """`origin` first."""
        # Where Git distrusts a checkout, `git config` passes over it in silence. This says why.
        git.output(self.root, "rev-parse", "--git-dir")
        lines = git.ask(self.root, "config", "--get-regexp", r"^remote\..*\.url$").splitlines()
        return [
            line.partition(" ")[2]
            for line in sorted(lines, key=lambda line: ".origin." not in line)
        ]

    @cached_property
    def default_branch(self) -> str:
        return git.ask(
            self.root, "symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD"
        ).removeprefix("origin/")

    @cached_property
    def branch(self) -> str:
        return git.ask(self.root, "branch", "--show-current")

    @cached_property
    def _spellings(self) -> set[str]:
        return {git.same_repository(url) for url in (*self.remotes, *self.aliases, str(self.root))}

    def is_remote(self, url: str) -> bool:
        return git.same_repository(url) in self._spellings


@dataclass(frozen=True)
class Repositories:
    workspace: Workspace
    checkout: Checkout | None = None
    #: One side of a pull request, which stands in for the work tree, and is not trusted.
    side: Tree | None = None
    #: The branch that the pull request will be merged into.
    target_branch: str = ""

    @property
    def trusted(self) -> bool:
        return self.side is None

    def follows_checkout(self, url: str, revision: str) -> bool:
        """Whether a source reads whatever is committed here, not a pinned revision."""
        if not self.checkout or not self.checkout.is_remote(url):
            return False
        name = revision.removeprefix("refs/heads/")
        if name in ("", "HEAD", self.target_branch):
            return True
        default = self.checkout.default_branch
        if self.target_branch:
            return False
        return (
            name in ((default,) if default else ("main", "master")) or name == self.checkout.branch
        )

    def tree(self, url: str, revision: str, committed: bool = False) -> tuple[Tree, str]:
        """The files, and the revision's resolved name. `committed` rules the work tree out."""
        if self.checkout and self.checkout.is_remote(url):
            if self.follows_checkout(url, revision) and not committed:
                return self.side or Tree(self.checkout.root, editable=True), revision or "HEAD"
            name = revision or "HEAD"
            if name not in (tags := self.tags(url)) and any(
                versions.satisfies(tag, name) for tag in tags
            ):
                name = versions.choose(name, tags, git.public(url))
            for known in (name, f"origin/{name}"):
                if commit := git.commit_of(self.checkout.root, known):
                    return git.export(self.checkout.root, commit, self.workspace), name
        return git.remote_tree(self.allowed(url), revision, self.workspace)

    def tags(self, url: str) -> list[str]:
        if self.checkout and self.checkout.is_remote(url):
            return git.ask(self.checkout.root, "tag", "--list").split()
        return list(git.remote_refs(self.allowed(url), self.workspace))

    def allowed(self, url: str) -> str:
        """A pull request may name servers, but nothing else on this machine."""
        scheme, found, _ = url.partition("://")
        remote = (
            scheme in ("http", "https", "ssh", "git", "oci")
            if found
            else ":" in url.partition("/")[0]
        )
        if not self.trusted and not remote:
            raise PlannerError(f"the repository {git.public(url)!r} is outside the checkout")
        return url if remote or found else str(Path(url).absolute())


def root_of(repositories: Repositories) -> Path:
    """Of one side of a pull request."""
    assert repositories.side is not None
    return repositories.side.root


@dataclass(frozen=True)
class GitFolder:
    """A folder of a Git repository, as a source. Its versions are the tags."""

    repositories: Repositories
    url: str
    path: str

    def versions(self) -> list[str]:
        return self.repositories.tags(self.url)

    def fetch(self, version: str, work_tree: bool = False) -> Fetched:
        tree, name = self.repositories.tree(self.url, version, committed=not work_tree)
        folder = files.inside(tree.root, tree.root, self.path, "the source's path")
        for refused in tree.refused:
            if refused.is_relative_to(folder) or folder.is_relative_to(refused):
                link = refused.relative_to(tree.root)
                raise PlannerError(
                    f"{link} is a link that leads outside the repository, or is too large"
                )
        if not folder.is_dir():
            raise PlannerError(f"{git.public(self.url)} has no folder {self.path} at {name}")
        return Fetched(tree, folder, self.path, name)
