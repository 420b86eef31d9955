"""Gets Helm charts and their dependencies, with `helm pull` and the credentials that Helm has."""

import json
import re
import shutil
import tarfile
import zlib
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from planner import limits, process, progress
from planner.errors import PlannerError
from planner.kube import yaml_reader
from planner.kube.fields import Body, get, mapping, mappings, string
from planner.kube.yaml_reader import as_yaml
from planner.sources import files, versions
from planner.sources.git import not_an_option, public
from planner.sources.helm import ValuesFile, overlay
from planner.sources.workspace import Workspace, side_by_side
from planner.waiting import TimedOut

_ALIAS = "source"
_DEEPEST = 10


def is_chart(folder: Path) -> bool:
    return (folder / "Chart.yaml").is_file()


def metadata(folder: Path, file: str = "Chart.yaml") -> Body:
    if not (folder / file).is_file():
        return {}
    text = files.quote_versions(files.read_text(folder / file), "version")
    return mapping(yaml_reader.single(text, f"{folder.name}/{file}"))


def dependencies(folder: Path) -> list[Body]:
    return mappings(metadata(folder), "dependencies") or mappings(
        metadata(folder, "requirements.yaml"), "dependencies"
    )


def unpack(archive: Path, workspace: Workspace) -> Path:
    def extract() -> Path:
        folder, total = workspace.folder(), 0
        try:
            with tarfile.open(archive) as packed:
                for member in packed:
                    if (total := total + member.size + 512) > limits.INPUT_BYTES:
                        raise PlannerError(
                            f"{files.shown(archive)}: unpacks to more than the limit"
                        )
                    if member.isfile() and (content := packed.extractfile(member)):
                        path = files.inside(
                            folder, folder, member.name, f"{archive.name}: the member"
                        )
                        path.parent.mkdir(parents=True, exist_ok=True)
                        path.write_bytes(content.read())
        except (OSError, EOFError, tarfile.TarError, zlib.error) as error:
            raise PlannerError(
                f"{files.shown(archive)}: not a chart archive: {str(error).splitlines()[0]}"
            ) from None
        for chart in filter(is_chart, folder.iterdir()):
            return chart
        raise PlannerError(f"{files.shown(archive)}: not a chart archive: it has no Chart.yaml")

    return workspace.once(("unpack", archive), extract)


class ChartRepository:
    """An HTTP repository or, without a scheme or with `oci://`, a registry."""

    def __init__(self, url: str, chart: str, workspace: Workspace) -> None:
        not_an_option(url, "the repository")
        if chart and not re.fullmatch(r"\w[\w./-]*", chart):
            raise PlannerError(f"{chart!r} is not a chart's name")
        self._is_http = url.startswith(("http://", "https://"))
        if not self._is_http and not re.match(r"(oci://)?\w[\w.-]*(:[0-9]+)?(/|$)", url):
            raise PlannerError(f"{public(url)!r} is neither an HTTP repository nor an OCI registry")
        self._url = (
            url.rstrip("/") if self._is_http else "oci://" + url.removeprefix("oci://").rstrip("/")
        )
        self._chart, self._workspace = chart, workspace
        self._full = f"{self._url}/{chart}".rstrip("/")
        self._plain_http = urlsplit(self._url).hostname in ("localhost", "127.0.0.1", "::1")

    def versions(self) -> list[str]:
        return self._workspace.once(("versions", self._full), self._list)

    def pull(self, wanted: str) -> Path:
        """The chart's folder. A pinned version that is in the cache needs no network."""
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
            if self._is_http:
                what = [f"{_ALIAS}/{self._chart}", f"--version={version}", *self._indexed()]
            elif version.startswith("sha256:"):
                what = [f"{self._full}@{version}", *["--plain-http"] * self._plain_http]
            else:
                what = [self._full, f"--version={version}", *["--plain-http"] * self._plain_http]
            self._helm("pull", *what, f"--destination={folder}")
            for archive in folder.iterdir():
                try:
                    metadata(unpack(archive, self._workspace))
                except PlannerError as error:
                    cause = str(error).removeprefix(f"{files.shown(archive)}: ")
                    raise PlannerError(f"{public(self._full)} {version}: {cause}") from None

        folder = self._workspace.cached(("chart", self._full, version), fill)
        for archive in folder.iterdir():
            return unpack(archive, self._workspace)
        raise PlannerError(f"the cache entry {folder} is empty; delete it")

    def _list(self) -> list[str]:
        if not self._is_http:
            from planner.sources.downloads import oci_tags

            logins = _helm_path("HELM_REGISTRY_CONFIG", self._workspace)
            return oci_tags(self._full, self._plain_http, logins, self._workspace)
        name = f"{_ALIAS}/{self._chart}"
        found = json.loads(
            self._helm(
                "search", "repo", name, "--versions", "--devel", "--output=json", *self._indexed()
            )
        )
        if listed := [entry["version"] for entry in found if entry["name"] == name]:
            return listed
        raise PlannerError(f"{public(self._url)} has no chart {self._chart}")

    def _indexed(self) -> list[str]:
        """Flags for a private copy of Helm's settings, with this repository's index fetched."""

        def fetch() -> list[str]:
            progress.say(f"Reading the index of {public(self._url)}")
            folder = self._workspace.folder()
            own = next(
                (
                    e
                    for e in known_repositories(self._workspace)
                    if string(e, "url").rstrip("/") == self._url
                ),
                {},
            )
            entry = {**own, "name": _ALIAS, "url": self._url}
            (folder / "repositories.yaml").write_text(
                as_yaml({"repositories": [entry]}), encoding="utf-8"
            )
            flags = [
                f"--repository-config={folder}/repositories.yaml",
                f"--repository-cache={folder}",
            ]
            said = self._helm("repo", "update", *flags)
            if not (folder / f"{_ALIAS}-index.yaml").exists():
                raise PlannerError(f"{public(self._url)}: {public(' '.join(said.split()))}")
            return flags

        return self._workspace.once(("index", self._url), fetch)

    def _helm(self, *words: str) -> str:
        own = {"TMPDIR": str(self._workspace.folder())}
        run = partial(process.run, ["helm", *words], env=own, server=public(self._url))
        done = self._workspace.asking(self._url, run)
        said = done.stdout.decode(errors="replace")
        if done.returncode:
            detail = [line.strip() for line in said.splitlines() if line.startswith("\t")]
            raise PlannerError(
                public(f"{self._full}: {' '.join(detail) or process.complaint(done)}")
            )
        return said


