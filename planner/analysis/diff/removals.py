"""What an upgrade takes away that other Applications may rely on."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from planner.analysis.crds.schema_changes import Tightening, tightenings
from planner.analysis.states import States
from planner.argocd.prune import Removal
from planner.kube import crds, kinds, pods, secrets
from planner.kube.containers import ports_of
from planner.kube.references import TARGET_KINDS, takes_its_secret_along
from planner.kube.resource import Resource, ResourceId
from planner.kube.selections import SELECTIONS
from planner.kube.server import custom
from planner.kube.server.refusal import Refusal
from planner.kube.server.schemas import CEL_RULES
from planner.kube.services import entry_for
from planner.yamlio.fields import Body, dotted, mapping, mappings, select, string

_SHARED = ("Issuer", "Class", "SecretStore", "Gateway")
#: Every kind that a reference can name, and the Namespace that an object is in.
_NAMED = {*TARGET_KINDS, *pods.WORKLOAD_KINDS, (kinds.RBAC, "ClusterRole"), kinds.NAMESPACE}
_SELECTED = sorted({by.kind for listed in SELECTIONS.values() for by in listed} - {kinds.POD})
_OF_A_RELEASE = re.compile(r"(?i)(.*/)?(chart|version|revision)|.*(checksum|hash).*")
#: Kustomize gives such a Secret a new name whenever its content changes.
_GENERATED = re.compile(r".*-[245-9bcdfghkmt]{10}")


class Narrowed(NamedTuple):
    old: Resource
    #: None if it is pruned.
    new: Resource | None
    #: The versions that it no longer serves.
    unserved: list[str]
    tightened: list[Tightening]


def tightened(old: Resource, new: Resource) -> list[Tightening]:
    had = crds.versions(old)
    found = (
        tightening
        for name, version in crds.versions(new).items()
        if version.served and name in had and had[name].served and version.schema
        for tightening in tightenings(had[name].schema, version.schema)
    )
    return list(dict.fromkeys(found))


def narrowed_crds(states: States) -> Iterator[Narrowed]:
    for old in states.old.of_kind(kinds.CRD):
        new = states.desired.get(old.id)
        if old.id in states.pruned and not states.new_owner(old.id):
            yield Narrowed(old, None, list(crds.served(old)), [])
        elif new and new.body != old.body:
            unserved = [version for version in crds.served(old) if version not in crds.served(new)]
            if (found := tightened(old, new)) or unserved or has_other_checks(old, new):
                yield Narrowed(old, new, unserved, found)


def has_other_checks(old: Resource, new: Resource) -> bool:
    """What another pattern, rule or default does shows for sure only on real objects."""
    had, has = (crds.versions(crd) for crd in (old, new))
    both = [(had[name].schema, has[name].schema) for name in had.keys() & has.keys()]
    return any(_differ_in_checks(was, now) for was, now in both)


def _differ_in_checks(old: Body, new: Body) -> bool:
    if old == new or not old or not new:
        return False
    rules = ({string(rule, "rule") for rule in mappings(side, CEL_RULES)} for side in (new, old))
    if set.difference(*rules) or new.get("pattern") not in (None, old.get("pattern")):
        return True
    fields = [("properties", key) for key in mapping(old, "properties") if key != "status"]
    return old.get("default") not in (None, new.get("default")) or any(
        _differ_in_checks(mapping(old, *at), mapping(new, *at))
        for at in (*fields, ("items",), ("additionalProperties",))
    )


def removed_objects(states: States) -> dict[ResourceId, bool]:
    """What goes and others could use, such as a Secret or a class, and whether that is certain."""
    found = {
        key: removal is Removal.PRUNED
        for key, removal in states.pruned.items()
        if is_often_shared(key) or key.type in _NAMED
    }
    for secret, maker in states.old.makers.items():
        if removal := states.pruned.get(maker.id):
            found[secret] = removal is Removal.PRUNED and takes_its_secret_along(maker)
    return {
        key: is_certain
        for key, is_certain in found.items()
        if key not in states.desired
        and key not in states.desired.makers
        and not states.new_owner(key)
        and not (key.type in kinds.DATA and _GENERATED.fullmatch(key.name))
    }


def is_often_shared(key: ResourceId) -> bool:
    """A chart from elsewhere may use it without a word in the user's files."""
    return key.type in (*kinds.DATA, kinds.SERVICE, kinds.SERVICE_ACCOUNT) or key.kind.endswith(
        _SHARED
    )


def removed_keys(states: States) -> Iterator[ResourceId]:
    """The Secrets and ConfigMaps that stay, and lose a key."""
    for old in states.old.of_kind(*kinds.DATA):
        new = states.desired.get(old.id)
        if new and secrets.entries(old).keys() - secrets.entries(new).keys():
            yield old.id


def removed_ports(states: States) -> Iterator[ResourceId]:
    """The Services that stay, and lose a port's number or name."""
    for old in states.old.of_kind(kinds.SERVICE):
        had = (value for at in ("port", "name") for _, value in select(old.spec, f"ports[].{at}"))
        if (new := states.desired.get(old.id)) and not all(entry_for(new, port) for port in had):
            yield old.id


def removed_labels(states: States) -> Iterator[tuple[ResourceId, str, str]]:
    """Those by which something could select an object or its pods, and that go or change.

    A port of its pods, which a Service or a monitor names beside the selector, counts as one.
    """
    for old in states.old.of_kind(*pods.WORKLOAD_KINDS, *_SELECTED):
        had, has = (
            (pods.pod_labels(side) if pods.is_workload(side) else side.labels) if side else {}
            for side in (old, states.desired.get(old.id))
        )
        for key, value in had.items() if not pods.runs_once(old) else ():
            if has.get(key) != value and not _OF_A_RELEASE.fullmatch(key):
                yield old.id, key, str(value)
        if pods.keeps_running(old) and (new := states.desired.get(old.id)):
            was, now = (
                {*map(str, (*(p.number for p in own), *own.values()))}
                for own in map(ports_of, (old, new))
            )
            yield from ((old.id, "port", port) for port in sorted(was - now - {""}))


def harms(instance: Resource, old: Resource, new: Resource, minor: int) -> list[Refusal]:
    """What the new CRD refuses or trims in an object that the old one left alone, surest first."""
    was, now = (
        [
            *custom.violations(instance, crd, None, minor),
            *(
                Refusal(dotted(at, instance.body), "is no longer in the schema, and is dropped")
                for at in custom.unknown_fields(instance, crd)
            ),
        ]
        for crd in (old, new)
    )
    known = {one.field for one in was if not one.unless}
    fresh = (one for one in now if one not in was and one.field not in known)
    return sorted(fresh, key=lambda one: bool(one.unless))
