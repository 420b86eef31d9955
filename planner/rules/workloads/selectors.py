"""The rule on label selectors that stop matching."""

from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.analysis.diff.lost_selections import losses
from planner.argocd.policy import SyncPolicy
from planner.common.text import code, listing
from planner.kube import kinds, selections
from planner.kube.inventory import Inventory
from planner.kube.resource import Resource
from planner.kube.selections import SELECTIONS, Selection
from planner.kube.selectors import described, implies, keys_of, selects
from planner.model.findings import Hazard
from planner.rules.registry import rule
from planner.yamlio.fields import get


@rule("selector-lost", rank=205)
def selector_lost(analysis: Analysis) -> Iterator[Hazard]:
    """A selector stops matching objects that it matches today.

    It is the selector of a Service, a PodDisruptionBudget, a NetworkPolicy, a ServiceMonitor or a
    PodMonitor, or one by which a Prometheus, ThanosRuler or Alertmanager finds monitors and rules.
    Either side may change, and either may be a live object. Nothing fails: the traffic, metrics or
    protection just stop. What another object of the same kind takes over is not lost. A narrower
    selector of a Prometheus is a warning until `--context` shows that it loses nothing.

    If Argo CD tracks by label, it writes the Application's name into that label of each object.
    A selector that wants the chart's value there then matches nothing.

    Fix: give the objects the labels that the selector wants, or keep the old selector.
    """
    yield from _overwritten_labels(analysis)
    if not analysis.old:
        return
    for kind, listed in SELECTIONS.items():
        for by in listed:
            lost = losses(kind, by, analysis)
            for new in analysis.after.of_kind(kind):
                if new.id in lost:
                    yield _loses(new, by, lost[new.id].targets, analysis)
                elif by.kind[0] == selections.MONITORING:
                    yield from _narrowed(new, by, analysis)


def _missed_by_tracking(objects: Inventory, policy: SyncPolicy) -> dict[Resource, list[Resource]]:
    """By the owner of a selector. Argo CD does not write into a pod template."""
    if not policy.application or not policy.writes_label:
        return {}
    mark = {policy.instance_label: policy.application}
    found = {
        owner: [
            target
            for by in listed
            if by.kind != kinds.POD
            for target in selections.selected(owner, objects, by)
            if not selects(by.selector(owner), target.labels | mark)
        ]
        for kind, listed in SELECTIONS.items()
        for owner in objects.of_kind(kind)
    }
    return {owner: targets for owner, targets in found.items() if targets}


def _overwritten_labels(analysis: Analysis) -> Iterator[Hazard]:
    policy = analysis.policy
    had = {old.id for old in _missed_by_tracking(analysis.old, analysis.upgrade.old.policy)}
    for owner, targets in _missed_by_tracking(analysis.desired, policy).items():
        yield Hazard(
            "warning",
            owner.id,
            "will select nothing by a label that Argo CD overwrites",
            f"Argo CD sets {code(f'{policy.instance_label}: {policy.application}')} on "
            f"{listing((one.id.shown for one in targets), 3)}, and the selector wants another.",
            "Name the Helm release after the Application, or track by annotation.",
            subjects=(policy.instance_label,),
            new=owner.id not in had,
        )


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
    old = analysis.old_object(new.id)
    if old is None or by.selector(old) is None or by.kind in analysis.cluster.complete:
        return
    for field in (by.field, by.namespaces):
        was, now = get(old.spec, field), get(new.spec, field)
        if was is not None and (now is None or not implies(was, now)):
            before, after = (code(s) if s else "everything" for s in map(described, (was, now)))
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
