"""The rule on other Applications that rely on what an upgrade takes away."""

from collections.abc import Iterator, Set

from planner.analysis.analysis import Analysis
from planner.analysis.diff.removals import (
    Narrowed,
    is_hurt,
    narrowed_crds,
    removed_keys,
    removed_objects,
)
from planner.analysis.workloads.calls import called_services
from planner.common.groups import grouped
from planner.common.text import code, listing
from planner.kube import crds, kinds
from planner.kube.resource import Resource, ResourceId
from planner.model.findings import Hazard
from planner.model.release import OtherApplications
from planner.rules.hazards import failure
from planner.rules.registry import rule

#: By Application and object: what it does with something, and whether it surely needs that.
_Users = dict[tuple[str, ResourceId], tuple[str, bool]]


@rule("breaks-other-application", rank=40)
def breaks_other_application(analysis: Analysis) -> Iterator[Hazard]:
    """Another Application of the repository relies on what a pull request takes away.

    That is a version of a CRD, a value that its schema allowed, an Issuer, a class, a Service, a
    ServiceAccount, or a Secret or ConfigMap or one of its keys. The other Applications on that
    cluster are judged as they will be after the merge, changed or not. If none breaks, the plan
    says how many objects were checked.

    Fix: change the other Application first, and merge this once that has synced.
    """
    if (rest := analysis.cluster.rest) is None:
        return
    narrowings, going = list(narrowed_crds(analysis)), removed_objects(analysis)
    instances = _instances(rest) if narrowings else {}
    for narrowed in narrowings:
        for name, instance in instances.get(crds.defined_kind(narrowed.old.body), ()):
            if message := _refusal(instance, narrowed, analysis.cluster.kube_minor):
                yield _hazard(instance.id, name, message, narrowed.old.id, True)
    for key, lost in removed_keys(analysis).items():
        yield from _users_of_keys(key, lost, rest)
    if going:
        yield from _of_what_goes(going, rest)


def _of_what_goes(going: dict[ResourceId, bool], rest: OtherApplications) -> Iterator[Hazard]:
    supplied = {resource.id for objects in rest.rendered.values() for resource in objects}
    supplied |= {secret for objects in rest.rendered.values() for secret in objects.makers}
    going = {key: is_certain for key, is_certain in going.items() if key not in supplied}
    users = _users(going.keys(), rest)
    for key, is_certain in going.items():
        for (name, user), (verb, is_sure) in users[key].items():
            message = f"{verb} {key.shown}, which this change removes"
            yield _hazard(user, name, message, key, is_certain and is_sure)
        is_usual = key.type in (kinds.CONFIG_MAP, kinds.SERVICE_ACCOUNT) and not rest.unread
        if not users[key] and rest.total and not is_usual:
            yield _unused(key, rest)


def _users_of_keys(key: ResourceId, lost: set[str], rest: OtherApplications) -> Iterator[Hazard]:
    for name, objects in rest.rendered.items():
        for user, ref in objects.referrers.get(key, ()) if key not in objects else ():
            if not ref.optional and (missing := sorted(lost.intersection(ref.keys))):
                what = f"key {listing(map(code, missing))} of {key.shown}"
                yield _hazard(
                    user.id, name, f"{ref.verb} {what}, which this change removes", key, ref.certain
                )


def _instances(rest: OtherApplications) -> dict[kinds.Kind, list[tuple[str, Resource]]]:
    """Each object with the name of its Application."""
    found = ((name, resource) for name, objects in rest.rendered.items() for resource in objects)
    return grouped(found, lambda pair: pair[1].type)


def _refusal(instance: Resource, narrowed: Narrowed, minor: int) -> str:
    crd = narrowed.old.id.shown
    if narrowed.new is None:
        return f"is defined by {crd}, which this change removes"
    if instance.version in narrowed.unserved:
        return f"uses version {code(instance.version)}, which {crd} will no longer serve"
    if is_hurt(instance, narrowed.old, narrowed.new, minor):
        return f"has a value that the new schema of {crd} refuses or drops"
    return ""


def _unused(key: ResourceId, rest: OtherApplications) -> Hazard:
    if rest.unread:
        consequence, fix = "may be needed by another Application", "See that those do not use it."
        return Hazard("warning", key, consequence, rest.checked(), fix)
    fix = "Nothing to do, unless something outside this repository uses it."
    return Hazard("note", key, "will go, and no other Application needs it", rest.checked(), fix)


def _users(keys: Set[ResourceId], rest: OtherApplications) -> dict[ResourceId, _Users]:
    found: dict[ResourceId, _Users] = {key: {} for key in keys}
    has_service = any(key.type == kinds.SERVICE for key in keys)
    for name, objects in rest.rendered.items():
        for key in filter(found.__contains__, objects.referrers):
            # A claim that is bound outlives its class, but can be neither resized nor made again.
            is_class = key.type == kinds.STORAGE_CLASS
            for user, ref in objects.referrers[key]:
                if not ref.optional:
                    found[key][name, user.id] = (ref.verb, ref.certain or is_class)
        for workload in objects.workloads if has_service else ():
            for service in called_services(workload, objects):
                if service in found:
                    found[service][name, workload.id] = ("calls", True)
    return found


def _hazard(
    user: ResourceId, name: str, message: str, cause: ResourceId, is_certain: bool
) -> Hazard:
    what = f"break in Application {code(name)}"
    fix = f"Change {code(name)} first, and merge this once that has synced."
    return failure(is_certain, user, what, f"It {message}.", fix, subjects=(str(cause),))
