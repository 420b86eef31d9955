"""The Services that a workload is told to call, by their DNS names in its settings."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from planner.kube import kinds, pods, secrets
from planner.kube.containers import Container
from planner.kube.inventory import Inventory
from planner.kube.references import references
from planner.kube.resource import Resource, ResourceId
from planner.yamlio.fields import get, string

_NAME = r"[a-z](?:[-a-z0-9]{0,61}[a-z0-9])?"
_HOST_FLAG = (
    r"(?<!\S)(?:-h|--(?:[a-z]+-)?(?:host|server|address)|nslookup|nc(?: -\w+(?: [0-9]+)?)*)"
)
_HOST = re.compile(
    rf"(?P<lead>://|@|{_HOST_FLAG}[ =]|)"
    rf"(?<![-\w.])(?P<host>{_NAME}(?:\.{_NAME}){{0,5}})(?![-\w@])"
    r"(?P<port>:[0-9]{2,5}(?![-\w]|\.[0-9])|)"
)
#: Text that holds names, and no address: a login, a bucket or a file, the path of a URL, and an
#: owner, an image or a database given as an argument.
_NO_ADDRESS = re.compile(
    r"""[^\s/@,="']{1,200}:[^\s/@]{0,400}(?=@)"""
    r"""|\b(?:s3[an]?|gs|az|file|sqlite3?|unix)://[^\s"',]*"""
    r"""|(?<=[\w}])/(?!/)[^\s"',?;]*"""
    r"|(?<!\S)(?:chown(?: -\w+)*|--?(?:user(?:name)?|image|database|dbname))[ =]\S+"
)
# Several spellings of one host are the names for its certificate, not addresses to call.
_SPELLINGS = re.compile(rf"(?<![-\w.])({_NAME})(?:\.{_NAME}){{0,5}}(?:,\1(?:\.{_NAME}){{1,5}})+")
_ADDRESS_VARIABLE = re.compile(
    r"(HOST(_?NAME)?|ADDR(ESS(ES)?)?|URL|URI|SERVER|ENDPOINT|BROKER|._SERVICE)S?$", re.IGNORECASE
)
_NAME_VARIABLE = re.compile(
    r"(USER(_?NAME)?|PASS(WORD)?|DATABASE|DB_?NAME|SCHEMA|TABLE|BUCKET|IMAGE|OWNER)$", re.IGNORECASE
)
_OWN_NAMESPACE = re.compile(r"\$[({]?\w*NAMESPACE[)}]?")


class Call(NamedTuple):
    service: ResourceId
    #: The setting that names it. The variable is empty for the command line.
    variable: str
    value: str


def calls(workload: Resource, objects: Inventory) -> Iterator[Call]:
    """A bare word counts only where it stands as an address: many are also a Service's name."""
    namespace = workload.id.namespace
    for variable, value in settings(workload, objects):
        if _NAME_VARIABLE.search(variable) and "://" not in value:
            continue
        text = _OWN_NAMESPACE.sub(lambda _: namespace, value)
        text = _NO_ADDRESS.sub("", _SPELLINGS.sub("", text))
        for match in _HOST.finditer(text):
            parts = match["host"].split(".")
            whole = match[0] == text and _ADDRESS_VARIABLE.search(variable)
            if "svc" in parts[2:]:
                parts = parts[parts.index("svc", 2) - 2 :][:2]
            elif len(parts) == 1 and (match["lead"] or match["port"] or whole):
                parts.append(namespace)
            if len(parts) == 2:
                yield Call(ResourceId(*kinds.SERVICE, parts[1], parts[0]), variable, value)


def called_services(workload: Resource, objects: Inventory) -> list[ResourceId]:
    return list(dict.fromkeys(call.service for call in calls(workload, objects)))


def has_role_binding(workload: Resource, objects: Inventory) -> bool:
    """A sign that it calls the API server."""
    referrers = objects.referrers.get(pods.account(workload), ())
    return any(referrer.type in kinds.BINDINGS for referrer, _ in referrers)


def settings(workload: Resource, objects: Inventory) -> Iterator[tuple[str, str]]:
    """Its command lines and variables, those that come from a ConfigMap included."""
    yield from pods.settings(workload)
    for ref in references(workload):
        if ref.target.type == kinds.CONFIG_MAP and ref.verb != "mounts" and ref.target in objects:
            for key, value in secrets.entries(objects[ref.target]).items():
                if isinstance(value, str) and (not ref.keys or key in ref.keys):
                    yield key, value


def texts_given(container: Container, workload: Resource, objects: Inventory) -> list[str]:
    """One container's command line and variables, and the ConfigMaps that it reads or mounts."""
    mounted = {mount.volume for mount in container.mounts}
    found = [container.command_line, *container.variables.values()]
    depth = len(pods.template_path(workload)) + 3
    for ref in references(workload):
        owner = get(workload.body, *ref.path[:depth])
        is_mounted = ref.verb == "mounts" and string(owner, "name") in mounted
        is_its = owner is container.body or is_mounted
        if is_its and ref.target.type == kinds.CONFIG_MAP and ref.target in objects:
            found += map(str, secrets.entries(objects[ref.target]).values())
    return found
