"""Finds what manages an Application, in its repository or in the cluster."""

from collections.abc import Iterable
from dataclasses import replace

from planner.argocd import owners
from planner.argocd.application import Application, is_argo
from planner.argocd.owners import Owner
from planner.discovery.applications import find_fleet
from planner.discovery.members import DiscoveredApplication
from planner.kube import kinds
from planner.kube.resource import Resource, ResourceId
from planner.load.context import RenderContext
from planner.sources import git
from planner.yamlio.fields import Body


def owners_in_checkout(context: RenderContext) -> list[Owner]:
    application = context.application
    return owners_of(application, _members(context), context) if application else []


def _members(context: RenderContext) -> list[DiscoveredApplication]:
    """The Applications of the last commit, which is nearer to what runs than the work tree is."""
    checkout = context.repositories.checkout
    if checkout is None or not (commit := git.commit_of(checkout.root, "HEAD")):
        return []
    side = replace(context.repositories, side=context.repositories.at_commit(commit))
    return find_fleet(replace(context, repositories=side)).members


def owners_of(
    application: Application, members: Iterable[DiscoveredApplication], context: RenderContext
) -> list[Owner]:
    """Its ApplicationSet or parent, that one's owner, and so on."""
    bodies: dict[ResourceId, Body] = {}
    owner_of: dict[ResourceId, ResourceId] = {}
    for member in (*members, DiscoveredApplication(application, "", in_file=True)):
        app = member.application
        child = owners.identify(app.body)
        bodies[child] = app.body
        if app.is_generated:
            owner_of[child] = owners.identify(app.document.value)
            child = owner_of[child]
            bodies[child] = app.document.value
        if member.parent:
            owner_of[child] = owners.identify(member.parent.body)
            bodies.setdefault(owner_of[child], member.parent.body)
    live = _live_applications(context, owners.identify(application.body).namespace)
    for key, body in {**bodies, **live}.items():
        if marked := owners.marked_owner(Resource(key, body)):
            owner_of.setdefault(key, marked)
    chain = [owners.identify(application.body)]
    while (owner := owner_of.get(chain[-1])) and owner not in chain:
        chain.append(owner)
    return [Owner(key, bodies.get(key) or live.get(key)) for key in chain[1:]]


def _live_applications(context: RenderContext, home: str) -> dict[ResourceId, Body]:
    found = [document.value for document in context.live if is_argo(document.value)]
    if context.argocd_cluster:
        found += context.argocd_cluster.objects_in(home, kinds.APPLICATION, kinds.APPLICATION_SET)
    return {owners.identify(body): body for body in found}
