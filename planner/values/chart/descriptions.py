"""What a chart says of one of its keys."""

import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from planner.common.errors import PlannerError
from planner.common.text import shorten
from planner.render.helm.charts import own_defaults
from planner.system import files
from planner.yamlio.fields import FieldPath, has, string, within
from planner.yamlio.places import Place

_LONGEST = 200


def description(key: FieldPath, family: Iterable[tuple[FieldPath, Path]]) -> str:
    """From the schema, or else from the comment above the key in values.yaml."""
    homes = [(key[len(at) :], folder) for at, folder in family if within(key[:-1], at)]
    found = (find(own, folder) for own, folder in homes for find in (_in_schema, _in_comment))
    return shorten(" ".join(next(filter(None, found), "").split()), _LONGEST)


def _in_schema(key: FieldPath, folder: Path) -> str:
    with suppress(PlannerError):
        path = (step for name in key for step in ("properties", name))
        return string(files.read_yaml(folder / "values.schema.json"), *path, "description")
    return ""


def _in_comment(key: FieldPath, folder: Path) -> str:
    """Also in the forms of helm-docs and of Bitnami's generator."""
    if not has(own_defaults(folder), key):
        return ""
    text = files.read_text(folder / "values.yaml")
    if tagged := re.search(
        rf"@param {re.escape('.'.join(map(str, key)))} +(?:\[.*?\] )?(.*)", text
    ):
        return tagged[1]
    *above, own = text.splitlines()[: Place("", text, path=key).location.line]
    comments = takewhile(lambda line: line.lstrip().startswith("#"), reversed(above))
    lines = [line.strip("# ") for line in reversed(list(comments))] or [own.partition(" #")[2]]
    start = next((n for n, line in enumerate(lines) if line.startswith("-- ")), 0)
    return " ".join(line.removeprefix("-- ") for line in lines[start:] if not line.startswith("@"))
