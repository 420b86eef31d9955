"""A plan as JSON. planner/schemas/plan.json is its schema."""

import json
from dataclasses import is_dataclass
from typing import Any

from planner.report import published
from planner.report.document import Document

FORMAT_VERSION = 1


def plan_data(document: Document) -> dict[str, Any]:
    plan = published.plan(document)
    head = {"format_version": FORMAT_VERSION, "name": plan.name, "from": plan.from_, "to": plan.to}
    rest = {key: value for key, value in vars(plan).items() if key != "from_"}
    return {**head, "verdict": plan.verdict, "hops": plan.hops, **rest}


def dumps(data: dict[str, Any]) -> str:
    """One entry of each list to a line: easy to read and to diff, and quick to write."""
    encode = json.JSONEncoder(ensure_ascii=False, default=_fields).encode

    def block(value: Any) -> str:
        if isinstance(value, list | tuple) and value:
            return "[\n    " + ",\n    ".join(map(encode, value)) + "\n  ]"
        return encode(value)

    return (
        "{\n"
        + ",\n".join(f"  {encode(key)}: {block(value)}" for key, value in data.items())
        + "\n}\n"
    )


def _fields(value: Any) -> dict[str, Any]:
    return vars(value) if is_dataclass(value) else dict(value)
