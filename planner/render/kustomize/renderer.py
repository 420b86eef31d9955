"""Renders a kustomization as a source."""

from pathlib import Path

from planner.argocd.destination import Destination
from planner.common import progress
from planner.common.errors import PlannerError
from planner.kube import manifests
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
    key = (at.path, options, to if "$" in options else None, attempt)
    try:
        text, notes = repositories.workspace.once(key, lambda: build.build(at, to, repositories))
        return RenderedSource("kustomize", manifests.rendered(text, at.label), at, notes=notes)
    except PlannerError as error:
        if may_vary(at):
            raise Refused(f"{at.label}: {error}", RenderedSource("kustomize", [], at)) from None
        raise PlannerError(f"{at.label}: {error}") from None
