"""The Applications that `--also` names."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from planner.argocd.application import revision_of
from planner.common import globs
from planner.common.errors import PlannerError
from planner.discovery.members import DiscoveredApplication
from planner.discovery.other_applications import Chosen
from planner.edit.application_file import is_same_source
from planner.load.options import Options
from planner.load.target import UpgradeTarget
from planner.system import files
from planner.workflows.writing import others_of
from planner.yamlio.fields import mapping


def also_chosen(
    target: UpgradeTarget, given: Options, patterns: Sequence[str]
) -> tuple[list[Options], set[str]]:
    """The options for each that gets the same upgrade, and the names of those that merely change.

    The same upgrade takes the same source, and a file to name the Application by. A glob matches
    only those that also share a file with the first, and are at its version.
    """
    if not patterns:
        return [], set()
    context = target.new.context
    application, checkout = context.application, context.repositories.checkout
    if not application or not checkout:
        raise PlannerError("--also needs an --application in a Git checkout")
    others = others_of(checkout, context)
    fleet, source = others.fleet, mapping(application.sources, target.source_index or 0)
    own = others.members_for(Chosen(application, Path(str(given.application))))

    taken = {(Path(str(given.application)).resolve(), application.name)}

    def options_for(member: DiscoveredApplication, pattern: str) -> Options | None:
        file, name = fleet.file_of(member), member.application.name
        alike = [one for one in member.application.sources if is_same_source(one, source)]
        if not file or not alike or ((checkout.root / file).resolve(), name) in taken:
            return None
        is_in_step = revision_of(alike[0]) == revision_of(source) and others.share_a_file(
            own, member
        )
        if pattern != name and not is_in_step:
            return None
        taken.add(((checkout.root / file).resolve(), name))
        named = replace(given, application=files.shown(checkout.root / file), app=name)
        return replace(named, values=(), set=(), release=None, namespace=None)

    found: list[Options] = []
    for pattern in patterns:
        matching = [m for m in fleet.members if globs.matches(m.application.name, pattern)]
        if not matching and pattern not in fleet.known_names:
            raise PlannerError(f"--also {pattern}: no other Application has that name")
        rest = (member for member in matching if not any(member is one for one in own))
        found += filter(None, (options_for(member, pattern) for member in rest))
    return found, set(patterns)
