"""Checks a file of settings against a schema, with errors that name the line."""

from difflib import get_close_matches

import yaml

from planner.errors import PlannerError
from planner.kube.fields import Body, FieldPath, Json, dotted, get, mapping, mappings
from planner.kube.yaml_reader import Document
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


def unknown_key(key: str, known: list[str]) -> str:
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
            path, cause = (*path, key), unknown_key(key, list(owner["properties"]))
        elif keyword == "oneOf":
            choices = ", ".join(branch["required"][0] for branch in owner["oneOf"])
            cause = f"`{dotted(path)}` needs exactly one of {choices}"
        elif keyword == "required":
            cause = f"`{dotted(path) or file}`: {error.message}"
        else:
            cause = f"`{dotted(path) or file}` must have {keyword} {owner[keyword]}"
        raise PlannerError(f"{file}:{line_of(text, path)}: {cause}")


_APPLICATION_KEYS: dict[str, str] = {
    "": "destination ignoreDifferences info project revisionHistoryLimit source "
    "sourceHydrator sources syncPolicy",
    "destination": "name namespace server",
    "ignoreDifferences": "group jqPathExpressions jsonPointers kind managedFieldsManagers name "
    "namespace",
    "syncPolicy": "automated managedNamespaceMetadata retry syncOptions",
    "automated": "allowEmpty enabled prune selfHeal",
    **dict.fromkeys(
        ("source", "sources"),
        "chart directory helm kustomize name path plugin ref repoURL targetRevision",
    ),
    "directory": "exclude include jsonnet recurse",
    "helm": (
        "apiVersions fileParameters ignoreMissingValueFiles kubeVersion namespace "
        "parameters passCredentials "
        "releaseName skipCrds skipSchemaValidation skipTests valueFiles values valuesObject version"
    ),
}


def check_spelling(document: Document, text: str) -> None:
    """The cluster drops a misspelt field in silence. A key unlike any known one may be new."""

    def walk(body: Body, block: str, at: FieldPath) -> None:
        known = _APPLICATION_KEYS[block].split()
        for key, value in body.items():
            if key not in known and get_close_matches(key, known, 1, 0.8):
                line = line_of(text, (*at, key), document.line)
                raise PlannerError(f"{document.file}:{line}: {unknown_key(key, known)}")
            if key and key in _APPLICATION_KEYS:
                walk(mapping(value), key, (*at, key))
                for index, item in enumerate(mappings(value)):
                    walk(item, key, (*at, key, index))

    at = ("spec", "template", "spec") if document.value["kind"] == "ApplicationSet" else ("spec",)
    walk(mapping(document.value, *at), "", at)
