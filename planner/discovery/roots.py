"""Charts and overlays of Applications that nothing in the repository points at."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from planner.argocd.application import Application
from planner.common.errors import PlannerError
from planner.common.groups import grouped
from planner.discovery.changed import Changed
from planner.discovery.inputs import (
    followed_sources,
    inputs,
    local_folders,
    required_values,
    texts_of,
)
from planner.discovery.members import DiscoveredApplication, Fleet
from planner.load.config import DeclaredRoot
from planner.render.helm import charts
from planner.render.kustomize import kustomization
from planner.sources import chart_archives
from planner.sources.repositories import Repositories, root_of
from planner.yamlio.fields import Body, string
from planner.yamlio.reader import Document

_FOR_AN_ENVIRONMENT = re.compile(
    r"(values[-._].+|.+[-._]values|(values|envs?|environments|clusters|stages)/.+)\.ya?ml"
)
_API = "argoproj.io/v"
_TEST_DATA = re.compile(r"/(tests|__tests__|test[-_/]?data|fixtures)/")


def as_application(root: DeclaredRoot, side: Repositories) -> Application:
    """Its document's file is the root's name in reports."""
    source: Body = {"repoURL": str(side.checkout.root) if side.checkout else "", "path": root.path}
    if root.values:
        source["helm"] = {"valueFiles": [f"/{name}" for name in root.values]}
    body = {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Application",
        "metadata": {"name": root.name or Path(root.path).name or "root"},
        "spec": {"source": source, "destination": {"namespace": root.namespace}},
    }
    label = f"{root.path} with {', '.join(root.values)}" if root.values else root.path
    return Application(body, Document(body, label, 1))


def unclaimed(
    folders: Iterable[str], taken: list[Application], near: Changed, side: Repositories
) -> list[str]:
    """The folders that read a sign of Applications, and are not part of another build."""
    used = {os.path.normpath(string(s, "path") or ".") for app in taken for s in app.sources}
    reading = {}
    for folder in (name for name in folders if name not in used):
        if any(
            map(near.touches, read := _read_by(as_application(DeclaredRoot(folder), side), side))
        ):
            reading[folder] = set(read)
    if not reading:
        return []
    built = {path for app in taken if _builds(app, side) for path in _read_by(app, side)}
    return [folder for folder in reading if not _is_inside_another(folder, built, reading)]


def is_closed_chart(application: Application, side: Repositories) -> bool:
    """All of it is in the repository's own files, and none of those names Argo CD's API."""

    def look(paths: tuple[str, ...]) -> bool:
        folders = [root_of(side) / path for path in paths if (root_of(side) / path).is_dir()]
        if not folders or not all(map(chart_archives.is_chart, folders)):
            return False
        needed = (one for folder in folders for one in charts.dependencies(folder))
        if not all(string(one, "repository").startswith("file://") for one in needed):
            return False
        texts = texts_of(list(paths), side)
        return not any(path.suffix == ".tgz" or _API in text for path, text in texts.items())

    is_local = len(followed_sources(application, side)) == len(application.sources)
    is_helms = not any(source.get("plugin") for source in application.sources)
    paths = tuple(_read_by(application, side))
    if not is_local or not is_helms or _API in repr(application.sources):
        return False
    # A values file in the chart's folder is read with that.
    paths = tuple(path for path in paths if path.rpartition("/")[0] not in paths)
    return side.workspace.once(("closed", root_of(side), paths), lambda: look(paths))


def for_each_environment(folder: str, side: Repositories) -> Iterator[DeclaredRoot]:
    """A chart with each of its other values files."""
    path = root_of(side) / folder
    if chart_archives.is_chart(path) and not kustomization.file_in(path):
        side.own_tree.take(path)
        names = sorted(file.relative_to(path).as_posix() for file in path.rglob("*.y*ml"))
        for name in filter(_FOR_AN_ENVIRONMENT.fullmatch, names):
            if not name.startswith(("templates/", "charts/", "ci/", "tests/")):
                yield DeclaredRoot(folder, (os.path.normpath(f"{folder}/{name}"),))


def further_environments(
    declared: list[DeclaredRoot], side: Repositories
) -> Iterator[DeclaredRoot]:
    """A chart that planner.yaml lists once for each environment may have got another since."""
    for folder, listed in grouped(declared, lambda root: root.path).items():
        usual, known = list(for_each_environment(folder, side)), [r for r in listed if r.values]
        if known and set(known) <= set(usual):
            yield from (root for root in usual if root not in known)


def without_bootstraps(fleet: Fleet, side: Repositories) -> list[DiscoveredApplication]:
    """A root may make an Application of its own folder, which then makes the same ones again."""

    def manages(member: DiscoveredApplication) -> bool:
        root, parent = fleet.roots.get(member.origin), member.parent
        sources = followed_sources(parent, side) if root and parent else []
        paths = (os.path.normpath(string(source, "path") or "/") for source in sources)
        return bool(root and root.application.sources[0]["path"] in paths)

    again = grouped(filter(manages, fleet.members), lambda m: (m.home, repr(m.application.body)))
    remade = {(m.origin, m.application.name) for alike in again.values() for m in alike}
    repeated = {id(member) for alike in again.values() for member in alike[1:]}
    return [
        member
        for member in fleet.members
        if id(member) not in repeated and (member.home, member.application.name) not in remade
    ]


def absent_part(root: DeclaredRoot, side: Repositories) -> str:
    """Its folder or a values file, if that does not exist."""
    names = (root.path, *root.values)
    return next((name for name in names if not side.own_tree.has(root_of(side) / name)), "")


def can_exist(application: Application, side: Repositories) -> bool:
    """False for what a root makes of placeholders: it names a folder or file that is absent."""
    if not application.sources or not all(string(s, "repoURL") for s in application.sources):
        return False
    try:
        folders = [folder for _, folder in local_folders(application, side)]
        required = [root_of(side) / name for name in required_values(application, side)]
    except PlannerError:
        return False
    return all(map(Path.exists, folders)) and all(map(side.own_tree.has, required))


def is_test_data(name: str) -> bool:
    """Not `test`, which is also the name of an environment."""
    return bool(_TEST_DATA.search(f"/{name}/"))


def _read_by(application: Application, side: Repositories) -> list[str]:
    try:
        return inputs(application, side)
    except PlannerError:
        return []


def _builds(application: Application, side: Repositories) -> bool:
    folders = (root_of(side) / string(source, "path") for source in application.sources)
    return any(
        kustomization.file_in(folder) or chart_archives.is_chart(folder) for folder in folders
    )


def _is_inside_another(folder: str, built: set[str], reading: dict[str, set[str]]) -> bool:
    """Whether a build that reads any of these paths has that chart or kustomization inside it."""
    files = (os.path.normpath(f"{folder}/{name}") for name in kustomization.FILE_NAMES)
    own = {*files, folder, *map(str, Path(folder).parents)}
    others = (read for other, read in reading.items() if other != folder)
    return not all(map(own.isdisjoint, (built, *others)))
