"""For one release: from keys of the values to the rendered fields that they decide."""

from collections.abc import Iterable
from dataclasses import field
from functools import cached_property

from planner.common.records import record
from planner.values.map.group_trials import Effect
from planner.values.map.places import Landing, Places
from planner.values.map.rendered_fields import Field, Fields
from planner.yamlio.fields import FieldPath

NO_EFFECT = Effect(frozenset(), frozenset())


@record
class Reach:
    """What one value decides."""

    #: Where its texts are. Empty for a switch, whose own text is in no field.
    landings: tuple[Landing, ...] = ()
    #: For a switch, and for a value that replaces a default of the chart.
    effect: Effect = NO_EFFECT

    def __bool__(self) -> bool:
        return bool(self.landings or self.effect)

    def missing(self, places: Places) -> list[Field]:
        """The fields that a new render does not have as the value had them."""
        if self.landings:
            return [at.field for at in self.landings if not places.holds(at)]
        return self._undone(places)

    def _undone(self, places: Places) -> list[Field]:
        added, removed = self._signs(places)
        return sorted([*(f for f in added if not places.has(f)), *filter(places.has, removed)])

    def _signs(self, places: Places) -> Effect:
        """What tells whether a switch works. A field of an object that is gone does not."""
        outermost = self.effect.outermost()
        left = (
            frozenset(f for f in own if not f.path or places.owner(f.owner)) for own in outermost
        )
        return Effect(*left) or outermost

    def is_kept(self, places: Places) -> bool:
        """Each text is in each of its fields. A switch still does most of what it did."""
        if self.landings:
            return not self.missing(places)
        return 2 * len(self._undone(places)) < sum(map(len, self._signs(places))) or not self

    def is_all_there(self, places: Places) -> bool:
        """Its text is in each of its fields, but for those of objects that are gone."""
        missing = self.missing(places) if self.landings else []
        return len(missing) < len(self.landings) and not any(map(places.places, missing))

    def defaults_return(self, places: Places) -> bool:
        """The value replaced the chart's default, and most of that is there again."""
        removed = self.effect.removed if self.landings else ()
        return 2 * sum(map(places.has, removed)) > len(removed)

    def is_restored(self, places: Places) -> bool:
        """As `is_kept`, but for fields that the new release does not have at all."""
        if not self.landings:
            return 2 * len(self._undone(places)) <= sum(map(len, self._signs(places)))
        arrived = {at.text for at in self.landings if places.holds(at)}
        if arrived != {at.text for at in self.landings} or self.defaults_return(places):
            return False
        return not any(map(places.is_replaced, self.landings))


@record
class ValuesMap:
    render: Fields
    #: A key that could not be tried is not in it. One that decides nothing has an empty reach.
    reach: dict[FieldPath, Reach] = field(default_factory=dict)

    @cached_property
    def keys_in(self) -> dict[Field, list[FieldPath]]:
        """For each field, the values whose text it holds."""
        found: dict[Field, dict[FieldPath, None]] = {}
        for key, reach in self.reach.items():
            for landing in reach.landings:
                found.setdefault(landing.field, {})[key] = None
        return {field: list(keys) for field, keys in found.items()}

    def keys_at(self, kind: str, name: str, field_name: str, texts: set[str]) -> list[FieldPath]:
        """The values that put one of the texts into that object's field, flag or variable."""
        found = (one for text in texts for one in self._by_text.get((kind, name, text), ()))
        is_item = field_name.isdecimal() or field_name == "value"
        return list(dict.fromkeys(key for key, path in found if is_item or path[-1] == field_name))

    @cached_property
    def _by_text(self) -> dict[tuple[str, str, str], list[tuple[FieldPath, tuple[str, ...]]]]:
        found: dict[tuple[str, str, str], list[tuple[FieldPath, tuple[str, ...]]]] = {}
        for key, reach in self.reach.items():
            for (owner, path, *_), text in reach.landings:
                found.setdefault((owner.kind, owner.name, text), []).append((key, path))
        return found

    @cached_property
    def _turned_off(self) -> Fields:
        removed: Iterable[Field] = (f for own in self.reach.values() for f in own.effect.removed)
        return Fields(removed)

    def places_in(self, new: Fields, without_trial: Fields | None = None) -> Places:
        return Places(self.render, new, self.keys_in, self._turned_off, without_trial or new)
