"""A chart's keys with those that its templates reach through variables. Read only for a trial."""

from collections.abc import Iterator
from functools import cached_property

from planner.common.groups import grouped
from planner.render.helm.values import all_paths, prefixes, put_all
from planner.values.chart import tracing
from planner.values.chart.chart_keys import ChartKeys
from planner.values.chart.tracing import ANY
from planner.values.texts import words
from planner.yamlio.fields import Body, FieldPath, Json, get, has, mapping, overlay


class TracedKeys(ChartKeys):
    def __init__(self, keys: ChartKeys, values: Body) -> None:
        self.__dict__.update(keys.__dict__)
        trace = tracing.traced((prefix, texts) for prefix, _, texts in self.texts)
        self._tree = put_all(
            {}, ((path, {}) for path in sorted(trace.read, key=len) if path[:1] not in ((), (ANY,)))
        )
        self._printed = trace.printed
        self.known = keys.known | set(
            self._instances((), self._tree, overlay(self.defaults, values))
        )

    def _instances(self, at: FieldPath, tree: Body, values: Json) -> Iterator[FieldPath]:
        """`ANY` stands for the entries that the chart or the user has."""
        for step, inner in tree.items():
            entries = (name for name in mapping(values) if inner and mapping(values, name))
            for name in entries if step == ANY else [step]:
                yield (*at, name)
                yield from self._instances((*at, name), inner, get(values, name))

    def _nodes(self, key: FieldPath) -> list[tuple[FieldPath, Body]]:
        """The traced paths that stand for it, each with what is read below it."""
        found: list[tuple[FieldPath, Body]] = [((), self._tree)]
        for step in key:
            found = [((*at, s), tree[s]) for at, tree in found for s in (step, ANY) if s in tree]
        return found

    def below(self, key: FieldPath) -> list[FieldPath]:
        """The keys in it that the templates read, whether or not it is set."""
        inside = (path for _, tree in self._nodes(key) for path in all_paths(tree))
        return sorted({(*key, *path) for path in inside if ANY not in path})

    def has_parts(self, key: FieldPath) -> bool:
        """It is a map or a list."""
        return any(tree for _, tree in self._nodes(key))

    def item_fields(self, key: FieldPath) -> list[str]:
        """What the templates read of each entry of a map or a list."""
        return sorted({name for _, tree in self._nodes((*key, ANY)) for name in tree} - {ANY})

    @cached_property
    def lists_by_field(self) -> dict[frozenset[str], list[tuple[FieldPath, str]]]:
        """For the words of a name, the lists whose items have such a field."""
        lists = sorted(key for key in self.known if self.type_of(key) is list)
        fields = (
            (k, n)
            for k in lists
            for n in dict.fromkeys([*self.item_fields(k), *mapping(self.defaults, *k, 0)])
        )
        return grouped(fields, lambda one: words([one[1]]))

    def takes_any_entry(self, key: FieldPath) -> bool:
        """The templates print each entry of the map or list, and do not look inside one."""
        if self.item_fields(key):
            return False
        above = prefixes(key) if self.type_of(key) is dict else [key]
        is_ranged = self._nodes((*key, ANY)) and self.type_of(key) is not list
        if is_ranged or any(map(self._is_printed, [*above, (*key, ANY)])):
            return True
        # The trace may have lost its way.
        is_untraced = not self._nodes(key) and has(self.defaults, key)
        return is_untraced and self.type_of(key) is dict and not self.is_closed_to((*key, ANY))

    def _is_printed(self, key: FieldPath) -> bool:
        return any(at in self._printed for at, _ in self._nodes(key))

    def names(self, key: FieldPath) -> bool:
        return key in self.known or any(at[-1] != ANY for at, _ in self._nodes(key))

    def may_read(self, key: FieldPath) -> bool:
        """Unless the templates name the parts of its block, and it is none of them."""
        if any(self.type_of(home) not in (dict, None) for home in prefixes(key[:-1])):
            return False
        if key in self.known or self._nodes(key):
            return True
        above = prefixes(key)
        home = next((k for k in reversed(above) if k in self.known or self._nodes(k)), ())
        is_named = bool(home) and self.has_parts(home) and not any(map(self._is_printed, above))
        return not is_named and not self.is_closed_to(key)

    def is_closed_to(self, key: FieldPath) -> bool:
        return not self._nodes(key) and super().is_closed_to(key)
