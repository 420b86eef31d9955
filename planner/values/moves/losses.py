"""Reads from the maps of two releases which values no longer do what they did."""

from collections.abc import Sequence
from typing import NamedTuple

from planner.model.values import ValueProblem
from planner.values.map.places import Landing, Places, is_image
from planner.values.map.rendered_fields import Field
from planner.values.map.values_map import Reach
from planner.values.texts import around
from planner.yamlio.fields import FieldPath, Json
from planner.yamlio.writer import as_text


class Loss(NamedTuple):
    key: FieldPath
    value: Json
    #: In the old release.
    reach: Reach
    problem: ValueProblem
    #: It decides something in the new release.
    is_read: bool = False
    #: The chart may only have rearranged its output. It is a loss if a new key takes its place.
    is_doubtful: bool = False
    #: The new chart has the key as the old one had it.
    stays: bool = False
    #: For another shape, the kind of value that the chart has now.
    expected: str = ""
    #: How many widths of the search it is worth.
    widths: int = 9

    @property
    def landings(self) -> Sequence[Landing]:
        """With those of a boolean that does nothing but stand in fields."""
        added, text = self.reach.effect.added, as_text(self.value)
        is_printed = not self.reach.landings and {field.text for field in added} == {text}
        return [Landing(f, text) for f in sorted(added)] if is_printed else self.reach.landings


def loss_of(key: FieldPath, value: Json, old: Reach, new: Reach, places: Places) -> Loss | None:
    """For a value that is not kept. `new` is what it decides in the new release."""
    if old.is_kept(places):
        return Loss(key, value, old, ValueProblem.DEFAULTS_RETURN, is_read=True)
    if not new:
        return Loss(key, value, old, ValueProblem.IGNORED)
    missing = [landing for landing in old.landings if not places.holds(landing)]
    there = {landing.field for landing in new.landings}
    is_certain = any(_is_prefixed(landing, there, places) for landing in missing)
    if len(missing) == len(old.landings):
        is_certain = is_certain or any(_has_lost_its_field(at, there, places) for at in missing)
    lost = {field.owner for field in old.missing(places) if not places.owner(field.owner)}
    # Another object has taken the name of the one that it was for.
    is_certain = is_certain or not lost.isdisjoint(places.new.by_owner)
    is_replaced = any(map(places.is_replaced, missing))
    if not (is_certain or lost or is_replaced) and len(missing) < len(old.landings):
        return None
    return Loss(key, value, old, ValueProblem.OTHER_MEANING, True, is_doubtful=not is_certain)


def _has_lost_its_field(landing: Landing, there: set[Field], places: Places) -> bool:
    now = places.at(landing.field)
    is_clear = landing.field.text == landing.text or len(now) == 1
    return is_clear and there.isdisjoint(now) and places.is_replaced(landing)


def _is_prefixed(landing: Landing, there: set[Field], places: Places) -> bool:
    """It is still in its field, and the chart now puts something in front of it."""
    own = [field for field in places.at(landing.field) if field in there]
    was_first = landing.field.text.startswith(landing.text)
    is_first = any(not before for f in own for before, _ in around(f.text, landing.text))
    return bool(own) and was_first and (is_image(landing.field.path) or not is_first)
