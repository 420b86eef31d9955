"""What an upgrade takes away that other Applications may rely on."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from planner.analysis.crds.schema_changes import Tightening, tightenings
from planner.analysis.states import States
from planner.argocd.prune import Removal
from planner.kube import crds, kinds, secrets
from planner.kube.references import takes_its_secret_along
from planner.kube.resource import Resource, ResourceId
from planner.kube.server import custom
from planner.yamlio.fields import leaves

_SHARED = ("Issuer", "Class", "SecretStore", "Gateway")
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
            # Whether one pattern is narrower than another shows for sure only on real objects.
            if (found := tightened(old, new)) or unserved or _has_other_pattern(old, new):
                yield Narrowed(old, new, unserved, found)


def _has_other_pattern(old: Resource, new: Resource) -> bool:
    was, now = (
        {at: v for at, v in leaves(crd.spec) if at[-1:] == ("pattern",)} for crd in (old, new)
    )
    return any(was.get(at, pattern) != pattern for at, pattern in now.items())


def removed_objects(states: States) -> dict[ResourceId, bool]:
    """What goes and others could use, such as a Secret or a class, and whether that is certain."""
    found = {
        key: removal is Removal.PRUNED
        for key, removal in states.pruned.items()
        if key.type in (*kinds.DATA, kinds.SERVICE, kinds.SERVICE_ACCOUNT)
        or key.kind.endswith(_SHARED)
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


def removed_keys(states: States) -> dict[ResourceId, set[str]]:
    """Of the Secrets and ConfigMaps that stay."""
    both = ((old, states.desired.get(old.id)) for old in states.old.of_kind(*kinds.DATA))
    lost = {
        old.id: set(secrets.entries(old)) - set(secrets.entries(new)) for old, new in both if new
    }
    return {key: names for key, names in lost.items() if names}


def is_hurt(instance: Resource, old: Resource, new: Resource, minor: int) -> bool:
    """Whether the new CRD refuses or trims an object that the old one left alone."""
    was, now = (
        {*custom.unknown_fields(instance, crd), *custom.violations(instance, crd, None, minor)}
        for crd in (old, new)
    )
    return bool(now - was)
