"""The Services that a workload is told to call, by their DNS names in its settings."""

import re
from collections.abc import Iterator

from planner.kube import kinds, pods, secrets
from planner.kube.inventory import Inventory
from planner.kube.references import references
from planner.kube.resource import Resource, ResourceId

_NAME = r"[a-z](?:[-a-z0-9]{0,61}[a-z0-9])?"
_HOST = re.compile(
    rf"(?P<lead>://|@|(?<!\S)(?:-h|--host|--server|--address|-z[a-z]*|-[a-z]z|nslookup)[ =]|)"
    rf"(?<![-\w.])(?P<host>{_NAME}(?:\.{_NAME}){{0,5}})(?![-\w])(?P<port>:[0-9]|)"
)
# Several spellings of one host are the names for its certificate, not addresses to call.
_SPELLINGS = re.compile(rf"(?<![-\w.])({_NAME})(?:\.{_NAME}){{0,5}}(?:,\1(?:\.{_NAME}){{1,5}})+")
_ADDRESS_VARIABLE = re.compile(r"HOST|ADDR|URL|URI|SERVER|ENDPOINT|BROKER|SERVICE", re.IGNORECASE)
_OWN_NAMESPACE = re.compile(r"\$[({]?\w*NAMESPACE[)}]?")


def called_services(workload: Resource, objects: Inventory) -> list[ResourceId]:
    """A bare word counts only where it stands as an address: many are also a Service's name."""
    namespace, found = workload.id.namespace, {}
    for variable, value in _settings(workload, objects):
        text = _SPELLINGS.sub("", _OWN_NAMESPACE.sub(lambda _: namespace, value))
        for match in _HOST.finditer(text):
            parts = match["host"].split(".")
            whole = match[0] == text and _ADDRESS_VARIABLE.search(variable)
            if "svc" in parts[2:]:
                parts = parts[parts.index("svc", 2) - 2 :][:2]
            elif len(parts) == 1 and (match["lead"] or match["port"] or whole):
                parts.append(namespace)
            if len(parts) == 2:
                found[ResourceId(*kinds.SERVICE, parts[1], parts[0])] = True
    return list(found)


def _settings(workload: Resource, objects: Inventory) -> Iterator[tuple[str, str]]:
    yield from pods.settings(workload)
    for ref in references(workload):
        if ref.target.type == kinds.CONFIG_MAP and ref.verb != "mounts" and ref.target in objects:
            for key, value in secrets.entries(objects[ref.target]).items():
                if isinstance(value, str) and (not ref.keys or key in ref.keys):
                    yield key, value
