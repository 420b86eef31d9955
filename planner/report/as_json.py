"""A plan as JSON. planner/schemas/plan.json is its schema."""

import json
from dataclasses import is_dataclass
from typing import Any

from planner.report import published
from planner.report.document import Document

FORMAT_VERSION = 1


def plan_data(document: Document) -> dict[str, Any]:
    fields = vars(published.plan(document)).items()
    return {"format_version": FORMAT_VERSION, **{key.rstrip("_"): value for key, value in fields}}


def of_plan(document: Document) -> str:
    return dumps(**plan_data(document))


def dumps(**data: Any) -> str:
    """One entry of each list to a line: easy to read and to diff, and quick to write."""
    encode = json.JSONEncoder(ensure_ascii=False, default=_fields).encode

    def block(value: Any) -> str:
        if isinstance(value, list | tuple) and value:
            return "[\n    " + ",\n    ".join(map(encode, value)) + "\n  ]"
        return encode(value)

    whole = {"format_version": FORMAT_VERSION, **data}
    return "{\n" + ",\n".join(f"  {encode(key)}: {block(v)}" for key, v in whole.items()) + "\n}\n"


def _fields(value: Any) -> dict[str, Any]:
    if is_dataclass(value):
        return {key.rstrip("_"): inner for key, inner in vars(value).items()}
    return dict(value)
