"""Narrows the user's values down to those that are worth a trial. A routine bump has none."""

from functools import cache

from planner.argocd.annotations import PATCHED_KEYS
from planner.render.helm.values import leaf_paths, prefixes
from planner.values.chart.chart_keys import ChartKeys
from planner.values.map.places import Landing, Places
from planner.values.map.rendered_fields import Field, texts_as_printed
from planner.values.texts import holds
from planner.yamlio.fields import Body, FieldPath, Json, get, has, mapping


def kind_of(value_type: type | None) -> str:
    """Numbers and text are one kind, since templates print both alike."""
    names = {dict: "a map", list: "a list", bool: "a boolean", type(None): ""}
    return names.get(value_type, "a single value") if value_type else ""


def expected_shape(key: FieldPath, value: Json, old: ChartKeys, new: ChartKeys) -> str:
    """The new chart's kind of value, if the user's was right for the old chart alone."""
    was, now, given = kind_of(old.type_of(key)), kind_of(new.type_of(key)), kind_of(type(value))
    return now if now and given and now not in (was, given) and was else ""


def changed_keys(values: Body, old: ChartKeys, new: ChartKeys) -> dict[FieldPath, FieldPath]:
    """The values that the new chart may read in another way, each with its first such key."""

    @cache
    def has_changed(key: FieldPath) -> bool:
        return _has_changed(key, get(values, *key), old, new)

    own = (leaf for leaf in leaf_paths(values) if leaf[-1] not in PATCHED_KEYS)
    found = ((leaf, next(filter(has_changed, prefixes(leaf)), ())) for leaf in own)
    return {leaf: root for leaf, root in found if root}


def _has_changed(key: FieldPath, value: Json, old: ChartKeys, new: ChartKeys) -> bool:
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
    if key not in new.read and not new.mentions(key[-1]) and old.mentions(key[-1]):
        return True
    if key not in new.read and isinstance(value, bool):
        # No text shows where it lands, so a line that read it through a variable must still do so.
        ends = {key[start:] for start in range(len(key))}
        return not ends & old.selectors <= new.selectors
    # A map that took any keys, and now has keys of its own that are not the user's.
    is_closed_now = mapping(new.defaults, *key) and not mapping(old.defaults, *key)
    if not (is_closed_now and mapping(value) and key in old.known):
        return False
    return not any((*key, name) in new.known for name in value)


def gone_objects(places: Places) -> set[Field]:
    """But for CRDs, which have rules of their own."""
    whole = [f for f in places.old.all if not f.path and not f.owner.container]
    whole = [field for field in whole if field.owner.kind != "CustomResourceDefinition"]
    kinds = {field.owner.kind for field in whole if field not in places.new.all}
    return {field for field in whole if field.owner.kind in kinds and not places.has(field)}


def missing_keys(values: Body, places: Places) -> list[FieldPath]:
    """Those whose text is gone from a field, and every switch that is on if an object is gone."""
    gone = [field for field in places.old.all - places.new.all if not places.has(field)]
    every_text, lacks_an_object = "\n".join(f.text for f in gone), bool(gone_objects(places))
    whole = {field.text: field for field in gone}

    def is_missing(text: str) -> bool:
        if text in whole and not places.holds(Landing(whole[text], text)):
            return True
        landings = (Landing(f, text) for f in gone if holds(f.text, text))
        return text in every_text and not all(map(places.holds, landings))

    return [
        leaf
        for leaf in leaf_paths(values)
        if leaf[-1] not in PATCHED_KEYS
        and (
            lacks_an_object
            if (value := get(values, *leaf)) is True
            else any(map(is_missing, texts_as_printed(value)))
        )
    ]
