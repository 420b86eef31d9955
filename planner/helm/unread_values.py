"""Finds the Helm values that the user sets, and that only the old chart reads.

A render for each value would be slow. So the charts' defaults and templates first narrow the
values down to suspects, and only renders decide.
"""

import re
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from planner import progress
from planner.argocd.annotations import PATCHED_KEYS
from planner.argocd.objects import Scopes
from planner.helm import charts
from planner.helm.running import HelmRun
from planner.helm.trials import Trials
from planner.helm.values import all_paths, leaf_paths
from planner.model.not_checked import NotChecked, Reason
from planner.model.release import ValueUse
from planner.sources import chart_archives
from planner.sources.workspace import Workspace, side_by_side
from planner.text import code, decode, listing
from planner.yamlio.fields import (
    Body,
    FieldPath,
    Json,
    dotted,
    get,
    has,
    mapping,
    put,
    within,
    without,
)

_MOST_SUSPECTS = 60
_MOST_GUESSES = 3


class LostValue(NamedTuple):
    old: ValueUse
    new: ValueUse


def unread_values(
    old: list[HelmRun], new: list[HelmRun], namespace: str, scopes: Scopes, workspace: Workspace
) -> tuple[list[LostValue], list[NotChecked]]:
    """The values, and notes on any that were not tried."""
    found: list[LostValue] = []
    notes = []
    earlier = {(run.release, chart_archives.metadata(run.chart).get("name")): run for run in old}
    for now in new:
        was = earlier.get((now.release, chart_archives.metadata(now.chart).get("name")))
        was = was or (
            next(iter(earlier.values())) if len(earlier) == 1 and len(old) == len(new) else None
        )
        if was is None or was.chart == now.chart or not (now.layers or now.parameters):
            continue
        before, after = (Trials(run, namespace, scopes, workspace) for run in (was, now))
        search = _Search(before, after, workspace)
        suspects = search.suspects()
        found += [
            value
            for values in side_by_side(search.try_value, suspects[:_MOST_SUSPECTS])
            for value in values
        ]
        if search.undecided:
            notes.append(
                f"Whether the new chart reads {listing(map(code, sorted(search.undecided)))} is "
                "not known: it refuses the other value that was tried."
            )
        if len(suspects) > _MOST_SUSPECTS:
            notes.append(
                f"{len(suspects) - _MOST_SUSPECTS} values that the new chart may not read "
                "were not tried."
            )
    return found, [NotChecked(Reason.VALUES_NOT_TRIED, note) for note in notes]


def _given(run: HelmRun) -> Body:
    values = run.values
    for parameter in run.parameters:
        typed = {"true": True, "false": False}.get(parameter.value, parameter.value)
        values = put(values, parameter.path, typed)
    return values


def _lacking(run: HelmRun, path: FieldPath) -> HelmRun:
    kept = tuple(p for p in run.parameters if not within(p.path, path))
    return replace(run.with_values(without(run.values, path)), parameters=kept)


