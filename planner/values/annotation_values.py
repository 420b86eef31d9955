"""Finds the values of a chart that give the wanted annotations, by trying them."""

import re
from collections.abc import Mapping

from planner.argocd.annotations import is_hook
from planner.argocd.comparison import unintended
from planner.argocd.diff import deltas
from planner.common import progress
from planner.common.text import decode
from planner.kube.inventory import Inventory
from planner.kube.resource import ResourceId
from planner.model.plan import Patch, Patches
from planner.render.helm import charts
from planner.render.helm.values import all_paths, leaf_paths
from planner.system.workspace import side_by_side
from planner.values.map.trials import Trials, halves
from planner.yamlio.fields import Body, FieldPath, get, mapping, overlay, put

_PROBE = "planner.invalid/probe-"
_MOST_SWITCHES = 8


def find_values(trials: Trials, patches: Patches) -> tuple[Body, list[ResourceId]]:
    """The values to add, and the objects that no value reaches without changing something else."""
    progress.say("Trying the chart's values")
    base, noise = trials.baseline()
    expected = Inventory(
        r.annotated(patches[r.id].annotations) if r.id in patches else r for r in base
    )
    known = overlay(charts.defaults(trials.run.chart, trials.workspace), trials.run.values)

    def is_right(render: Inventory, keys: set[ResourceId]) -> bool:
        found = Inventory(render[key] for key in keys if key in render)
        return not unintended(Inventory(expected[key] for key in keys), found, noise)

    unhooked = {key for key in patches if is_hook(base[key]) and not is_hook(expected[key])}
    values = _without_hooks(unhooked, known, trials)
    current = _rendered(trials, values) if values else base
    wrong = {key for key in patches if not is_right(current, {key})}
    reach = _reach(_annotation_maps(known, trials), trials) if wrong else {}
    for path, objects in sorted(reach.items(), key=lambda item: (len(item[1]), item[0])):
        if objects <= wrong and (notes := _common([patches[key] for key in objects])):
            present = mapping(known, *path)
            own = {key: v for key, v in notes.items() if v is not None or key in present}
            if is_right(_rendered(trials, more := overlay(values, put({}, path, own))), objects):
                values, wrong = more, wrong - objects
    if not wrong and unintended(expected, _rendered(trials, values), noise):
        wrong = set(patches)
    return values, sorted(wrong)


def _rendered(trials: Trials, more: Body) -> Inventory:
    return trials.with_more(more) or Inventory()


def _common(patches: list[Patch]) -> Mapping[str, str | None]:
    first = patches[0].annotations
    return first if all(patch.annotations == first for patch in patches) else {}


def _without_hooks(wanted: set[ResourceId], known: Body, trials: Trials) -> Body:
    """The switches that make ordinary objects of some of these hooks, and of no others."""
    base, values = trials.baseline()[0], Body()
    for path in _hook_switches(known) if wanted else ():
        tried = _rendered(trials, flipped := put(values, path, not get(known, *path)))
        freed = {r.id for r in tried if r.id in base and is_hook(base[r.id]) and not is_hook(r)}
        if freed and freed <= wanted and len(tried) == len(base):
            values = flipped
    return values


def _hook_switches(known: Body) -> list[FieldPath]:
    switches = [p for p in leaf_paths(known) if isinstance(get(known, *p), bool)]
    named = [p for p in switches if re.search("(?<!web)hook", "".join(map(str, p[-2:])).lower())]
    return named[:_MOST_SWITCHES]


def _annotation_maps(known: Body, trials: Trials) -> list[FieldPath]:
    """Those of values.yaml, and those that only the templates name."""
    paths = all_paths(known)
    for template in charts.templates(trials.run.chart):
        named = re.findall(r"\.Values\.([\w.]*nnotations)\b", decode(template.read_bytes()))
        paths |= {tuple(name.split(".")) for name in named}
    maps = [path for path in paths if str(path[-1]).lower().endswith("annotations")]
    maps = [path for path in maps if not str(path[-1]).startswith("pod")]
    return sorted(path for path in maps if isinstance(get(known, *path), dict | None))


def _reach(paths: list[FieldPath], trials: Trials) -> dict[FieldPath, set[ResourceId]]:
    """The objects that each map annotates. One render probes them all, unless the chart refuses."""
    values = trials.run.values
    for number, path in enumerate(paths):
        values = put(values, (*path, f"{_PROBE}{number}"), "x")
    tried = trials.render(trials.run.with_values(values)) if paths else Inventory()
    if tried is None:
        batches = halves(paths) if len(paths) > 1 else []
        parts = side_by_side(lambda half: _reach(half, trials), batches)
        return {path: objects for part in parts for path, objects in part.items()}
    base, reach, leaking = trials.baseline()[0], dict[FieldPath, set[ResourceId]](), set()
    for resource in (resource for resource in tried if resource.id in base):
        for delta in deltas(base[resource.id], resource):
            for number in map(int, re.findall(f"{_PROBE}([0-9]+)", str(delta))):
                reach.setdefault(paths[number], set()).add(resource.id)
                if delta.path[:2] != ("metadata", "annotations"):
                    leaking.add(paths[number])
    return {path: objects for path, objects in reach.items() if path not in leaking}
