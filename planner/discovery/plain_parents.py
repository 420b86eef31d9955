"""A folder of Applications needs no render: its children are the files that were read."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace

from planner.argocd.application import Application
from planner.common.errors import PlannerError
from planner.discovery.changed import Changed
from planner.discovery.inputs import inputs, is_plain, local_folders
from planner.discovery.members import DiscoveredApplication
from planner.render import directory
from planner.sources.repositories import Repositories, root_of
from planner.yamlio.fields import mapping


def with_plain_parents(
    members: list[DiscoveredApplication],
    near: Changed,
    texts: Mapping[str, str],
    side: Repositories,
) -> list[DiscoveredApplication]:
    """`near` are the files with a sign of Applications, and `texts` those that mention one."""
    parents = {
        name: member.application
        for member in members
        for name in _files_of(member.application, near, side)
        if directory.SKIP_MARK not in texts.get(name, "")
    }
    return [
        replace(m, parent=parents[m.home]) if m.in_file and m.home in parents else m
        for m in members
    ]


def _files_of(application: Application, near: Changed, side: Repositories) -> Iterator[str]:
    try:
        is_near = any(map(near.touches, inputs(application, side)))
        folders = local_folders(application, side) if is_near else []
    except PlannerError:
        return
    for source, folder in folders:
        if is_plain(source, folder, side):
            listed = directory.folder_files(folder, mapping(source, "directory"))
            yield from (os.path.relpath(path, root_of(side)) for path in listed)
