"""The defaults that differ between two releases, and which of them this user relies on."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import compress

from planner.model.values import ChangedDefault, LostField, Reliance, Setting
from planner.render.helm.template import HelmRun
from planner.render.helm.values import leaf_paths, prefixes
from planner.system.workspace import Workspace
from planner.values import texts
from planner.values.chart.chart_keys import ChartKeys
from planner.values.map.mapping import Release
from planner.values.map.rendered_fields import Field, Fields
from planner.values.map.trials import Budget, OutOfTrials, ValueTrials
from planner.yamlio.fields import Body, FieldPath, get, has, mapping, within

#: These change with every release, and the list of changes shows them.
_VERSION = re.compile("(?i).*(tag|digest|sha|sha256|version)")
_ADDRESS = re.compile("(?i).*(port|name|path)")
#: A larger map is a whole component, whose keys have little to do with each other.
_SMALL_MAP = 12


def changed_defaults(old: ChartKeys, new: ChartKeys, values: Body) -> list[ChangedDefault]:
    """Of the keys that both releases have, and that the user does not set."""
    found = []
    for key in _differing(old.defaults, new.defaults):
        was, now = get(old.defaults, *key), get(new.defaults, *key)
        written = (get(values, *path) for path in prefixes(key) if has(values, path))
        is_set = any(not isinstance(value, dict) for value in written)
        is_read = has(new.defaults, key) or key in new.read
        # A text that reads other values is one of the chart's templates, and goes with its keys.
        is_template = isinstance(was, str) and "\n" in was and ".Values." in was
        is_default = not is_template and not _VERSION.fullmatch(str(key[-1]))
        if is_read and not is_set and (was or now) and is_default:
            found.append(ChangedDefault(key, was, now))
    return found


def _differing(old: Body, new: Body) -> list[FieldPath]:
    old, new = _unequal(old, new)
    if not old:
        return []
    from deepdiff import DeepDiff

    report = DeepDiff(old, new, view="tree", threshold_to_diff_deeper=0)
    found = set()
    for level in (level for levels in report.values() for level in levels):
        path = tuple(level.path(output_format="list"))
        # A list is one value, since the user's replaces it whole.
        key = path[: next((n for n, step in enumerate(path) if isinstance(step, int)), len(path))]
        if has(old, key):
            found.add(key)
        elif len(key) > 1 and get(old, *key[:-1]) == {}:
            found.add(key[:-1])
    return sorted(found)


def _unequal(old: Body, new: Body) -> tuple[Body, Body]:
    """Without new keys and versions. DeepDiff is slow on what is equal, which is nearly all."""
    was, now = {}, {}
    for key, value in old.items():
        if _VERSION.fullmatch(key) and not mapping(value):
            continue
        if key not in new:
            was[key] = value
        elif mapping(value) and mapping(new, key):
            inner, other = _unequal(value, new[key])
            if inner:
                was[key], now[key] = inner, other
        elif value != new[key]:
            was[key], now[key] = value, new[key]
    return was, now


def with_reliance(
    defaults: list[ChangedDefault],
    old: Fields,
    new: Release,
) -> Iterator[ChangedDefault]:
    """A render with the old default must bring back something of the old render."""
    reasons = [_reliance(default, new.values, new.keys) for default in defaults]
    tried = [d for d, (why, _) in zip(defaults, reasons, strict=True) if why is not Reliance.NONE]
    back = dict(zip((d.key for d in tried), _brought_back(tried, old, new), strict=True))
    for default, (reliance, because) in zip(defaults, reasons, strict=True):
        if fields := back.get(default.key):
            field = LostField(*min(fields).owner[:2], min(fields).path)
            yield replace(default, reliance=reliance, because=because, fields=(field,))
        else:
            yield default


def _brought_back(
    defaults: list[ChangedDefault], old: Fields, new: Release
) -> list[frozenset[Field]]:
    effects = new.effects([Setting(default.key, default.old) for default in defaults])
    return [effect.added & old.all if effect else frozenset() for effect in effects]


def _reliance(default: ChangedDefault, values: Body, keys: ChartKeys) -> tuple[Reliance, FieldPath]:
    key, own = default.key, list(leaf_paths(values))
    if default.old is True and not default.new and re.search("(?i)enable|create", str(key[-1])):
        return Reliance.TURNS_OFF, ()
    if _ADDRESS.fullmatch(str(key[-1])) and len(text := texts.scalar(default.old)) >= 4:
        for leaf in own:
            lines = texts.texts_of(get(values, *leaf))
            if any(texts.holds(line, text) for line in lines):
                return Reliance.REFERRED_TO, leaf
    is_small = len(key) > 1 and len(mapping(keys.defaults, *key[:-1])) <= _SMALL_MAP
    beside = key[:-1] if is_small and not isinstance(default.old, dict | list) else key
    merging = [k for k in own if within(k, beside) and k[-1] not in ("enabled", "create")]
    return (Reliance.MERGES, merging[0]) if merging else (Reliance.NONE, ())


def worth_keeping(
    defaults: list[ChangedDefault], old: HelmRun, new: HelmRun, workspace: Workspace
) -> list[ChangedDefault]:
    """Those that show in the render. An image's name goes with its tag, so it is not held back."""
    budget = Budget()
    before, trials = ValueTrials(old, budget, workspace), ValueTrials(new, budget, workspace)
    was, now = before.as_given, trials.render(trials.values, checked=False)
    relied_on = [default for default in defaults if default.reliance is not Reliance.NONE]
    rest = [d for d in defaults if d not in relied_on and "image" not in str(d.key).lower()]
    if was is None or now is None:
        return relied_on
    release = Release(trials, ChartKeys(new.chart, workspace), trials.values, now)
    with suppress(OutOfTrials):
        return [*relied_on, *compress(rest, _brought_back(rest, was, release))]
    return relied_on
