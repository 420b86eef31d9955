"""Runs the command that planner.yaml gives for a plugin."""

import shutil
from functools import partial
from pathlib import Path

from planner import process
from planner.argocd import plugins
from planner.argocd.destination import Destination
from planner.argocd.plugins import Plugin
from planner.errors import PlannerError
from planner.kube import manifests
from planner.load.locating import Located
from planner.sources.workspace import Workspace
from planner.text import decode
from planner.yamlio.reader import Document


def run(plugin: Plugin, at: Located, to: Destination, workspace: Workspace) -> list[Document]:
    """In a copy of the repository, since many such commands write into their folder."""
    root = at.tree.root
    if root == Path(root.anchor):
        raise PlannerError(f"{at.label}: a plugin's command needs the folder in a Git checkout")
    at.tree.take(root)
    copy = workspace.once(("plugin copy", root), partial(_copied, root, workspace))
    folder = copy / at.path.relative_to(root)
    env = {
        **plugins.variables(at.source, lambda text: to.expand(text, at.source)),
        **to.variables(at.source),
        "KUBE_VERSION": to.kube_version,
        "KUBE_API_VERSIONS": ",".join(to.api_versions),
    }
    program, *words = plugin.command
    command = [copy / program if "/" in program else program, *words]
    try:
        done = process.run(command, cwd=folder, env=env)
    except PlannerError as error:
        raise PlannerError(f"{at.label}: {error}".replace(f"{copy}/", "")) from None
    if done.returncode:
        # What it printed is not shown, since it may quote a Secret.
        raise PlannerError(
            f"{at.label}: the command of plugin {plugin.name} exited with {done.returncode}. "
            "Run it in that folder to see why"
        )
    return manifests.rendered(decode(done.stdout), at.label)


def _copied(root: Path, workspace: Workspace) -> Path:
    skipped = shutil.ignore_patterns(".git")
    return Path(shutil.copytree(root, workspace.folder() / "repository", True, skipped))
