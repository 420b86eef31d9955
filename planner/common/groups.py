"""Grouping by a key, in order of first appearance."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def paired(
    old: Iterable[Item], new: Iterable[Item], *keys: Callable[[Item], Hashable]
) -> dict[Item, Item]:
    """From new to old: items that alone share the first key, then of the rest the second, and so
    on. None is no key.
    """
    found: dict[Item, Item] = {}
    for key in keys:
        had, has = grouped(old, key), grouped(new, key)
        for value, (first, *others) in had.items():
            if value is not None and not others and len(has.get(value, ())) == 1:
                found[has[value][0]] = first
        taken = set(found.values())
        old = [item for items in had.values() for item in items if item not in taken]
        new = [item for items in has.values() for item in items if item not in found]
        if not old or not new:
            break
    return found
