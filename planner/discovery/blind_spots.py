"""What keeps a result from being green although no plan has a finding."""

from collections.abc import Iterable, Iterator

from planner.common import globs
from planner.common.text import code, listing
from planner.discovery.members import DiscoveredApplication, Fleet
from planner.model.not_checked import NotChecked, Reason


def is_exempt(name: str, ignore: Iterable[str]) -> bool:
    """A folder stands for all that is in it."""
    return any(
        name == pattern
        or globs.matches_path(name, pattern)
        or globs.matches_path(name, f"{pattern}/**")
        or name.startswith(f"{pattern}/")
        for pattern in ignore
    )


def exempt_homes(fleet: Fleet, ignore: tuple[str, ...]) -> set[str]:
    """Those whose failures planner.yaml passes over."""
    unexpanded = {member.home for member in fleet.unexpanded}
    held = {member.home for member in _unexpanded(fleet, ignore)}
    return {home for home in fleet.failures if is_exempt(home, ignore)} | (unexpanded - held)


def _unexpanded(fleet: Fleet, ignore: tuple[str, ...]) -> list[DiscoveredApplication]:
    """An ApplicationSet is exempt by its file, or as `ApplicationSet/NAME`."""
    return [
        member
        for member in fleet.unexpanded
        if not is_exempt(member.home, ignore)
        and not is_exempt(f"ApplicationSet/{member.application.set_name}", ignore)
    ]


def blind_spots(fleets: list[Fleet], ignore: tuple[str, ...]) -> Iterator[NotChecked]:
    """The last fleet is the one that will be deployed."""
    if names := list(
        dict.fromkeys(m.application.set_name for m in _unexpanded(fleets[-1], ignore))
    ):
        yield NotChecked(
            Reason.BLIND,
            f"The Applications of ApplicationSet {listing(map(code, names))} are not known. "
            "A cluster generator needs `--clusters`, and a mirror's URL `--repo-url`. "
            "To go on without them, add `ApplicationSet/NAME` to `ignore` in planner.yaml.",
        )
    for path in sorted(set.intersection(*(fleet.absent_roots for fleet in fleets))):
        yield NotChecked(Reason.BLIND, f"The root {code(path)} of planner.yaml does not exist.")
    if not any(fleet.members or fleet.unexpanded for fleet in fleets):
        yield NotChecked(
            Reason.BLIND,
            "No Application was found. If a chart or a kustomization makes them, name it under "
            "`roots` in planner.yaml.",
        )


def lost_children(fleet: Fleet, ignore: tuple[str, ...]) -> Iterator[NotChecked]:
    if homes := [home for home in fleet.lost if not is_exempt(home, ignore)]:
        yield NotChecked(
            Reason.BLIND,
            f"The Applications that {listing(map(code, homes))} makes are not known. To go on "
            "without them, add that to `ignore` in planner.yaml.",
        )
