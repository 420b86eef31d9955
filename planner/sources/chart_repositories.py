"""Helm repositories and OCI registries as sources, through `helm pull` and its credentials."""

import hashlib
import json
import re
from abc import ABC, abstractmethod
from functools import partial
from pathlib import Path

from planner.common import progress, versions
from planner.common.errors import PlannerError
from planner.common.text import decode
from planner.sources import chart_indexes
from planner.sources.chart_archives import metadata, unpack
from planner.sources.git import not_an_option, public
from planner.sources.helm_settings import is_on_loopback, known_repositories
from planner.sources.source import Fetched, Tree
from planner.system import files, process
from planner.system.signals import TimedOut
from planner.system.workspace import Workspace
from planner.yamlio.fields import Body, string

_ALIAS = "source"
_INDEX = f"{_ALIAS}-index.yaml"


def chart_source(url: str, chart: str, workspace: Workspace) -> "ChartSource":
    """An HTTP repository or, without a scheme or with `oci://`, a registry."""
    not_an_option(url, "the repository")
    if chart and not re.fullmatch(r"\w[\w./-]*", chart):
        raise PlannerError(f"{chart!r} is not a chart's name")
    if url.startswith(("http://", "https://")):
        return _HelmRepository(url.rstrip("/"), chart, workspace)
    if not re.match(r"(oci://)?\w[\w.-]*(:[0-9]+)?(/|$)", url):
        raise PlannerError(f"{public(url)!r} is neither an HTTP repository nor an OCI registry")
    return _Registry("oci://" + url.removeprefix("oci://").rstrip("/"), chart, workspace)


class ChartSource(ABC):
    def __init__(self, url: str, chart: str, workspace: Workspace) -> None:
        self._url, self._chart, self._workspace = url, chart, workspace
        self._full = f"{url}/{chart}".rstrip("/")

    @abstractmethod
    def _list(self) -> list[str]: ...

    @abstractmethod
    def _pull_arguments(self, version: str) -> list[str]: ...

    @abstractmethod
    def _check_digest(self, archive: Path, version: str) -> None: ...

    def versions(self) -> list[str]:
        return self._workspace.once(("versions", self._full), self._list)

    def fetch(self, version: str, work_tree: bool = False) -> Fetched:
        folder = unpack(self.archive(version), self._workspace)
        about = metadata(folder)
        found = str(about.get("version"))
        return Fetched(Tree(folder), folder, f"{about.get('name')} {found}", found)

    def archive(self, wanted: str) -> Path:
        """A pinned version that is in the cache needs no network."""
        not_an_option(wanted, "the version")
        if versions.is_exact(wanted) or wanted.startswith("sha256:"):
            try:
                return self._pull(wanted)
            except TimedOut:
                raise
            except PlannerError as failure:
                try:
                    known = self.versions()
                except PlannerError:
                    raise failure from None
                if wanted in known:
                    raise
        return self._pull(versions.choose(wanted or "*", self.versions(), public(self._full)))

    def _pull(self, version: str) -> Path:
        def fill(folder: Path) -> None:
            progress.say(f"Pulling {public(self._full)} {version}")
            self._helm("pull", *self._pull_arguments(version), f"--destination={folder}")
            archive = next(folder.iterdir())
            try:
                _check_version(metadata(unpack(archive, self._workspace)), version)
                self._check_digest(archive, version)
            except PlannerError as error:
                cause = str(error).removeprefix(f"{files.shown(archive)}: ")
                raise PlannerError(f"{public(self._full)} {version}: {cause}") from None

        folder = self._workspace.cached(("chart", self._full, version), fill)
        return next(folder.iterdir())

    def _helm(self, *words: str) -> str:
        own = {"TMPDIR": str(self._workspace.folder())}
        run = partial(process.run, ["helm", *words], env=own, server=public(self._url))
        done = self._workspace.asking(self._url, run)
        said = decode(done.stdout)
        if done.returncode:
            detail = [line.strip() for line in said.splitlines() if line.startswith("\t")]
            cause = " ".join(detail) or process.complaint(done)
            raise PlannerError(public(f"{self._full}: {cause}"))
        return said


class _HelmRepository(ChartSource):
    def _pull_arguments(self, version: str) -> list[str]:
        return [f"{_ALIAS}/{self._chart}", f"--version={version}", *self._index_flags()]

    def _list(self) -> list[str]:
        name = f"{_ALIAS}/{self._chart}"
        flags = ["--versions", "--devel", "--output=json", *self._index_flags()]
        found = json.loads(self._helm("search", "repo", name, *flags))
        if listed := [entry["version"] for entry in found if entry["name"] == name]:
            return listed
        raise PlannerError(f"{public(self._url)} has no chart {self._chart}")

    def _check_digest(self, archive: Path, version: str) -> None:
        index = files.read_text(self._index_folders()[1] / _INDEX)
        found = hashlib.sha256(archive.read_bytes()).hexdigest()
        # To parse a large index takes longer than the download.
        if found not in index and (listed := chart_indexes.digest(index, self._chart, version)):
            raise PlannerError(
                f"the archive's digest is {found[:12]}, but the repository's index says "
                f"{listed[:12]}. Try again, or tell those who publish it"
            )

    def _index_flags(self) -> list[str]:
        return _flags(*self._index_folders())

    def _index_folders(self) -> tuple[Path, Path]:
        """That of a private copy of Helm's settings, and that of the index with this chart."""
        folder = self._workspace.filled(("index", self._url), self._fetch_index)
        own = folder / _folder_name(self._chart)
        return folder, own if own.is_dir() else folder

    def _fetch_index(self, folder: Path) -> None:
        progress.say(f"Reading the index of {public(self._url)}")
        known = known_repositories(self._workspace)
        own = next((e for e in known if string(e, "url").rstrip("/") == self._url), {})
        settings = {"repositories": [{**own, "name": _ALIAS, "url": self._url}]}
        files.write_yaml(folder / "repositories.yaml", settings)
        said = self._helm("repo", "update", *_flags(folder, folder))
        if not (folder / _INDEX).exists():
            raise PlannerError(f"{public(self._url)}: {public(' '.join(said.split()))}")
        for chart, text in chart_indexes.by_chart(decode((folder / _INDEX).read_bytes())).items():
            (folder / _folder_name(chart)).mkdir(exist_ok=True)
            (folder / _folder_name(chart) / _INDEX).write_text(text, encoding="utf-8")


def _check_version(about: Body, wanted: str) -> None:
    found = str(about.get("version"))
    if versions.is_exact(wanted) and versions.parse(found) != versions.parse(wanted):
        raise PlannerError(f"the repository sent version {found[:80]} in its place")


def _flags(settings: Path, cache: Path) -> list[str]:
    return [f"--repository-config={settings}/repositories.yaml", f"--repository-cache={cache}"]


def _folder_name(chart: str) -> str:
    return hashlib.sha256(chart.encode(errors="replace")).hexdigest()


class _Registry(ChartSource):
    def _pull_arguments(self, version: str) -> list[str]:
        flags = ["--plain-http"] if is_on_loopback(self._url) else []
        if version.startswith("sha256:"):
            return [f"{self._full}@{version}", *flags]
        return [self._full, f"--version={version}", *flags]

    def _check_digest(self, archive: Path, version: str) -> None:
        """Helm checks each layer against the digest in its manifest."""

    def _list(self) -> list[str]:
        from planner.sources.registries import Repository

        return Repository(self._full, self._workspace).tags()