def _helm_path(variable: str, workspace: Workspace) -> Path:
    return workspace.once(
        variable, lambda: Path(process.run(["helm", "env", variable]).stdout.decode().strip())
    )


def known_repositories(workspace: Workspace) -> list[Body]:
    config = _helm_path("HELM_REPOSITORY_CONFIG", workspace)
    return mappings(files.read_yaml(config), "repositories") if config.is_file() else []


def with_dependencies(
    folder: Path, root: Path, pins: Mapping[str, str], workspace: Workspace, depth: int = 0
) -> Path:
    """The chart itself if it has all that it needs; otherwise a complete copy of it."""
    if depth > _DEEPEST:
        raise PlannerError(f"{folder.name}: its `file://` dependencies form a loop")
    wanted = [
        {**d, "version": pins.get(string(d, "name"), d.get("version"))}
        for d in dependencies(folder)
    ]
    vendored = _vendored(folder, workspace) if wanted else {}
    present = {string(metadata(chart), "name") for chart in vendored.values()}
    missing = [
        d
        for d in wanted
        if d.get("repository") and (d.get("name") not in present or d.get("name") in pins)
    ]
    if not missing:
        return folder

    def complete() -> Path:
        copy = workspace.folder() / "chart"
        shutil.copytree(
            folder, copy, ignore=shutil.ignore_patterns(".git"), ignore_dangling_symlinks=True
        )
        (copy / "charts").mkdir(exist_ok=True)
        for entry, chart in vendored.items():
            if string(metadata(chart), "name") in pins:
                stale = copy / "charts" / entry.name
                shutil.rmtree(stale) if stale.is_dir() else stale.unlink()
        fetched = side_by_side(lambda d: _fetch(d, folder, root, workspace, depth), missing)
        for number, chart in enumerate(dict.fromkeys(fetched)):
            shutil.copytree(
                chart, copy / "charts" / f"dependency-{number}", ignore_dangling_symlinks=True
            )
        if pins:
            (copy / "Chart.yaml").write_text(
                as_yaml({**metadata(folder), "dependencies": wanted}), encoding="utf-8"
            )
            (copy / "requirements.yaml").unlink(missing_ok=True)
        return copy

    return workspace.once(("complete", folder, *pins.items()), complete)


def _vendored(folder: Path, workspace: Workspace) -> dict[Path, Path]:
    """Each entry of charts/, and its folder."""
    entries = sorted((folder / "charts").glob("*"))
    found = {
        entry: unpack(entry, workspace) if entry.suffix == ".tgz" else entry for entry in entries
    }
    return {entry: chart for entry, chart in found.items() if is_chart(chart)}


def subcharts(folder: Path, workspace: Workspace) -> list[Path]:
    return list(_vendored(folder, workspace).values())


def defaults(folder: Path, workspace: Workspace) -> Body:
    """A chart's values.yaml, over those of its subcharts."""
    merged: Body = {}
    for subchart in subcharts(folder, workspace):
        name, inner = string(metadata(subchart), "name"), defaults(subchart, workspace)
        aliases = [
            string(d, "alias") or name for d in dependencies(folder) if d.get("name") == name
        ]
        merged = overlay(
            merged, {**dict.fromkeys(aliases or [name], inner), "global": mapping(inner, "global")}
        )
    path = folder / "values.yaml"
    own = (
        ValuesFile(f"{folder.name}/values.yaml", files.read_text(path)).values
        if path.is_file()
        else {}
    )
    return mapping(overlay(merged, own))


def dependency_repository(dependency: Body, workspace: Workspace) -> ChartRepository:
    url = string(dependency, "repository")
    if alias := re.fullmatch("(?:@|alias:)(.*)", url):
        url = next(
            (string(e, "url") for e in known_repositories(workspace) if e.get("name") == alias[1]),
            url,
        )
    return ChartRepository(url, string(dependency, "name"), workspace)


def _fetch(dependency: Body, folder: Path, root: Path, workspace: Workspace, depth: int) -> Path:
    url, wanted = string(dependency, "repository"), str(dependency.get("version") or "*")
    if url.startswith("file://"):
        local = files.inside(root, folder, url.removeprefix("file://"), "the dependency")
        if not is_chart(local):
            raise PlannerError(f"{folder.name}: the dependency {url} is not a chart")
        return with_dependencies(local, root, {}, workspace, depth + 1)
    lock = metadata(folder, "Chart.lock") or metadata(folder, "requirements.lock")
    locked = [
        str(get(d, "version"))
        for d in mappings(lock, "dependencies")
        if d.get("name") == dependency.get("name")
    ]
    version = next((version for version in locked if versions.satisfies(version, wanted)), wanted)
    return dependency_repository(dependency, workspace).pull(version)
