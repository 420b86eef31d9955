"""Evaluates one expression. The library is loaded with the first."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from planner.yamlio.fields import Json

_VARIABLES = "self oldSelf object oldObject request params namespaceObject variables".split()
_EXTENSIONS = "strings optional lists sets two-var-comprehensions regex encoders".split()
#: The errors that the API server's evaluator has too. Any other may be this library's own.
_ERRORS = {
    "Key not found|No such key": "it reads a field that is not set",
    "Index error|out of (range|bounds)|substring": "it reads past the end of a list or a text",
    "(divide|modulus) by zero|overflow": "its arithmetic fails",
    "optional.none": "it reads an optional that has no value",
    "cannot convert string|to (Duration|Timestamp) conversion|not a valid": "a text does not parse",
}
#: The library ends an expression after 10,000 iterations. This bounds what it can build in fewer.
_MOST_GROWTH = 10**7
_TOO_COSTLY = "it costs too much"
_VALIDATE = re.compile(r"(format\.\w+\(\))\.validate\(((?:[^()]|\([^()]*\))*)\)")
#: Go's evaluator lets `orValue` follow a plain field too.
_OR_VALUE = re.compile(r"(?<![\w.?])(?!oldSelf\b)([a-zA-Z_]\w*(?:\.\w+)+)\.orValue\(")
UNKNOWN_NAME = "it uses"
_BAD_SYNTAX = "its syntax is wrong"


class Failed(Exception):
    """The API server meets this error too. Its text holds no value."""


class NotEvaluated(Exception):
    """What the API server makes of the expression is not known. Its text holds no value."""


def evaluate(expression: str, variables: Mapping[str, Json]) -> Json:
    from cel_expr_python import cel

    program = _compiled(expression)
    if isinstance(program, str):
        raise NotEvaluated(program)
    try:
        result = program.eval(data=dict(variables))
        if result.type() != cel.Type.ERROR:
            return result.plain_value()
    except RuntimeError as error:
        is_costly = "budget" in str(error)
        raise NotEvaluated(_TOO_COSTLY if is_costly else "its result has no JSON form") from None
    for pattern, meaning in _ERRORS.items():
        if re.search(pattern, result.value()):
            raise Failed(meaning)
    raise NotEvaluated("a value has a type that it does not expect")


def holds(expression: str, variables: Mapping[str, Json]) -> bool:
    result = evaluate(expression, variables)
    if not isinstance(result, bool):
        raise NotEvaluated("it is neither true nor false")
    return result


def parses(expression: str) -> bool:
    return _compiled(expression) is not _BAD_SYNTAX


@cache
def _compiled(expression: str) -> Any:
    """A program, or why there is none."""
    # A function of ours cannot return an optional.
    expression = _VALIDATE.sub(r"optional.ofNonZeroValue(\1.formatErrors(\2))", expression)
    expression = _OR_VALUE.sub(r"optional.of(\1).orValue(", expression)
    if _growth(expression) > _MOST_GROWTH:
        return _TOO_COSTLY
    try:
        return _environment().compile(expression)
    except RuntimeError as error:
        if name := re.search(r"undeclared reference to '([\w.]+)'", str(error)):
            return f"{UNKNOWN_NAME} `{name[1].partition('.')[0]}`"
        return _BAD_SYNTAX if "Syntax error" in str(error) else "it does not compile"


def _growth(expression: str) -> int:
    """About how many times longer it can make a value."""
    rebinding = len(re.findall(r"\.(?:map|optMap|optFlatMap|transform\w+)\(", expression))
    inserting = len(re.findall(r"\.(?:replace|join)\(|lists\.range\(", expression))
    longest = max(map(len, re.findall(r"\w+", expression)), default=0)
    return int((1 + expression.count("+")) ** rebinding * max(longest, 16) ** inserting)


@cache
def _environment() -> Any:
    from cel_expr_python import cel

    from planner.kube.cel.library import FUNCTIONS

    def overload(signature: str, function: Any) -> Any:
        parts = re.fullmatch(r"(?:(\w+)#)?[\w.]+\((.*)\) (\w+)", signature)
        assert parts is not None
        *given, result = (getattr(cel.Type, n.upper()) for n in " ".join(parts.groups("")).split())
        return cel.Overload(signature, result, given, bool(parts[1]), function)

    by_name: dict[str, list[Any]] = {}
    for signature, function in FUNCTIONS.items():
        name = signature.partition("(")[0].rpartition("#")[2]
        by_name.setdefault(name, []).append(overload(signature, function))
    own = [cel.FunctionDecl(name, overloads) for name, overloads in by_name.items()]
    extensions = ", ".join(f"{{name: {name}}}" for name in _EXTENSIONS)
    return cel.NewEnv(
        variables=dict.fromkeys(_VARIABLES, cel.Type.DYN),
        config=cel.NewEnvConfigFromYaml(f"extensions: [{extensions}]"),
        extensions=[cel.CelExtension("kubernetes", own)],
    )
