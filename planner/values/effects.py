"""What one of the user's values does in the old release, and how much of that a render keeps."""

from dataclasses import dataclass

from planner.values import value_uses
from planner.values.rendered_fields import Field, Fields
from planner.values.shapes import pruned
from planner.values.trials import Randomness, ValueTrials
from planner.values.value_uses import ValueUse
from planner.yamlio.fields import Body, FieldPath, Json, get, put

#: What a switch turns on changes in its details from one release to the next. So it counts as
#: undone only beyond the first share of its fields, and as restored from the second. A switch that
#: keeps its name need only reach the third.
_UNDONE, _RESTORED, _RESEMBLED = 0.3, 0.8, 0.25
#: The share of a value's places that a new key must reach. A release may drop some.
_PLACES = 2 / 3


@dataclass(frozen=True)
class Effect:
    old: Fields
    #: The fields that the old render has, and those that it lacks, because of the value.
    added: set[Field]
    removed: set[Field]
    #: Empty for a switch, whose own text is in no field.
    landed: list[ValueUse]

    def missing(self, render: Fields, any_name: bool = False) -> list[ValueUse]:
        return [at for at in self.landed if not value_uses.is_in(at, render, self.old, any_name)]

    def returned(self, render: Fields) -> set[Field]:
        """What the value took away or replaced, and the render has again."""
        return {field for field in self.removed if render.has(field, self.old)}

    def undone(self, render: Fields) -> set[Field]:
        return {f for f in self.added if not render.has(f, self.old)} | self.returned(render)

    def is_kept(self, render: Fields) -> bool:
        if self.landed:
            return not self.missing(render)
        return len(self.undone(render)) <= _UNDONE * (len(self.added) + len(self.removed))

    def defaults_return(self, render: Fields) -> bool:
        return bool(self.removed) and 2 * len(self.returned(render)) > len(self.removed)

    def has_landed(self, before: Fields, after: Fields, any_name: bool = False) -> bool:
        """Each text is where it was, in most places."""
        missing = set(self.missing(after, any_name))
        arrived = {at.text for at in self.landed if at not in missing}
        possible = [at for at in self.landed if after.successors(at.field.owner, self.old)]
        return (
            arrived == {at.text for at in self.landed}
            and len(self.landed) - len(missing) >= _PLACES * len(possible)
            and (any_name or len(missing) < len(self.missing(before)))
        )

    def comes_closer(self, before: Fields, after: Fields) -> bool:
        """Anything at all of it has come back."""
        if self.landed:
            return not set(self.missing(before)) <= set(self.missing(after))
        return not self.undone(before) <= self.undone(after)

    def is_switched(
        self, before: Fields, after: Fields, changed: set[Field], keeps_name: bool
    ) -> bool:
        """The new switch does what the old one did, and not much besides."""
        undone = self.undone(before)
        mended = undone - self.undone(after)
        if not mended:
            return False
        if len(mended) >= _RESTORED * len(undone) and 2 * len(mended) >= len(changed):
            return True
        was = {(f.owner.kind, f.path, f.text) for f in self.added | self.removed}
        now = {(f.owner.kind, f.path, f.text) for f in changed}
        return keeps_name and len(was & now) >= _RESEMBLED * len(now)

    @property
    def example(self) -> Field | None:
        """A field to name in a message."""
        return (
            self.landed[0].field if self.landed else min(self.added or self.removed, default=None)
        )


def altered(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: altered(item) for key, item in value.items()}
    if isinstance(value, list):
        return [altered(item) for item in value]
    if isinstance(value, bool):
        return not value
    return value + 1 if isinstance(value, int | float) else f"{value or ''}x"


def without(values: Body, trials: ValueTrials, key: FieldPath) -> Fields | None:
    """The render without the value or, if it needs one, with another."""
    changed = put(values, key, altered(get(values, *key)))
    return trials.render(pruned(values, key), False) or trials.render(changed, False)


def effect_of(
    key: FieldPath, values: Body, trials: ValueTrials, old: Fields, random: Randomness
) -> Effect | None:
    """None if the old chart renders neither without the value nor with another."""
    value, other = get(values, *key), without(values, trials, key)
    if other is None:
        return None
    if not random.steady(old.all ^ other.all) and value_uses.texts_of(value):
        # It may merely equal the old default.
        other = trials.render(put(values, key, altered(value)), checked=False) or other
    added, removed = random.steady(old.all - other.all), random.steady(other.all - old.all)
    return Effect(old, added, removed, value_uses.uses_of(value_uses.texts_of(value), added))
