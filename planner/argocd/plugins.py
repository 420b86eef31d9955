"""Config management plugins, as planner.yaml says to render them."""

import json
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from planner.yamlio.fields import Body, mapping, mappings, string, strings
from planner.yamlio.writer import as_text

ANY = "*"
#: An empty block would leave the choice to the files in the folder. These change nothing else.
_CHOSEN: dict[str, Body] = {"helm": {"version": "v3"}, "directory": {"include": "*"}}


class Plugin(NamedTuple):
    name: str
    #: `helm`, `kustomize` or `directory`. Empty if it is a command.
    renderer: str
    #: That block of a source, as JSON.
    options: str
    build_options: str
    command: tuple[str, ...]
    #: What the command reads outside the source's folder, from the top of the repository.
    reads: tuple[str, ...]
    #: The variables of the runner that the command gets.
    env: tuple[str, ...]

    def in_place_of(self, source: Body) -> Body:
        """The source as one of the built-in renderers takes it."""
        rest = {key: value for key, value in source.items() if key != "plugin"}
        return rest | {self.renderer: _CHOSEN.get(self.renderer, {}) | json.loads(self.options)}


def plugin_for(source: Body, plugins: Iterable[Plugin]) -> Plugin | None:
    if not isinstance(source.get("plugin"), dict):
        return None
    named = {plugin.name: plugin for plugin in plugins}
    return named.get(string(source, "plugin", "name")) or named.get(ANY)


def mapping_for(command: str) -> Body | None:
    """The entry for planner.yaml, if a built-in renderer does just what the command does."""
    if built := re.fullmatch(
        r"kustomize build(?: \.)?((?: --[\w-]+(?:[= ]\w+)?)*)(?: \.)?", command
    ):
        options = built[1].strip()
        return {"renderer": "kustomize"} | ({"build-options": options} if options else {})
    return None


def how_to_map(source: Body) -> str:
    name = string(source, "plugin", "name")
    entry = json.dumps(name or ANY)
    return (
        f"a plugin ({name or 'a config management plugin'}). Say in planner.yaml what it does: "
        f"plugins: {{{entry}: {{renderer: kustomize}}}}, or helm or directory, "
        "or {command: [PROGRAM, ARGUMENT]}. For a pull request, merge that first"
    )


def variables(source: Body, expand: Callable[[str], str]) -> dict[str, str]:
    """What Argo CD makes of the source's `env` and `parameters`."""
    found = {
        f"ARGOCD_ENV_{string(entry, 'name')}": expand(as_text(entry.get("value")))
        for entry in mappings(source, "plugin", "env")
    }
    parameters = mappings(source, "plugin", "parameters")
    for parameter in parameters:
        own = {"": parameter["string"]} if "string" in parameter else {}
        own |= {f"_{key}": value for key, value in mapping(parameter, "map").items()}
        own |= {f"_{n}": value for n, value in enumerate(strings(parameter, "array"))}
        for suffix, value in own.items():
            name = re.sub("[^A-Z0-9_]", "_", f"{string(parameter, 'name')}{suffix}".upper())
            found[f"PARAM_{name}"] = as_text(value)
    found["ARGOCD_APP_PARAMETERS"] = json.dumps(parameters or None)
    return {k: v for k, v in found.items() if "=" not in k and "\0" not in k + v}
