"""Applies objects with the real kubectl, in the ways that Argo CD does."""

import json
import re
from collections import Counter
from typing import NamedTuple

from planner.argocd.policy import SyncPolicy
from planner.common.groups import grouped
from planner.common.text import decode
from planner.kube import kinds
from planner.kube.redaction import SecretRegister
from planner.kube.resource import Resource, ResourceId
from planner.kube.server.merge import Mode
from planner.rehearsal.api import Api, version_of
from planner.system import process
from planner.system.workspace import side_by_side
from planner.yamlio.fields import Body, get, put, string, without

Refusals = dict[ResourceId, str]
SERVER_SIDE = ("apply", "--server-side", "--force-conflicts", "--field-manager=argocd-controller")
CLIENT_SIDE = ("apply",)
# What kubectl wraps around the server's message, the patch among it, which may hold a Secret.
_WRAPPING = re.compile(
    r'(?m)^Warning: .*\n|(?s:error when applying patch:.*?\nfor: "[^"]*": '
    r')|(?s:error when creating patch with:.*for: "[^"]*": )'
    r'|(error when )+\w+ "[^"]*": |Error from server( \(\w+\))?: |^error: | from "/dev/shm/[0-9]+"'
)


def without_wrapping(message: str) -> str:
    return _WRAPPING.sub("", message)


class Request(NamedTuple):
    key: ResourceId
    body: Body
    words: tuple[str, ...]


def sendable(resource: Resource) -> Body:
    """With the name and namespace that Argo CD would fill in."""
    key = resource.id
    name = key.name if string(resource.body, "metadata", "name") else key.name.rstrip("-")
    body: Body = put(without(resource.body, ("metadata", "namespace")), ("metadata", "name"), name)
    if key.namespace:
        body = put(body, ("metadata", "namespace"), key.namespace)
    return body


class Applier:
    def __init__(self, api: Api, register: SecretRegister) -> None:
        self._api, self._register = api, register

    def words_for(
        self, resource: Resource, live: Body | None, policy: SyncPolicy
    ) -> tuple[str, ...]:
        present = Resource(resource.id, live) if live else None
        mode, forced = policy.mode(resource, present), policy.forces(resource, present)
        if mode is Mode.REPLACE:
            recreates = policy.always_recreates(resource, present)
            if live is None:
                return ("create",)
            return ("replace", "--force") if recreates else ("replace",)
        is_passed = mode is Mode.CLIENT or policy.refuses_force_on_the_server
        force = ("--force",) if forced and is_passed else ()
        return (*(SERVER_SIDE if mode is Mode.SERVER else CLIENT_SIDE), *force)

    def reconcile_binding(self, resource: Resource, live: Body | None) -> None:
        """What `kubectl auth reconcile`, which is slow, does about a new `roleRef`."""
        was, now = get(live, "roleRef"), get(resource.body, "roleRef")
        if live and any(get(was, key) != get(now, key) for key in ("kind", "name")):
            self._api.delete(resource.id)

    def send(self, requests: list[Request]) -> Refusals:
        """Side by side, in one call for each way of applying."""
        refused: Refusals = {
            key: f'no matches for kind "{key.kind}" in version "{body["apiVersion"]}"'
            for key, body, _ in requests
            if not self._api.serves(key.type, version_of(body))
        }
        served = (request for request in requests if request.key not in refused)
        batches = grouped(served, lambda request: (request.words, _needs_schema(request.key)))
        for found in side_by_side(self._batch, batches.values()):
            refused |= found
        return refused

    def _batch(self, requests: list[Request]) -> Refusals:
        """What a batch does not confirm is sent again alone, to learn whose message it is."""
        plane, words = self._api.plane, requests[0].words
        flags = ["--validate=warn", "--output=name", "--filename=-"]
        if words[0] == "apply":
            flags.append(f"--openapi-patch={_needs_schema(requests[0].key)}")
        done = process.run(
            ["kubectl", *words, *flags],
            stdin="\n".join(json.dumps(request.body) for request in requests).encode(),
            cwd=plane.home,
            env=plane.environment,
        )
        if not done.returncode:
            return {}
        if len(requests) == 1:
            said = " ".join(without_wrapping(decode(done.stderr)).split())
            return {requests[0].key: self._register.message(said)}
        names = [
            f"{key.kind.lower()}.{key.group}".rstrip(".") + f"/{get(body, 'metadata', 'name')}"
            for key, body, _ in requests
        ]
        missing = Counter(names) - Counter(decode(done.stdout).split())
        singles = [[one] for one, name in zip(requests, names, strict=True) if name in missing]
        answers = side_by_side(self._batch, singles)
        return {key: text for found in answers for key, text in found.items()}


def _needs_schema(key: ResourceId) -> bool:
    """Without the server's schema kubectl is faster, but merges nulls differently in these."""
    return key.type in (kinds.CRD, kinds.API_SERVICE)
