"""Seeded changes to an object, at any field that it has or that its kind allows."""

import copy

from planner.kube import builtin
from planner.yamlio.fields import get, put, without
from tests.differential.seeds import CHOICES
from tests.support.objects import children


def places(value, field_type, at=()):
    """Every field with its type, but for those that say which object it is."""
    if at not in (("apiVersion",), ("kind",), ("metadata", "name"), ("metadata", "namespace")):
        yield at, field_type
        for key, item in children(value):
            yield from places(
                item, field_type.child(key if isinstance(key, str) else ""), (*at, key)
            )


def mutated(body, chance):
    group, _, version = body["apiVersion"].rpartition("/")
    found = list(places(body, builtin.type_of(group, version, body["kind"])))
    for _ in range(100):
        change = chance.choices(list(WEIGHTS), list(WEIGHTS.values()))[0]
        at, field_type = chance.choice(found)
        result = change(body, at, field_type, chance)
        if result is not None and result != body:
            return copy.deepcopy(result)
    return body


def choose(body, at, field_type, chance):
    """Set a field, present or not, to a value that charts use."""
    present = get(body, *at)
    names = field_type.fields or (present if field_type.form == "map" and present else ())
    if (fitting := [name for name in names if name in CHOICES]) and isinstance(present, dict):
        name = chance.choice(fitting)
        return put(body, (*at, name), chance.choice(CHOICES[name]))
    return None


def alter(body, at, field_type, chance):
    value = get(body, *at)
    if isinstance(value, bool):
        return put(body, at, not value)
    if isinstance(value, int):
        return put(body, at, chance.choice([value + 1, value * 2, 0, -1, 70000]))
    if isinstance(value, str):
        return put(body, at, chance.choice([f"{value}2", f"{value}2", "other", "", "Not Valid!"]))
    return None


def drop(body, at, field_type, chance):
    if not at or at == ("metadata",):
        return None
    if isinstance(at[-1], int):
        return put(
            body, at[:-1], [item for n, item in enumerate(get(body, *at[:-1])) if n != at[-1]]
        )
    return chance.choice([without(body, at), without(body, at), put(body, at, None)])


def grow(body, at, field_type, chance):
    """Repeat an item, add one under another name, reverse a list, or add a key to a map."""
    value = get(body, *at)
    if isinstance(value, list) and value:
        item = chance.choice(value)
        renamed = {**item, "name": "extra"} if get(item, "name") else item
        return put(body, at, chance.choice([[*value, item], [*value, renamed], value[::-1]]))
    return put(body, (*at, "extra"), "YQ==") if field_type.form == "map" else None


def retype(body, at, field_type, chance):
    value = get(body, *at)
    if isinstance(value, dict) and field_type.form == "struct":
        return put(body, (*at, "misspelt"), "a")
    return (
        put(body, at, 1 if isinstance(value, str) else str(value))
        if isinstance(value, str | int)
        else None
    )


WEIGHTS = {choose: 10, alter: 4, drop: 2, grow: 3, retype: 1}
