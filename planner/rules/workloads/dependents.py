"""The rule on other Applications that rely on what an upgrade takes away."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from planner.analysis.analysis import Analysis
from planner.analysis.diff.removals import (
    Narrowed,
    harms,
    is_often_shared,
    narrowed_crds,
    removed_objects,
)
from planner.analysis.states import first_names
from planner.analysis.workloads.calls import called_services
from planner.common.groups import grouped
from planner.common.text import code
from planner.kube import crds, kinds
from planner.kube.inventory import Inventory
from planner.kube.resource import Resource, ResourceId
from planner.model.findings import Hazard
from planner.model.release import Neighbour, OtherApplications
from planner.rules.hazards import failure
from planner.rules.registry import rule
from planner.rules.workloads.references import dangling_reference
from planner.rules.workloads.selectors import selector_lost


class Breakage(NamedTuple):
    application: str
    user: ResourceId
    evidence: str
    is_certain: bool
    #: What the upgrade removes or changes, if that is one object.
    cause: ResourceId | None = None


@rule("breaks-other-application", rank=40)
def breaks_other_application(analysis: Analysis) -> Iterator[Hazard]:
    """Another Application of the repository relies on what a pull request takes away.

    That is a version of a CRD, a value that its schema or its rules allowed, a Namespace, or
    whatever `dangling-reference` and `selector-lost` know within one Application: an object, a
    key, a port, or the labels that a selector wants. The other Applications on that cluster are
    judged as they will be after the merge, changed or not. If none breaks, the plan says how many
    objects were checked.

    Fix: change the other Application first, and merge this once that has synced.
    """
    if (rest := analysis.cluster.rest) is None:
        return
    found = breakages(analysis, rest.rendered)
    for one in found:
        name = code(one.application)
        fix = f"Change {name} first, and merge this once that has synced."
        what, subjects = f"break in Application {name}", (str(one.cause),) if one.cause else ()
        yield failure(one.is_certain, one.user, what, one.evidence, fix, subjects=subjects)
    used = {one.cause for one in found}
    for key in _going(analysis, rest.rendered) if rest.total else ():
        is_usual = key.type in (kinds.CONFIG_MAP, kinds.SERVICE_ACCOUNT) and not rest.unread
        if key not in used and is_often_shared(key) and not is_usual:
            yield _unused(key, rest)


def breakages(analysis: Analysis, others: Mapping[str, Inventory]) -> list[Breakage]:
    found = [*_of_crds(analysis, others), *_of_what_goes(_going(analysis, others), others)]
    told = {one.user for one in found}
    return found + [one for one in _as_if_live(analysis, others) if one.user not in told]


def _of_crds(analysis: Analysis, others: Mapping[str, Inventory]) -> Iterator[Breakage]:
    for narrowed in narrowed_crds(analysis):
        for name, objects in others.items():
            for instance in objects.of_kind(crds.defined_kind(narrowed.old.body)):
                if why := _refusal(instance, narrowed, analysis.cluster.kube_minor):
                    yield Breakage(name, instance.id, *why, narrowed.old.id)


def _refusal(instance: Resource, narrowed: Narrowed, minor: int) -> tuple[str, bool] | None:
    crd = narrowed.old.id.shown
    if narrowed.new is None:
        return f"It is defined by {crd}, which this change removes.", True
    if instance.version in narrowed.unserved:
        return f"It uses version {code(instance.version)}, which {crd} will no longer serve.", True
    if found := harms(instance, narrowed.old, narrowed.new, minor):
        return f"Under the new schema of {crd}, {found[0].sentence}", not found[0].unless
    return None


def _going(analysis: Analysis, others: Mapping[str, Inventory]) -> dict[ResourceId, bool]:
    return {
        key: is_certain
        for key, is_certain in removed_objects(analysis).items()
        if not any(key in objects or key in objects.makers for objects in others.values())
    }


def _of_what_goes(
    going: dict[ResourceId, bool], others: Mapping[str, Inventory]
) -> Iterator[Breakage]:
    for name, objects in others.items() if going else ():
        uses = (one for one in _uses(going, objects) if one[0] in going)
        for (key, user), ((*_, verb, is_sure), *_) in grouped(uses, lambda one: one[:2]).items():
            evidence = f"It {verb} {key.shown}, which this change removes."
            yield Breakage(name, user, evidence, going[key] and is_sure, key)


def _uses(
    going: dict[ResourceId, bool], objects: Inventory
) -> Iterator[tuple[ResourceId, ResourceId, str, bool]]:
    """The target, its user, what that does with it, and whether it surely needs it."""
    for key in filter(going.__contains__, objects.referrers):
        # A claim that is bound outlives its class, but can be neither resized nor made again.
        is_class = key.type == kinds.STORAGE_CLASS
        for user, ref in objects.referrers[key]:
            if not ref.optional:
                yield key, user.id, ref.verb, ref.certain or is_class
    if any(key.type == kinds.SERVICE for key in going):
        for workload in objects.workloads:
            yield from (
                (key, workload.id, "calls", True) for key in called_services(workload, objects)
            )
    for home in filter(None, objects.by_namespace):
        key = ResourceId(*kinds.NAMESPACE, "", home)
        yield from ((key, one.id, "is in", True) for one in objects.by_namespace[home])


def _as_if_live(analysis: Analysis, others: Mapping[str, Inventory]) -> Iterator[Breakage]:
    """The rules that judge the cluster's objects judge these just the same."""
    own = (analysis.old, analysis.new)
    homes = {k: n for k, n in first_names(others.items()).items() if not any(k in o for o in own)}
    if not homes:
        return
    cluster = replace(
        analysis.cluster,
        live=Inventory([*analysis.live, *(others[name][key] for key, name in homes.items())]),
        neighbours=tuple(Neighbour(name, objects, objects) for name, objects in others.items()),
        rest=None,
    )
    wider = Analysis(replace(analysis.upgrade, cluster=cluster), analysis.renames)
    for known in (dangling_reference, selector_lost):
        for hazard in known.check(wider):
            key = hazard.resource
            if key in homes and key not in analysis.live and hazard.severity != "note":
                yield Breakage(homes[key], key, hazard.evidence, hazard.severity == "blocker")


def _unused(key: ResourceId, rest: OtherApplications) -> Hazard:
    if rest.unread:
        consequence, fix = "may be needed by another Application", "See that those do not use it."
        return Hazard("warning", key, consequence, rest.checked(), fix)
    fix = "Nothing to do, unless something outside this repository uses it."
    return Hazard("note", key, "will go, and no other Application needs it", rest.checked(), fix)
