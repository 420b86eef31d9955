"""Checks a file of settings against a schema, with errors that name the line."""

from difflib import get_close_matches

from planner.common.errors import PlannerError
from planner.schemas import schema
from planner.yamlio.fields import FieldPath, Json, dotted, get
from planner.yamlio.places import Place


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
        raise PlannerError(f"{Place(file, text, path=path).location}: {cause}")
