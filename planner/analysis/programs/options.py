"""What a user gives a program: its flags and variables, and the keys of its settings."""

import re
from collections.abc import Iterator
from functools import cache

from planner.analysis.workloads.calls import texts_given
from planner.kube import kinds, secrets
from planner.kube.containers import Container
from planner.kube.inventory import Inventory
from planner.kube.resource import Resource, ResourceId
from planner.yamlio.fields import leaves, mapping, mappings, string

_FLAG = re.compile(r"(?<![\w./-])(--?[a-zA-Z][\w.-]*\w)(?=[=\s]|$)")
#: At the start of a line of YAML, TOML, INI or JSON.
_KEY = re.compile(r"""(?m)^[ \t-]*["']?([A-Za-z][\w.-]*)["']?[ \t]*[:=]""")
_API_VERSION = re.compile(r"""(?m)^apiVersion: *["']?([\w./-]+)""")
_LARGEST_CONFIG = 2**18


def options_of(container: Container, workload: Resource, objects: Inventory) -> frozenset[str]:
    """A flag has its dashes."""
    names = {*_FLAG.findall(container.command_line), *container.variables}
    for entry in mappings(container.body, "envFrom"):
        for key, kind in (("configMapRef", kinds.CONFIG_MAP), ("secretRef", kinds.SECRET)):
            source = objects.get(
                ResourceId(*kind, workload.id.namespace, string(entry, key, "name"))
            )
            names |= {
                string(entry, "prefix") + n for n in (secrets.entries(source) if source else ())
            }
    return frozenset(filter(None, names))


def keys_of(container: Container, workload: Resource, objects: Inventory) -> set[str]:
    """Of the files that it gets from ConfigMaps and Secrets."""
    texts = texts_given(container, workload, objects)
    mounted = {mount.volume for mount in container.mounts}
    for volume in mappings(container.pod, "volumes"):
        name = string(volume, "secret", "secretName") if volume.get("name") in mounted else ""
        if secret := objects.get(ResourceId(*kinds.SECRET, workload.id.namespace, name)):
            own = secrets.entries(secret).items()
            texts += (
                str(text) for file, text in own if re.search(r"\.(ya?ml|toml|ini|c\w*f\w*)$", file)
            )
    found = {key for text in texts if "\n" in text for key in _keys_in(text[:_LARGEST_CONFIG])}
    # A controller reads through the API the ConfigMap that its command line names.
    for name in set(re.findall(r"[a-z0-9][a-z0-9.-]*", container.command_line)):
        if settings := objects.get(ResourceId(*kinds.CONFIG_MAP, workload.id.namespace, name)):
            found |= set(secrets.entries(settings))
    return found


@cache
def _keys_in(text: str) -> frozenset[str]:
    return frozenset([*_KEY.findall(text), *_API_VERSION.findall(text)])


def fields_of(objects: Inventory) -> Iterator[str]:
    """Those of the custom resources, and the annotations that address some program."""
    for resource in objects:
        notes = mapping(resource.body, "metadata", "annotations")
        yield from (name for name in notes if "/" in name and resource.type != kinds.CRD)
        if resource.id.group not in kinds.BUILTIN_GROUPS:
            yield resource.body["apiVersion"]
            yield from (s for path, _ in leaves(resource.spec) for s in path if isinstance(s, str))
