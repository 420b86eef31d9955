"""`ignoreDifferences`: which fields of an object an entry covers."""

import json
import re
import sys
from fnmatch import fnmatchcase
from functools import lru_cache

from planner import limits, process
from planner.argocd.policy import SyncPolicy
from planner.errors import PlannerError
from planner.kube.fields import (
    Body,
    FieldPath,
    Json,
    get,
    leaves,
    mappings,
    pointer,
    sequence,
    string,
    strings,
    within,
)
from planner.kube.resource import Resource, ResourceId
from planner.text import code

_STEP = re.compile(r'\.?\[\]\??|\.([A-Za-z_]\w*)\??|\.?\["([^"\\]*)"\]\??|\."([^"\\]*)"\??')
# jq cannot be interrupted in this process, and an expression may never end or read `$ENV`.
_JQ_WORKER = """
import json, os, sys, jq
os.environ.clear()
try:
    import resource
    resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
except (ImportError, ValueError):
    pass
expression, body = json.load(sys.stdin)
try:
    program = jq.compile(f"[path({expression})]")
except ValueError:
    sys.exit(3)
print(json.dumps(program.input_value(body).first()))
"""


def matches(entry: Body, target: ResourceId) -> bool:
    """An entry without a group matches the core group only."""
    return (
        fnmatchcase(target.group, string(entry, "group"))
        and fnmatchcase(target.kind, string(entry, "kind"))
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
    for entry in policy.ignores + (() if own else policy.global_ignores):
        if matches(entry, resource.id):
            paths += entry_paths(entry, resource.body)
            if live:
                paths += _managed_by(strings(entry, "managedFieldsManagers"), live)
    return [path for path in dict.fromkeys(paths) if path and path[0] != "status"]


def entry_paths(entry: Body, body: Body) -> list[FieldPath]:
    """The fields that an entry names by pointer or by jq."""
    paths = [from_pointer(text, body) for text in strings(entry, "jsonPointers")]
    for expression in strings(entry, "jqPathExpressions"):
        paths += _from_jq(expression.strip(), body)
    return paths


def defers_to_managers(resource: Resource, policy: SyncPolicy) -> bool:
    """Whether an entry leaves fields to their managers, which only the live object names."""
    entries = policy.ignores + policy.global_ignores
    return any(matches(e, resource.id) and e.get("managedFieldsManagers") for e in entries)


def covers(paths: list[FieldPath], path: FieldPath) -> bool:
    return any(within(path, outer) for outer in paths)


def _jq_step(step: str | int) -> str:
    if isinstance(step, int):
        return "[]?"
    return f".{step}" if re.fullmatch(r"[A-Za-z_]\w*", step, re.ASCII) else f".{json.dumps(step)}"


def from_pointer(text: str, body: Json) -> FieldPath:
    path: list[str | int] = []
    for part in text.split("/")[1:]:
        index = isinstance(body, list) and re.fullmatch(r"[0-9]{1,9}", part)
        path.append(int(part) if index else part.replace("~1", "/").replace("~0", "~"))
        body = get(body, path[-1])
    return tuple(path)


def _from_jq(expression: str, body: Body) -> list[FieldPath]:
    steps = list(_STEP.finditer(expression))
    if "".join(step[0] for step in steps) != expression:
        return _run_jq(expression, json.dumps(body))
    paths: list[FieldPath] = [()]
    for step in steps:
        if step.lastindex:
            paths = [(*path, step[step.lastindex]) for path in paths]
        else:
            paths = [(*path, key) for path in paths for key in _keys(get(body, *path))]
    return paths


def _keys(value: Json) -> list[str | int]:
    return list(value) if isinstance(value, dict) else list(range(len(sequence(value))))


@lru_cache(maxsize=256)
def _run_jq(expression: str, body: str) -> list[FieldPath]:
    """Like Argo CD, pass over an expression that fails or takes too long on this object."""
    request = f"[{json.dumps(expression)},{body}]".encode()
    try:
        command = [sys.executable, "-P", "-c", _JQ_WORKER]
        done = process.run(command, stdin=request, seconds=limits.JQ_SECONDS)
    except PlannerError:
        return []
    if done.returncode == 3:
        raise PlannerError(
            f"the Application's ignoreDifferences: {code(expression)} is not valid jq, "
            "so Argo CD cannot compare or sync it"
        )
    found = sequence(json.loads(done.stdout)) if done.returncode == 0 else []
    return [
        tuple(p) for p in found if all(type(step) in (str, int) for step in sequence(p) or [None])
    ]


def _managed_by(managers: list[str], live: Resource) -> list[FieldPath]:
    def walk(fields: Json, value: Json, at: FieldPath) -> list[FieldPath]:
        if not fields:
            return [at]
        found = []
        for key, inner in fields.items() if isinstance(fields, dict) else ():
            if key.startswith("f:"):
                found += walk(inner, get(value, key[2:]), (*at, key[2:]))
            for index, item in enumerate(sequence(value)) if key.startswith("k:") else ():
                own = [f'"{path[0]}":{json.dumps(v)}' for path, v in leaves(item) if len(path) == 1]
                if all(pair in own for pair in key[3:-1].split(",")):
                    found += walk(inner, item, (*at, index))
        return found

    entries = mappings(live.body, "metadata", "managedFields")
    owned = [entry.get("fieldsV1") for entry in entries if entry.get("manager") in managers]
    return [path for fields in owned for path in walk(fields, live.body, ())]
