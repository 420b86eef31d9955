"""Renders a plugin's source as planner.yaml says: with a built-in renderer, or with a command."""

import os
import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from planner.argocd import plugins
from planner.argocd.destination import Destination
from planner.argocd.plugins import Plugin
from planner.common import globs, progress
from planner.common.errors import PlannerError
from planner.common.text import decode, listing
from planner.kube import manifests
from planner.render.plugin import scripts
from planner.render.rendered import RenderedSource, Renderer
from planner.render.source import ResolvedSource
from planner.sources import git
from planner.sources.repositories import Repositories
from planner.sources.source import Tree
from planner.system import process


class PluginRenderer(NamedTuple):
    #: None if planner.yaml does not have it.
    plugin: Plugin | None
    #: The one that planner.yaml names, or else the one that the folder's files suggest.
    built_in: Renderer

    def inputs(self, at: ResolvedSource) -> set[Path]:
        found, root = self.built_in.inputs(self._mapped(at)), at.tree.root
        if (plugin := self.plugin) and plugin.command:
            program, *words = plugin.command
            names = (program, *(f"{at.label}/{word}" for word in words))
            named = [root / name for name in (*names, *scripts.named_scripts(plugin, at.label))]
            at.tree.take(*named)
            found.update(filter(os.path.isfile, named), (root / n for n in plugin.reads or [""]))
        return found

    def may_vary(self, at: ResolvedSource) -> bool:
        return self.built_in.may_vary(at)

    def render(
        self, at: ResolvedSource, to: Destination, repositories: Repositories, attempt: int
    ) -> RenderedSource:
        if not self.plugin:
            raise PlannerError(f"{at.label} is rendered by {plugins.how_to_map(at.source)}")
        if self.plugin.command:
            return _run(self.plugin, at, to, repositories)
        # The plugin runs its own Kustomize, so Argo CD's options for that do not count.
        argocd = replace(to.argocd, build_options=f"--enable-helm {self.plugin.build_options}")
        to = replace(to, argocd=argocd)
        return self.built_in.render(self._mapped(at), to, repositories, attempt)

    def _mapped(self, at: ResolvedSource) -> ResolvedSource:
        if not self.plugin or not self.plugin.renderer:
            return at
        return replace(at, source=self.plugin.in_place_of(at.source), place=None)


def _run(
    plugin: Plugin, at: ResolvedSource, to: Destination, repositories: Repositories
) -> RenderedSource:
    """In a fresh copy of the repository, since many such commands write into their folder."""
    progress.say(f"Rendering {at.label}")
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
    documents = manifests.rendered(printed, at.label)
    return RenderedSource("plugin", documents, at, scripts_not_run=tuple(changed))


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
