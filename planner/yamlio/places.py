"""Where in a file a value is written."""

from functools import lru_cache
from typing import NamedTuple

import yaml

from planner.yamlio.fields import FieldPath


class Location(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Place(NamedTuple):
    """A path in one document. Its line is worked out only when it is asked for."""

    file: str
    text: str
    #: The line of the file at which `text` starts.
    first_line: int = 1
    path: FieldPath = ()

    def below(self, *steps: str | int) -> "Place":
        return self._replace(path=(*self.path, *steps))

    @property
    def location(self) -> Location:
        """Of as much of the path as the text has."""
        return Location(self.file, self.first_line + self._find()[0])

    def as_document(self, text: str) -> "Place":
        """For YAML inside a string. Only a `|` block has lines of its own."""
        line, node = self._find()
        if getattr(node, "style", "") == "|":
            return Place(self.file, text, self.first_line + line + 1)
        return Place(self.file, "", self.first_line + line)

    def _find(self) -> tuple[int, yaml.Node | None]:
        line, node = 0, _composed(self.text)
        for step in self.path:
            if isinstance(node, yaml.MappingNode):
                found = [(key, value) for key, value in node.value if key.value == step]
            elif isinstance(node, yaml.SequenceNode) and isinstance(step, int):
                found = [(item, item) for item in node.value[step : step + 1]]
            else:
                found = []
            if not found:
                return line, None
            line, node = found[-1][0].start_mark.line, found[-1][1]
        return line, node


@lru_cache(maxsize=4)
def _composed(text: str) -> yaml.Node | None:
    try:
        return next(yaml.compose_all(text, yaml.CSafeLoader), None)
    except yaml.YAMLError:
        return None
