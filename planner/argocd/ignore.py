"""`ignoreDifferences`: which fields of an object an entry covers."""

import json
import re
from functools import cache
from typing import Any

from planner.argocd.installation import Version, is_before_3_3_13
from planner.argocd.policy import SyncPolicy
from planner.common import globs
from planner.kube import kinds
from planner.kube.builtin import ANY
from planner.kube.resource import Resource, ResourceId
from planner.kube.server import managed_fields
from planner.yamlio.fields import (
    Body,
    FieldPath,
    from_pointer,
    has,
    pointer,
    string,
    strings,
    within,
)

SELECTOR: FieldPath = ("spec", "selector")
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


def kept_as_well(
    resource: Resource, ignored: list[FieldPath], live: Resource | None, argocd: Version
) -> list[FieldPath]:
    """What `RespectIgnoreDifferences=true` copies from the live object, though no entry names it.

    Argo CD copies with a patch, so an ignored field brings all that a patch takes as one value.
    """
    is_early = is_before_3_3_13(argocd)
    found: list[FieldPath] = []
    if is_early and resource.type == kinds.BUDGET and resource.version == "v1":
        found.append(SELECTOR)
    for path in ignored:
        # Later releases put a list back if only the live one has the ignored field.
        if has(resource.body, path) or (is_early and (live is None or has(live.body, path))):
            found += _whole_list_around(path, resource)
    return [path for path in dict.fromkeys(found) if not covers(ignored, path)]


def _whole_list_around(path: FieldPath, resource: Resource) -> list[FieldPath]:
    """Only built-in kinds have lists that are merged item by item."""
    field_type = ANY if resource.type in (kinds.CRD, kinds.API_SERVICE) else resource.field_type
    for depth, step in enumerate(path):
        if isinstance(step, int) and not field_type.merge_key:
            return [path[:depth]]
        field_type = field_type.child(step if isinstance(step, str) else "")
    return []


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
    found = managed_fields.entries(live.body)
    owned = [entry.get("fieldsV1") for entry in found if entry.get("manager") in managers]
    return [path for fields in owned for path in managed_fields.paths(fields, live.body)]
