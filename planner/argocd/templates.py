"""The two template syntaxes of an ApplicationSet. Each string is rendered by itself."""

import re
from collections.abc import Callable

from planner.errors import PlannerError
from planner.yamlio.fields import Body, Json

#: Renders each text for each row of parameters.
GoTemplates = Callable[[list[str], list[Body]], list[list[str]]]
ACTION = re.compile(r"\{\{.*?\}\}", re.DOTALL)


def normalized(name: str) -> str:
    return re.sub("[^-a-z0-9.]", "-", name.lower())[:253].strip("-.")


def _mapped(value: Json, change: Callable[[str], str]) -> Json:
    if isinstance(value, dict):
        return {change(key): _mapped(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_mapped(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def legacy(template: Json, parameters: Body) -> Json:
    """An unknown key stays as it is written."""

    def fill(action: re.Match[str]) -> str:
        return str(parameters.get(action[0][2:-2].strip(), action[0]))

    return _mapped(template, lambda text: ACTION.sub(fill, text))


def go(template: Json, rows: list[Body], strict: bool, run: GoTemplates) -> list[Json]:
    texts: dict[str, None] = {}
    _mapped(template, lambda text: (texts.setdefault(text) if "{{" in text else None) or text)
    if not texts or not rows:
        return [template for _ in rows]
    filled = []
    for results in run(list(texts), rows):
        table = dict(zip(texts, results, strict=True))
        if strict and (missing := [text for text in table if "<no value>" in table[text]]):
            raise PlannerError(
                f"the template {missing[0][:80]!r} uses a key that a generator does not give"
            )
        filled.append(_mapped(template, lambda text, table=table: table.get(text, text)))  # type: ignore[misc]
    return filled