def _altered(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _altered(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_altered(item) for item in value]
    if isinstance(value, bool):
        return not value
    return value + 1 if isinstance(value, int | float) else f"{value or ''}x"


def _words(chart: Path, workspace: Workspace) -> set[str]:
    texts = [
        decode(p.read_bytes())
        for p in (*chart.glob("templates/**/*"), chart / "Chart.yaml")
        if p.is_file()
    ]
    own = set(
        re.findall(
            r"\w+", " ".join(re.findall(r"\{\{.*?\}\}|condition.*?\n", "".join(texts), re.DOTALL))
        )
    )
    return own.union(
        *(_words(subchart, workspace) for subchart in charts.subcharts(chart, workspace))
    )


class _Search:
    def __init__(self, old: Trials, new: Trials, workspace: Workspace) -> None:
        self._old, self._new, self._workspace = old, new, workspace
        self._given = _given(new.run)
        self._had, self._has = (charts.defaults(side.run.chart, workspace) for side in (old, new))
        self._keys = all_paths(self._has)
        self.undecided: list[str] = []

    def suspects(self) -> list[FieldPath]:
        """Each cut back to its first key that the new chart lacks, so that a moved block is one."""
        earlier = _given(self._old.run)
        dropped = _words(self._old.run.chart, self._workspace) - _words(
            self._new.run.chart, self._workspace
        )
        found: dict[FieldPath, None] = {}
        for path in (
            path
            for path in leaf_paths(self._given)
            if has(earlier, path) and path[-1] not in PATCHED_KEYS
        ):
            prefixes = [path[:size] for size in range(1, len(path) + 1)]
            missing = next((prefix for prefix in prefixes if not has(self._has, prefix)), None)
            # Below an empty map of the defaults, such as `podLabels: {}`, any key is read.
            if missing and (
                has(self._had, missing) or mapping(self._has, *missing[:-1]) or len(missing) == 1
            ):
                found[missing] = None
            elif unused := next((prefix for prefix in prefixes if prefix[-1] in dropped), None):
                found[unused] = None
        return list(found)

    def try_value(self, path: FieldPath, depth: int = 0) -> list[LostValue]:
        progress.say(f"Trying the value {dotted(path)}")
        value, bare = get(self._given, *path), _lacking(self._new.run, path)
        namesakes = [key for key in self._keys if key[-1] == path[-1] and key != path]
        if any(has(self._given, key) and not has(self._had, key) for key in namesakes):
            return []  # It is set under its new key too.
        # A block with no namesake has been taken apart, so its parts are told one by one.
        scattered = not namesakes and not depth and any(map(mapping, mapping(value).values()))
        if scattered or self._new.changed_by(bare) != []:
            inner = [(*path, key) for key in mapping(value) if has(self._had, (*path, key))]
            return (
                [found for below in inner[:8] for found in self.try_value(below, depth + 1)]
                if depth < 2
                else []
            )
        # The new default may merely equal the user's value.
        altered = self._new.changed_by(bare.with_values(put(bare.values, path, _altered(value))))
        if altered is None:
            self.undecided.append(dotted(path))
        if altered != []:
            return []
        changed = self._old.changed_by(_lacking(self._old.run, path))
        if changed == []:
            return []
        resource = (changed or [next(iter(self._old.baseline()[0])).id])[0]
        was = ValueUse(dotted(path), self._old.run.locate(path), resource)
        likely = self._likely_key(path, value, bare)
        return [LostValue(was, ValueUse(dotted(path), self._new.run.locate(path), None, likely))]

    def _likely_key(self, path: FieldPath, value: Json, bare: HelmRun) -> str:
        """Of the keys most like it, the first at which the value changes the new render."""
        old_default = get(self._had, *path)

        def likeness(key: FieldPath) -> float:
            default = get(self._has, *key)
            last = SequenceMatcher(None, str(path[-1]).lower(), str(key[-1]).lower()).ratio()
            whole = SequenceMatcher(None, dotted(path).lower(), dotted(key).lower()).ratio()
            inner, own = ({leaf[-1] for leaf in leaf_paths(v)} for v in (default, value))
            last += len(inner & own) / max(len(own), 1)
            shared = len(mapping(value).keys() & mapping(default).keys()) / max(
                len(mapping(value)), 1
            )
            return (
                last
                + whole
                + shared
                + 0.4 * (not has(self._had, key))
                + 0.3 * (bool(default) and default == old_default)
            )

        fitting = [
            k
            for k in self._keys
            if k != path
            and (isinstance(value, dict) or _shares_a_word(path, k))
            and isinstance(get(self._has, *k), dict) == isinstance(value, dict)
        ]
        for score, key in sorted((-likeness(key), key) for key in fitting)[:_MOST_GUESSES]:
            if -score >= 1.3 and self._new.changed_by(
                bare.with_values(
                    put(
                        bare.values,
                        key,
                        _altered(value) if value == get(self._has, *key) else value,
                    ),
                )
            ):
                return dotted(key)
        return ""


def _shares_a_word(old: FieldPath, new: FieldPath) -> bool:
    """`replicaCount` and `server.replicas` do; `username` and `className` only look alike."""
    own, other = (
        {word.lower()[:4] for word in re.findall("[A-Za-z][a-z]+|[A-Z]+", text)}
        for text in (str(old[-1]), dotted(new))
    )
    return not own.isdisjoint(other)
