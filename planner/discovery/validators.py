"""The admission policies and CRDs that other Applications of the repository put on a cluster."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from planner.argocd.application import Application
from planner.common.errors import PlannerError
from planner.common.text import code, listing
from planner.discovery.changed import Changed
from planner.discovery.dependents import objects_in
from planner.discovery.inputs import inputs
from planner.discovery.members import DiscoveredApplication, Fleet
from planner.discovery.scan import scan
from planner.kube import kinds
from planner.kube.inventory import Inventory
from planner.kube.policies import enforcing
from planner.kube.resource import Resource
from planner.load.context import RenderContext
from planner.load.upgrade import LoadedUpgrade
from planner.model.not_checked import NotChecked, Reason
from planner.model.release import Upgrade
from planner.sources.repositories import Repositories, root_of


def with_validators(
    loaded: LoadedUpgrade,
    member: DiscoveredApplication,
    fleet: Fleet,
    context: RenderContext,
    beside: Sequence[Upgrade] = (),
) -> LoadedUpgrade:
    """They count as live objects, but for those that the same pull request brings."""
    upgrade, side = loaded.upgrade, context.repositories
    own, signs = upgrade.new.objects, scan(side.own_tree, side.workspace)
    wanted = {k for k in own.by_kind if k[0] not in kinds.BUILTIN_GROUPS and k not in own.crds}
    groups = sorted({group for group, _ in wanted} & signs.crds.keys())
    rendered: dict[str, Inventory | None] = {}

    def read(*sets: set[str]) -> Inventory:
        for other in (one for files in sets for one in _reading(frozenset(files), fleet, side)):
            app = other.application
            if app.name != member.application.name and fleet.share_a_cluster(member, other):
                rendered[app.name] = _rendered(app, context)
        return Inventory(one for objects in rendered.values() for one in objects or ())

    others, homes = read(signs.policies, *(signs.crds[group] for group in groups)), set[str]()
    if any(p.reads_namespaces for held in (own, others) for p in enforcing.policies(held)):
        homes = own.namespaces - {one.id.name for one in own.of_kind(kinds.NAMESPACE)}
        others = read(*(signs.namespaces.get(home, set()) for home in sorted(homes)))
    brought = {r.id for o in beside for r in o.new.objects if r.id not in o.old.objects}
    found = [r for r in _validators(others, wanted, own) if r.id not in brought]
    found += (
        r for r in others.of_kind(kinds.NAMESPACE) if r.id.name in homes and r.id not in brought
    )
    notes = (*loaded.not_checked, *_not_rendered(rendered))
    live = upgrade.cluster.live
    cluster = replace(upgrade.cluster, live=Inventory([*found, *live]) if found else live)
    return replace(loaded, upgrade=replace(upgrade, cluster=cluster), not_checked=notes)


def _not_rendered(rendered: dict[str, Inventory | None]) -> Iterator[NotChecked]:
    if unread := [code(name) for name, objects in rendered.items() if objects is None]:
        message = f"{listing(unread)} did not render, so its policies and CRDs were not used."
        yield NotChecked(Reason.OTHER_POLICIES, message)


def _validators(others: Inventory, wanted: set[kinds.Kind], own: Inventory) -> Iterator[Resource]:
    yield from (crd for kind, crd in others.crds.items() if kind in wanted)
    yield from others.of_kind(*filter(enforcing.is_policy, others.by_kind))
    for policy in enforcing.policies(others):
        for home in own.namespaces | {""} if policy.param_kind else ():
            yield from policy.params(home, others)


def _reading(
    files: frozenset[str], fleet: Fleet, side: Repositories
) -> list[DiscoveredApplication]:
    def find() -> list[DiscoveredApplication]:
        changed, found = Changed(files, side), []
        for member in fleet.members:
            with suppress(PlannerError):
                if any(map(changed.touches, inputs(member.application, side))):
                    found.append(member)
        return found

    return side.workspace.once(("readers", root_of(side), files), find) if files else []


def _rendered(application: Application, context: RenderContext) -> Inventory | None:
    key = ("objects", root_of(context.repositories), application.name, repr(application.body))
    plain = replace(context, installed_apis=())
    return context.workspace.once(key, partial(objects_in, application, plain, {}))
