"""The keys that a chart knows, from its defaults, its schema and its templates. No render."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from planner.common.errors import PlannerError
from planner.common.text import decode
from planner.render.helm import charts
from planner.render.helm.values import all_paths, prefixes
from planner.system import files
from planner.system.workspace import Workspace
from planner.yamlio.fields import Body, FieldPath, Json, get, has, mapping, put, string

_READ = re.compile(r"\.Values((?:\.[A-Za-z_]\w*)+)")
_ONLY_TESTED = re.compile(r"\bif +(?:not +)?\$?\.Values[\w.]+ *-?\}\}")
_COMPARED = re.compile(r"""\b(?:eq|ne) +\$?\.Values((?:\.\w+)+) +"([^"]+)\"""")
_JSON_TYPES = {"object": dict, "array": list, "string": str, "boolean": bool, "integer": int}


class ChartKeys:
    """Subcharts count, under their names or aliases."""

    def __init__(self, chart: Path, workspace: Workspace) -> None:
        self.chart, self._workspace = chart, workspace
        self.family = list(charts.family(chart, workspace))

    @cached_property
    def defaults(self) -> Body:
        return charts.defaults(self.chart, self._workspace)

    @cached_property
    def _actions(self) -> list[tuple[FieldPath, str]]:
        """The code of each chart's templates, without the text around it."""
        found = []
        for prefix, folder in self.family:
            text = "".join(decode(path.read_bytes()) for path in sorted(charts.templates(folder)))
            conditions = (string(entry, "condition") for entry in charts.dependencies(folder))
            code = re.findall(r"(?s)\{\{(?!-? */\*).*?\}\}", text)
            code += [f".Values.{key.strip()}" for keys in conditions for key in keys.split(",")]
            found.append((() if charts.is_library(folder) else prefix, " ".join(code)))
        return found

    def mentions(self, word: object) -> bool:
        """Anywhere in the templates' code."""
        # The word comes first, since a pattern that starts with plain text is much quicker.
        text = re.escape(str(word))
        whole = re.compile(rf"{text}(?!\w)(?<!\w{text})")
        return any(whole.search(code) for _, code in self._actions)

    @cached_property
    def read(self) -> set[FieldPath]:
        """The paths that the templates spell out, and those above them."""
        spelled = (path for prefix, code in self._actions for path in _paths_in(code, prefix))
        return {above for path in spelled for above in prefixes(path)}

    @cached_property
    def _read_whole(self) -> set[FieldPath]:
        """A template takes these as they are, and may print them or look inside."""
        printed = ((prefix, _ONLY_TESTED.sub("", code)) for prefix, code in self._actions)
        return {path for prefix, code in printed for path in _paths_in(code, prefix)}

    def is_closed_to(self, key: FieldPath) -> bool:
        """It is in a map whose keys the templates name one by one, and is none of them."""
        above = [key[:size] for size in range(len(key))]
        if key in self.known or not self._read_whole.isdisjoint(above):
            return False
        home = next(path for path in reversed(above) if not path or path in self.known)
        return bool(mapping(self.defaults, *home)) and (not home or home in self.read)

    @cached_property
    def schema_types(self) -> Body:
        """The schemas' keys as nested maps, with the name of a type at each end."""
        tree: Body = {}
        for prefix, folder in self.family:
            with suppress(PlannerError):
                if (path := folder / "values.schema.json").is_file():
                    own = _types(files.read_yaml(path))
                    tree = put(tree, prefix, mapping(own) | mapping(tree, *prefix))
        return tree

    @cached_property
    def known(self) -> set[FieldPath]:
        return all_paths(self.defaults) | self.read | all_paths(self.schema_types)

    def choices(self, key: FieldPath) -> list[str]:
        """The texts that the templates compare it with."""
        return sorted(self._compared.get(key, ()))

    @cached_property
    def _compared(self) -> dict[FieldPath, set[str]]:
        found: dict[FieldPath, set[str]] = {}
        for prefix, code in self._actions:
            for written, text in _COMPARED.findall(code):
                found.setdefault((*prefix, *written[1:].split(".")), set()).add(text)
        return found

    def default_like(self, key: FieldPath) -> Json:
        """Its default or, in an entry that the user adds to a map, that of the chart's entries."""
        return next((get(self.defaults, *path) for path in self._like(key)), None)

    def type_of(self, key: FieldPath) -> type | None:
        if (default := self.default_like(key)) is not None:
            return type(default)
        declared = get(self.schema_types, *key)
        return dict if isinstance(declared, dict) else _JSON_TYPES.get(declared)

    def _like(self, key: FieldPath) -> Iterator[FieldPath]:
        if has(self.defaults, key):
            yield key
            return
        depth = next(n for n in range(len(key)) if not has(self.defaults, key[: n + 1]))
        if 0 < depth < len(key) - 1 and key[: depth + 1] not in self.read:
            entries = mapping(self.defaults, *key[:depth])
            if all(isinstance(entry, dict) for entry in entries.values()):
                siblings = ((*key[:depth], name, *key[depth + 1 :]) for name in entries)
                yield from (path for path in siblings if has(self.defaults, path))


def _paths_in(code: str, prefix: FieldPath) -> Iterator[FieldPath]:
    for written in set(_READ.findall(code)):
        steps = tuple(written[1:].split("."))
        yield steps if steps[0] == "global" else (*prefix, *steps)


def _types(schema: Json) -> Json:
    if properties := mapping(schema, "properties"):
        return {key: _types(inner) for key, inner in properties.items()}
    return string(schema, "type")
