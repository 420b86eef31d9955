"""Which keys of the new chart are worth a mark first. Names suggest, and only a render decides."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from planner.render.helm.values import prefixes
from planner.values.chart.traced_keys import TracedKeys
from planner.values.texts import GATES, own_name, words
from planner.yamlio.fields import FieldPath, Json, mapping, within

#: A word that is in the names of more keys tells nothing.
_COMMON = 150


def _overlap(one: frozenset[object], other: frozenset[object]) -> float:
    return 2 * len(one & other) / (len(one) + len(other)) if one and other else 0


class Likeness:
    def __init__(self, old: TracedKeys, new: TracedKeys, hints: str) -> None:
        """`hints` are the chart's messages and notes."""
        self.old, self.new = old, new
        self.hinted = cache(self._hinted)
        self._hints = re.split(r"\n|(?<=[a-z`])\. ", hints)

    @cached_property
    def added(self) -> list[FieldPath]:
        """The keys that only the new chart has."""
        return sorted(self.new.known - self.old.known)

    @cached_property
    def _by_word(self) -> dict[str, list[FieldPath]]:
        found: dict[str, list[FieldPath]] = {}
        for key in sorted(self.new.known):
            for word in own_name(key):
                found.setdefault(word, []).append(key)
        return found

    def named(self, names: frozenset[str]) -> Iterator[FieldPath]:
        for keys in (self._by_word.get(word, []) for word in sorted(names)):
            fresh = [k for k in keys if k not in self.old.known] if len(keys) > _COMMON else keys
            yield from fresh if len(fresh) <= _COMMON else ()

    def ranked(self, key: FieldPath, value: Json, rendered: Iterable[str] = ()) -> list[FieldPath]:
        """`rendered` are the names of its fields, which the new key may have taken."""
        names, hinted = own_name(key) | words(rendered), self.hinted(key)
        inner = frozenset(mapping(value)) | frozenset(mapping(self.old.defaults, *key))
        found = {*self.named(names), *hinted, *self._inside(key)}
        for name in mapping(value).keys() - GATES:
            homes = (k[:-1] for k in self.named(words([name])) if k[-1] == name and len(k) > 1)
            found.update(home for home in homes if home not in self.old.known)

        def likeness(target: FieldPath) -> float:
            return (
                _overlap(words(key), words(target))
                + max(_overlap(own, own_name(target)) for own in (own_name(key), words(rendered)))
                + _overlap(inner, frozenset(mapping(self.new.defaults, *target)))
                + (target not in self.old.known)
                + (target in hinted)
                + _overlap(frozenset(prefixes(key[:-1])), frozenset(prefixes(target[:-1])))
            )

        others = (target for target in found if not within(key, target))
        return sorted(others, key=lambda target: (-likeness(target), len(target), target))

    def _hinted(self, key: FieldPath) -> set[FieldPath]:
        """The keys that a sentence names beside this one."""
        name = ".".join(map(str, key[-2:])) if len(key) > 1 else f"`{key[0]}`"
        sentences = (hint for hint in self._hints if name in hint or f"`{key[-1]}`" in hint)
        written = (text for hint in sentences for text in re.findall(r"\w[\w.-]*\w", hint))
        paths = (tuple(text.split(".")) for text in written)
        both = (path for own in paths for path in (own, (*key[:-1], *own)))
        return {path for path in both if path in self.new.known and not within(key, path)}

    def _inside(self, key: FieldPath) -> list[FieldPath]:
        """What is new in the nearest block around it that has anything new, and at the top."""
        homes = (self._added_in.get(home) for home in reversed(prefixes(key)))
        found = next(filter(None, homes), None) or self._added_in.get((), [])
        return sorted(found, key=len)[:_COMMON] if len(found) <= 10 * _COMMON else []

    @cached_property
    def _added_in(self) -> dict[FieldPath, list[FieldPath]]:
        found: dict[FieldPath, list[FieldPath]] = {(): [k for k in self.added if len(k) == 1]}
        for key in self.added:
            for home in prefixes(key[:-1]):
                found.setdefault(home, []).append(key)
        return found
