"""`ignoreDifferences`: which fields of an object an entry covers."""

import json
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from planner import globs
from planner.argocd.policy import SyncPolicy
from planner.kube.resource import Resource, ResourceId
from planner.yamlio.fields import (
    Body,
    FieldPath,
    Json,
    from_pointer,
    get,
    leaves,
    mapping,
    mappings,
    pointer,
    sequence,
    string,
    strings,
    within,
)

#: Such an expression always ends, and reads nothing but the object, so it is safe to run here.
_PLAIN_PATH = re.compile(r'(?:(?:\.?\[\]|\.[A-Za-z_]\w*+|\.?\["[^"\\]*"\]|\."[^"\\]*")\??)+')


def is_plain_path(expression: str) -> bool:
    return bool(_PLAIN_PATH.fullmatch(expression.strip()))


def entry_paths(entry: Body, resource: Resource, policy: SyncPolicy) -> list[FieldPath]:
    """The fields that an entry names by pointer or by jq."""
    paths = [from_pointer(text, resource.body) for text in strings(entry, "jsonPointers")]
    for expression in strings(entry, "jqPathExpressions"):
        if is_plain_path(expression):
            paths += _jq_paths(expression, resource.body)
        else:
            paths += policy.jq_results.get((expression, resource.id), ())
    return [path for path in paths if path]


def _jq_paths(expression: str, body: Body) -> list[FieldPath]:
    """Like Argo CD, it passes over an expression that fails on this object."""
    try:
        return [tuple(path) for path in _compiled(expression).input_value(body).all()]
    except ValueError:
        return []


@cache
def _compiled(expression: str) -> Any:
    import jq

    return jq.compile(f"path({expression})")


def matches(entry: Body, target: ResourceId) -> bool:
    """An entry without a group matches the core group only."""
    return (
        globs.matches(target.group, string(entry, "group"))
        and globs.matches(target.kind, string(entry, "kind"))
        and string(entry, "name") in ("", target.name)
        and string(entry, "namespace") in ("", target.namespace)
    )


def entry_for(target: ResourceId, paths: list[FieldPath]) -> Body:
    """The narrowest entry for these fields: in a list, that field of every item."""
    entry: Body = {key: value for key, value in target._asdict().items() if value}
    listed = [path for path in paths if any(isinstance(step, int) for step in path)]
    if pointers := sorted({pointer(path) for path in paths if path not in listed}):
        entry["jsonPointers"] = pointers
    if listed:
        entry["jqPathExpressions"] = sorted({"".join(map(_jq_step, path)) for path in listed})
    return entry


def ignored_paths(
    resource: Resource, policy: SyncPolicy, live: Resource | None = None, own: bool = False
) -> list[FieldPath]:
    """The fields covered, present or not. `own` leaves out the entries of argocd-cm."""
    paths: list[FieldPath] = []
    for entry in policy.ignores_for(resource.id.name, own):
        if matches(entry, resource.id):
            paths += entry_paths(entry, resource, policy)
            if live:
                paths += _managed_by(strings(entry, "managedFieldsManagers"), live)
    return [path for path in dict.fromkeys(paths) if path and path[0] != "status"]


def defers_to_managers(resource: Resource, policy: SyncPolicy) -> bool:
    """Whether an entry leaves fields to their managers, which only the live object names."""
    entries = policy.ignores_for(resource.id.name)
    return any(matches(e, resource.id) and e.get("managedFieldsManagers") for e in entries)


def covers(paths: list[FieldPath], path: FieldPath) -> bool:
    return any(within(path, outer) for outer in paths)


def _jq_step(step: str | int) -> str:
    if isinstance(step, int):
        return "[]?"
    return f".{step}" if re.fullmatch(r"[A-Za-z_]\w*", step, re.ASCII) else f".{json.dumps(step)}"


def _managed_by(managers: list[str], live: Resource) -> list[FieldPath]:
    entries = mappings(live.body, "metadata", "managedFields")
    owned = [entry.get("fieldsV1") for entry in entries if entry.get("manager") in managers]
    return [path for fields in owned for path in _managed_paths(fields, live.body, ())]


def _managed_paths(fields: Json, value: Json, at: FieldPath) -> Iterator[FieldPath]:
    """In `fieldsV1`, `f:` leads to a field, and `k:` to the items of a list that have some keys."""
    if not fields:
        yield at
    for key, inner in mapping(fields).items():
        if key.startswith("f:"):
            yield from _managed_paths(inner, get(value, key[2:]), (*at, key[2:]))
        elif key.startswith("k:"):
            for index, item in enumerate(sequence(value)):
                own = [f'"{path[0]}":{json.dumps(v)}' for path, v in leaves(item) if len(path) == 1]
                if all(pair in own for pair in key[3:-1].split(",")):
                    yield from _managed_paths(inner, item, (*at, index))
