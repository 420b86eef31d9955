"""Finds a field of the old render again in a new one, where its owner may have another name."""

import re
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from planner.common.groups import grouped
from planner.kube.images import Image
from planner.values.map.rendered_fields import Field, Fields, Owner, entries_read
from planner.values.texts import around, plain

Path = tuple[str, ...]
#: Kinds that a chart can swap for each other.
_ALIKE = {"Secret": "ConfigMap", "StatefulSet": "Deployment", "DaemonSet": "Deployment"}


class Landing(NamedTuple):
    """One text of a value in one field."""

    field: Field
    text: str


def is_image(path: Path) -> bool:
    return path[-1:] == ("image",)


def has_text(landing: Landing, text: str) -> bool:
    """Whether the value stands in this text as it stood in its old field."""
    was = landing.field.text
    if text == was:
        return True
    if is_image(landing.field.path) and was.startswith(landing.text):
        return _is_same_image(landing, text)
    return bool(around(was, landing.text) & around(text, landing.text))


def _is_same_image(landing: Landing, text: str) -> bool:
    """As far as the value reaches, with or without the registry that a runtime would add."""
    was, now = Image.parse(landing.field.text), Image.parse(text)
    if len(landing.text) < len(was.repository):
        return now.address.startswith(f"{landing.text}/") or text.startswith(f"{landing.text}/")
    return was.address == now.address and (landing.text == was.repository or was.tag == now.tag)


def _key(path: Path) -> Path:
    """Programs take their flags in any case."""
    return ("args", *map(str.lower, path[1:])) if path[:1] == ("args",) else path


def _tokens(fields: Iterable[Field]) -> set[str]:
    texts = (
        f"{f.text} {f.path[1]}" if f.path[:1] == ("data",) and f.path[1:] else f.text
        for f in fields
    )
    return set(re.findall("[a-z0-9]+", " ".join(texts).lower()))


def _name_tokens(owner: Owner) -> set[str]:
    return set(re.findall("[a-z0-9]+", (owner.container or owner.name).lower()))


