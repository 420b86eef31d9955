"""What a kustomization pins by a URL, by `?ref=` or under `images`, as a source of versions."""

import re
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from planner.common import versions
from planner.common.errors import PlannerError
from planner.common.records import record
from planner.kube.images import Image
from planner.render.kustomize import kustomization
from planner.render.kustomize.pins import image_key, image_of
from planner.render.source import ResolvedSource
from planner.sources import git
from planner.sources.repositories import Repositories
from planner.sources.source import Fetched
from planner.system.workspace import Workspace
from planner.yamlio.fields import mappings

if TYPE_CHECKING:
    from planner.sources.registries import Repository

_VERSION = r"(v?[0-9]+\.[0-9]+[\w.+-]*)"
_IN_QUERY, _IN_PATH = (
    re.compile(rf"[?&](?:ref|version)={_VERSION}(?=&|$)"),
    re.compile(rf"/{_VERSION}/"),
)
#: What follows a repository's own URL, in the address of one of its files or folders.
_BELOW = re.compile(r"(?<![:/])//.*|(?<=\.git)/.*|/(-|releases|raw|archive)/.*|\?.*")
#: The version in an image's tag, and its variant, such as `-alpine`.
_TAG = re.compile(r"(v?[0-9]{1,6}(?:\.[0-9]+){0,2})(-.+)?")
_PRERELEASE = re.compile(r"-(alpha|beta|rc)[.0-9]*")


@record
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


@record
class PinnedImage:
    """Its versions are those of the tags that are written like its own."""

    folder: ResolvedSource
    image: Image
    workspace: Workspace

    @property
    def current(self) -> str:
        return self.image.tag.partition("-")[0]

    @property
    def _repository(self) -> "Repository":
        from planner.sources.registries import Repository

        return Repository(self.image.address, self.workspace)

    @cached_property
    def _tags(self) -> dict[str, str]:
        """Of several variants of one version, the one with the highest numbers."""
        listed = self.workspace.once(("tags", self.image.address), self._repository.tags)
        shape = re.sub("[0-9]+", "0", _PRERELEASE.sub("", self.image.tag))
        alike = (t for t in listed if _TAG.fullmatch(t) and re.sub("[0-9]+", "0", t) == shape)
        in_order = sorted(alike, key=lambda tag: [*map(int, re.findall("[0-9]+", tag))])
        return {tag.partition("-")[0]: tag for tag in in_order} | {self.current: self.image.tag}

    def versions(self) -> list[str]:
        return list(self._tags)

    def fetch(self, version: str, work_tree: bool = False) -> Fetched:
        at, pins = self.folder, {}
        if version not in (self.current, self.image.tag):
            tag = version if "-" in version else self._tags.get(version, version)
            digest = f"@{self._digest(tag)}" if self.image.digest else ""
            pins = {image_key(self.image): tag + digest}
        return Fetched(at.tree, at.path, at.label, version, pins)

    def _digest(self, tag: str) -> str:
        if (found := self._repository.manifest(tag)) is None:
            raise PlannerError(f"{self.image.repository} has no tag {tag}")
        return found[0]


def pinned_images(folder: ResolvedSource, workspace: Workspace) -> list[PinnedImage]:
    """An overlay's tag wins over that of its base."""
    found: dict[str, Image] = {}
    for own in folder.kustomize_inputs().folders if kustomization.file_in(folder.path) else ():
        for image in map(image_of, mappings(kustomization.read(own), "images")):
            found.setdefault(image.repository, image)
    usable = (image for image in found.values() if image.is_valid and _TAG.fullmatch(image.tag))
    return [PinnedImage(folder, image, workspace) for image in usable]
