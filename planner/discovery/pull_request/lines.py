"""The line that a pull request changes for an Application, where its findings are shown."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from planner.common.errors import PlannerError
from planner.common.text import decode
from planner.discovery.changed import changed_on
from planner.discovery.inputs import inputs
from planner.discovery.members import DiscoveredApplication, Fleet
from planner.discovery.pull_request.branch import Branch
from planner.sources.repositories import Repositories, root_of
from planner.system import files
from planner.yamlio.places import Location

_SUFFIXES = (*files.MANIFEST_SUFFIXES, *files.JSONNET_SUFFIXES)


def changed_line(
    member: DiscoveredApplication, fleet: Fleet, branch: Branch, version: str
) -> Location | None:
    """One with the new version, if there is one."""
    read, once = [fleet.file_of(member) or member.home], branch.head.workspace.once
    for application in (member.application, *fleet.makers_of(member)):
        with suppress(PlannerError):
            read += inputs(application, branch.head)
    found = [
        (version not in text, Location(name, number))
        for name in changed_on(branch.head, branch.changed).among(read)
        if name.endswith(_SUFFIXES)
        for number, text in once(("new lines", name), partial(_new_lines, name, branch))[:200]
    ]
    return min(found)[1] if found else fleet.location_of(member)


def changed_lines(names: Iterable[str], branch: Branch) -> dict[str, list[int]]:
    own = (name for name in set(names) & branch.changed if name.endswith(_SUFFIXES))
    return {name: [number for number, _ in _new_lines(name, branch)] for name in own}


def _new_lines(name: str, branch: Branch) -> list[tuple[int, str]]:
    """Those whose text the base does not have so often."""
    old, found = Counter(_lines(name, branch.base)), []
    for number, text in enumerate(_lines(name, branch.head), 1):
        old[text] -= 1
        if old[text] < 0:
            found.append((number, text))
    return found


def _lines(name: str, side: Repositories) -> list[str]:
    path = root_of(side) / name
    return decode(path.read_bytes()).replace("\r\n", "\n").split("\n") if path.is_file() else []
