"""Looks through a repository's files for signs of Applications, without rendering any."""

import gzip
import io
import posixpath
import re
import zlib
from dataclasses import dataclass, field
from typing import NamedTuple

from planner.common import limits
from planner.common.groups import grouped
from planner.common.text import decode
from planner.render.kustomize import kustomization
from planner.sources import blobs
from planner.sources.blobs import Blob
from planner.sources.source import Tree
from planner.sources.stored import StoredFiles
from planner.system import cache, files
from planner.system.workspace import Workspace

#: Where Argo CD is usually installed.
USUAL_HOMES = ("argocd", "argo-cd", "openshift-gitops")
_MENTION = re.compile(r"""kind["']?:\s*["']?Application(Set)?\b""")
_PROJECT = re.compile(r"""kind["']?:\s*["']?AppProject\b""")
_GLOBAL_PROJECTS = re.compile(r"""(?m)^[^#\n]*globalProjects["']?:""")
_POLICY_SIGNS = ("AdmissionPolicy", "kyverno.io/v", "gatekeeper.sh/v")
_POLICY = re.compile(
    r"""kind["']?: *["']?\w+AdmissionPolicy"""
    r"""|apiVersion["']?: *["']?[\w.]*(kyverno\.io|gatekeeper\.sh)/"""
)
_GROUP = re.compile(r"""group["']?: *["']?([\w-]+\.[\w.-]+)""")
_NAMESPACE = re.compile(r"""kind["']?: *["']?Namespace\b""")
_NAME = re.compile(r"""\bname["']?: *["']?([\w-]+)""")
_SOURCE_KEY = re.compile(r"repo_?url", re.IGNORECASE)
_IN_A_HOME = re.compile(rf"""namespace["']?:\s*["']?({"|".join(USUAL_HOMES)})(?![\w-])""")
_SUFFIXES = (*files.MANIFEST_SUFFIXES, *files.JSONNET_SUFFIXES, ".tpl", ".tgz", "Kustomization")
_BUILD_FILES = (*kustomization.FILE_NAMES, "Chart.yaml")
#: Fewer files are read in no time.
_WORTH_KEEPING = 100


@dataclass
class Signs:
    #: The files that mention an Application, with their texts.
    mentioning: dict[str, str] = field(default_factory=dict)
    #: Files that suggest that a chart from elsewhere makes Applications: a packaged chart that
    #: mentions one, values with a `repoURL`, `helmCharts` for Argo CD's namespace.
    hinting: set[str] = field(default_factory=set)
    #: The folders of kustomizations and charts.
    buildable: list[str] = field(default_factory=list)
    #: The files that mention an AppProject, with their texts.
    projects: dict[str, str] = field(default_factory=dict)
    has_global_projects: bool = False
    #: The files that have an admission policy, and by API group those that have a CRD.
    policies: set[str] = field(default_factory=set)
    crds: dict[str, set[str]] = field(default_factory=dict)
    #: By name, the files that may have that Namespace.
    namespaces: dict[str, set[str]] = field(default_factory=dict)


class _Sign(NamedTuple):
    #: Its text, if it mentions an Application.
    text: str = ""
    is_hint: bool = False
    #: Its text, if it mentions an AppProject.
    project: str = ""
    has_global_projects: bool = False
    has_policy: bool = False
    crd_groups: tuple[str, ...] = ()
    namespaces: tuple[str, ...] = ()


def scan(tree: Tree, workspace: Workspace) -> Signs:
    """The files that mention an Application are taken from the tree, and no others."""
    return workspace.once(("signs", tree.root), lambda: _scan(tree, workspace))


