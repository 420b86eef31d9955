"""What each selector matches today, and no longer after the sync."""

from collections.abc import Hashable
from typing import NamedTuple

from planner.analysis.analysis import Analysis
from planner.common.groups import grouped
from planner.kube import kinds, selections, services
from planner.kube.containers import ports_of
from planner.kube.resource import Resource, ResourceId
from planner.kube.selections import Selection
from planner.yamlio.fields import mappings, select


class Loss(NamedTuple):
    #: They are still there, and no other object of the owner's kind takes them over.
    targets: list[Resource]
    #: They are all that the selector gets anything out of today.
    is_total: bool


def losses(kind: kinds.Kind, by: Selection, analysis: Analysis) -> dict[ResourceId, Loss]:
    """By the object that has the selector."""

    def likeness(new: Resource) -> Hashable:
        old = analysis.old_object(new.id)
        return _reach(old, by) if old else None, _reach(new, by), analysis.is_left_over(new.id)

    # One owner stands for all that select the same, before and after.
    alike = {group[0]: group for group in grouped(analysis.after.of_kind(kind), likeness).values()}
    served = {new: _served_today(new, by, analysis) for new in alike}
    lost = {new: _lost(new, served[new], by, analysis) for new in alike if served[new]}
    if not any(lost.values()):
        return {}
    taken_over, found = _newly_selected(list(alike), by, analysis), {}
    for new, targets in lost.items():
        if left := [target for target in targets if target.id not in taken_over]:
            for owner in alike[new]:
                found[owner.id] = Loss(left, len(left) == len(served[new]))
    return found


def _reach(owner: Resource, by: Selection) -> Hashable:
    fields = (by.field, by.namespaces, "ports", "endpoints", "podMetricsEndpoints")
    return owner.type, owner.id.namespace, repr([owner.spec.get(field) for field in fields])


def _served_today(new: Resource, by: Selection, analysis: Analysis) -> list[Resource]:
    old = analysis.old_object(new.id)
    if old is None or analysis.is_left_over(new.id):
        return []
    if new.type == kinds.SERVICE and by.selector(new) is None:
        return []
    return [one for one in selections.selected(old, analysis.before, by) if _is_served(old, one)]


def _lost(new: Resource, had: list[Resource], by: Selection, analysis: Analysis) -> list[Resource]:
    has = {one.id for one in selections.selected(new, analysis.after, by)}
    successors = (analysis.new_object(one.id) for one in had)
    return [one for one in successors if one and one.id not in has]


def _is_served(owner: Resource, target: Resource) -> bool:
    """A selector that also caught something without the port got nothing out of it."""
    if owner.type == kinds.SERVICE:
        ports = [services.target(entry, target) for entry in mappings(owner.spec, "ports")]
        declared = ports_of(target)
        return not ports or any(port and (port in declared or not declared) for port in ports)
    if owner.type == selections.SERVICE_MONITOR:
        names = [name for _, name in select(owner.spec, "endpoints[].port")]
        return not names or any(services.entry_for(target, name) for name in names)
    if owner.type == selections.POD_MONITOR:
        names = [name for _, name in select(owner.spec, "podMetricsEndpoints[].port")]
        return not names or any(name in names for name in ports_of(target).values())
    return True


def _newly_selected(owners: list[Resource], by: Selection, analysis: Analysis) -> set[ResourceId]:
    """A Service is not taken over in this way: its clients know only its own name."""
    found: set[ResourceId] = set()
    for new in (owner for owner in owners if owner.type != kinds.SERVICE):
        old = analysis.old_object(new.id)
        had = selections.selected(old, analysis.before, by) if old else []
        successors = {now.id for one in had if (now := analysis.new_object(one.id))}
        found |= {one.id for one in selections.selected(new, analysis.after, by)} - successors
    return found
