"""The kubectl commands that a plan prints, quoted for a POSIX shell."""

import json
import re
import shlex

from planner.kube import kinds
from planner.kube.fields import Json
from planner.kube.resource import ResourceId
from planner.text import one_line


def command(namespace: str, *words: str) -> str:
    scope = ["-n", namespace] if namespace else []
    return shlex.join(one_line(word) for word in ("kubectl", *scope, *words))


def type_name(kind: kinds.Kind) -> str:
    """Never starts with a dash, whatever a manifest calls its kind."""
    group, name = kind
    plain = group in kinds.BUILTIN_GROUPS and group != "extensions"
    short = "crd" if kind == kinds.CRD else name.lower()
    return (short if plain else f"{short}.{group}").lstrip("-")


def on(target: ResourceId, verb: str, *rest: str) -> str:
    """`kubectl -n NAMESPACE VERB KIND/NAME …`"""
    return command(
        target.namespace, *verb.split(), f"{type_name(target.type)}/{target.name}", *rest
    )


def patch(target: ResourceId, change: Json, *rest: str) -> str:
    form = "json" if isinstance(change, list) else "merge"
    text = json.dumps(change, separators=(",", ":"))
    return on(target, "patch", *rest, f"--type={form}", "-p", text)


def save(target: ResourceId) -> str:
    return f"{on(target, 'get', '-o', 'yaml')} > {_file(f'{target.kind}-{target.name}')}"


def list_all(kind: kinds.Kind) -> str:
    return command("", "get", type_name(kind), "--all-namespaces")


def save_all(kind: kinds.Kind) -> str:
    return f"{list_all(kind)} -o yaml > {_file(type_name(kind))}"


def _file(name: str) -> str:
    return "backup-" + re.sub(r"[^a-z0-9.-]", "_", name.lower()) + ".yaml"
