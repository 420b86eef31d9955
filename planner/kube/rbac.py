"""What each workload may do. It shows who reconciles a kind, injects a CA or fills a Secret."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from planner.common.groups import grouped
from planner.kube import kinds, pods
from planner.kube.inventory import Inventory
from planner.kube.references import references
from planner.kube.resource import Resource, ResourceId, per_resource
from planner.yamlio.fields import Body, mappings, strings

READ = frozenset({"get", "list", "watch"})
WRITE = frozenset({"update", "patch"})
CREATE = frozenset({"create"})


class Grant(NamedTuple):
    #: Empty for the whole cluster.
    namespace: str
    verbs: frozenset[str]
    groups: tuple[str, ...]
    resources: tuple[str, ...]
    names: tuple[str, ...]

    def allows(self, group: str, resource: str, verb: str, namespace: str, name: str) -> bool:
        """An empty namespace or name asks for all of them."""
        any_parent = f"*/{resource.partition('/')[2]}"
        return (
            (verb in self.verbs or "*" in self.verbs)
            and (group in self.groups or "*" in self.groups)
            and any(written in (resource, "*", any_parent) for written in self.resources)
            and self.namespace in ("", namespace)
            and (not self.names or name in self.names)
        )


class Grants:
    """Some grants, to be looked up by what they are about."""

    def __init__(self, grants: list[Grant]) -> None:
        self.all = grants
        self._by_group: dict[str, list[int]] = defaultdict(list)
        self._by_resource: dict[str, list[int]] = defaultdict(list)
        for place, grant in enumerate(grants):
            for group in grant.groups:
                self._by_group[group].append(place)
            for resource in grant.resources:
                self._by_resource[resource].append(place)

    def places(self, group: str, resource: str) -> set[int]:
        """In `all`, of at least those that are about the resource."""
        spellings = (resource, "*", f"*/{resource.partition('/')[2]}")
        by_group = [self._by_group.get(written, []) for written in (group, "*")]
        by_resource = [self._by_resource.get(written, []) for written in spellings]
        fewer = min(by_group, by_resource, key=lambda lists: sum(map(len, lists)))
        return {place for places in fewer for place in places}

    def about(self, group: str, resource: str) -> list[Grant]:
        return [self.all[place] for place in self.places(group, resource)]


class Access(NamedTuple):
    workload: Resource
    #: The rule spells out the API group, where a wildcard would say little about intent.
    explicit: bool


#: A namespace, empty for the whole cluster, and an object's name, None for all.
Scope = tuple[str, str | None]


class AuthorizedWorkloads:
    """The workloads that have some right on one resource, by where they have it."""

    def __init__(self, group: str, granted: Iterable[tuple[Resource, Grant]]) -> None:
        self._explicit: dict[Scope, dict[Resource, bool]] = defaultdict(dict)
        self._ranks: dict[Resource, int] = {}
        self._found: dict[Scope, list[Access]] = {}
        for workload, grant in granted:
            self._ranks.setdefault(workload, len(self._ranks))
            for name in grant.names or (None,):
                held = self._explicit[grant.namespace, name]
                held[workload] = held.get(workload, False) or group in grant.groups

    @property
    def workloads(self) -> list[Resource]:
        return list(self._ranks)

    def scope(self, namespace: str, name: str) -> Scope:
        """It is the same for all objects that no rule tells apart."""
        if ("", name) in self._explicit or (namespace, name) in self._explicit:
            return namespace, name
        return namespace if (namespace, None) in self._explicit else "", None

    def at(self, namespace: str, name: str) -> list[Access]:
        scope = self.scope(namespace, name)
        if scope not in self._found:
            held = self._held(namespace, None) + self._held(namespace, name)
            workloads = sorted({w for part in held for w in part}, key=self._ranks.__getitem__)
            self._found[scope] = [Access(w, any(part.get(w) for part in held)) for w in workloads]
        return self._found[scope]

    def reach(self, target: ResourceId) -> bool:
        """Whether any of them has the right on this object."""
        return any(self._held(target.namespace, None) + self._held(target.namespace, target.name))

    def among(self, candidates: Iterable[Resource], target: ResourceId) -> list[Resource]:
        """The candidates that have the right on an object, and whoever has it by its name."""
        general = self._held(target.namespace, None)
        found = {w for w in candidates if any(w in part for part in general)}
        found.update(*self._held(target.namespace, target.name))
        return sorted(found, key=self._ranks.__getitem__)

    def _held(self, namespace: str, name: str | None) -> list[dict[Resource, bool]]:
        return [self._explicit.get((place, name), {}) for place in ("", namespace)]


class Permissions:
    def __init__(self, objects: Inventory) -> None:
        self.objects = objects
        self.bindings: dict[ResourceId, list[Resource]] = defaultdict(list)
        for binding in objects.of_kind(*kinds.BINDINGS):
            for account in accounts_of(binding):
                self.bindings[account].append(binding)
        self._of_role: dict[tuple[ResourceId | None, str], list[Grant]] = {}
        self._authorized: dict[tuple[frozenset[str], str, str], AuthorizedWorkloads] = {}

    def grants(self, account: ResourceId) -> list[Grant]:
        bindings = self.bindings.get(account, ())
        return [grant for binding in bindings for grant in self.grants_of(binding)]

    def grants_of(self, binding: Resource) -> list[Grant]:
        role, namespace = role_of(binding), binding.id.namespace
        if (role, namespace) not in self._of_role:
            self._of_role[role, namespace] = [_grant(namespace, r) for r in self._rules(role)]
        return self._of_role[role, namespace]

    def who_can(
        self, verbs: frozenset[str], group: str, resource: str, namespace: str = ""
    ) -> list[Access]:
        """The workloads that hold at least one of the verbs."""
        return self._allowed_to(verbs, group, resource).at(namespace, "")

    def authorized(self, kind: kinds.Kind, verbs: frozenset[str] = WRITE) -> AuthorizedWorkloads:
        return self._allowed_to(verbs, kind[0], self.objects.plural(kind))

    def has_writer(self, target: ResourceId) -> bool:
        return self.authorized(target.type).reach(target)

    def _allowed_to(self, verbs: frozenset[str], group: str, resource: str) -> AuthorizedWorkloads:
        if (verbs, group, resource) not in self._authorized:
            grants, users = self._in_use
            granted = []
            for place in grants.places(group, resource):
                grant = grants.all[place]
                if (
                    (group in grant.groups or "*" in grant.groups)
                    and (resource in grant.resources or "*" in grant.resources)
                    and (grant.verbs & verbs or "*" in grant.verbs)
                ):
                    granted += [(rank, grant) for rank in users[place]]
            granted.sort(key=lambda pair: pair[0])
            pairs = ((self.objects.workloads[rank], grant) for rank, grant in granted)
            self._authorized[verbs, group, resource] = AuthorizedWorkloads(group, pairs)
        return self._authorized[verbs, group, resource]

    @cached_property
    def _in_use(self) -> tuple[Grants, list[list[int]]]:
        """The grants that workloads have, and for each the places of those among the workloads."""
        workloads = self.objects.workloads
        by_account = grouped(range(len(workloads)), lambda rank: pods.account(workloads[rank]))
        grants: list[Grant] = []
        users: list[list[int]] = []
        for account, ranks in by_account.items():
            own = self.grants(account)
            grants += own
            users += [ranks] * len(own)
        return Grants(grants), users

    def _rules(self, role_id: ResourceId | None) -> list[Body]:
        role = self.objects.get(role_id) if role_id else None
        if role is None:
            everything = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}
            return [everything] if role_id and role_id.name == "cluster-admin" else []
        parts = [role]
        for selector in mappings(role.body, "aggregationRule", "clusterRoleSelectors"):
            parts += self.objects.labelled(role.type, None, selector)
        return [rule for part in parts for rule in mappings(part.body, "rules")]


@per_resource
def role_of(binding: Resource) -> ResourceId | None:
    return next((ref.target for ref in references(binding) if ref.path == ("roleRef",)), None)


@per_resource
def accounts_of(binding: Resource) -> list[ResourceId]:
    return [ref.target for ref in references(binding) if ref.target.type == kinds.SERVICE_ACCOUNT]


def _grant(namespace: str, rule: Body) -> Grant:
    lists = (tuple(strings(rule, key)) for key in ("apiGroups", "resources", "resourceNames"))
    return Grant(namespace, frozenset(strings(rule, "verbs")), *lists)