def _scan(tree: Tree, workspace: Workspace) -> Signs:
    signs, names = Signs(), sorted(_candidates(tree), key=_folders_last)
    found = _in_commit(tree.stored, names, workspace) if tree.stored else _on_disk(tree, names)
    for name in names:
        sign = found.get(name, _Sign())
        if sign.text:
            signs.mentioning[name] = sign.text
        elif sign.is_hint:
            signs.hinting.add(name)
        if sign.project:
            signs.projects[name] = sign.project
        signs.has_global_projects |= sign.has_global_projects
        signs.policies.update([name] * sign.has_policy)
        for group in sign.crd_groups:
            signs.crds.setdefault(group, set()).add(name)
        for namespace in sign.namespaces:
            signs.namespaces.setdefault(namespace, set()).add(name)
    buildable = (name for name in names if posixpath.basename(name) in _BUILD_FILES)
    signs.buildable = list(dict.fromkeys(posixpath.dirname(name) or "." for name in buildable))
    tree.take(*(tree.root / name for name in signs.mentioning))
    return signs


def _candidates(tree: Tree) -> list[str]:
    return [name for name in tree.listing()[1] if name.endswith(_SUFFIXES)]


def _folders_last(name: str) -> tuple[list[str], str]:
    *folders, file = name.split("/")
    return folders, file


def _on_disk(tree: Tree, names: list[str]) -> dict[str, _Sign]:
    if tree.overlaid:
        return {name: _sign(name, tree.overlaid.read(name)) for name in names}
    paths = {name: tree.root / name for name in names}
    plain = (name for name, path in paths.items() if not path.is_symlink() and path.is_file())
    return {name: _sign(name, paths[name].read_bytes()) for name in plain}


def _in_commit(stored: StoredFiles, names: list[str], workspace: Workspace) -> dict[str, _Sign]:
    """A file that another commit has too is read once."""
    known: dict[tuple[str, str], _Sign] = workspace.once("signs of Applications", dict)
    own = {name: stored.files[name] for name in names if name in stored.files}
    known |= _read({name: blob for name, blob in own.items() if (name, blob.id) not in known})
    return {name: known[name, blob.id] for name, blob in own.items()}


def _read(wanted: dict[str, Blob]) -> dict[tuple[str, str], _Sign]:
    """Which of these Git objects have a sign is kept, so a later run reads only those."""
    signs = {(name, blob.id): _Sign() for name, blob in wanted.items()}
    key = ("signs", cache.own_code(), repr(list(signs)))
    kept = cache.answer(key, cache.KEPT_SECONDS) if len(wanted) >= _WORTH_KEEPING else None
    names = grouped(wanted if kept is None else wanted.keys() & kept, wanted.__getitem__)
    for blob, content in blobs.contents(names):
        signs |= {(name, blob.id): _sign(name, content) for name in names[blob]}
    if kept is None and len(wanted) >= _WORTH_KEEPING:
        cache.keep_answer(key, [name for (name, _), sign in signs.items() if any(sign)])
    return signs


def _sign(name: str, content: bytes) -> _Sign:
    text = _unpacked(content) if name.endswith(".tgz") else decode(content)
    mentions = "argoproj.io/" in text and bool(_MENTION.search(text))
    is_manifest = name.endswith((*files.MANIFEST_SUFFIXES, ".tpl"))
    return _Sign(
        text if mentions and is_manifest else "",
        mentions or _hints(posixpath.basename(name), text),
        text if is_manifest and "AppProject" in text and _PROJECT.search(text) else "",
        is_manifest and "globalProjects" in text and bool(_GLOBAL_PROJECTS.search(text)),
        any(sign in text for sign in _POLICY_SIGNS) and bool(_POLICY.search(text)),
        tuple(_GROUP.findall(text)) if "CustomResourceDefinition" in text else (),
        tuple(_NAME.findall(text)) if "Namespace" in text and _NAMESPACE.search(text) else (),
    )


def _hints(name: str, text: str) -> bool:
    if name in kustomization.FILE_NAMES and "helmCharts" in text and _IN_A_HOME.search(text):
        return True
    return name.endswith((".yaml", ".yml")) and bool(_SOURCE_KEY.search(text))


def _unpacked(content: bytes) -> str:
    try:
        with gzip.open(io.BytesIO(content)) as archive:
            return archive.read(limits.INPUT_BYTES).decode("latin-1")
    except (OSError, EOFError, zlib.error):
        return ""  # Whatever renders it will say so.
