"""Which of the user's values a chart refuses."""

import re
from collections.abc import Iterable

from planner.render.helm.values import all_paths, leaf_paths
from planner.values.shapes import pruned
from planner.values.trials import ValueTrials, halves
from planner.yamlio.fields import Body, FieldPath, within


def without_keys(values: Body, keys: Iterable[FieldPath]) -> Body:
    for key in keys:
        values = pruned(values, key)
    return values


def refused_keys(
    values: Body, likely: list[FieldPath], trials: ValueTrials, checked: bool
) -> list[FieldPath] | None:
    """Keys without which it renders, each of them needed. None if leaving values out is no help."""

    def renders(left_out: list[FieldPath]) -> bool:
        return trials.render(without_keys(values, left_out), checked) is not None

    if renders([]):
        return []
    rest = [leaf for leaf in leaf_paths(values) if not any(within(leaf, key) for key in likely)]
    refused = next((keys for keys in (likely, [*likely, *rest]) if keys and renders(keys)), None)
    if refused is None:
        return None
    batches = halves(refused)
    while batches:
        batch = batches.pop()
        if batch and renders(fewer := [key for key in refused if key not in batch]):
            refused = fewer
        elif len(batch) > 1:
            batches += halves(batch)
    return refused


def named_in(text: str, values: Body) -> list[FieldPath]:
    """The keys that a text spells out, with dots or slashes. A lone word must be quoted."""
    names = set(re.findall(r"[A-Za-z_][\w-]*(?:[./][\w-]+)+", text))
    names = {name.removeprefix("Values.").replace("/", ".") for name in names}
    names |= set(re.findall(r"""[`'"][./]?([\w-]+)[`'"]""", text))
    names |= set(re.findall(r"(?<![\w.])[a-z]+[A-Z]\w+(?!\.?\w)", text))
    firsts = {name.partition(".")[0] for name in names}
    near = {key: value for key, value in values.items() if key.partition(".")[0] in firsts}
    found = [path for path in all_paths(near) if ".".join(map(str, path)) in names]
    return sorted(key for key in found if not any(within(k, key) and k != key for k in found))
