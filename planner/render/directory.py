"""A directory source: the files that Argo CD reads in it, and their objects."""

import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from planner.argocd.destination import Destination
from planner.common import globs
from planner.common.errors import PlannerError
from planner.common.text import code
from planner.kube import manifests
from planner.render import jsonnet
from planner.sources.source import Tree
from planner.system import files
from planner.yamlio.fields import Body, mapping, string
from planner.yamlio.reader import Document, LimitError

SKIP_MARK = "+argocd:skip-file-rendering"
_KUSTOMIZE = "kustomize.config.k8s.io/"


@dataclass
class Contents:
    documents: list[Document] = field(default_factory=list)
    #: For each file that Argo CD fails on, a sentence.
    faults: dict[str, str] = field(default_factory=dict)


def folder_files(folder: Path, options: Body) -> list[Path]:
    """The files that a directory source reads, in Argo CD's order."""
    include, exclude = (string(options, key) for key in ("include", "exclude"))
    suffixes = (
        "" if options.get("disableExtensionFilter") else (*files.MANIFEST_SUFFIXES, jsonnet.SUFFIX)
    )
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if options.get("recurse") and name != ".git"]
        for path in (Path(parent, name) for name in names if name.endswith(suffixes)):
            relative = path.relative_to(folder).as_posix()
            wanted = not include or globs.matches_included(relative, include)
            if wanted and not globs.matches_included(relative, exclude) and path.is_file():
                found.append(path)
    return sorted(found)


def plain_files(path: Path, label: str, source: Body) -> list[tuple[Path, str]]:
    """Each manifest file of a source, with the name that its documents carry."""
    if not path.is_dir():
        return [(path, label)]
    found = folder_files(path, mapping(source, "directory"))
    return [(file, (Path(label) / file.relative_to(path)).as_posix()) for file in found]


def read(folder: Path, label: str, tree: Tree, source: Body, to: Destination) -> Contents:
    tree.take(folder)
    root = tree.root
    names = dict(plain_files(folder, label, source))
    texts = {path: files.read_text(path, name) for path, name in names.items()}
    if to.argocd.version >= (3, 1):
        names = {path: name for path, name in names.items() if SKIP_MARK not in texts[path]}
    programs = {path: name for path, name in names.items() if path.suffix == jsonnet.SUFFIX}
    made = jsonnet.evaluated(programs, folder, tree, source, to) if programs else {}
    contents = Contents()
    for path, name in names.items():
        if (root / ".git").exists() and not path.resolve().is_relative_to(root.resolve()):
            contents.faults[name] = f"{code(name)} is a link that leads outside the repository."
        found = made[path] if path in made else _of_file(texts[path], name, contents.faults)
        own = [d for d in found if not string(d.value, "apiVersion").startswith(_KUSTOMIZE)]
        if len(own) < len(found):
            contents.faults[name] = (
                f"{code(name)} is for Kustomize. A directory source does not build it, but tries "
                "to apply it as an object."
            )
        contents.documents += own
        manifests.check_count(len(contents.documents), name)
    return contents


def _of_file(text: str, name: str, faults: dict[str, str]) -> list[Document]:
    """YAML that does not look like a manifest, such as Helm values, is passed over."""
    found: list[Document] = []
    try:
        for document in manifests.in_file(text, name):
            found.append(document)
    except LimitError:
        raise
    except PlannerError:
        if found or all(re.search(f'{key}"?:', text) for key in ("apiVersion", "kind", "metadata")):
            raise
    is_list = any(d.place and isinstance(next(iter(d.place.path), ""), int) for d in found)
    if name.endswith(".json") and not (found and _is_one_object(text)):
        faults[name] = f"{code(name)} is not one Kubernetes object, which a JSON file must be."
    elif is_list:
        faults[name] = f"{code(name)} is a bare list. Argo CD wants documents, or a `List` object."
    return found


def _is_one_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False
