"""The dependency graph as DOT, and the waves that matter as Mermaid."""

import re
from collections.abc import Sized
from typing import NamedTuple

from planner.argocd.annotations import Phase
from planner.common.text import count, one_line, shorten
from planner.kube.resource import ResourceId
from planner.model.dependency import Order
from planner.model.plan import Wave
from planner.report.document import Document

#: GitLab draws no diagram above this many characters without a click.
_MERMAID_CHARACTERS = 2000
_ALL_OF_IT = "A plan with `--format dot` has every one."
_STYLES = {Order.BEFORE: "bold", Order.NO_LATER: "solid", Order.NONE: "dotted"}


def wave_title(wave: Wave) -> str:
    phase, number = wave.position
    return f"wave {number}" if phase is Phase.Sync else f"{phase.name} wave {number}"


def dot(document: Document) -> str:
    """Each arrow leads from what is needed to what needs it."""

    def quoted(text: object) -> str:
        inner = one_line(str(text)).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
        return f'"{inner}"'

    plan = document.plan
    flagged = document.flagged
    lines = ["digraph plan {", "  rankdir=LR;", "  node [shape=box];"]
    for number, wave in enumerate(plan.waves):
        lines += [f"  subgraph cluster_{number} {{", f"    label={quoted(wave_title(wave))};"]
        for key in wave.resources:
            colour = ", color=red" if key in flagged else ""
            lines.append(f"    {quoted(key)} [label={quoted(key.label)}{colour}];")
        lines.append("  }")
    for edge in document.every_edge:
        look = f"style={_STYLES[edge.order]}, tooltip={quoted(edge.reason.replace('`', ''))}"
        lines.append(f"  {quoted(edge.needs)} -> {quoted(edge.resource)} [{look}];")
    return "\n".join([*lines, "}"]) + "\n"


class Picture(NamedTuple):
    lines: list[str]
    #: A message on the dependencies that it lacks. Empty if it has them all.
    left_out: str


def left_out(document: Document, drawn: int) -> str:
    """`drawn` is how many pairs of objects a picture connects."""
    total = len({edge[:2] for edge in document.edges})
    if not isinstance(document.plan.every_dependency, Sized):
        return (
            f"Many objects need the same many others, so only some of that is shown. {_ALL_OF_IT}"
        )
    if drawn >= total:
        return ""
    return f"It shows {drawn} of {count(total, 'dependency', 'dependencies')}. {_ALL_OF_IT}"


def mermaid(document: Document) -> Picture | None:
    """The patched objects and their neighbours in other waves; nothing for a single wave."""
    plan = document.plan
    if len(plan.waves) < 2:
        return None
    place = {
        key: number
        for number, wave in reversed(list(enumerate(plan.waves)))
        for key in wave.resources
    }
    patched = [patch.resource for patch in plan.patches if patch.resource in place]
    crossing = [
        e
        for e in document.edges
        if e.order is not Order.NONE and place[e.resource] != place[e.needs]
    ]
    near = [e for e in crossing if not patched or {e.resource, e.needs} & set(patched)]
    wanted = list(
        dict.fromkeys([*patched, *(key for edge in near for key in (edge.needs, edge.resource))])
    )
    for size in range(min(len(wanted), 24), 0, -1):
        lines = _picture(
            document, {key: f"n{number}" for number, key in enumerate(wanted[:size])}, place
        )
        if len("\n".join(lines)) <= _MERMAID_CHARACTERS:
            drawn = sum(bool(re.fullmatch(r"  n\d+ (==|--)> n\d+", line)) for line in lines)
            return Picture(lines, left_out(document, drawn))
    return None


def _picture(
    document: Document, names: dict[ResourceId, str], place: dict[ResourceId, int]
) -> list[str]:
    plan = document.plan
    lines = ["flowchart LR"]
    for number, wave in enumerate(plan.waves):
        drawn = [key for key in wave.resources if key in names and place[key] == number]
        lines.append(f'  subgraph w{number} ["{wave_title(wave)}"]')
        for key in drawn:
            _, kind, _, name = key
            label = re.sub(r"[^A-Za-z0-9 .…-]", "_", shorten(f"{kind} {name}", 60))
            lines.append(f'    {names[key]}["{label}"]')
        if rest := len(wave.resources) - len(drawn):
            lines.append(f'    r{number}(["{count(rest, "more object" if drawn else "object")}"])')
        lines.append("  end")
    arrows = {
        (names[e.needs], names[e.resource]): "==>" if e.order is Order.BEFORE else "-->"
        for e in sorted(document.edges, key=lambda edge: edge.order is Order.BEFORE)
        if e.order is not Order.NONE and e.needs in names and e.resource in names
    }
    lines += [f"  {tail} {arrow} {head}" for (tail, head), arrow in arrows.items()]
    return lines + [f"  w{number} ~~~ w{number + 1}" for number in range(len(plan.waves) - 1)]
