"""Checks a file of settings against a schema, with errors that name the line."""

from difflib import get_close_matches

import yaml

from planner.errors import PlannerError
from planner.kube.fields import FieldPath, Json, dotted, get
from planner.schemas import schema


def line_of(text: str, path: FieldPath, first_line: int = 1) -> int:
    """The line of a field, or of as much of its path as exists, in the document at `first_line`."""
    rest = "\n".join(text.split("\n")[first_line - 1 :])
    try:
        node, line = next(yaml.compose_all(rest, yaml.CSafeLoader), None), 0
    except yaml.YAMLError:
        return first_line
    for step in path:
        if isinstance(node, yaml.MappingNode):
            pairs = [(key, value) for key, value in node.value if key.value == step]
        else:
            items = (
                node.value if isinstance(node, yaml.SequenceNode) and isinstance(step, int) else []
            )
            pairs = [(item, item) for index, item in enumerate(items) if index == step]
        if not pairs:
            break
        line, node = pairs[-1][0].start_mark.line, pairs[-1][1]
    return first_line + line


def _unknown_key(key: str, known: list[str]) -> str:
    close = get_close_matches(key, known, 1)
    return f"unknown setting `{key}`. " + (
        f"Did you mean `{close[0]}`?" if close else f"Known: {', '.join(known)}"
    )


def validate(value: Json, name: str, text: str, file: str) -> None:
    import jsonschema_rs

    if isinstance(version := get(value, "format_version"), int) and version > 1:
        raise PlannerError(f"{file}: format_version {version} needs a newer planner")
    rules = schema(name)
    errors = list(jsonschema_rs.Draft202012Validator(rules).iter_errors(value))
    for error in sorted(errors, key=lambda error: error.schema_path[-1] != "additionalProperties"):
        path: FieldPath = tuple(error.instance_path)
        keyword, owner = error.schema_path[-1], get(rules, *error.schema_path[:-1])
        if keyword == "additionalProperties":
            key = next(key for key in get(value, *path) if key not in owner["properties"])
            path, cause = (*path, key), _unknown_key(key, list(owner["properties"]))
        elif keyword == "oneOf":
            choices = ", ".join(branch["required"][0] for branch in owner["oneOf"])
            cause = f"`{dotted(path)}` needs exactly one of {choices}"
        elif keyword == "required":
            cause = f"`{dotted(path) or file}`: {error.message}"
        else:
            cause = f"`{dotted(path) or file}` must have {keyword} {owner[keyword]}"
        raise PlannerError(f"{file}:{line_of(text, path)}: {cause}")
