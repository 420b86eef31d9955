"""The changed manifests, charts and values files that no known Application reads."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from planner.argocd.application import Application, is_argo, revision_of
from planner.common import globs, versions
from planner.common.errors import PlannerError
from planner.common.text import code, decode, listing
from planner.discovery.changed import Changed
from planner.discovery.gaps import is_exempt
from planner.discovery.inputs import as_if_here, exact_inputs
from planner.discovery.members import Fleet
from planner.discovery.plain_files import maps_in
from planner.discovery.projects import is_project
from planner.discovery.pull_request.branch import Branch
from planner.discovery.roots import is_test_data
from planner.discovery.scan import scan
from planner.kube import manifests
from planner.model.not_checked import NotChecked, Reason
from planner.render.kustomize import kustomization
from planner.sources import chart_archives
from planner.sources.git import public
from planner.sources.repositories import Repositories, root_of
from planner.system import files
from planner.yamlio.fields import Body, leaves, string

_VALUES = re.compile(r"(.*/)?(values[^/]*|[^/]*[-._]values|values/[^/]+)\.ya?ml")
_MANIFEST = re.compile(r"""(?s)(?=.*\bapiVersion["']?:).*\bkind["']?:""")
_NEVER_DEPLOYED = re.compile(
    r"\.[^/]+/.*|.*\.md|(.*/)?(\.[^/]*ignore|LICENSE|OWNERS|planner\.yaml)"
)


def unread_files(
    base: Fleet, head: Fleet, branch: Branch, ignore: Iterable[str], affected: list[Application]
) -> list[str]:
    """Most are read by an affected Application, and then no other need be asked."""
    likely = _Read(affected, [], branch.head)
    if not (names := [name for name in deployable(branch, ignore) if not likely.has(name)]):
        return []
    # No plan covers what a root or a file of Applications has beside those.
    steady = [
        label
        for label in {*base.roots, *head.roots}
        if label in head.failures or _other_objects(base, label) == _other_objects(head, label)
    ]
    for fleet, side in ((head, branch.head), (base, branch.base)):
        readers = [member.application for member in fleet.members]
        readers += [root.application for label, root in fleet.roots.items() if label in steady]
        read = _Read(readers, fleet.sets, side)
        names = [name for name in names if not read.has(name)]
    homes = {m.home for fleet in (base, head) for m in (*fleet.members, *fleet.unexpanded)}
    homes |= _project_files(branch.base) | _project_files(branch.head)
    return [
        name
        for name in names
        if name not in head.failures
        and (name not in homes or _beside(name, branch.base) != _beside(name, branch.head))
    ]


def deployable(branch: Branch, ignore: Iterable[str]) -> list[str]:
    sides = (branch.base, branch.head)
    names = [
        name
        for name in sorted(branch.changed)
        if not _NEVER_DEPLOYED.fullmatch(name)
        and not is_exempt(name, ignore)
        and not is_test_data(name)
    ]
    for side in sides:
        root = root_of(side)
        side.own_tree.take(*(root / name for name in names if _is_in_a_build(name, root)))
    return [name for name in names if any(_may_be_deployed(name, side) for side in sides)]


def _project_files(side: Repositories) -> set[str]:
    """But for templates. A project is judged with its Applications."""
    found = scan(side.own_tree, side.workspace).projects
    return {name for name, text in found.items() if maps_in(text)}


def _other_objects(fleet: Fleet, label: str) -> list[Body]:
    found = fleet.roots[label].other_objects if label in fleet.roots else []
    return [body for body in found if not is_project(body)]


def _beside(name: str, side: Repositories) -> list[Body]:
    side.own_tree.take(path := root_of(side) / name)
    try:
        found = list(manifests.in_file(files.read_text(path), name)) if path.is_file() else []
    except PlannerError:
        return []
    return [
        document.value
        for document in found
        if not is_argo(document.value) and not is_project(document.value)
    ]


def _may_be_deployed(name: str, side: Repositories) -> bool:
    root = root_of(side)
    path = root / name
    if path.is_dir() or _VALUES.fullmatch(name) or name.endswith(files.JSONNET_SUFFIXES):
        return path.exists()  # A changed folder is a submodule, or a link.
    if not path.is_file():
        return False
    if path.name in kustomization.FILE_NAMES:
        return True
    if name.endswith(files.MANIFEST_SUFFIXES) and _MANIFEST.match(decode(path.read_bytes())):
        return True
    return _is_in_a_build(name, root)


def _is_in_a_build(name: str, root: Path) -> bool:
    """It lies in a chart, or a kustomization above it names it."""
    for folder in (root / parent for parent in Path(name).parents):
        listing_file = kustomization.file_in(folder)
        if listing_file and Path(name).name in decode(listing_file.read_bytes()):
            return True
        if chart_archives.is_chart(folder):
            return True
    return False


class _Read:
    """What some Applications read, at whichever revision of this repository."""

    def __init__(self, readers: list[Application], sets: list[Body], side: Repositories) -> None:
        self._side = side
        self._paths = {path for app in readers for path in _inputs(app, side)}
        self._above = {str(folder) for path in self._paths for folder in Path(path).parents}
        self._globs = [path for path in self._paths if re.search(r"[*?[]", path)]
        self._of_generators = [
            str(value) for s in sets for at, value in leaves(s) if at[-3::2] == ("files", "path")
        ]

    def has(self, changed: str) -> bool:
        return any(map(self._has, Changed(frozenset([changed]), self._side).names))

    def _has(self, name: str) -> bool:
        if name in self._paths or name in self._above:
            return True
        if any(globs.matches_path(name, pattern) for pattern in self._globs):
            return True
        if any(globs.matches_pathspec(name, pattern) for pattern in self._of_generators):
            return True
        # Of the values files in a chart's folder, Helm reads one by itself.
        is_named_only = _VALUES.fullmatch(name) and not re.search(
            r"(^|/)(values\.yaml$|templates/|files/)", name
        )
        folders = {"", *map(str, Path(name).parents)}
        return not is_named_only and not self._paths.isdisjoint(folders)


def _inputs(application: Application, side: Repositories, also_url: str = "") -> list[str]:
    """As if each source of this repository, or of that URL, followed the checkout."""

    def is_here(source: Body) -> bool:
        return side.is_local(url := string(source, "repoURL")) or url == also_url

    try:
        return exact_inputs(as_if_here(application, side, is_here), side)
    except PlannerError:
        # It is reported as not planned.
        return [string(s, "path").strip("/") for s in application.sources if s.get("path")]


def other_branches(head: Fleet, branch: Branch) -> Iterator[NotChecked]:
    """On the Applications whose files change here, but which track another branch."""
    side, tracking = branch.head, dict[str, list[str]]()
    changed = Changed(branch.changed, side)
    for app in (member.application for member in head.members):
        for source in app.sources:
            url, revision = string(source, "repoURL"), revision_of(source)
            is_pinned = versions.parse_range(revision) or re.fullmatch("[0-9a-f]{7,}", revision)
            if not side.is_local(url) or side.follows_checkout(url, revision) or is_pinned:
                continue
            if revision not in side.tags(url) and any(map(changed.touches, _inputs(app, side))):
                tracking.setdefault(revision, []).append(app.name)
    for revision, names in sorted(tracking.items()):
        yield NotChecked(
            Reason.OTHER_BRANCH,
            f"Files of {listing(map(code, dict.fromkeys(names)))} change here, but are synced from "
            f"{code(revision)}, which is not the base branch. They were not planned.",
        )


def other_urls(head: Fleet, branch: Branch) -> Iterator[NotChecked]:
    """On sources whose files would change, if their URL were this repository's."""
    side, changed = branch.head, Changed(branch.changed, branch.head)
    urls = {
        url
        for member in head.members
        for source in member.application.sources
        if not side.is_local(url := string(source, "repoURL"))
        and (path := string(source, "path").strip("./"))
        and (changed.touches(path) or os.path.isdir(root_of(side) / path))  # noqa: PTH112
        and any(
            changed.touches(read)
            for read in {path, *_inputs(member.application, side, url)}
            - {*_inputs(member.application, side)}
        )
    }
    for url in sorted(urls):
        yield NotChecked(
            Reason.OTHER_REPOSITORY,
            f"Sources at {code(public(url))} name files that change here. "
            "If that is this repository, give it as `--repo-url`.",
            fix="Give it as `--repo-url`.",
        )
