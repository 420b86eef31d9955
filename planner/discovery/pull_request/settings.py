"""The settings for a pull request, whose own planner.yaml is not trusted.

It may accept single findings, which the report then shows. Everything else comes from the base.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from planner.common.errors import PlannerError
from planner.common.records import record
from planner.common.text import code
from planner.discovery.pull_request.branch import Branch
from planner.discovery.roots import absent_part
from planner.load import config
from planner.load.applications import files_of_clusters, read_clusters
from planner.load.config import Config
from planner.model.findings import Acceptance, Finding
from planner.model.not_checked import NotChecked, Reason
from planner.sources.source import Tree
from planner.system import files
from planner.yamlio.fields import Body


@record
class Settings:
    #: The base's, with what the head accepts.
    config: Config
    #: At the base, and at the head.
    clusters: list[list[Body] | None]
    notes: list[NotChecked]
    #: What is wrong with the head's file.
    error: str | None
    #: The paths in the repository that need no Application: `ignore`, and the file of clusters.
    exempt: tuple[str, ...]

    @property
    def new_acceptances(self) -> list[Acceptance]:
        return [entry for entry in self.config.accept if not entry.is_merged]


def read_settings(branch: Branch, clusters_flag: str | None) -> Settings:
    trees = [side.own_tree for side in (branch.base, branch.head)]
    base, _ = _config(trees[0].root, branch.here)
    head, error = _config(trees[1].root, branch.here)
    head = base if error else head
    clusters: list[list[Body] | None] = []
    exempt = list(base.ignore)
    for tree, own in zip(trees, (base, head), strict=True):
        path = _file_of_clusters(tree, own, branch.here, clusters_flag)
        if path and path.is_relative_to(tree.root):
            exempt += (str(file.relative_to(tree.root)) for file in files_of_clusters(path))
        clusters.append(read_clusters(path) if path else None)
    if clusters[1]:
        clusters[1] = _with_contexts_of(clusters[0] or [], clusters[1])
    if clusters[0] is None:
        clusters[0] = clusters[1]
    merged = {entry._replace(reason="") for entry in base.accept}
    accept = tuple(e._replace(is_merged=e._replace(reason="") in merged) for e in head.accept)
    notes = list(_changes(base, head))
    # A root that the branch deletes, and takes off the list, is no gap.
    still = {name for root in head.roots for name in (root.path, *root.values)}
    exempt += (
        name
        for name in (absent_part(root, branch.head) for root in base.roots)
        if name and name not in still
    )
    return Settings(replace(base, accept=accept), clusters, notes, error, tuple(exempt))


def _with_contexts_of(base: list[Body], head: list[Body]) -> list[Body]:
    """A branch may not choose which of the runner's clusters is read."""
    contexts = {(one["name"], one["server"]): one.get("context") for one in base}
    return [{**one, "context": contexts.get((one["name"], one["server"]))} for one in head]


def _file_of_clusters(tree: Tree, own: Config, here: Path, flag: str | None) -> Path | None:
    """A file of the repository is read from each side, so that a new cluster is a change."""
    if flag:
        tree.take(inner := (tree.root / here / flag).resolve())
        return inner if inner.is_relative_to(tree.root) and inner.exists() else Path(flag)
    if not (written := own.options.get("clusters")):
        return None
    path = files.inside(tree.root, own.folder, written, "planner.yaml: the file of clusters")
    tree.take(path)
    return path


def _changes(base: Config, head: Config) -> Iterator[NotChecked]:
    named = sorted({*base.options, *head.options} - {"clusters"})
    keys = [key for key in named if base.options.get(key) != head.options.get(key)]
    fields = {key: key.replace("-", "_") for key in config.PARTS}
    keys += (key for key, name in fields.items() if getattr(base, name) != getattr(head, name))
    for key in keys:
        message = f"This pull request changes `{key}` in planner.yaml; the base's setting was used."
        yield NotChecked(Reason.SETTINGS_OF_BASE, message)


def _config(root: Path, here: Path) -> tuple[Config, str | None]:
    """A faulty file is not used, so that the pull request still gets its report."""
    for folder in (here, *here.parents):
        if (path := root / folder / config.FILE_NAME).is_file():
            try:
                return config.read(path, root, str(folder / config.FILE_NAME)), None
            except PlannerError as error:
                return Config(root), str(error)
    return Config(root), None


def not_yet_counting(entries: list[Acceptance], findings: list[Finding]) -> Iterator[NotChecked]:
    """The branch's own entries that cover a finding, and yet do not accept it."""
    for entry in entries:
        if any(not f.accepted and all(map(entry.covers, f.keys)) for f in findings):
            yield NotChecked(
                Reason.SETTINGS_OF_BASE,
                f"This branch accepts {code(entry.rule)} on {code(entry.resource)}, which counts "
                "once it is merged. Until then an entry must name one finding exactly: its "
                "`resource` with no wildcard, and its `subject` if the object has several.",
            )
