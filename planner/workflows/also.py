"""The Applications that `--also` names."""

from collections.abc import Sequence
from pathlib import Path

from planner.argocd.application import is_same_source, revision_of
from planner.common.errors import PlannerError
from planner.common.text import code
from planner.discovery.members import DiscoveredApplication
from planner.load.target import UpgradeTarget
from planner.model.plan import PlanPolicy
from planner.system import files
from planner.system.workspace import Workspace
from planner.workflows.options import Flags
from planner.workflows.plan import target_for
from planner.workflows.writing import chosen_of, others_of
from planner.yamlio.fields import mapping

_OF_THE_FIRST = ("values", "set", "release", "namespace")


def chosen(
    flags: Flags, patterns: Sequence[str], workspace: Workspace
) -> tuple[list[UpgradeTarget], PlanPolicy]:
    """The upgrade that the flags name, and then the same for those of `--also`."""
    first, policy = target_for(flags, workspace)
    others = _alike(first, flags, patterns) if patterns else []
    return [first, *(target_for(own, workspace)[0] for own in others)], policy


def named(target: UpgradeTarget) -> str:
    """With its file, since Applications on several clusters often have one name."""
    file = target.request.application
    return f"{code(target.request.app)} ({code(file)})" if file else code(target.request.app)


def _alike(target: UpgradeTarget, flags: Flags, patterns: Sequence[str]) -> list[Flags]:
    """Of each that gets the same upgrade. The other named ones merely change.

    The same upgrade takes the same source. A glob matches only those that also share a file with
    the first, and are at its version.
    """
    context = target.new.context
    application, checkout = context.application, context.repositories.checkout
    if not application or not checkout:
        raise PlannerError("--also needs --app or an --application in a Git checkout")
    others = others_of(checkout, context)
    fleet, source = others.fleet, mapping(application.sources, target.source_index or 0)
    own, names = others.members_for(chosen_of(target)), others.names
    taken = {(Path(target.request.application or "").resolve(), application.name)}

    def flags_for(member: DiscoveredApplication, pattern: str) -> Flags | None:
        name, label = member.application.name, names.label(member)
        file = member.home if member.in_file else None
        alike = [one for one in member.application.sources if is_same_source(one, source)]
        place = ((checkout.root / file).resolve(), name) if file else (Path(), label)
        if not alike or place in taken:
            return None
        is_in_step = revision_of(alike[0]) == revision_of(source) and others.share_a_file(
            own, member
        )
        if pattern not in (name, label) and not is_in_step:
            return None
        taken.add(place)
        shared = {key: value for key, value in flags.items() if key not in _OF_THE_FIRST}
        if file:
            return {**shared, "application": files.shown(checkout.root / file), "app": name}
        return {**shared, "application": None, "app": label}

    found: list[Flags] = []
    for pattern in patterns:
        matching = [m for m in fleet.members if names.matches(m, [pattern])]
        if not matching and pattern not in fleet.known_names:
            raise PlannerError(f"--also {pattern}: no other Application has that name")
        rest = (member for member in matching if not any(member is one for one in own))
        found += filter(None, (flags_for(member, pattern) for member in rest))
    return found
