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
from planner.yamlio.fields import (
    Body,
    FieldPath,
    Json,
    get,
    has,
    leaves,
    mapping,
    put,
    string,
)

_READ = re.compile(r"\.Values((?:\.[A-Za-z_]\w*)+)")
_ONLY_TESTED = re.compile(r"\bif +(?:not +)?\$?\.Values[\w.]+ *-?\}\}")
_COMPARED = re.compile(r"""\b(?:eq|ne) +\$?\.Values((?:\.\w+)+) +"([^"]+)\"""")
_SELECTOR = re.compile(r"(?:\$\w*|(?<=[\s()]))((?:\.[A-Za-z_]\w*)+)")
_TEST = re.compile(r"(?<![\w.$])(?:eq|ne|has|contains) [^{}]*")
_REQUIRED = re.compile(
    r"""\brequired +(?:"(?:\\.|[^"\\])*"|`[^`]*`|\([^()]*\)) +\$?(\.Values[\w.]+)"""
    r"|(\.Values[\w.]+) *\| *required\b"
)
_JSON_TYPES = {"object": dict, "array": list, "string": str, "boolean": bool, "integer": int}


class ChartKeys:
    """Subcharts count, under their names or aliases."""

    def __init__(self, chart: Path, workspace: Workspace) -> None:
        self.chart, self._workspace = chart, workspace
        self.family = list(charts.family(chart, workspace))
        #: The keys of the subcharts.
        self.charts = {prefix for prefix, _ in self.family if prefix}

    @cached_property
    def defaults(self) -> Body:
        return charts.defaults(self.chart, self._workspace)

    @cached_property
    def texts(self) -> list[tuple[FieldPath, Path, list[str]]]:
        """Each chart's templates, and its defaults that are templates too."""
        found = []
        for prefix, folder in self.family:
            own = (v for _, v in leaves(get(self.defaults, *prefix)) if "{{" in string(v))
            texts = (decode(path.read_bytes()) for path in sorted(charts.templates(folder)))
            found.append((prefix, folder, [*texts, *own]))
        return found

    @cached_property
    def _actions(self) -> list[tuple[FieldPath, str]]:
        """The code of each chart's templates, without the text around it."""
        found = []
        for prefix, folder, texts in self.texts:
            text = "".join(texts)
            conditions = (string(entry, "condition") for entry in charts.dependencies(folder))
            code = re.findall(r"(?s)\{\{(?!-? */\*).*?\}\}", text)
            code += [f".Values.{key.strip()}" for keys in conditions for key in keys.split(",")]
            found.append((() if charts.is_library(folder) else prefix, " ".join(code)))
        return found

    @cached_property
    def _words(self) -> set[str]:
        return {word for _, code in self._actions for word in re.findall(r"[\w-]+", code)}

    def mentions(self, word: object) -> bool:
        """Anywhere in the templates' code."""
        return str(word) in self._words

    @cached_property
    def selectors(self) -> set[FieldPath]:
        """The paths that the templates follow from a variable, or inside `with` and `range`."""
        written = {text for _, code in self._actions for text in _SELECTOR.findall(code)}
        return {tuple(text[1:].split(".")) for text in written if not text.startswith(".Values.")}

    def is_choice(self, value: Json) -> bool:
        """The templates compare something with this text, so it is more than a text to them."""
        return isinstance(value, str) and value.lower() in self._literals

    @cached_property
    def _literals(self) -> set[str]:
        tests = (test for _, code in self._actions for test in _TEST.findall(code))
        found = {text.lower() for test in tests for text in re.findall(r'"([^"]+)"', test)}
        # A value may also be a part of the name of a template.
        code = " ".join(code for _, code in self._actions)
        for name in set(re.findall(r'include \(printf "([\w.-]*%s[\w.%-]*)"', code)):
            pattern = re.escape(name).replace("%s", "([\\w-]+)", 1).replace("%s", "[\\w-]+")
            found |= {part.lower() for part in re.findall(f'define "{pattern}"', code)}
        return found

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

    def has_dropped(self, key: FieldPath) -> bool:
        """It is in no default and no schema, so a template may name it only to refuse it."""
        return not has(self.defaults, key) and not has(self.schema_types, key)

    @cached_property
    def required(self) -> list[FieldPath]:
        """The keys that a template passes to `required`."""
        calls = ((at, call) for at, code in self._actions for call in _REQUIRED.findall(code))
        return sorted({key for at, call in calls for key in _paths_in(" ".join(call), at)})

    def names_near(self, error: str) -> Iterator[list[FieldPath]]:
        """The values named by each expression that failed, and then by the lines above it."""
        for expression in reversed(re.findall(r" at <(.*?)>:", error)):
            yield _named(expression)
        for name, line in reversed(re.findall(r"([\w-]+/templates/[\w./-]+):([0-9]+):", error)):
            for path in charts.files_named(name, self.family)[:1]:
                above = decode(path.read_bytes()).splitlines()[: int(line)]
                yield from map(_named, reversed(above[-30:]))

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


def _named(code: str) -> list[FieldPath]:
    paths = (text[1:].removeprefix("Values.") for text in _SELECTOR.findall(f" {code}"))
    return [tuple(path.split(".")) for path in paths]


def _paths_in(code: str, prefix: FieldPath) -> Iterator[FieldPath]:
    for written in set(_READ.findall(code)):
        steps = tuple(written[1:].split("."))
        yield steps if steps[0] == "global" else (*prefix, *steps)


def _types(schema: Json) -> Json:
    if properties := mapping(schema, "properties"):
        return {key: _types(inner) for key, inner in properties.items()}
    return string(schema, "type")
