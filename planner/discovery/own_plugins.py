"""The config management plugins that a repository defines. A plain one needs no mapping."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from planner.argocd.plugins import ANY, Plugin, mapping_for, plugin_for
from planner.discovery.members import Fleet
from planner.discovery.plain_files import maps_in, plain_files
from planner.load.context import RenderContext
from planner.sources.repositories import Repositories
from planner.yamlio.fields import Body, get, leaves, mapping, string, strings

_KIND = "ConfigManagementPlugin"
_SHELL = re.compile(r"^(/\w+)*/?(ba)?sh -c ")


def unmapped(fleet: Fleet, side: Repositories) -> set[str]:
    sources = (source for member in fleet.members for source in member.application.sources)
    return {
        string(source, "plugin", "name") or ANY
        for source in sources
        if isinstance(source.get("plugin"), dict) and not plugin_for(source, side.argocd.plugins)
    }


def with_own_plugins(context: RenderContext, fleet: Fleet) -> RenderContext:
    """The same context, if that maps no more of the plugins that the fleet uses."""
    side = context.repositories
    if not (wanted := unmapped(fleet, side)):
        return context
    found = [
        Plugin(name, how["renderer"], "{}", string(how, "build-options"), (), (), ())
        for name, command in in_files(side).items()
        if name in wanted and (how := mapping_for(command))
    ]
    argocd = replace(side.argocd, plugins=(*side.argocd.plugins, *found))
    return replace(context, repositories=replace(side, argocd=argocd)) if found else context


def in_files(side: Repositories) -> dict[str, str]:
    return commands(body for own in plain_files(side, "generate:").values() for body in own)


def commands(objects: Iterable[Body]) -> dict[str, str]:
    """By name. Of a plugin with several definitions, all of them."""
    found: dict[str, dict[str, None]] = {}
    for name, spec in (one for body in objects for one in _definitions(body)):
        steps = (mapping(spec, key) for key in ("init", "generate") if spec.get(key))
        lines = (" ".join([*strings(step, "command"), *strings(step, "args")]) for step in steps)
        full = "-".join(filter(None, [name, string(spec, "version")]))
        found.setdefault(full, {})[" && ".join(_SHELL.sub("", x).strip() for x in lines)] = None
    return {name: " || ".join(own) for name, own in found.items()}


def _definitions(body: Body) -> Iterator[tuple[str, Body]]:
    """It is a file, a file in a ConfigMap, or an entry under `plugins` in a chart's values."""
    if body.get("kind") == _KIND:
        yield string(body, "metadata", "name"), mapping(body, "spec")
    for path, value in leaves(body):
        if isinstance(value, str) and f"kind: {_KIND}" in value:
            yield from (one for inner in maps_in(value) for one in _definitions(inner))
        elif path[-5:-4] == ("plugins",) and path[-3:] == ("generate", "command", 0):
            yield str(path[-4]), mapping(get(body, *path[:-3]))
