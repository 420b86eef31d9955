"""The two template syntaxes of an ApplicationSet. Each string is rendered by itself."""

import re
from collections.abc import Callable, Iterator
from enum import Enum, auto

from planner.common.errors import PlannerError
from planner.yamlio.fields import Body, Json, leaves

_TAG = re.compile(r"\{\{(.*?)\}\}", re.DOTALL)


class MissingKey(Enum):
    """What a Go template makes of a key that its parameters lack."""

    PRINTS_NO_VALUE = auto()
    IS_ZERO = auto()
    FAILS = auto()
    #: The whole text is given back as it was written.
    DEFERS = auto()


_OPTIONS = {
    "missingkey=default": MissingKey.PRINTS_NO_VALUE,
    "missingkey=invalid": MissingKey.PRINTS_NO_VALUE,
    "missingkey=zero": MissingKey.IS_ZERO,
    "missingkey=error": MissingKey.FAILS,
}
#: Renders each text for each row of parameters.
GoTemplates = Callable[[list[str], list[Body], MissingKey], list[list[str]]]


def missing_key(options: list[str]) -> MissingKey:
    """By `goTemplateOptions`, of which the last counts."""
    if not options:
        return MissingKey.PRINTS_NO_VALUE
    if options[-1] not in _OPTIONS:
        raise PlannerError(f"{options[-1][:80]!r} is not an option of Go templates")
    return _OPTIONS[options[-1]]


def normalized(name: str) -> str:
    return re.sub("[^-a-z0-9.]", "-", name.lower())[:253].strip("-.")


def printed(value: Json) -> str:
    """As Go prints a value that came from JSON, where every number is a float."""
    if isinstance(value, bool) or value is None:
        return {True: "true", False: "false", None: "<nil>"}[value]
    if isinstance(value, int | float):
        mantissa, _, exponent = f"{value:.15e}".partition("e")
        if not -4 <= int(exponent) < 6:
            return f"{mantissa.rstrip('0').rstrip('.')}e{exponent}"
        return repr(value).removesuffix(".0")
    if isinstance(value, dict):
        return f"map[{' '.join(f'{key}:{printed(value[key])}' for key in sorted(value))}]"
    return f"[{' '.join(map(printed, value))}]" if isinstance(value, list) else str(value)


def flattened(value: Body) -> dict[str, str]:
    return {".".join(map(str, path)): printed(item) for path, item in leaves(value)}


def _texts(value: Json) -> Iterator[str]:
    """Keys included."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield key
            yield from _texts(item)
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, str):
        yield value


def _mapped(value: Json, change: Callable[[str], str]) -> Json:
    if isinstance(value, dict):
        return {change(key): _mapped(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_mapped(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def legacy(template: Json, parameters: Body) -> Json:
    """A key that is unknown, or whose value is no text, stays as it is written."""

    def fill(tag: re.Match[str]) -> str:
        value = parameters.get(tag[1].strip()) if tag[1].strip() else None
        return value if isinstance(value, str) else tag[0]

    def filled(text: str) -> str:
        if _TAG.search(text) and "{{" in _TAG.split(text)[-1]:
            raise PlannerError(f"the template {text[:80]!r} has a `{{{{` that is not closed")
        return _TAG.sub(fill, text)

    return _mapped(template, filled)


def go(template: Json, rows: list[Body], missing: MissingKey, run: GoTemplates) -> list[Json]:
    texts = dict.fromkeys(text for text in _texts(template) if "{{" in text)
    if not texts or not rows:
        return [template for _ in rows]
    tables = (dict(zip(texts, results, strict=True)) for results in run([*texts], rows, missing))
    filled = zip(rows, tables, strict=True)
    return [_mapped(template, _looked_up(table)) if row else template for row, table in filled]


def _looked_up(table: dict[str, str]) -> Callable[[str], str]:
    return lambda text: table.get(text, text)


def as_glob(path: str) -> str:
    """A path of an ApplicationSet's template, which may be a folder."""
    return re.sub(r"\{\{.*?\}\}", "*", path) + "*" if "{{" in path else path
