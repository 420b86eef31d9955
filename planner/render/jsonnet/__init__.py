"""The Jsonnet files of a directory source, and the files that they import."""

import json
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from planner.argocd.destination import Destination
from planner.common import extras
from planner.common.errors import PlannerError
from planner.common.text import decode
from planner.kube import manifests
from planner.render.source import ResolvedSource
from planner.system import files, process
from planner.yamlio.fields import Body, mapping, mappings, string, strings
from planner.yamlio.reader import Document
from planner.yamlio.writer import as_text

SUFFIX = ".jsonnet"
_IMPORT = re.compile(r"""\bimport(?:str|bin)?\s*@?(?:"([^"\n]+)"|'([^'\n]+)')""")
_EVALUATOR = Path(__file__).with_name("evaluator.py")


def _search_path(at: ResolvedSource) -> list[Path]:
    """After the importing file's own folder. The last library wins, as in Jsonnet."""
    root, libraries = at.tree.root, strings(at.source, "directory", "jsonnet", "libs")
    found = [files.inside(root, root, name, "the Jsonnet library") for name in libraries]
    return [*reversed(found), at.path]


def evaluated(
    names: dict[Path, str], at: ResolvedSource, to: Destination
) -> dict[Path, list[Document]]:
    """In a process of its own, which is stopped if it does not end."""
    extras.require("_gojsonnet", "jsonnet", f"{next(iter(names.values()))}: Jsonnet")
    root, source, search = at.tree.root, at.source, _search_path(at)
    if at.tree.stored or at.tree.overlaid:
        imported(list(names), at)
    options, variables = mapping(source, "directory", "jsonnet"), dict[str, Body]()
    for key, prefix in (("extVars", "ext"), ("tlas", "tla")):
        for entry in mappings(options, key):
            own = variables.setdefault(f"{prefix}_{'codes' if entry.get('code') else 'vars'}", {})
            own[string(entry, "name")] = to.expand(as_text(entry.get("value")), source)
    request = {
        "files": list(map(str, names)),
        "root": str(root),
        "search": list(map(str, search)),
        "variables": variables,
    }
    done = process.run([sys.executable, "-P", _EVALUATOR], stdin=json.dumps(request).encode())
    results = json.loads(done.stdout) if done.returncode == 0 else [{"error": "it crashed"}]
    found = {}
    for (path, name), result in zip(names.items(), results, strict=False):
        if "error" in result:
            said = " ".join(result["error"].splitlines()[:2]).replace(f"{root}/", "")
            cause = " ".join(said.split())[:300]
            raise PlannerError(f"{name}: Jsonnet cannot evaluate it: {cause}")
        made = json.loads(result["json"])
        kept = [item for item in made if item is not None] if isinstance(made, list) else made
        found[path] = manifests.rendered(json.dumps(kept, ensure_ascii=False), name)
    return found


def imported(paths: list[Path], at: ResolvedSource) -> set[Path]:
    """Every place where an import of these files is looked for. Jsonnet's imports are literals.

    What is at those places is taken from the tree.
    """
    found, search, tree = set[Path](), _search_path(at), at.tree
    while paths:
        tree.take(*paths)
        places = {place for path in paths for place in _import_places(path, search)}
        paths = [place for place in places - found if place.is_relative_to(tree.root)]
        found.update(paths)
    return found


def _import_places(path: Path, search: list[Path]) -> Iterator[Path]:
    text = decode(files.read_bytes(path)) if path.is_file() else ""
    for double, single in _IMPORT.findall(text):
        for folder in (path.parent, *search):
            yield Path(os.path.normpath(folder / (double or single)))
