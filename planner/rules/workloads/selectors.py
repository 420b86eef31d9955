"""The rule on label selectors that stop matching."""

from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.kube import kinds, selections, services
from planner.kube.containers import ports_of
from planner.kube.resource import Resource, ResourceId
from planner.kube.selections import SELECTIONS, Selection
from planner.kube.selectors import described, implies, keys_of, selects
from planner.model.findings import Hazard
from planner.rules.registry import rule
from planner.text import code, listing
from planner.yamlio.fields import get, mappings, select


@rule("selector-lost", rank=205)
def selector_lost(analysis: Analysis) -> Iterator[Hazard]:
    """A selector stops matching objects that it matches today.

    It is the selector of a Service, a PodDisruptionBudget, a NetworkPolicy, a ServiceMonitor or a
    PodMonitor, or one by which a Prometheus, ThanosRuler or Alertmanager finds monitors and rules.
    Either side may change, and either may be a live object. Nothing fails: the traffic, metrics or
    protection just stop. What another object of the same kind takes over is not lost. A narrower
    selector of a Prometheus is a warning until `--context` shows that it loses nothing.

    Fix: give the objects the labels that the selector wants, or keep the old selector.
    """
    if not analysis.old:
        return
    for kind, listed in SELECTIONS.items():
        for by in listed:
            owners = analysis.after.of_kind(kind)
            lost = {new: gone for new in owners if (gone := _lost(new, by, analysis))}
            taken_over = _newly_selected(owners, by, analysis) if lost else set()
            for new in owners:
                left = [one for one in lost.get(new, ()) if one.id not in taken_over]
                if left:
                    yield _loses(new, by, left, analysis)
                elif by.kind[0] == selections.MONITORING:
                    yield from _narrowed(new, by, analysis)


def _lost(new: Resource, by: Selection, analysis: Analysis) -> list[Resource]:
    """What it selects today, and not afterwards though it is still there."""
    old = analysis.forerunner(new.id)
    if old is None or (new.id in analysis.old and new.id not in analysis.desired):
        return []
    if new.type == kinds.SERVICE and by.selector(new) is None:
        return []
    had = [one for one in selections.selected(old, analysis.before, by) if _is_served(old, one)]
    has = {one.id for one in selections.selected(new, analysis.after, by)} if had else set()
    heirs = (analysis.heir(one.id) for one in had)
    return [heir for heir in heirs if heir and heir.id not in has]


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
        old = analysis.forerunner(new.id)
        had = selections.selected(old, analysis.before, by) if old else []
        heirs = {heir.id for one in had if (heir := analysis.heir(one.id))}
        found |= {one.id for one in selections.selected(new, analysis.after, by)} - heirs
    return found


def _loses(new: Resource, by: Selection, lost: list[Resource], analysis: Analysis) -> Hazard:
    selector, labels = by.selector(new), by.labels(lost[0])
    if selector is None:
        why = f"Its `{by.field}` is gone, and so selects nothing."
    elif selects(selector, labels):
        why = f"Its `{by.namespaces}` leaves out the namespace {code(lost[0].id.namespace)}."
    else:
        own = {key: labels[key] for key in sorted(keys_of(selector)) if key in labels}
        has = code(described({"matchLabels": own})) if own else "none of these labels"
        why = f"Its `{by.field}` is {code(described(selector))}, and {lost[0].id.shown} has {has}."
    return Hazard(
        "warning",
        new.id,
        "will stop selecting what is selected today",
        f"It no longer {by.verb} {listing((one.id.shown for one in lost), 3)}. {why}",
        "Give them the labels that it wants, or keep the old selector.",
        subjects=(f"spec.{by.field}",),
    )


def _narrowed(new: Resource, by: Selection, analysis: Analysis) -> Iterator[Hazard]:
    """Other teams' monitors and rules are rarely among the files."""
    old = analysis.forerunner(new.id)
    if old is None or by.selector(old) is None or by.kind in analysis.cluster.complete:
        return
    for field in (by.field, by.namespaces):
        was, now = get(old.spec, field), get(new.spec, field)
        if was is not None and (now is None or not implies(was, now)):
            before, after = (
                code(described(s)) if described(s) else "everything" for s in (was, now)
            )
            yield Hazard(
                "warning",
                new.id,
                "may stop selecting what is selected today",
                f"`{field}` goes from {before} to {'nothing' if now is None else after}, "
                f"and the cluster's {by.kind[1]} objects were not seen.",
                "See that they still match; `--context` reads them.",
                subjects=(f"spec.{by.field}",),
            )
            return
