"""Plain HTTP, and release files as a source."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from requests.utils import get_auth_from_url

from planner.common import limits, progress, versions
from planner.common.errors import PlannerError
from planner.common.records import record
from planner.kube import manifests, secrets
from planner.sources.folders import PLACEHOLDER
from planner.sources.git import not_an_option, public
from planner.sources.source import Fetched, Tree
from planner.system import signals, web
from planner.system.workspace import Workspace
from planner.yamlio import reader

T = TypeVar("T")


def download(url: str, workspace: Workspace) -> bytes:
    progress.say(f"Downloading {public(url)}")
    return bounded(url, partial(_download, url), workspace)


def bounded(url: str, request: Callable[[], T], workspace: Workspace) -> T:
    in_time = partial(signals.within, limits.PROGRAM_SECONDS, public(url), request)
    return workspace.asking(url, in_time)


def _download(url: str) -> bytes:
    try:
        with web.session() as session, session.get(url, stream=True, auth=_login(url)) as answer:
            if not answer.ok:
                raise PlannerError(f"{public(url)}: the server answered {answer.status_code}")
            return web.body_of(answer)
    except web.FAILURES as error:
        if web.is_timeout(error):
            raise signals.stalled(public(url)) from None
        cause = public(web.cause_of(error))
        raise PlannerError(f"{public(url)}: cannot be downloaded: {cause}") from None


def _login(url: str) -> tuple[str, str] | None:
    login = get_auth_from_url(url)
    return login if any(login) else None


def _release_file(url: str, pinned: bool, workspace: Workspace) -> Path:
    """A file that holds a Secret's value is never cached."""

    def fill(folder: Path) -> bool:
        (folder / "release.yaml").write_bytes(data := download(url, workspace))
        found = list(manifests.in_file(reader.checked_text(data, public(url)), public(url)))
        if not found:
            raise PlannerError(f"{public(url)}: holds no Kubernetes objects")
        bodies = (document.value for document in found)
        return pinned and not any(map(secrets.values_of, filter(secrets.is_secret, bodies)))

    return workspace.cached(("file", url), fill) / "release.yaml"


def at_url(url: str, workspace: Workspace, pinned: bool = False) -> Fetched:
    path = _release_file(not_an_option(url, "the URL"), pinned, workspace)
    return Fetched(Tree(path.parent), path, public(url), stands_in=True)


@record
class ReleaseFiles:
    """A URL with `{version}`, as a source."""

    url: str
    workspace: Workspace

    def versions(self) -> list[str]:
        return []

    def fetch(self, version: str, work_tree: bool = False) -> Fetched:
        url = self.url.replace(PLACEHOLDER, version)
        return replace(at_url(url, self.workspace, versions.is_exact(version)), revision=version)
