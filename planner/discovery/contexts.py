"""What the rest of a repository adds to the context of one of its Applications."""

from dataclasses import replace

from planner.discovery.installed_apis import with_installed_apis
from planner.discovery.members import DiscoveredApplication, Fleet
from planner.discovery.projects import projects_for
from planner.load.context import RenderContext


def context_of(member: DiscoveredApplication, fleet: Fleet, shared: RenderContext) -> RenderContext:
    """`--context` is Argo CD's own cluster, unless all Applications go to one other."""
    own = shared.of(member.application, is_only_cluster=fleet.has_one_cluster)
    own = replace(own, projects=projects_for(member.origin, fleet, shared))
    return with_installed_apis(own, member, fleet)
