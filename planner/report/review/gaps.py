"""What every format says of the gaps, and the lines of planner.yaml that close each."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from planner.common.text import code, listing
from planner.model.gaps import Gap, GapReason

_NAMED = {
    GapReason.UNREADABLE_FILE: "{} cannot be read",
    GapReason.UNEXPANDED_SET: "The Applications of {} are not known",
    GapReason.UNRENDERED_PARENT: "{} does not render, so its Applications are not known",
    GapReason.ABSENT_ROOT: "{} does not exist, but `roots` in planner.yaml names it",
    GapReason.NO_APPLICATIONS: "No Application was found",
    GapReason.UNMAPPED_PLUGIN: "What the plugin {} does is not known",
    GapReason.BROKEN_APPLICATION: "{} is broken already",
}
_ADVICE = {
    GapReason.UNREADABLE_FILE: "Mend it, or add it to `ignore` in planner.yaml.",
    GapReason.UNEXPANDED_SET: (
        "Give it stand-ins under `generators` in planner.yaml, or add it to `ignore`. "
        "A cluster generator needs `clusters` there, and a mirror's URL `repo-urls`."
    ),
    GapReason.UNRENDERED_PARENT: (
        "Name it with its values under `roots` in planner.yaml, or add it to `ignore`."
    ),
    GapReason.NO_APPLICATIONS: (
        "If a chart or a kustomization makes them, name it under `roots` in planner.yaml."
    ),
}


def headline(gap: Gap) -> str:
    return _NAMED[gap.reason].format(code(gap.name)) + (
        f": {code(gap.cause)}" if gap.cause else "."
    )


def messages(gaps: Sequence[Gap], shown: Sequence[str]) -> Iterator[str]:
    """`shown` are the errors that the report has already."""
    for gap in (gap for gap in gaps if gap.counts):
        said = headline(replace(gap, cause="") if gap.cause in shown else gap)
        yield f"{said} {_ADVICE.get(gap.reason, '')}".strip()


def others(gaps: Sequence[Gap]) -> str:
    """One line for those that a pull request does not reach."""
    if not (names := [code(gap.name) for gap in gaps if not gap.counts]):
        return ""
    state = f"{'is' if len(names) == 1 else 'are'} not checked or broken already"
    return f"This change does not reach {listing(names, 3)}, which {state}. See `planner check`."


def closing_lines(gap: Gap) -> list[str]:
    """For planner.yaml. What stands in capitals is the user's to fill in."""
    name = json.dumps(gap.name.partition(" with ")[0])
    ignore = ["ignore:", f"  - {name}"]
    without = ["# or, to go on without it:", *ignore]
    match gap.reason:
        case GapReason.UNEXPANDED_SET:
            row = ", ".join(f"{key}: VALUE" for key in gap.parameters or ["PARAMETER"])
            stand_ins = ["generators:", f"  {name}:", f"    - {{{row}}}", *without]
            if gap.urls:
                mirror = f"repo-urls: {json.dumps(gap.urls)}  # if that is a mirror of this one"
                return [mirror, *without]
            if "--clusters" in gap.cause:
                return ["clusters: FILE  # a list of {name, server, labels}", "# or:", *stand_ins]
            return stand_ins
        case GapReason.NO_APPLICATIONS:
            return ["roots:", "  - {path: FOLDER, values: [FILE]}"]
        case GapReason.UNRENDERED_PARENT if not gap.name.startswith("Application "):
            return ["roots:", f"  - {{path: {name}, values: [FILE]}}", *without]
        case GapReason.UNMAPPED_PLUGIN:
            how = "{renderer: kustomize}  # or helm, or {command: [PROGRAM, ARGUMENT]}"
            return ["plugins:", f"  {name}: {how}"]
        case GapReason.ABSENT_ROOT:
            return ["# take it out of `roots`"]
    return ignore
