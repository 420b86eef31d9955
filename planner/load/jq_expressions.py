"""Runs each jq program of `ignoreDifferences` that is more than a path, in its own process."""

import json
import sys
from dataclasses import replace

from planner.argocd import ignore
from planner.argocd.policy import SyncPolicy
from planner.common import limits
from planner.common.errors import PlannerError
from planner.common.text import code
from planner.kube.inventory import Inventory
from planner.kube.resource import Resource
from planner.system import process
from planner.system.signals import TimedOut
from planner.yamlio.fields import Json, sequence, strings

# jq cannot be interrupted in this process, and an expression may never end or read `$ENV`.
_WORKER = """
import json, os, sys, jq
os.environ.clear()
try:
    import resource
    resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
except (ImportError, ValueError):
    pass
expression, bodies = json.load(sys.stdin)
try:
    program = jq.compile(f"try [path({expression})] catch []")
except ValueError:
    sys.exit(3)
print(json.dumps([program.input_value(body).first() for body in bodies]))
"""
_NOT_VALID = 3


def evaluated(policy: SyncPolicy, objects: Inventory, strict: bool) -> SyncPolicy:
    """The policy with its results. With `strict`, an expression that is not jq is an error."""
    results = {}
    for entry in (*policy.ignores, *policy.global_ignores):
        for expression in strings(entry, "jqPathExpressions"):
            if ignore.is_plain_path(expression):
                continue
            matched = [resource for resource in objects if ignore.matches(entry, resource.id)]
            found = _run(expression, matched, strict) if matched else []
            for resource, paths in zip(matched, found, strict=False):
                results[expression, resource.id] = [
                    tuple(p) for p in sequence(paths) if _is_path(p)
                ]
    return replace(policy, jq_results=results)


def _run(expression: str, resources: list[Resource], strict: bool) -> list[Json]:
    """Like Argo CD, it passes over an expression that fails or takes too long."""
    request = json.dumps([expression, [resource.body for resource in resources]]).encode()
    try:
        command = [sys.executable, "-P", "-c", _WORKER]
        done = process.run(command, stdin=request, seconds=limits.JQ_SECONDS)
    except TimedOut:
        return []
    if done.returncode == _NOT_VALID and strict:
        raise PlannerError(
            f"the Application's ignoreDifferences: {code(expression)} is not valid jq, "
            "so Argo CD cannot compare or sync it"
        )
    return [] if done.returncode else sequence(json.loads(done.stdout or "[]"))


def _is_path(found: Json) -> bool:
    return bool(sequence(found)) and all(type(step) in (str, int) for step in found)
