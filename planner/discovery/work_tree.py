"""The Applications of the checkout, as its files are now."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from planner.common import progress, trace
from planner.common.errors import PlannerError
from planner.common.records import record
from planner.discovery.applications import first_fleet
from planner.discovery.contexts import context_of
from planner.discovery.gaps import gaps_of, may_hide
from planner.discovery.members import DiscoveredApplication, Fleet
from planner.discovery.names import Names
from planner.load.context import RenderContext, context_for
from planner.load.options import Environment, RepositoryConfig
from planner.model.gaps import Gap
from planner.sources.repositories import Checkout, Repositories, root_of
from planner.system.workspace import Workspace


@record
class WorkTree:
    context: RenderContext
    fleet: Fleet

    @property
    def checkout(self) -> Checkout:
        assert self.context.repositories.checkout is not None
        return self.context.repositories.checkout

    @cached_property
    def names(self) -> Names:
        return Names(self.fleet, self.context.clusters)

    def context_of(self, member: DiscoveredApplication) -> RenderContext:
        return context_of(member, self.fleet, self.context)

    def members(self, patterns: Sequence[str] = ()) -> list[DiscoveredApplication]:
        """All of them, if there are no patterns."""
        self.names.require(patterns)
        wanted = (m for m in self.fleet.members if not patterns or self.names.matches(m, patterns))
        return sorted(wanted, key=lambda member: (member.application.name, member.home))

    def gaps(self, patterns: Sequence[str] = ()) -> list[Gap]:
        found = gaps_of(self.fleet, self.context.repositories, self.context.config.ignore)
        return [gap for gap in found if may_hide(gap, patterns)]

    def public(self, message: object) -> str:
        return str(message).replace(f"{root_of(self.context.repositories)}/", "")


def read(
    environment: Environment,
    config: RepositoryConfig,
    repo_urls: tuple[str, ...],
    workspace: Workspace,
) -> WorkTree:
    if (checkout := Checkout.around(Path.cwd())) is None:
        raise PlannerError("this command must be run in a Git checkout, with git on PATH")
    checkout = replace(checkout, aliases=repo_urls)
    return of(context_for(environment, config, Repositories(workspace, checkout)))


def of(context: RenderContext) -> WorkTree:
    """Of the context, only what holds for a whole repository is used."""
    if (checkout := context.repositories.checkout) is None:
        raise PlannerError("--app needs --application, or a Git checkout with git on PATH")
    side = replace(context.repositories, side=checkout.work_tree)
    context = replace(
        context, repositories=side, environment=replace(context.environment, namespace=None)
    )
    progress.say("Looking for Applications")
    with trace.timed("find Applications"):
        return WorkTree(*first_fleet(context))
