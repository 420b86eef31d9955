"""Which of the user's values a chart refuses, and on which its templates crash."""

import re
from collections.abc import Iterable

from planner.render.helm.values import all_paths, leaf_paths
from planner.values.chart.chart_keys import ChartKeys
from planner.values.map.rendered_fields import Fields
from planner.values.map.trials import ValueTrials, halves
from planner.values.shapes import pruned
from planner.yamlio.fields import Body, FieldPath, get, within

#: What Go's templates and Helm say of a value that has another type than the chart expects.
_WRONG_TYPE = re.compile(
    "can't evaluate field|can't iterate|wrong type for value|incompatible types|cannot unmarshal"
    "|invalid type for comparison|can't index item|interface conversion|[Cc]annot find"
    "|type mismatch"
)
#: A schema's error, in the words of Helm 4 and of Helm 3.
_NOT_ALLOWED = re.compile(
    r"at '([^']*)': additional properties (.*?) not allowed"
    r"|- ([\w.()-]+): Additional property (\S+) is not allowed"
)
_BAD_VALUE = re.compile(r"at '([^']+)': (?:got |value must be)|- ([\w.-]+): Invalid type")


def refused_keys(
    values: Body, guesses: Iterable[list[FieldPath]], trials: ValueTrials, checked: bool
) -> list[FieldPath] | None:
    """Of the first guess without which it renders, the keys that are needed. None if none helps."""

    def renders(left_out: list[FieldPath]) -> bool:
        return trials.render(pruned(values, *left_out), checked) is not None

    if (refused := next(filter(renders, guesses), None)) is None:
        return None
    batches = halves(refused) if len(refused) > 1 else []
    while batches:
        batch = batches.pop()
        if renders(fewer := [key for key in refused if key not in batch]):
            refused = fewer
        elif len(batch) > 1:
            batches += halves(batch)
    return refused


def crashing_keys(
    values: Body, reshaped: list[FieldPath], trials: ValueTrials, keys: ChartKeys
) -> list[FieldPath] | None:
    """Values of a type that the templates cannot take. None if they fail for another reason.

    A value that merely selects a branch with a mistake in it is not to blame.
    """
    if isinstance(trials.outcome(values, checked=False), Fields):
        return []
    error = trials.outcome(pruned(values, *reshaped), checked=False)
    guesses = [reshaped]
    if isinstance(error, str) and _WRONG_TYPE.search(error):
        paths = sorted(all_paths(values))
        near = (
            [p for p in paths if any(p[-len(n) :] == n for n in ns)]
            for ns in keys.names_near(error)
        )
        lists = [key for key in leaf_paths(values) if isinstance(get(values, *key), list)]
        named = next(filter(None, near), [])
        guesses += ([*reshaped, *more] for more in (named, [*named, *lists]) if more)
    return refused_keys(values, filter(None, guesses), trials, checked=False)


def named_in(text: str, values: Body) -> list[FieldPath]:
    """The keys that a text spells out, with dots or slashes. A lone word must be quoted."""
    names = set(re.findall(r"[A-Za-z_][\w-]*(?:[./][\w-]+)+", text))
    for found in _NOT_ALLOWED.finditer(text):
        home = (found[1] or found[3] or "").replace("(root)", "").strip("/")
        names |= {
            f"{home}.{key}".lstrip(".") for key in re.findall(r"[\w-]+", found[2] or found[4])
        }
    names = {name.removeprefix("Values.").replace("/", ".") for name in names}
    names |= set(re.findall(r"""[`'"][./]?([\w-]+)[`'"]""", text))
    names |= set(re.findall(r"(?<![\w.])[a-z]+[A-Z]\w+(?!\.?\w)", text))
    firsts = {name.partition(".")[0] for name in names}
    near = {key: value for key, value in values.items() if key.partition(".")[0] in firsts}
    found_keys = [path for path in all_paths(near) if ".".join(map(str, path)) in names]
    return sorted(k for k in found_keys if not any(within(o, k) and o != k for o in found_keys))


def of_wrong_type(text: str) -> list[FieldPath]:
    """The keys whose values a schema's error refuses."""
    found = _BAD_VALUE.finditer(text)
    return [tuple(re.split("[/.]", (error[1] or error[2]).strip("/"))) for error in found]
