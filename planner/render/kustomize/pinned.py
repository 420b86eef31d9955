"""The releases that a kustomization pins by a URL, or by `?ref=`, each as a source of versions."""

import re
from dataclasses import dataclass, replace

from planner.common import versions
from planner.render.kustomize import kustomization
from planner.render.source import ResolvedSource
from planner.sources import git
from planner.sources.repositories import Repositories
from planner.sources.source import Fetched

_VERSION = r"(v?[0-9]+\.[0-9]+[\w.+-]*)"
_IN_QUERY, _IN_PATH = (
    re.compile(rf"[?&](?:ref|version)={_VERSION}(?=&|$)"),
    re.compile(rf"/{_VERSION}/"),
)
#: What follows a repository's own URL, in the address of one of its files or folders.
_BELOW = re.compile(r"(?<!:)//.*|(?<=\.git)/.*|/(-|releases|raw|archive)/.*|\?.*")


@dataclass(frozen=True)
class PinnedRemote:
    folder: ResolvedSource
    url: str
    current: str
    repositories: Repositories

    @property
    def repository(self) -> str:
        url = self.url.removeprefix("git::").replace("raw.githubusercontent.com", "github.com")
        url = url if re.match(r"\w+://|git@", url) else f"https://{url}"
        on_github = re.match(r"\w+://github\.com/[^/]+/[^/?]+", url)
        return on_github[0] if on_github else _BELOW.sub("", url).partition(f"/{self.current}/")[0]

    @property
    def name(self) -> str:
        return git.same_repository(self.repository).rpartition("/")[2]

    def versions(self) -> list[str]:
        return self.repositories.tags(self.repository)

    def fetch(self, version: str, work_tree: bool = False) -> Fetched:
        at = self.folder
        alike = (
            url
            for url in at.kustomize_inputs().remotes
            if replace(self, url=url).repository == self.repository
        )
        pins = {url: url.replace(self.current, version) for url in alike if version != self.current}
        return Fetched(at.tree, at.path, at.label, version, pins)


def pinned_remotes(folder: ResolvedSource, repositories: Repositories) -> list[PinnedRemote]:
    """One for each repository and version, however many of its files are named."""
    urls = folder.kustomize_inputs().remotes if kustomization.file_in(folder.path) else []
    pinned = ((url, _IN_QUERY.search(url) or _IN_PATH.search(url)) for url in urls)
    found = (
        PinnedRemote(folder, url, m[1], repositories)
        for url, m in pinned
        if m and versions.parse(m[1])
    )
    return list({(one.repository, one.current): one for one in found}.values())