class Places:
    def __init__(
        self, old: Fields, new: Fields, own: Collection[Field], off: Fields, base: Fields
    ) -> None:
        """`own` are the old fields that hold the user's texts, and `off` what they turned off.

        `base` is the new render without what is on trial.
        """
        self.old, self.new, self._own, self._base = old, new, own, base
        self._was = off.by_owner | old.by_owner
        self._owners: dict[Owner, Owner | None] = {}
        self._indexes: dict[tuple[bool, Owner], dict[Path, list[Field]]] = {}

    def has(self, field: Field) -> bool:
        if field in self.new.all and self.owner(field.owner) == field.owner:
            return True
        return any(other.text == field.text for other in self.at(field))

    def holds(self, landing: Landing) -> bool:
        return any(has_text(landing, other.text) for other in self.at(landing.field))

    def is_replaced(self, landing: Landing) -> bool:
        """Its place is still there, and has a text that was not there before."""
        field = landing.field
        before = self._index(field.owner, is_old=True).get(_key(field.path), ())
        others = {other.text for other in self.at(field)} - {other.text for other in before}
        return bool(others) and not self.holds(landing)

    def at(self, field: Field) -> list[Field]:
        """What the new render has in its place."""
        found = (self._index(owner).get(_key(path), ()) for owner, path in self.places(field))
        there = [other for fields in found for other in fields]
        if same := [other for other in there if other.item == field.item]:
            return same
        if not there or field.item in self._items(self._index(there[0].owner), there[0].path):
            return []
        known = self._items(self._index(field.owner, is_old=True), field.path)
        return [other for other in there if other.item not in known or not other.item]

    def places(self, field: Field) -> list[tuple[Owner, Path]]:
        """Where it would be, whether or not anything is there."""
        if (owner := self.owner(field.owner)) is None:
            return self._in_command(field) if field.path[:1] == ("data",) and field.path[2:] else []
        found = [(owner, field.path)]
        if _key(field.path) in self._index(owner):
            return found
        if field.path[:1] == ("args",) and len(field.path) > 1:
            found += self._as_variable(owner, plain("".join(field.path[1:])))
        elif field.path[:1] == ("data",) and len(field.path) > 1:
            found += self._in_renamed_entry(field, owner)
        return found

    def _in_command(self, field: Field) -> list[tuple[Owner, Path]]:
        """A script may now be written out in the container that ran it."""
        script, commands = f"/{field.path[1]}", self._commands
        running = (self.owner(one.owner) for one in commands if one.text.endswith(script))
        return [(owner, ("args", *field.path[2:])) for owner in running if owner]

    @cached_property
    def _commands(self) -> list[Field]:
        return sorted(field for field in self.old.all if field.path == ("args",))

    def _as_variable(self, owner: Owner, flag: str) -> list[tuple[Owner, Path]]:
        paths = [p for p in self._index(owner) if p[:1] == ("env",) and len(p) > 1]
        names = sorted({p[1] for p in paths if plain(p[1]).endswith(flag)}, key=len)[:1]
        entries = entries_read(self.new.by_owner[owner]) if names else ()
        read = [(source, ("data", key)) for _, name, source, key in entries if name in names]
        return [*((owner, ("env", name)) for name in names), *read]

    def _in_renamed_entry(self, field: Field, owner: Owner) -> list[tuple[Owner, Path]]:
        """A file must keep its format. A single value must keep its name, or a part of it."""
        was, now = (
            {path[1] for path in index if path[:1] == ("data",) and len(path) > 1}
            for index in (self._index(field.owner, is_old=True), self._index(owner))
        )
        name, inside = plain(field.path[1]), field.path[2:]
        fresh = sorted(now - was) if field.path[1] not in now else []
        if inside and _format(field.path[1]):
            fresh = [key for key in fresh if _format(key) == _format(field.path[1])]
        else:
            fresh = [key for key in fresh if name in plain(key) or plain(key) in name]
        return [(owner, ("data", key, *inside)) for key in fresh if inside or owner != field.owner]

    def _index(self, owner: Owner, is_old: bool = False) -> dict[Path, list[Field]]:
        if (is_old, owner) not in self._indexes:
            fields = (self._was if is_old else self.new.by_owner).get(owner, ())
            self._indexes[is_old, owner] = grouped(fields, lambda field: _key(field.path))
        return self._indexes[is_old, owner]

    @staticmethod
    def _items(index: dict[Path, list[Field]], path: Path) -> set[str]:
        """The named items of the list that the path leads through."""
        named = (fields for at, fields in index.items() if at[:2] == path[:2])
        return {field.item for fields in named for field in fields if field.item}

    def owner(self, old: Owner) -> Owner | None:
        """The same object or container in the new render."""
        if old not in self._owners:
            self._owners[old] = self._container(old) if old.container else self._object(old)
        return self._owners[old]

    def is_new(self, owner: Owner) -> bool:
        """Of the new render, and no owner of the old one under another name."""
        peers = (was for was in self._was if _family(was) == _family(owner))
        return owner not in self._was and all(self.owner(was) != owner for was in peers)

    @cached_property
    def _objects(self) -> tuple[dict[str, list[Owner]], ...]:
        return tuple(
            grouped(sorted(owner for owner in side if not owner.container), _family)
            for side in (self._was, self.new.by_owner)
        )

    def _object(self, old: Owner) -> Owner | None:
        was, now = (side.get(_family(old), []) for side in self._objects)
        if (traded := self._traded(was)) and old in traded:
            return traded[old] or self._renamed(old, was, now)
        return old if old in self.new.by_owner else self._renamed(old, was, now)

    def _container(self, old: Owner) -> Owner | None:
        if (home := self.owner(old._replace(container=""))) is None:
            return None
        if (same := home._replace(container=old.container)) in self.new.by_owner:
            return same
        was, now = _containers(old, self._was), _containers(home, self.new.by_owner)
        gone = {o.container for o in was} - {o.container for o in now}
        fresh = [o for o in now if o._replace(kind=old.kind, name=old.name) not in self._was]
        program = _programs([old], self._was)
        fresh = [
            o
            for o in fresh
            if len(was) == len(now) == 1 or _programs([o], self.new.by_owner) == program
        ]
        return self._best(old, [o for o in was if o.container in gone], fresh)

    def _renamed(self, old: Owner, was: list[Owner], now: list[Owner]) -> Owner | None:
        taken = self._traded(was)
        gone = [o for o in was if not taken.get(o, o in self.new.by_owner)]
        fresh = [other for other in now if other not in self._was]
        # The only one of its kind may have any name, if it is so still, or if a trial has made it.
        is_alone = len(was) == 1 and (len(now) == 1 or not _containers(old, self._was))
        made = [o for o in fresh if is_alone and (len(now) == 1 or o not in self._base.by_owner)]
        fresh = [other for other in fresh if other in made or self._may_be(old, other)]
        return self._best(old, gone, fresh)

    def _may_be(self, old: Owner, new: Owner) -> bool:
        """`shop-admin` is not `shop-metrics` now, unless that has its word or most fields."""
        if was := _programs(_containers(old, self._was), self._was):
            return bool(was & _programs(_containers(new, self.new.by_owner), self.new.by_owner))
        one, other = [f for f in self._was[old] if f not in self._own], self.new.by_owner[new]
        lost, gained = _name_tokens(old) - _name_tokens(new), _name_tokens(new) - _name_tokens(old)
        if any(own and own <= _tokens(fields) for own, fields in ((lost, other), (gained, one))):
            return True
        inside = {field[1:3] for field in one if field.path[1:] and field.path[0] != "metadata"}
        return not (lost and gained) and 2 * len(inside & {f[1:3] for f in other}) >= len(inside)

    def _best(self, old: Owner, gone: list[Owner], fresh: list[Owner]) -> Owner | None:
        """Each must be the other's closest."""

        def likeness(was: Owner, now: Owner) -> float:
            one, other = ({f[1:3] for f in own} for own in (self._was[was], self.new.by_owner[now]))
            names = _name_tokens(was), _name_tokens(now)
            return sum(len(a & b) / (len(a | b) or 1) for a, b in ((one, other), names))

        for best in sorted(fresh, key=lambda now: (-likeness(old, now), now))[:3]:
            if all(likeness(was, best) <= likeness(old, best) for was in gone):
                return best
        return None

    def _traded(self, was: list[Owner]) -> dict[Owner, Owner | None]:
        """An object that has gone may live on under the name of another, which has lost it."""
        family = _family(was[0]) if was else ""
        if family not in self._trades:
            self._trades[family] = {}
            live = [owner for owner in was if owner in self.old.by_owner]
            for gone in (o for o in live if o not in self.new.by_owner and len(live) <= 8):
                for kept in (o for o in live if o in self.new.by_owner):
                    if self._has_become(gone, kept):
                        self._trades[family] |= {gone: kept, kept: None}
        return self._trades[family]

    @cached_property
    def _trades(self) -> dict[str, dict[Owner, Owner | None]]:
        return {}

    def _has_become(self, gone: Owner, kept: Owner) -> bool:
        one, other = (_tokens(f for f in self._was[o] if f not in self._own) for o in (gone, kept))
        users = _tokens(field for field in self._was[kept] if field in self._own)
        now = _tokens(f for f in self.new.by_owner[kept] if not _tokens([f]) <= users)
        return bool(other - one) and bool((one - other) & now) and not (other - one) & now


def _format(file: str) -> str:
    return PurePosixPath(file).suffix.replace("yml", "yaml")


def _containers(workload: Owner, owners: Iterable[Owner]) -> list[Owner]:
    return [owner for owner in owners if owner.container and owner[:2] == workload[:2]]


def _programs(containers: list[Owner], fields: dict[Owner, list[Field]]) -> set[str]:
    """The names of their images."""
    images = (f.text for owner in containers for f in fields[owner] if f.path == ("image",))
    return {Image.parse(image).name for image in images}


def _family(owner: Owner) -> str:
    return _ALIKE.get(owner.kind, owner.kind)
