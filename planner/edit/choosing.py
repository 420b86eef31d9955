"""The Applications that `--also` names."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from planner import globs
from planner.edit.application_file import is_same_source
from planner.edit.writing import others_of
from planner.errors import PlannerError
from planner.fleet.members import Member
from planner.fleet.other_applications import Chosen
from planner.load.options import Options
from planner.load.target import UpgradeTarget
from planner.sources import files
from planner.yamlio.fields import mapping


def also_chosen(
    target: UpgradeTarget, given: Options, patterns: Sequence[str]
) -> tuple[list[Options], set[str]]:
    """The options for each that gets the same upgrade, and the names of those that merely change.

    The same upgrade takes the same source, and a file to name the Application by. A glob matches
    only such Applications.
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

    def options_for(member: Member) -> Options | None:
        file = fleet.file_of(member)
        if not file or not any(is_same_source(s, source) for s in member.application.sources):
            return None
        named = replace(
            given, application=files.shown(checkout.root / file), app=member.application.name
        )
        return replace(named, values=(), set=(), release=None, namespace=None)

    rest = [member for member in fleet.members if not any(member is one for one in own)]
    found: dict[int, Options] = {}
    for pattern in patterns:
        matching = (m for m in rest if globs.matches(m.application.name, pattern))
        fitting = {id(m): options for m in matching if (options := options_for(m))}
        if not fitting and pattern not in fleet.known_names:
            raise PlannerError(
                f"--also {pattern}: no other Application of this source has that name"
            )
        found |= fitting
    return list(found.values()), set(patterns)
