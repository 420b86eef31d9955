"""The kubectl commands that a plan prints, quoted for a POSIX shell."""

import json
import shlex

from planner.common.text import one_line
from planner.kube import kinds
from planner.kube.resource import ResourceId
from planner.model.operators import CSV
from planner.yamlio.fields import Json

TIMEOUT = "--timeout=10m"
#: The first minor version of kubectl that can wait for a field.
_WAIT_FOR_JSONPATH = 23


def command(namespace: str, *words: str) -> str:
    scope = ["-n", namespace] if namespace else []
    return shlex.join(one_line(word) for word in ("kubectl", *scope, *words))


def type_name(kind: kinds.Kind) -> str:
    """Never starts with a dash, whatever a manifest calls its kind."""
    group, name = kind
    plain = group in kinds.BUILTIN_GROUPS and group != "extensions"
    if kind == CSV:
        return "csv"
    short = "crd" if kind == kinds.CRD else name.lower()
    return (short if plain else f"{short}.{group}").lstrip("-")


def on(target: ResourceId, verb: str, *rest: str) -> str:
    """`kubectl -n NAMESPACE VERB KIND/NAME …`"""
    return command(
        target.namespace, *verb.split(), f"{type_name(target.type)}/{target.name}", *rest
    )


def get(target: ResourceId, *rest: str) -> str:
    """An empty name stands for every object of the kind."""
    if target.name:
        return on(target, "get", *rest)
    return command("", "get", type_name(target.type), "--all-namespaces", *rest)


def patch(target: ResourceId, change: Json, *rest: str) -> str:
    form = "json" if isinstance(change, list) else "merge"
    return on(target, "patch", *rest, f"--type={form}", "-p", compact(change))


def compact(value: Json) -> str:
    return json.dumps(value, separators=(",", ":"))


def wait(target: ResourceId, field: str, value: str, kube_minor: int) -> str:
    if kube_minor < _WAIT_FOR_JSONPATH:
        return poll(target, field, value)
    return on(target, "wait", f"--for=jsonpath={{{field}}}={value}", TIMEOUT)


def poll(target: ResourceId, field: str, value: str, meanwhile: str = "") -> str:
    """For ten minutes, also while the object does not exist."""
    attempt = f"{has(target, field, value)} && exit 0; {meanwhile and meanwhile + '; '}sleep 2"
    return f"(for try in $(seq 300); do {attempt}; done; exit 1)"


def has(target: ResourceId, field: str, value: str) -> str:
    """A test. `field` is a JSONPath without its outer braces."""
    read = get(target, "--ignore-not-found", "-o", f"jsonpath={{{field}}}")
    return f'[ "$({read})" = {shlex.quote(one_line(value))} ]'
