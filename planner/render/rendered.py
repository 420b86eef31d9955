"""What every renderer can do, and what it gives."""

from dataclasses import replace
from pathlib import Path
from typing import Literal, Protocol

from planner.argocd.destination import Destination
from planner.common.errors import PlannerError
from planner.common.records import record
from planner.model.not_checked import NotChecked
from planner.render.helm.template import HelmRun
from planner.render.source import ResolvedSource
from planner.sources.repositories import Repositories
from planner.yamlio.reader import Document


@record
class RenderedSource:
    """One source, rendered."""

    form: Literal["files", "stream", "helm", "kustomize", "plugin"]
    documents: list[Document]
    located: ResolvedSource | None = None
    helm: HelmRun | None = None
    #: What could not be rendered.
    notes: tuple[NotChecked, ...] = ()
    #: Standard input, as it came.
    data: bytes = b""
    #: Why it does not render. It then has no documents of its own.
    failure: str = ""
    #: Each file that Argo CD would fail on, with the reason.
    faults: tuple[tuple[str, str], ...] = ()
    #: Those of a plugin that a pull request changes.
    scripts_not_run: tuple[str, ...] = ()


class Refused(PlannerError):
    """A chart or a kustomization was found and read, and its program does not render it."""

    def __init__(self, message: str, part: RenderedSource) -> None:
        super().__init__(message)
        self.part = replace(part, failure=message)


class Renderer(Protocol):
    """One way to render a folder. A module with these three functions is one."""

    def inputs(self, at: ResolvedSource) -> set[Path]:
        """The files, folders and globs that it reads, found without a render."""

    def may_vary(self, at: ResolvedSource) -> bool:
        """Whether a second render could differ."""

    def render(
        self, at: ResolvedSource, to: Destination, repositories: Repositories, attempt: int
    ) -> RenderedSource:
        """The same `attempt` is rendered once in a run."""
