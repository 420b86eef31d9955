"""`planner init`: reads a repository, and writes its planner.yaml and its CI job."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from planner.argocd.installation import BUILD_OPTIONS
from planner.argocd.plugins import ANY, mapping_for
from planner.common.groups import grouped
from planner.common.text import code, decode, listing
from planner.discovery import own_argocd, own_plugins, work_tree
from planner.discovery.work_tree import WorkTree
from planner.edit.changeset import Changeset
from planner.edit.config_file import with_settings
from planner.forges import ci
from planner.kube.redaction import SecretRegister
from planner.load import config
from planner.load.config import DeclaredRoot
from planner.model.gaps import Gap, GapReason
from planner.model.setup import OwnArgoCD, Setup
from planner.sources import commits
from planner.sources.repositories import root_of
from planner.system import files
from planner.system.workspace import Workspace
from planner.workflows.options import options_for
from planner.yamlio.fields import Body, string, strings
from planner.yamlio.style import Style

_CLUSTERS_FILE = "planner-clusters.yaml"
_RUNS_THE_PLANNER = re.compile(r"(?m)^[^#\n]*\bplanner(@| pr\b)")


def init(forge: str | None, repo_urls: tuple[str, ...], dry_run: bool) -> tuple[Setup, str]:
    """With the diff of what it wrote, or would write."""
    options = options_for({})
    with Workspace() as workspace:
        # Find the Argo CD first: its clusters and settings may bring more Applications to light.
        tree = work_tree.read(options.environment, options.repository, repo_urls, workspace)
        argocd = own_argocd.find(tree)
        if argocd.clusters and tree.context.clusters is None:
            tree = work_tree.of(replace(tree.context, clusters=argocd.clusters))

        top = root_of(tree.context.repositories)
        path = config.nearest(Path.cwd())
        path = (
            path.resolve()
            if path and path.resolve().is_relative_to(top)
            else top / config.FILE_NAME
        )
        changes, found = Changeset([top], workspace), _settings(tree, argocd, path.parent)
        if argocd.clusters and not options.environment.clusters:
            found["clusters"] = _file_of_clusters(argocd, top, path.parent, changes)
        changes.edit(path, partial(with_settings, found=found))
        forge = forge or ci.likely_forge(top, tree.checkout.remotes)
        to_do = [
            *_add_job(forge, top, changes),
            *_stale(argocd, config.find(Path.cwd()).options, tree.context.clusters),
        ]

        roots = grouped(_roots(tree), lambda root: root.path)
        setup = Setup(
            len(tree.fleet.members),
            {path: [name for root in own for name in root.values] for path, own in roots.items()},
            sorted({tree.names.cluster(member) for member in tree.fleet.members}),
            argocd,
            [*tree.gaps(), *_unmapped_plugins(tree, found.get("plugins", {}))],
            changes.names,
            to_do,
            commits.bot().email,
        )
        diff = changes.diff(SecretRegister())
        if not dry_run:
            changes.write()
        return setup, diff


def _roots(tree: WorkTree) -> list[DeclaredRoot]:
    sources = (root.application.sources[0] for root in tree.fleet.roots.values())
    return [
        DeclaredRoot(s["path"], tuple(n.lstrip("/") for n in strings(s, "helm", "valueFiles")))
        for s in sources
    ]


def _settings(tree: WorkTree, argocd: OwnArgoCD, folder: Path) -> Body:
    """For the planner.yaml in that folder."""
    top, environment = root_of(tree.context.repositories), tree.context.environment
    declared = {(root.path, root.values) for root in tree.context.config.roots}

    def entry(root: DeclaredRoot) -> Body:
        path, *values = (os.path.relpath(top / name, folder) for name in (root.path, *root.values))
        return {"path": path, "values": values} if values else {"path": path}

    mapped = {name: mapping_for(command) for name, command in argocd.plugins.items()}
    has_default = any(plugin.name == ANY for plugin in environment.plugins)
    found = {
        "format_version": 1,
        "argocd-version": next(iter(argocd.versions), None),
        "kustomize-build-options": argocd.settings.get(BUILD_OPTIONS),
        "argocd-settings": {k: v for k, v in argocd.settings.items() if k != BUILD_OPTIONS},
        "roots": [entry(root) for root in _roots(tree) if (root.path, root.values) not in declared],
        "plugins": {name: how for name, how in mapped.items() if how and not has_default},
    }
    return {key: value for key, value in found.items() if value}


def _file_of_clusters(argocd: OwnArgoCD, top: Path, folder: Path, changes: Changeset) -> str:
    if argocd.clusters_folder:
        return os.path.relpath(top / argocd.clusters_folder, folder)
    listed = [{key: value for key, value in one.items() if value} for one in argocd.clusters]
    head = "# From the cluster Secrets. Add new ones here, and to each its `kube-version`."
    changes.edit(
        folder / _CLUSTERS_FILE, lambda own: own or f"{head}\n{Style().block(listed, 0)}\n"
    )
    return _CLUSTERS_FILE


def _add_job(forge: str, top: Path, changes: Changeset) -> Iterator[str]:
    own = ci.JOB_FILES[forge][0]
    if not any(_RUNS_THE_PLANNER.search(decode(files.read_bytes(p))) for p in own.pipelines(top)):
        name = next((name for name in own.paths if (top / name).parent.is_dir()), own.paths[0])
        changes.edit(top / name, lambda text: own.with_job(text, ci.job_text(forge)))
        yield own.to_do.format(name)


def _stale(argocd: OwnArgoCD, stated: Body, listed: list[Body] | None) -> Iterator[str]:
    known = {cluster["name"] for cluster in listed or ()}
    if missing := [code(one["name"]) for one in argocd.clusters if one["name"] not in known]:
        yield f"Add {listing(missing)} to what `clusters` in planner.yaml names."
    version = string(stated, "argocd-version").removeprefix("v")
    if version and argocd.versions and not f"{argocd.versions[0]}.".startswith(f"{version}."):
        installed = code(argocd.versions[0])
        yield f"planner.yaml has Argo CD {code(version)}, but {installed} is installed."


def _unmapped_plugins(tree: WorkTree, mapped: Body) -> list[Gap]:
    names = own_plugins.unmapped(tree.fleet, tree.context.repositories) - {*mapped}
    return [Gap(GapReason.UNMAPPED_PLUGIN, name) for name in sorted(names)]
