"""Narrows the user's values down to those that are worth a trial. A routine bump has none."""

from planner.argocd.annotations import PATCHED_KEYS
from planner.render.helm.values import leaf_paths, prefixes
from planner.values import value_uses
from planner.values.chart_keys import ChartKeys
from planner.values.rendered_fields import Fields
from planner.yamlio.fields import Body, FieldPath, Json, get, has, mapping, within


def kind_of(value_type: type | None) -> str:
    """Numbers and text are one kind, since templates print both alike."""
    names = {dict: "a map", list: "a list", bool: "a boolean", type(None): ""}
    return names.get(value_type, "a single value") if value_type else ""


def expected_shape(key: FieldPath, value: Json, old: ChartKeys, new: ChartKeys) -> str:
    """The new chart's kind of value, if the user's was right for the old chart alone."""
    was, now, given = kind_of(old.type_of(key)), kind_of(new.type_of(key)), kind_of(type(value))
    return now if now and given and now not in (was, given) and was else ""


def suspects(
    values: Body, old: ChartKeys, new: ChartKeys, before: Fields, after: Fields | None
) -> list[FieldPath]:
    """Each is cut back to its first key that changed, so that a block which moved is one."""
    gone = before.all - after.all if after else frozenset()
    found: dict[FieldPath, None] = {}
    for leaf in (leaf for leaf in leaf_paths(values) if leaf[-1] not in PATCHED_KEYS):
        value = get(values, *leaf)
        left = value_uses.uses_of(value_uses.texts_of(value), gone)
        is_missing = after and not all(value_uses.is_in(at, after, before) for at in left)
        changed = next((key for key in prefixes(leaf) if _has_changed(key, values, old, new)), None)
        # A copy of the old default does no harm while it lands, and while its shape is right.
        is_copy = has(old.defaults, leaf) and get(old.defaults, *leaf) == value
        if changed and (not is_copy or expected_shape(changed, get(values, *changed), old, new)):
            found[changed] = None
        elif is_missing and (changed or not is_copy or get(new.defaults, *leaf) != value):
            found[changed or leaf] = None
    return [key for key in found if not any(within(key, k) and k != key for k in found)]


def _has_changed(key: FieldPath, values: Body, old: ChartKeys, new: ChartKeys) -> bool:
    value = get(values, *key)
    if expected_shape(key, value, old, new):
        return True
    # The new chart is asked first, so that the old one's templates are seldom read.
    if not has(new.defaults, key):
        if has(old.defaults, key):
            return True  # The templates may name it only to refuse it.
        if key not in new.read and key in old.read:
            return True
        if key not in new.known and key in old.known:
            return True
    if not new.mentions(key[-1]) and old.mentions(key[-1]):
        return True
    # A map that took any keys, and now has keys of its own that are not the user's.
    is_closed_now = mapping(new.defaults, *key) and not mapping(old.defaults, *key)
    if not (is_closed_now and mapping(value) and key in old.known):
        return False
    return not any((*key, name) in new.known for name in value)
