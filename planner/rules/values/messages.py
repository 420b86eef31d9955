"""How findings speak of values."""

from planner.common.text import code, listing, verbatim
from planner.kube.resource import ResourceId
from planner.model.findings import Hazard
from planner.model.values import BrokenValue, Edit, Shape, key_name
from planner.yamlio.fields import FieldPath, within
from planner.yamlio.places import Location
from planner.yamlio.writer import as_text

MIGRATE = "`planner migrate` rewrites it."
_SHAPES = {
    Shape.NEGATED: "with the opposite value",
    Shape.ONLY_ITEM: "as a single value",
    Shape.IN_A_LIST: "as a list",
    Shape.BY_NAME: "as a map by name",
    Shape.NAMED_ITEMS: "as a list with names",
    Shape.PAIRS: "as a list of names and values",
    Shape.PARSED: "as YAML and not as text",
    Shape.AS_TEXT: "as text",
}


def key_at(key: FieldPath, location: Location | None) -> str:
    return verbatim(key_name(key)) + (f" ({verbatim(str(location))})" if location else "")


def value_hazard(
    key: ResourceId, value: BrokenValue, consequence: str, message: str, fix: str
) -> Hazard:
    """`message` completes a sentence that starts with the value's key."""
    evidence = f"{key_at(value.key, value.location)} {message}{_answer(value)}"
    subjects = (key_name(value.key),)
    return Hazard("warning", key, consequence, evidence, fix, (), subjects, value.location)


def _answer(value: BrokenValue) -> str:
    """A sentence on where it belongs now, as far as that is known."""
    if value.edit and value.guide:
        return f" A guide says that it {_of_edit(value, value.edit)} ({code(value.guide)})."
    if value.edit:
        return f" It {_of_edit(value, value.edit)}; a render proves it."
    if value.suggestion:
        return f" A suggestion, which no render bears out: {verbatim(key_name(value.suggestion))}."
    return ""


def _of_edit(value: BrokenValue, edit: Edit) -> str:
    if edit.settings:
        settings = (
            verbatim(f"{key_name(key)}: {as_text(item) or 'null'}") for key, item in edit.settings
        )
        return f"now takes {listing(settings)}"
    own = [move for move in edit.moves if within(move.old, value.key)]
    keys = listing(verbatim(key_name(move.new)) for move in own)
    return " ".join(filter(None, [f"belongs in {keys} now", _SHAPES.get(own[0].shape)]))
