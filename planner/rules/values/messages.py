"""How findings and the table speak of values."""

from planner.analysis.analysis import Analysis
from planner.common.passwords import is_password
from planner.common.text import code, listing, verbatim
from planner.kube.resource import ResourceId
from planner.model.findings import Hazard, Origin, field_origin
from planner.model.values import (
    BrokenValue,
    ChangedDefault,
    Edit,
    LostField,
    Reliance,
    Shape,
    ValueProblem,
    key_name,
)
from planner.yamlio.fields import FieldPath, Json, within
from planner.yamlio.places import Location
from planner.yamlio.writer import as_text

MIGRATE = "`planner migrate` rewrites it."
_SHAPES = {
    Shape.NEGATED: "with the opposite value",
    Shape.ONLY_ITEM: "as a single value",
    Shape.IN_A_LIST: "as a list",
    Shape.SPLIT: "as a list",
    Shape.JOINED: "as one text",
    Shape.EACH_IN_A_MAP: "as a list of maps",
    Shape.EACH_FROM_A_MAP: "as a list of texts",
    Shape.BY_NAME: "as a map by name",
    Shape.NAMED_ITEMS: "as a list with names",
    Shape.PAIRS: "as a list of names and values",
    Shape.PARSED: "as YAML and not as text",
    Shape.AS_TEXT: "as text",
    Shape.IN_A_TEXT: "as a part of its text",
}
_FATES = {
    ValueProblem.IGNORED: "is no longer read",
    ValueProblem.OTHER_MEANING: "means something else now",
    ValueProblem.DEFAULTS_RETURN: "no longer replaces the chart's defaults",
    ValueProblem.SWITCHED_OFF: "is behind a switch that is off",
    ValueProblem.REFUSED: "is refused",
    ValueProblem.NO_DIFFERENCE: "is no longer read, and equals the new default",
    ValueProblem.NOT_JUDGED: "could not be judged",
}
_BY_HAND = {
    ValueProblem.IGNORED: "no new key was found; remove it, or move it yourself",
    ValueProblem.REFUSED: "remove it, or do as the chart says",
    ValueProblem.NOT_JUDGED: "look it up in the new chart's values.yaml",
}


def key_at(key: FieldPath, location: Location | None) -> str:
    return verbatim(key_name(key)) + (f" ({verbatim(str(location))})" if location else "")


def object_of(fields: tuple[LostField, ...], analysis: Analysis) -> ResourceId:
    """The first that a value decided, under its new name, or else the Application."""
    found = (analysis.object_named(field.kind, field.name) for field in fields)
    return analysis.new_id(next(filter(None, found), analysis.application))


def fate(value: BrokenValue) -> str:
    """Completes a sentence that starts with the value's key."""
    if value.guide:
        return "has a new key"
    return _FATES.get(value.problem) or f"must be {value.expected or 'of another shape'} now"


def to_write(value: BrokenValue) -> str:
    if value.edit:
        source = f"a guide says so: {code(value.guide)}" if value.guide else "proven"
        return f"{_of_edit(value, value.edit)} ({source})"
    if value.suggestion:
        return f"{verbatim(key_name(value.suggestion))} (a suggestion, not proven)"
    return _BY_HAND.get(value.problem, "rewrite it as the new chart's values.yaml shows")


def _can_be_shown(key: FieldPath, value: Json) -> bool:
    """A password, a map, a list or a text of several lines goes by its key alone."""
    is_long = isinstance(value, dict | list) or "\n" in as_text(value)
    return not is_long and not is_password(key[-1], value)


def setting(key: FieldPath, value: Json) -> str:
    if not _can_be_shown(key, value):
        return verbatim(key_name(key))
    return code(f"{key_name(key)}: {as_text(value) or ('null' if value is None else '')}".strip())


def _of_edit(value: BrokenValue, edit: Edit) -> str:
    own = [move for move in edit.moves if within(move.old, value.key)]
    if not own:
        return listing(setting(*one) for one in edit.settings)
    if own[0].shape is Shape.REPLACED:
        return listing(code(f"{key_name(move.new)}: {move.detail[-1]}") for move in own)
    keys = listing(verbatim(key_name(move.new)) for move in own)
    beside = [
        one for one in edit.settings if any(one.key[:-1] == m.new[: len(one.key) - 1] for m in own)
    ]
    more = f"with {listing(setting(*one) for one in beside)}" if beside else ""
    return " ".join(filter(None, [keys, _SHAPES.get(own[0].shape), more]))


def value_hazard(value: BrokenValue, analysis: Analysis, consequence: str, in_table: str) -> Hazard:
    evidence = f"{key_at(value.key, value.location)} {fate(value)}."
    if value.parts:
        evidence += f" It holds {listing((verbatim(key_name(k)) for k in value.parts), 8)}."
    if value.edit or value.suggestion:
        evidence += f" Write {to_write(value)}."
    is_written = value.edit and not any(chart.is_migrated for chart in analysis.upgrade.charts)
    where = key_at(value.key, value.location)
    fix = f"Remove {where}, or write it as the new chart's values.yaml shows."
    if value.edit or value.suggestion:
        fix = MIGRATE if is_written else f"In place of {where}, write {to_write(value)}."
    return Hazard(
        "warning",
        object_of(value.fields, analysis),
        consequence,
        evidence,
        fix,
        subjects=(key_name(value.key),),
        location=value.location,
        in_table=in_table,
        origins=(Origin.VALUES, *(field_origin(f.kind, f.name, f.path) for f in value.fields)),
    )


def change_of(default: ChangedDefault) -> str:
    """Follows "the default"."""
    sides = (default.old, default.new)
    if not all(_can_be_shown(default.key, value) for value in sides):
        return "changes"
    was, now = (code(as_text(v)) if as_text(v) else "nothing" for v in sides)
    return f"goes from {was} to {now}"


def reliance_on(default: ChangedDefault, location: Location | None = None) -> str:
    own = key_at(default.because, location)
    return {
        Reliance.MERGES: f"your {own} merges with it",
        Reliance.REFERRED_TO: f"your {own} has the old value",
        Reliance.TURNS_OFF: "what it turned on is running now",
    }[default.reliance]
