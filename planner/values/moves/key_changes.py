"""What the two charts' keys alone say of the user's values. No render."""

from functools import cached_property
from itertools import takewhile

from planner.sources.chart_archives import metadata
from planner.values.chart.chart_keys import ChartKeys
from planner.values.chart.traced_keys import TracedKeys
from planner.values.moves import suspects
from planner.values.moves.likeness import Likeness
from planner.values.texts import own_name
from planner.yamlio.fields import Body, FieldPath, get, has, leaves, string, within


class KeyChanges:
    def __init__(self, values: Body, old: ChartKeys, new: ChartKeys, hints: str) -> None:
        """`hints` are the new chart's messages and notes."""
        self.values, self._old, self._new, self._hints = values, old, new, hints
        #: For a value that the new chart may read in another way, its first such key.
        self.roots = suspects.changed_keys(values, old, new)
        #: Those of them that the chart's messages name, and those on which its templates crash.
        self.refused: set[FieldPath] = set()
        self.crashing: set[FieldPath] = set()

    @cached_property
    def likeness(self) -> Likeness:
        old, new = (TracedKeys(keys, self.values) for keys in (self._old, self._new))
        return Likeness(old, new, self._hints)

    def expected_shape(self, key: FieldPath) -> str:
        root = self.roots.get(key, key)
        return suspects.expected_shape(root, get(self.values, *root), self._old, self._new)

    def stays(self, key: FieldPath) -> bool:
        """The new chart has the key as the old one had it."""
        if key not in self.roots:
            return True
        is_dropped = has(self._old.defaults, key) and not has(self._new.defaults, key)
        is_changed = (
            is_dropped or key in self.refused or key in self.crashing or self.expected_shape(key)
        )
        return not is_changed and key in self.likeness.new.known

    def is_unread(self, key: FieldPath) -> bool:
        """So surely that it needs no trial."""
        return key in self.roots and self.likeness.new.is_closed_to(key)

    def went_with_its_chart(self, key: FieldPath) -> bool:
        """Its subchart is gone, or another has its key."""
        return any(within(key, chart) for chart in self._gone_charts)

    @cached_property
    def _gone_charts(self) -> set[FieldPath]:
        was, now = (
            {(key, metadata(f).get("name")) for key, f in side.family}
            for side in (self._old, self._new)
        )
        return {key for key, _ in was - now if key}

    def is_harmless_copy(self, key: FieldPath) -> bool:
        """Of the old default. A text counts if it is missing, a switch if a new one differs."""
        value, defaults = get(self.values, *key), self._old.defaults
        if not has(defaults, key) or get(defaults, *key) != value or self.expected_shape(key):
            return False
        if key in self.refused or key in self.crashing:
            return not value
        if not isinstance(value, bool):
            return True
        return bool(get(self._new.defaults, *(self.namesake(key) or key))) == value

    def namesake(self, key: FieldPath) -> FieldPath:
        """The closest key of the new chart, if it has the same name."""
        best = next(iter(self.likeness.ranked(key, get(self.values, *key))), ())
        return best if best and own_name(best) == own_name(key) else ()

    def with_its_default(self, key: FieldPath) -> FieldPath:
        """The only new key that has its old default, if that is too long to be there by chance."""
        text = string(self._old.defaults, *key)
        found = [at for at, v in leaves(self._new.defaults) if v == text and len(text) >= 12]
        if len(found) != 1 or has(self._old.defaults, found[0]):
            return ()
        return tuple(takewhile(lambda step: isinstance(step, str), found[0]))
