"""The fields that differ between two forms of one object."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from planner.argocd.annotations import PATCHED_KEYS
from planner.common.groups import grouped
from planner.kube import kinds
from planner.kube.builtin import FieldType
from planner.kube.resource import Resource, per_resource
from planner.kube.server.defaults import stored
from planner.kube.server.merge import Mode, item_key
from planner.yamlio.fields import Body, FieldPath, Json, get, mapping

_VERSION = re.compile(r"(.*/)?(chart|version|app-?[vV]ersion)")
_VERSION_LABEL = re.compile(r".*[-.]version")
_CHECKSUM = re.compile(r"(?<![a-z])(checksum|hash|sha256|digest)s?(?![a-z])|[a-z](Checksum|Hash)")
_DIGEST = re.compile(r"(sha[0-9]+:)?[0-9a-fA-F]{3,}|(?=.*[0-9])[\w+/=-]{20,}")
_IDENTITY = ("name", "namespace")


class Delta(NamedTuple):
    #: Indexes are those of the new side, or of the old side for something removed.
    path: FieldPath
    old: Json
    new: Json

    @property
    def is_stamp(self) -> bool:
        """A version label or a checksum annotation, which every bump changes."""
        if len(self.path) < 3 or self.path[-3] != "metadata" or None in (self.old, self.new):
            return False
        key = str(self.path[-1])
        if _VERSION.fullmatch(key) or (self.path[-2] == "labels" and _VERSION_LABEL.fullmatch(key)):
            return True
        is_named = key.startswith("checksum/")
        are_digests = all(_DIGEST.fullmatch(str(side)) for side in (self.old, self.new))
        return is_named or bool(_CHECKSUM.search(key) and are_digests)


@per_resource
def comparable(resource: Resource) -> Body:
    """As stored, without its name, and without the annotations that the planner itself writes."""
    body = stored(resource)
    metadata = {key: v for key, v in mapping(body, "metadata").items() if key not in _IDENTITY}
    written = mapping(metadata, "annotations")
    notes = {key: value for key, value in written.items() if key not in PATCHED_KEYS}
    metadata.update(annotations=notes, labels=mapping(metadata, "labels"))
    body = {**body, "metadata": metadata}
    if resource.type in kinds.DATA:
        body["data"] = mapping(body, "data")
    return body


def deltas(old: Resource, new: Resource) -> list[Delta]:
    if old.body is new.body or old.body == new.body:
        return []
    before = comparable(old)
    if old.api_version != new.api_version and kinds.served(old.api_version, old.id.kind)[1:]:
        # The defaults of a removed version are not known, so those of its successor stand in.
        modern = Resource(old.id, {**old.body, "apiVersion": new.api_version})
        before = {**comparable(modern), "apiVersion": old.api_version}
    return list(_walk(before, comparable(new), new.field_type, ()))


def _walk(old: Json, new: Json, field_type: FieldType, at: FieldPath) -> Iterator[Delta]:
    if old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in sorted(old.keys() | new.keys()):
            # The server keeps the legacy field as a copy of `serviceAccountName`.
            if (field_type.name, key) != ("PodSpec", "serviceAccount"):
                yield from _walk(old.get(key), new.get(key), field_type.child(key), (*at, key))
    elif isinstance(old, list) and isinstance(new, list):
        yield from _walk_list(old, new, field_type, at)
    else:
        yield Delta(at, old, new)


def _walk_list(
    old: list[Json], new: list[Json], listed: FieldType, at: FieldPath
) -> Iterator[Delta]:
    before, after = _indexed(old, listed), _indexed(new, listed)
    if before is None or after is None:
        yield from _walk_unkeyed(old, new, listed, at)
        return
    for key, index in before.items():
        if key not in after:
            yield Delta((*at, index), old[index], None)
    for key, index in after.items():
        earlier = old[before[key]] if key in before else None
        yield from _walk(earlier, new[index], listed.child(), (*at, index))


def _indexed(items: list[Json], listed: FieldType) -> dict[object, int] | None:
    """Each item's index by its key, if all have one of their own."""
    keys: list[object]
    if listed.keys:
        keys = [item_key(item, listed, Mode.SERVER) for item in items]
    else:
        keys = [get(item, "name") or get(item, "metadata", "name") for item in items]
        if not all(isinstance(key, str) for key in keys):
            return None
    index = {key: position for position, key in enumerate(keys)}
    return index if len(index) == len(items) else None


def _walk_unkeyed(
    old: list[Json], new: list[Json], listed: FieldType, at: FieldPath
) -> Iterator[Delta]:
    """Items that only moved aside for an insertion are no change."""
    gone, added = _unmatched(old, new)
    if not gone and not added:
        yield Delta(at, old, new)
    elif len(gone) == len(added):
        for was, now in zip(gone, added, strict=True):
            yield from _walk(old[was], new[now], listed.child(), (*at, now))
    else:
        yield from (Delta((*at, index), old[index], None) for index in gone)
        yield from (Delta((*at, index), None, new[index]) for index in added)


def _unmatched(old: list[Json], new: list[Json]) -> tuple[list[int], list[int]]:
    differing = [n for n, (was, now) in enumerate(zip(old, new, strict=False)) if was != now]
    if len(old) == len(new) and all(b - a > 1 for a, b in pairwise(differing)):
        return differing, differing
    places = grouped(range(len(old)), lambda place: repr(old[place]))
    come = []
    for place, item in enumerate(new):
        if alike := places.get(repr(item)):
            alike.pop(0)
        else:
            come.append(place)
    return sorted(place for left in places.values() for place in left), come
