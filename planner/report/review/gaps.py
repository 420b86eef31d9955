"""What every format says of the gaps, and the lines of planner.yaml that close each."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from planner.common.groups import grouped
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
    state = f"cannot be checked or {'was' if len(names) == 1 else 'were'} broken before"
    return f"This change does not reach {listing(names, 3)}, which {state}. See `planner check`."


def closing_lines(gaps: Sequence[Gap]) -> list[str]:
    """For planner.yaml. What stands in capitals is the user's to fill in."""
    by_key = grouped((entry for gap in gaps for entry in _closing(gap)), lambda entry: entry[0])
    return [
        line
        for key, entries in by_key.items()
        for line in (key, *dict.fromkeys(f"  {text}" for _, text in entries if text))
    ]


def _closing(gap: Gap) -> list[tuple[str, str]]:
    """Each a key, and a line below it."""
    name, otherwise = json.dumps(gap.name.partition(" with ")[0]), "# or add it to `ignore`"
    match gap.reason:
        case GapReason.UNEXPANDED_SET if gap.urls:
            return [("repo-urls:", f"- {json.dumps(url)}  # if it is a mirror") for url in gap.urls]
        case GapReason.UNEXPANDED_SET if "--clusters" in gap.cause:
            return [("clusters: FILE  # a list of {name, server, labels}", "")]
        case GapReason.UNEXPANDED_SET:
            row = ", ".join(f"{key}: VALUE" for key in gap.parameters or ["PARAMETER"])
            return [("generators:", f"{name}: [{{{row}}}]  {otherwise}")]
        case GapReason.NO_APPLICATIONS:
            return [("roots:", "- {path: FOLDER, values: [FILE]}")]
        case GapReason.UNRENDERED_PARENT if not gap.name.startswith("Application "):
            return [("roots:", f"- {{path: {name}, values: [FILE]}}  {otherwise}")]
        case GapReason.UNMAPPED_PLUGIN:
            how = "{renderer: kustomize}  # or helm, or {command: [PROGRAM, ARGUMENT]}"
            return [("plugins:", f"{name}: {how}")]
    return [("ignore:", f"- {name}")]
