"""What is being upgraded: where the files of each side are, and what else is needed to plan it."""

from collections.abc import Callable
from dataclasses import field, replace
from pathlib import Path

from planner.argocd.application import Application, renders
from planner.common.errors import PlannerError
from planner.common.records import record
from planner.load.context import RenderContext
from planner.load.options import HelmOverrides, UpgradeRequest
from planner.model.arguments import Arguments
from planner.model.not_checked import NotChecked
from planner.model.operators import Operator
from planner.model.release import ApplicationIdentity
from planner.render.helm.values import Parameter, ValuesFile
from planner.render.source import ResolvedSource, locate, located, referenced_trees
from planner.sources.repositories import Repositories
from planner.sources.source import Fetched, Source
from planner.system import files
from planner.yamlio.fields import Body, put

_NO_OVERRIDES = HelmOverrides()


@record
class Side:
    """One version, found and not yet rendered."""

    context: RenderContext
    #: None for the empty side of a first install.
    version: str | None
    sources: list[ResolvedSource]
    #: Standard input, as it came.
    stream: bytes | None = None
    application: ApplicationIdentity | None = None


@record
class VersionedSource:
    """The source that gets the new version, among the Application's others."""

    source: Source
    #: As the Application has it, or as the flags give it.
    entry: Body
    #: Its place in the Application's sources.
    index: int | None
    context: RenderContext
    #: False if its versions are those of a chart inside it.
    has_revisions: bool = True
    helm: HelmOverrides = _NO_OVERRIDES

    def locate(self, version: str, work_tree: bool = False) -> list[ResolvedSource]:
        """Every source, with this one first."""
        found = self.source.fetch(version, work_tree)
        entry = {**self.entry, "targetRevision": version} if self.has_revisions else self.entry
        return with_the_rest(entry, found, self.index, self.context, self.helm, others=True)


@record
class Named:
    """An Application that was found by its name."""

    application: Application
    #: Its file, or what renders it.
    home: str
    #: Finds it in other files of the repository. `at_commit` looks for it anywhere.
    at_commit: Callable[[Repositories], Application | None]
    again: Callable[[Repositories], Application | None]
    #: If no file has it as it is: the user's files that it is made from, its environment's first.
    made_from: tuple[Path, ...] = ()
    #: The values file of that environment.
    own_values: Path | None = None


@record
class UpgradeTarget:
    old: Side
    new: Side
    #: None if the releases in between cannot be listed.
    versioned: VersionedSource | None = None
    #: With these, `planner apply` writes the patches. None if no command can.
    apply_arguments: Arguments | None = None
    #: Which of the Application's sources gets the new version, and the version that it has now.
    source_index: int | None = None
    current: str | None = None
    not_checked: tuple[NotChecked, ...] = ()
    #: For an upgrade in a catalog.
    operator: Operator | None = None
    #: Both are empty unless the user named the upgrade.
    request: UpgradeRequest = field(default_factory=UpgradeRequest)
    helm: HelmOverrides = _NO_OVERRIDES
    named: Named | None = None


def with_the_rest(
    entry: Body,
    found: Fetched,
    index: int | None,
    context: RenderContext,
    helm: HelmOverrides,
    others: bool,
) -> list[ResolvedSource]:
    """A source with the values of the flags and, if `others`, the Application's other sources."""
    application = context.application
    sources = application.sources if application else []
    place = application.source_place(index) if application and index is not None else None
    at = located(entry, found, place)
    rest = [
        locate(application, number, context.repositories)
        for number, source in enumerate(sources)
        if application and others and number != index and renders(source)
    ]
    takes_values = any(one.source.get("helm") for one in (at, *rest))
    refs = referenced_trees(sources, context.repositories) if takes_values else {}
    if helm.release:
        at = replace(at, source=put(at.source, ("helm", "releaseName"), helm.release))
    if malformed := [number for number, text in enumerate(helm.set, 1) if "=" not in text]:
        raise PlannerError(f"--set number {malformed[0]} is not of the form KEY=VALUE")
    layers = tuple(_values_file(name, context) for name in helm.values)
    assignments = (text.partition("=") for text in helm.set)
    parameters = tuple(Parameter("--set", key, value) for key, _, value in assignments)
    at = replace(at, layers=layers, parameters=parameters)
    return [replace(one, refs=refs) for one in (at, *rest)]


def _values_file(name: str, context: RenderContext) -> ValuesFile:
    """Read once, since it may be a pipe."""
    text = context.workspace.once(("values file", name), lambda: files.read_text(Path(name)))
    return ValuesFile.of_file(name, text, Path(name).resolve())
