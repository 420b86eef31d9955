"""Which of a cluster's objects can matter to an upgrade."""

from collections.abc import Iterator
from typing import NamedTuple

from planner.common.groups import grouped
from planner.kube import crds, kinds, pods, selections, volumes
from planner.kube.inventory import Inventory
from planner.kube.kinds import Kind, is_namespaced
from planner.kube.policies import enforcing
from planner.kube.references import MAKERS, SHAPES
from planner.kube.resource import Resource, ResourceId
from planner.kube.selections import SELECTIONS
from planner.yamlio.fields import get, select, string

_ALWAYS = (kinds.STORAGE_CLASS, kinds.NAMESPACE)
_OWNED_MOSTLY = (("apps", "ReplicaSet"), kinds.POD)
_PODS = {"Pod", "pods"}
_AROUND_PODS = (kinds.BUDGET, kinds.LIMIT_RANGE, kinds.NETWORK_POLICY, kinds.QUOTA)


class Query(NamedTuple):
    kind: Kind
    #: Empty for all namespaces.
    namespace: str = ""
    names: tuple[str, ...] = ()


def queries_for(
    old: Inventory, new: Inventory, instances: list[Kind], scopes: dict[Kind, bool]
) -> list[Query]:
    everywhere = {*_ALWAYS, *instances, *_watchers(old, new), *_judges(scopes)}
    if any(map(_needs_a_certain_node, new.workloads)):
        everywhere |= {kinds.NODE, kinds.CSI_DRIVER}
    queries = [*map(Query, sorted(everywhere)), *_referrers(old, new, scopes, everywhere)]
    with_pods = sorted({workload.id.namespace for workload in new.workloads})
    queries += [Query(kind, namespace) for kind in _AROUND_PODS for namespace in with_pods]
    for kind, crd in old.crds.items():
        if crd.id not in new or crds.versions(new[crd.id]) != crds.versions(crd):
            queries.append(Query(kind))
    queries += _by_name([*(r.id for r in (*old, *new)), *new.referrers], queries)
    for kind in sorted(new.by_kind.keys() & scopes.keys() - new.crds.keys()):
        if kind[0] not in kinds.BUILTIN_GROUPS:
            queries.append(Query(kinds.CRD, "", (f"{kinds.plural(kind)}.{kind[0]}",)))
    return queries


def _referrers(
    old: Inventory, new: Inventory, scopes: dict[Kind, bool], read: set[Kind]
) -> Iterator[Query]:
    namespaces = sorted({resource.id.namespace for resource in (*old, *new)} - {""})
    removed = (resource.id for resource in old if resource.id not in new)
    # A class or a role is named from any namespace; most other things, only from their own.
    anywhere = any(not k.namespace and k.type not in (kinds.CRD, *kinds.BINDINGS) for k in removed)
    referrers = {*SHAPES, *MAKERS, *pods.WORKLOAD_KINDS, kinds.SERVICE} - {kinds.CRD}
    for kind in sorted(referrers & scopes.keys() - read):
        wide = not scopes[kind] or (anywhere and kind not in _OWNED_MOSTLY)
        yield from (Query(kind, namespace) for namespace in ([""] if wide else namespaces))


def _by_name(keys: list[ResourceId], queries: list[Query]) -> list[Query]:
    listed = {(query.kind, query.namespace) for query in queries}
    left = (key for key in keys if listed.isdisjoint([(key.type, ""), (key.type, key.namespace)]))
    named = grouped(sorted({k for k in left if "/" not in k.name}), lambda k: (k.type, k.namespace))
    return [Query(*place, tuple(key.name for key in own)) for place, own in named.items()]


def _needs_a_certain_node(workload: Resource) -> bool:
    has_claim = any(store.source == volumes.CLAIM for store in volumes.stores(workload).values())
    keeps_apart = get(pods.pod_spec(workload), "affinity", "podAntiAffinity")
    return bool(has_claim or keeps_apart or pods.host_ports(workload))


def _watchers(old: Inventory, new: Inventory) -> Iterator[Kind]:
    """Monitoring selects across namespaces: what selects the rendered objects, and the reverse."""
    rendered = {*old.by_kind, *new.by_kind, *([kinds.POD] if old.workloads else [])}
    for owner, listed in SELECTIONS.items():
        for by in listed if owner[0] == selections.MONITORING else ():
            if by.kind in rendered:
                yield owner
            if owner in rendered and by.kind[0] == selections.MONITORING:
                yield by.kind


def _judges(scopes: dict[Kind, bool]) -> Iterator[Kind]:
    yield from filter(enforcing.is_policy, scopes)
    yield from kinds.WEBHOOK_CONFIGURATIONS


def queries_of_policies(
    old: Inventory, new: Inventory, live: Inventory, plurals: dict[Kind, str]
) -> Iterator[Query]:
    """The parameters of each policy, and the kinds that a new or changed one is about."""
    for policy in enforcing.policies(Inventory([*live, *new])):
        if (kind := policy.param_kind) and kind != kinds.SECRET:
            homes = {string(policy.param_ref, "namespace")} - {""} or new.namespaces
            names = tuple(filter(None, [string(policy.param_ref, "name")]))
            yield from (Query(kind, h, names) for h in (homes if is_namespaced(kind) else [""]))
        if any(p.id in new and (p.id not in old or old[p.id].spec != p.spec) for p in policy.parts):
            named = {name for part in policy.parts for name in _kinds_named(part)}
            yield from (
                Query(kind)
                for kind, plural in plurals.items()
                if kind not in (kinds.SECRET, *_OWNED_MOSTLY)
                and (named & {kind[1], plural} or (kind in pods.WORKLOAD_KINDS and named & _PODS))
            )


def _kinds_named(policy: Resource) -> Iterator[str]:
    """By their plurals or, in a rule of Kyverno's, by their names."""
    places = ("matchConstraints.resourceRules[].resources[]", "rules[].match.*[].resources.kinds[]")
    return (str(name).rpartition("/")[2] for at in places for _, name in select(policy.spec, at))
