"""Follows the values through a chart's templates: variables, `with`, `range` and `include`.

This is a reading of the text, and may miss a key. It only chooses what is worth a trial.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from planner.yamlio.fields import FieldPath

#: A step that stands for each entry of a map or a list.
ANY = "*"
_COMMENT = re.compile(r"(?s)\{\{-?\s*/\*.*?\*/\s*-?\}\}")
_ACTION = re.compile(r"(?s)\{\{-?((?:\"(?:\\.|[^\"\\\n])*\"|`[^`]*`|.)*?)-?\}\}")
_TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|`[^`]*`|\)[.\w]*|:?=|[(|,]|[^\s()|,"=:]+')
_PASS_ON = frozenset(
    """default coalesce merge mergeOverwrite mustMerge mustMergeOverwrite deepCopy mustDeepCopy
    omit pick required or and ternary concat compact""".split()
)
_PRINT = frozenset(["toYaml", "toJson", "toPrettyJson", "toRawJson", "toToml", "toYamlPretty"])
_OPEN = frozenset(["if", "with", "range", "define", "block"])
_DEEPEST, _MOST_ACTIONS = 8, 150_000


class _Value(NamedTuple):
    """What an expression may be: some paths from the root, a `dict` or `list`, or a literal."""

    paths: frozenset[FieldPath] = frozenset()
    entries: tuple[tuple[str, "_Value"], ...] = ()
    literal: str = ""

    def step(self, name: str) -> "_Value":
        own = _Value(frozenset((*path, name) for path in self.paths if len(path) < 12))
        return _any_of([own, *(value for key, value in self.entries if name in (key, ANY))])


#: An empty value, unlike this, stands for the inside of a `define`, read when it is called.
_UNKNOWN = _Value(literal=ANY)


def _any_of(values: list[_Value]) -> _Value:
    if len(found := [value for value in values if any(value)]) == 1:
        return found[0]
    paths = frozenset().union(*(value.paths for value in found))
    return _Value(paths, tuple(entry for value in found for entry in value.entries))


Action = tuple[str, ...]


@cache
def _actions(text: str) -> list[Action]:
    found = _ACTION.findall(_COMMENT.sub("", text))
    return [tokens for code in found if (tokens := tuple(_TOKEN.findall(code)))]


@dataclass
class Trace:
    #: Paths in the values, which may have `ANY` as a step.
    read: set[FieldPath] = field(default_factory=set)
    #: Those that are printed whole.
    printed: set[FieldPath] = field(default_factory=set)


def traced(charts: Iterable[tuple[FieldPath, list[str]]]) -> Trace:
    """Each chart is the key of its values, and the texts of its templates."""
    files = [(prefix, _actions(text)) for prefix, texts in charts for text in texts]
    tracer = _Tracer({name: body for _, actions in files for name, body in _definitions(actions)})
    for prefix, actions in files:
        values = _Value(frozenset([prefix]))
        tracer.run(actions, _Value(entries=(("Values", values),)), 0)
    found = tracer.trace
    return Trace(*(set(map(_as_the_user_sets_it, own)) for own in (found.read, found.printed)))


def _as_the_user_sets_it(path: FieldPath) -> FieldPath:
    return path[path.index("global") :] if "global" in path[:2] else path


def _definitions(actions: list[Action]) -> Iterator[tuple[str, list[Action]]]:
    depth, start = 0, -1
    for number, (word, *rest) in enumerate(actions):
        if word == "define" and not depth and rest:
            start = number
        depth += (word in _OPEN) - (word == "end")
        if start >= 0 and not depth:
            yield actions[start][1][1:-1], actions[start + 1 : number]
            start = -1


class _Tracer:
    def __init__(self, definitions: dict[str, list[Action]]) -> None:
        self._definitions, self.trace = definitions, Trace()
        self._called: set[tuple[str, _Value]] = set()
        self._left = _MOST_ACTIONS

    def run(self, actions: list[Action], dot: _Value, depth: int) -> None:
        self._left -= len(actions)
        dots, variables = [dot], {"$": dot}
        for word, *rest in actions:
            if word == "end":
                dots = dots[:-1] or dots
            elif word == "define" or (word in _OPEN and not any(dots[-1])):
                dots.append(_Value())
            elif word == "else":
                dots[-1] = dots[-2] if len(dots) > 1 else dots[-1]
                self._assigned(rest[1:], dots[-1], variables, depth)
            elif word in _OPEN:
                value = self._assigned(rest, dots[-1], variables, depth, word == "range")
                dots.append(dots[-1] if word == "if" else value if any(value) else _UNKNOWN)
            elif any(dots[-1]):
                self._assigned([word, *rest], dots[-1], variables, depth)

    def _assigned(
        self,
        tokens: list[str],
        dot: _Value,
        variables: dict[str, _Value],
        depth: int,
        is_range: bool = False,
    ) -> _Value:
        sign = next((n for n, token in enumerate(tokens[:4]) if token in (":=", "=")), -1)
        value = self._pipeline(iter(tokens[sign + 1 :]), dot, variables, depth)
        value = self._step(value, ANY) if is_range else value
        if sign > 0:
            name = tokens[sign - 1]
            earlier = variables.get(name, _Value()) if tokens[sign] == "=" else _Value()
            variables[name] = _any_of([earlier, value])
        return value

    def _pipeline(
        self, tokens: Iterator[str], dot: _Value, variables: dict[str, _Value], depth: int
    ) -> _Value:
        """Up to its closing bracket."""
        function, arguments, piped, after = "", list[_Value](), list[_Value](), ""
        for token in tokens:
            if token[0] == ")":
                after = token[1:]
                break
            if token == "|":
                piped = [self._call(function, [*arguments, *piped], depth)]
                function, arguments = "", []
            elif token == "(":
                arguments.append(self._pipeline(tokens, dot, variables, depth))
            elif token[0] in ".$":
                name, _, path = token.partition(".")
                arguments.append(self._follow(variables.get(name, _Value()) if name else dot, path))
            elif token[0].isalpha() and not function and not arguments:
                function = token
            else:
                arguments.append(_Value(literal=token.strip('"`')))
        return self._follow(self._call(function, [*arguments, *piped], depth), after)

    def _follow(self, value: _Value, path: str) -> _Value:
        for name in filter(None, path.split(".")):
            value = self._step(value, name)
        return value

    def _step(self, value: _Value, name: str) -> _Value:
        found = value.step(name)
        self.trace.read |= found.paths
        return found

    def _call(self, function: str, arguments: list[_Value], depth: int) -> _Value:
        if not function or function in _PASS_ON:
            return _any_of([one for one in arguments if not (function and one.literal)])
        if function == "dict":
            pairs = zip(arguments[::2], arguments[1::2], strict=False)
            return _Value(entries=tuple((key.literal or ANY, value) for key, value in pairs))
        if function in ("list", "tuple"):
            return _Value(entries=tuple((str(n), value) for n, value in enumerate(arguments)))
        if function in ("index", "get", "hasKey", "dig") and arguments:
            return self._indexed(
                [arguments[-1], *arguments[:-2]] if function == "dig" else arguments
            )
        if function in _PRINT:
            self.trace.printed |= _any_of(arguments).paths
        elif function in ("include", "template") and len(arguments) == 2:
            self._include(arguments[0].literal, arguments[1], depth)
        return _Value()

    def _indexed(self, arguments: list[_Value]) -> _Value:
        value, *steps = arguments
        for step in steps:
            is_index = step.literal.isdecimal() and value.paths
            value = self._step(value, ANY if is_index else step.literal or ANY)
        return value

    def _include(self, name: str, dot: _Value, depth: int) -> None:
        if depth < _DEEPEST and self._left > 0 and (name, dot) not in self._called:
            self._called.add((name, dot))
            self.run(self._definitions.get(name, []), dot, depth + 1)
