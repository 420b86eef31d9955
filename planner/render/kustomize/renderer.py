"""Renders a kustomization as a source."""

from functools import partial
from pathlib import Path

from planner.argocd.destination import Destination
from planner.common import progress
from planner.common.errors import PlannerError
from planner.kube import manifests
from planner.render import kept
from planner.render.kustomize import build, kustomization
from planner.render.rendered import Refused, RenderedSource
from planner.render.source import ResolvedSource
from planner.sources.repositories import Repositories


def inputs(at: ResolvedSource) -> set[Path]:
    used = at.kustomize_inputs()
    return used.paths | {at.path / ".argocd-source*" if kustomization.file_in(at.path) else at.path}


def may_vary(at: ResolvedSource) -> bool:
    """Only Helm makes values up."""
    used = at.kustomize_inputs()
    return bool(used.inflating or used.remotes)


def render(
    at: ResolvedSource, to: Destination, repositories: Repositories, attempt: int
) -> RenderedSource:
    progress.say(f"Rendering {at.label}")
    options = repr((at.source.get("kustomize"), at.pins, to.kube_version, to.extra_apis, to.argocd))
    workspace, given = (
        repositories.workspace,
        (options, repr((to, at.source)) if "$" in options else ""),
    )
    try:
        make = partial(build.build, at, to, repositories)
        key = partial(_key_to_keep, at, given, repositories)
        output = workspace.once(
            (at.path, given, attempt), lambda: kept.made(key(), make, workspace)
        )
        if output.complaint:
            raise PlannerError(*output.complaint)
        parse = partial(manifests.rendered, output.text, at.label)
        found = list(workspace.once(("built", output.text, at.label), parse))
        return RenderedSource("kustomize", found, at, notes=output.notes)
    except PlannerError as error:
        if may_vary(at):
            raise Refused(f"{at.label}: {error}", RenderedSource("kustomize", [], at)) from None
        raise PlannerError(f"{at.label}: {error}") from None


def _key_to_keep(
    at: ResolvedSource, given: tuple[str, ...], repositories: Repositories
) -> tuple[str, ...] | None:
    """Only for a build from Git objects alone, with no download, no Helm and no plugin."""
    used, stored = at.kustomize_inputs(), at.tree.stored
    is_closed = not (used.inflating or used.remotes or used.hides_helm or at.tree.absent)
    if not stored or not is_closed or repositories.trusted:
        return None
    own = (at.tree.name_of(at.path), repr(sorted(map(repr, used.own_bases.values()))), *given)
    return kept.key_for("kustomize", stored.fingerprint(used.paths), own, repositories.workspace)
