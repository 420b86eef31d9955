"""A directory source: the files that Argo CD reads in it, and their objects."""

import errno
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from planner.argocd.destination import Destination
from planner.common import globs
from planner.common.errors import PlannerError
from planner.common.text import code
from planner.kube import manifests
from planner.model.not_checked import NotChecked, Reason
from planner.olm import bundles
from planner.render import jsonnet
from planner.render.rendered import RenderedSource
from planner.render.source import ResolvedSource
from planner.sources.repositories import Repositories
from planner.system import files
from planner.yamlio.fields import Body, mapping, string
from planner.yamlio.reader import Document, LimitError

SKIP_MARK = "+argocd:skip-file-rendering"
_SUFFIXES = (*files.MANIFEST_SUFFIXES, jsonnet.SUFFIX)
_LFS = "version https://git-lfs."
_KUSTOMIZE = "kustomize.config.k8s.io/"


def folder_files(folder: Path, options: Body) -> list[Path]:
    """The files that a directory source reads, in Argo CD's order."""
    include, exclude = (string(options, key) for key in ("include", "exclude"))
    suffixes = "" if options.get("disableExtensionFilter") else _SUFFIXES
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


def inputs(at: ResolvedSource) -> set[Path]:
    listed = folder_files(at.path, mapping(at.source, "directory"))
    programs = [path for path in listed if path.suffix == jsonnet.SUFFIX]
    return {at.path, *(jsonnet.imported(programs, at) if programs else ())}


def may_vary(at: ResolvedSource) -> bool:
    return False


def render(
    at: ResolvedSource, to: Destination, repositories: Repositories, attempt: int
) -> RenderedSource:
    at.tree.require(at.path, bool(mapping(at.source, "directory").get("recurse")))
    at.tree.take(at.path)
    root, names = at.tree.root, dict(plain_files(at.path, at.label, at.source))
    texts = {path: files.read_text(path, name) for path, name in names.items()}
    if to.argocd.version >= (3, 1):
        names = {path: name for path, name in names.items() if SKIP_MARK not in texts[path]}
    programs = {path: name for path, name in names.items() if path.suffix == jsonnet.SUFFIX}
    made = jsonnet.evaluated(programs, at, to) if programs else {}
    #: For each file that Argo CD fails on, a sentence.
    faults: dict[str, str] = {}
    for link in _circular_links(at):
        name = (Path(at.label) / link.relative_to(at.path)).as_posix()
        faults[name] = f"{code(name)} is a link that leads back to itself."
    documents: list[Document] = []
    for path, name in names.items():
        if (root / ".git").exists() and not path.resolve().is_relative_to(root.resolve()):
            faults[name] = f"{code(name)} is a link that leads outside the repository."
        found = made[path] if path in made else _of_file(texts[path], name, faults)
        own = [d for d in found if not string(d.value, "apiVersion").startswith(_KUSTOMIZE)]
        if len(own) < len(found):
            faults[name] = (
                f"{code(name)} is for Kustomize. A directory source does not build it, but tries "
                "to apply it as an object."
            )
        documents += own
        manifests.check_count(len(documents), name)
    documents = bundles.without_metadata(documents, at.label)
    notes = tuple(_in_lfs(name, texts[p]) for p, name in names.items() if texts[p].startswith(_LFS))
    return RenderedSource(
        "files", documents, at, notes=notes, faults=() if at.stands_in else (*faults.items(),)
    )


def _circular_links(at: ResolvedSource) -> Iterator[Path]:
    """Argo CD fails on one before it looks at `include` and `exclude`."""
    everywhere = mapping(at.source, "directory").get("recurse")
    found = at.path.rglob("*") if everywhere else at.path.glob("*")
    for path in (p for p in found if p.name.endswith(_SUFFIXES) and p.is_symlink()):
        try:
            path.stat()
        except OSError as error:
            if error.errno == errno.ELOOP:
                yield path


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


def _in_lfs(name: str, pointer: str) -> NotChecked:
    message = f"{code(name)} is stored in Git LFS, and was not read."
    return NotChecked(
        Reason.UNREADABLE, message, "Plan it in a checkout that has the file.", pointer
    )
