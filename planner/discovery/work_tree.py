"""The Applications of the checkout, as its files are now."""

from dataclasses import dataclass, replace
from pathlib import Path

from planner.common import progress, trace
from planner.common.errors import PlannerError
from planner.common.text import code
from planner.discovery.applications import find_fleet
from planner.discovery.blind_spots import blind_spots, exempt_homes
from planner.discovery.members import DiscoveredApplication, Fleet, rendered_by
from planner.load.context import RenderContext, context_for
from planner.load.options import Environment, RepositoryConfig
from planner.model.not_checked import NotChecked, Reason
from planner.sources.repositories import Checkout, Repositories, root_of
from planner.system.workspace import Workspace


@dataclass(frozen=True)
class WorkTree:
    context: RenderContext
    fleet: Fleet

    @property
    def members(self) -> list[DiscoveredApplication]:
        return sorted(self.fleet.members, key=lambda m: (m.application.name, m.home))

    def public(self, message: object) -> str:
        return str(message).replace(f"{root_of(self.context.repositories)}/", "")

    def not_checked(self) -> list[NotChecked]:
        ignore = self.context.config.ignore
        # An Application that does not render is reported by itself.
        exempt = {rendered_by(member.application) for member in self.fleet.members}
        exempt -= {member.home for member in self.fleet.unexpanded}
        exempt |= exempt_homes(self.fleet, ignore)
        unread = [
            NotChecked(Reason.BLIND, f"Could not be read: {code(self.public(error))}")
            for home, error in self.fleet.failures.items()
            if home not in exempt
        ]
        return [*unread, *blind_spots([self.fleet], ignore)]


def read(
    environment: Environment,
    config: RepositoryConfig,
    repo_urls: tuple[str, ...],
    workspace: Workspace,
) -> WorkTree:
    if (checkout := Checkout.around(Path.cwd())) is None:
        raise PlannerError("this command must be run in a Git checkout, with git on PATH")
    checkout = replace(checkout, aliases=repo_urls)
    context = context_for(
        environment, config, Repositories(workspace, checkout, checkout.work_tree)
    )
    progress.say("Looking for Applications")
    with trace.timed("find Applications"):
        return WorkTree(context, find_fleet(context))
