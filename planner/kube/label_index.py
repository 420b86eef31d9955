"""Finds what a selector selects, and what selects some labels, without trying every pair."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from planner.kube.selectors import selects
from planner.yamlio.fields import Body, Json, mapping, mappings, sequence, string

Item = TypeVar("Item")
#: A key and its value. None stands for any value.
_Label = tuple[str, str | None]


class LabelIndex(Generic[Item]):
    """Of things that have labels. Results keep their order."""

    def __init__(self, items: Sequence[Item], labels_of: Callable[[Item], Body]) -> None:
        self._items = items
        self._labels = [labels_of(item) for item in items]
        self._found: dict[str, list[Item]] = {}
        self._places: dict[_Label, list[int]] = defaultdict(list)
        for place, labels in enumerate(self._labels):
            for label in _carried(labels):
                self._places[label].append(place)

    def selected_by(self, selector: Json) -> list[Item]:
        """The same selector gets the very same list."""
        if (key := repr(selector)) not in self._found:
            self._found[key] = self._search(selector)
        return self._found[key]

    def _search(self, selector: Json) -> list[Item]:
        places: Sequence[int] = range(len(self._items))
        if demands := _demands(selector):
            rarest = min(demands, key=self._count)
            places = sorted({place for label in rarest for place in self._places.get(label, ())})
        return [self._items[place] for place in places if selects(selector, self._labels[place])]

    def _count(self, demand: list[_Label]) -> int:
        return sum(len(self._places.get(label, ())) for label in demand)


class SelectorIndex(Generic[Item]):
    """Of things that have a selector. Results keep their order."""

    def __init__(self, items: Sequence[Item], selector_of: Callable[[Item], Json]) -> None:
        self._items = items
        self._selectors = [selector_of(item) for item in items]
        demands = [_demands(selector) for selector in self._selectors]
        counts = Counter(label for own in demands for demand in own for label in demand)
        self._undemanding: list[int] = []
        self._places: dict[_Label, list[int]] = defaultdict(list)
        for place, own in enumerate(demands):
            if not own:
                self._undemanding.append(place)
                continue
            for label in min(own, key=lambda demand: sum(counts[label] for label in demand)):
                self._places[label].append(place)

    def selecting(self, labels: Body) -> list[Item]:
        places = set(self._undemanding)
        for label in _carried(labels):
            places.update(self._places.get(label, ()))
        return [self._items[at] for at in sorted(places) if selects(self._selectors[at], labels)]


def _carried(labels: Body) -> list[_Label]:
    return [(key, shown) for key, value in labels.items() for shown in (str(value), None)]


def _demands(selector: Json) -> list[list[_Label]]:
    """Whatever it selects carries one label of each list."""
    labels = mapping(selector, "matchLabels")
    found: list[list[_Label]] = [[(key, str(value))] for key, value in labels.items()]
    for term in mappings(selector, "matchExpressions"):
        key, operator = string(term, "key"), string(term, "operator")
        if operator == "In":
            found.append([(key, str(value)) for value in sequence(term, "values")])
        elif operator == "Exists":
            found.append([(key, None)])
    return found
