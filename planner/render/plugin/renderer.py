"""Runs the command that planner.yaml gives for a plugin."""

import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from planner.argocd import plugins
from planner.argocd.destination import Destination
from planner.argocd.plugins import Plugin
from planner.common import globs
from planner.common.errors import PlannerError
from planner.common.text import decode, listing
from planner.kube import manifests
from planner.render.plugin import scripts
from planner.render.source import ResolvedSource
from planner.sources import git
from planner.sources.repositories import Repositories
from planner.sources.source import Tree
from planner.system import process
from planner.yamlio.reader import Document


class Output(NamedTuple):
    documents: list[Document]
    #: Scripts that the command may use, and that the pull request changes. The base's were there.
    scripts_not_run: tuple[str, ...]


def run(plugin: Plugin, at: ResolvedSource, to: Destination, repositories: Repositories) -> Output:
    """In a fresh copy of the repository, since many such commands write into their folder."""
    root = at.tree.root
    if root == Path(root.anchor):
        raise PlannerError(f"{at.label}: a plugin's command needs the folder in a Git checkout")
    folder = at.path.relative_to(root).as_posix()
    with TemporaryDirectory(dir=repositories.workspace.folder()) as home:
        copy, changed = Path(home, "repository"), []
        _copy(at.tree, copy)
        if base := repositories.scripts_from:
            named = scripts.named_scripts(plugin, folder)
            changed = scripts.put_back(copy, at.tree, base, named)
            changed = [name for name in changed if name in named or _reads(plugin, folder, name)]
        (copy / folder).mkdir(parents=True, exist_ok=True)
        try:
            printed = _printed(plugin, copy, folder, _variables(plugin, at, to, home))
        except PlannerError as error:
            why = f" It ran with the base's {listing(changed)}: merge that first" if changed else ""
            message = f"{at.label}: {error}{why and '.'}{why}"
            raise PlannerError(message.replace(f"{copy}/", "")) from None
    return Output(manifests.rendered(printed, at.label), tuple(changed))


def _printed(plugin: Plugin, copy: Path, folder: str, variables: dict[str, str]) -> str:
    program, *words = plugin.command
    command = [copy / program if "/" in program else program, *words]
    done = process.run(command, cwd=copy / folder, env=variables, inherit=("PATH", *plugin.env))
    if done.returncode:
        # What it printed is not shown, since it may quote a Secret.
        raise PlannerError(
            f"the command of plugin {plugin.name} exited with {done.returncode}. Run it in that "
            "folder to see why. Of your variables it gets only PATH, and those under its `env`"
        )
    return decode(done.stdout)


def _variables(plugin: Plugin, at: ResolvedSource, to: Destination, home: str) -> dict[str, str]:
    return {
        **{name: home for name in ("HOME", "TMPDIR") if name not in plugin.env},
        **plugins.variables(at.source, lambda text: to.expand(text, at.source)),
        **to.variables(at.source),
        "KUBE_VERSION": to.kube_version,
        "KUBE_API_VERSIONS": ",".join(to.api_versions),
    }


def _reads(plugin: Plugin, folder: str, name: str) -> bool:
    places = (folder, *(plugin.reads or ["."]))
    return any(Path(name).is_relative_to(at) or globs.matches_path(name, at) for at in places)


def _copy(tree: Tree, copy: Path) -> None:
    """Without what Git ignores, which Argo CD never gets."""
    tree.take(tree.root)
    ignored = set[Path]()
    if (tree.root / ".git").exists():
        words = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        names = os.fsdecode(git.output(tree.root, *words)).split("\0")
        ignored = {tree.root / name for name in names if name}

    def left_out(parent: str, names: list[str]) -> list[str]:
        return [name for name in names if name == ".git" or Path(parent, name) in ignored]

    shutil.copytree(tree.root, copy, symlinks=True, ignore=left_out)
