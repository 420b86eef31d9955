"""What the new chart asks for and the old one did not, filled in from the old render."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from planner.model.values import Edit, RequiredValue, Setting
from planner.render.helm.values import put_all
from planner.values.chart.chart_keys import ChartKeys
from planner.values.chart.descriptions import description
from planner.values.map.mapping import Probe, Release
from planner.values.map.marks import STAND_IN, Marked
from planner.values.map.places import Landing, Places
from planner.values.map.values_map import Reach, ValuesMap
from planner.values.moves.candidates import Candidates
from planner.values.moves.move_reader import solutions
from planner.values.moves.proof import Proof, Proposal
from planner.values.moves.refusals import named_in
from planner.yamlio.fields import FieldPath, Json, has

_TYPE_NAMES = {dict: "a map", list: "a list", bool: "a boolean", int: "a number", str: "a text"}
#: A schema's error, in the words of Helm 4 and of Helm 3.
_MISSING = re.compile(
    r"at '([^']*)': missing propert\w+ ((?:'[^']*'(?:, )?)+)|- ([\w.()-]+): (\S+) is required"
)


class _Shown(NamedTuple):
    value: Json
    landings: tuple[Landing, ...]


def required_values(messages: list[str], old: Release, new: Release) -> list[RequiredValue]:
    """`messages` are the new chart's, for the values as they are migrated."""
    keys, named = new.keys, _asked_for(messages, new)
    # Setting a key in a block that is not there would turn that block on.
    reached = (key for key in keys.required if not key[1:] or new.value_of(key[:-1]))
    empty = [k for k in dict.fromkeys([*named, *reached]) if new.value_of(k) in (None, "", [], {})]
    texts = (key for key in empty if keys.type_of(key) in (str, int, None))
    marked = new.marked([Probe(k, 1 if keys.type_of(k) is int else STAND_IN) for k in texts], set())
    seen = {mark.key for marks in marked.hits.values() for mark in marks}
    return [_described(key, marked, old, keys) for key in empty if key in named or key in seen]


def _asked_for(messages: list[str], new: Release) -> list[FieldPath]:
    """A message about a key that the user sets names its successor, which is not required."""
    keys = new.keys
    known = put_all({}, ((key, {}) for key in sorted(keys.known, key=len)))
    asking = (m for m in messages if not any(map(keys.has_dropped, named_in(m, new.values))))
    named = (key for text in asking for key in named_in(text, known) if not keys.has_dropped(key))
    return [*named, *_missing(" ".join(messages))]


def _described(key: FieldPath, marked: Marked, old: Release, keys: ChartKeys) -> RequiredValue:
    shown = _shown(key, marked, ValuesMap(old.render), keys)
    is_steady = shown and old.steady(frozenset(at.field for at in shown.landings))
    edit = Edit(settings=(Setting(key, shown.value),)) if shown and is_steady else None
    kind = _TYPE_NAMES.get(keys.type_of(key) or type(None), "")
    return RequiredValue(key, kind, description(key, keys.family), edit)


def _missing(text: str) -> Iterator[FieldPath]:
    for error in _MISSING.finditer(text):
        home = re.findall(r"[\w-]+", (error[1] or error[3] or "").replace("(root)", ""))
        yield from ((*home, name) for name in re.findall(r"[\w-]+", error[2] or error[4]))


def _shown(key: FieldPath, marked: Marked, old: ValuesMap, keys: ChartKeys) -> _Shown | None:
    """What the old render has where the key lands, if that is one text and no secret."""
    places, found = old.places_in(marked.render), set[Landing]()
    own = {
        f: marked.patterns[f] for f, marks in marked.hits.items() if key in {m.key for m in marks}
    }
    if any(field.owner.kind == "Secret" for field in own):
        return None
    ends = {field.path[-1].lower() for field in own}
    for was in (f for f in old.render.all if f.path and f.path[-1].lower() in ends):
        for pattern in (pattern for field in places.at(was) for pattern in own.get(field, ())):
            parts = next(solutions(pattern, was), {})
            found |= {Landing(was, text) for mark, text in parts.items() if mark.key == key}
    texts = {landing.text for landing in found}
    if len(texts) != 1:
        return None
    text = texts.pop()
    is_number = text.isdecimal() and keys.type_of(key) is not str
    return _Shown(int(text) if is_number else text, tuple(sorted(found)))


def companions(old: ValuesMap, proof: Proof, candidates: Candidates) -> Iterator[Proposal]:
    """A new block may have keys for fields that the old chart wrote by itself, beside the value."""
    release, keys, now = proof.release, candidates.new, proof.places
    homes = {
        move.new[:-1]: one
        for one in proof.proven
        for move in one.edit.moves
        if move.new[:-1] not in {*candidates.old.known, ()} and _has_lost_neighbours(one, old, now)
    }
    beside = (key for home in homes for key in keys.below(home) if key[:-1] == home)
    free = [key for key in beside if not release.value_of(key) and not has(release.values, key)]
    probes = [
        Probe(key, STAND_IN)
        for key in free
        if keys.type_of(key) in (str, None) and not keys.has_parts(key)
    ]
    marked = release.marked(probes, set())
    for key in (probe.key for probe in probes):
        shown = _shown(key, marked, old, keys)
        if shown and not any(at.field in old.keys_in or now.at(at.field) for at in shown.landings):
            moved = homes[key[:-1]]
            edit = Edit(moved.edit.moves, (Setting(key, shown.value),))
            yield Proposal(edit, (moved.losses[0]._replace(reach=Reach(shown.landings)),))


def _has_lost_neighbours(moved: Proposal, old: ValuesMap, now: Places) -> bool:
    """Among the flags of one group, or the settings of one section."""
    own = [
        f
        for x in moved.losses
        for f in [*x.reach.effect.added, *(at.field for at in x.reach.landings)]
    ]
    homes = {(field.owner, field.path[:-1]) for field in own if len(field.path) > 2}
    near = (f for owner, path in homes for f in old.render.by_owner[owner] if f.path[:-1] == path)
    return any(field not in old.keys_in and not now.at(field) for field in near)
