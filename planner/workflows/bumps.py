"""What `planner upgrade` is asked for: each Application's chart or image, and its version."""

from collections.abc import Sequence
from typing import NamedTuple

from planner.common import globs, versions
from planner.common.errors import PlannerError
from planner.common.groups import grouped
from planner.common.text import code, listing
from planner.discovery.work_tree import WorkTree
from planner.load.options import LATEST
from planner.load.versioned import Versioned, versioned_in
from planner.model.plan import PlanPolicy
from planner.workflows.outdated import row_of
from planner.yamlio.fields import Body

SAFE = "safe"


class Bump(NamedTuple):
    #: Of the Application.
    label: str
    #: Of the chart or the image, and the Application's source that has it.
    name: str
    entry: Body
    source_index: int | None
    current: str
    version: str
    #: Why it stays as it is, or goes less far than it could.
    note: str = ""

    def is_of(self, own: Versioned) -> bool:
        return (own.name, own.source.index) == (self.name, self.source_index)


def bumps_for(
    tree: WorkTree, names: Sequence[str], chart: str | None, to: str, policy: PlanPolicy
) -> list[Bump]:
    members = {
        tree.names.label(member): member
        for name in names
        for member in (tree.members([name]) if set(name) & set("*?[") else [tree.names.find(name)])
    }
    found = []
    for label, member in members.items():
        for own in _chosen(label, list(versioned_in(tree.context_of(member))), chart):
            place = (own.source.entry, own.source.index)
            found.append(
                Bump(label, own.name, *place, own.current, *_version(label, own, to, policy))
            )
    return in_step(found) if to == SAFE else found


def in_step(bumps: Sequence[Bump]) -> list[Bump]:
    """Those that start from one version may share a file, so each goes as far as all can."""
    alike = grouped(bumps, lambda bump: (bump.name, bump.current))

    def lowest(own: Bump) -> str:
        wanted = [bump.version for bump in alike[own.name, own.current]]
        return own.current if own.current in wanted else (versions.ordered(wanted) or wanted)[0]

    return [bump._replace(version=lowest(bump)) for bump in bumps]


def _chosen(label: str, found: list[Versioned], chart: str | None) -> list[Versioned]:
    if not found:
        raise PlannerError(f"{label} has no chart, tag, pinned URL or image with a version")
    if chart:
        spellings = ((own, (own.name, own.name.rpartition("/")[2])) for own in found)
        chosen = [own for own, names in spellings if any(globs.matches(n, chart) for n in names)]
    else:
        chosen = [own for own in found if not own.is_image] or found
    if chosen and (chart or len({own.name for own in chosen}) == 1):
        return chosen
    names = listing(dict.fromkeys(own.name for own in found), 20)
    cause = f"it has no {chart}" if chart else "say what to upgrade with --chart"
    raise PlannerError(f"{label}: {cause}. It has: {names}")


def _version(label: str, own: Versioned, to: str, policy: PlanPolicy) -> tuple[str, str]:
    """With a note, if there is one."""
    if to not in (LATEST, SAFE):
        return _listed(own, to), ""
    row = row_of(label, own, policy if to == SAFE else None)
    if row.error and not row.is_outdated:
        raise PlannerError(f"{label}: {row.error}")
    what, latest = f"{code(label)} has {code(own.name)}", str(row.latest)
    if not row.is_outdated:
        return own.current, f"{what} {code(latest)}, which is the newest."
    if to == LATEST or row.safe_to == latest:
        return latest, ""
    note = f"{what} {code(own.current)}, and no version after {code(row.safe_to or own.current)}"
    return row.safe_to or own.current, f"{note} is safe. The newest is {code(latest)}."


def _listed(own: Versioned, wanted: str) -> str:
    """As its source spells it. One that cannot list its versions is taken at the user's word."""
    try:
        listed = own.source.source.versions()
    except PlannerError:
        if not versions.parse(wanted):
            raise
        return wanted
    return wanted if own.is_image and "-" in wanted else versions.choose(wanted, listed, own.name)
