"""Which workload does what no manifest says: reconciles a kind, injects a CA, writes a Secret.

The evidence is what its RBAC lets it write, narrowed by what it mounts, serves and mentions.
"""

from collections import defaultdict
from functools import cache, cached_property

from planner.kube import kinds, pods, secrets, webhooks
from planner.kube.inventory import Inventory
from planner.kube.kinds import Kind
from planner.kube.rbac import CREATE, READ, WRITE, AuthorizedWorkloads, Permissions, Scope
from planner.kube.references import CA_SOURCES, MAKERS, SHAPES, references
from planner.kube.resource import Resource, ResourceId
from planner.yamlio.fields import mapping, string

_INJECTION_ANNOTATIONS = (
    *CA_SOURCES,
    "cert-manager.io/inject-apiserver-ca",
    "certmanager.k8s.io/inject-apiserver-ca",
    "service.beta.openshift.io/inject-cabundle",
)
_OLM = "operators.coreos.com"
# Groups that a cluster gets from projects of their own, not from whichever operator is at hand.
_SHARED_GROUPS = {group for group, _ in (*SHAPES, *MAKERS)} | {
    "argoproj.io",
    "networking.istio.io",
    "route.openshift.io",
    "security.openshift.io",
    "snapshot.storage.k8s.io",
}


class Controllers:
    def __init__(self, objects: Inventory) -> None:
        self.objects = objects
        self.reconcilers = cache(self._find_reconcilers)
        self.injectors = cache(self._find_injectors)
        self._installers = cache(self._find_installers)
        self._mentioned_by = cache(self._find_mentioned_names)
        self._readers: dict[tuple[Kind, Scope], list[Resource]] = {}
        self._possible_creators: dict[tuple[Kind, Scope], list[Resource]] = {}
        self._mentioners: dict[AuthorizedWorkloads, dict[str, list[Resource]]] = {}

    @cached_property
    def permissions(self) -> Permissions:
        return Permissions(self.objects)

    def _find_mentioned_names(self, workload: Resource) -> frozenset[str]:
        """The names in its command or environment, or in a ConfigMap that it reads."""
        names = set(pods.mentioned_names(workload))
        for ref in references(workload):
            if ref.target.type == kinds.CONFIG_MAP and ref.target in self.objects:
                for text in secrets.entries(self.objects[ref.target]).values():
                    names |= pods.names_in(str(text))
        return frozenset(names)

    def _mentioning(self, authorized: AuthorizedWorkloads, name: str) -> list[Resource]:
        if authorized not in self._mentioners:
            index = self._mentioners[authorized] = defaultdict(list)
            for workload in authorized.workloads:
                for mentioned in self._mentioned_by(workload):
                    index[mentioned].append(workload)
        return self._mentioners[authorized].get(name, [])

    def _find_reconcilers(self, kind: Kind) -> list[Resource]:
        """Writing a kind's status is the sure sign. Weaker ones count only beside its CRD."""
        group, plural, can = kind[0], self.objects.plural(kind), self.permissions.who_can
        if group in kinds.BUILTIN_GROUPS:
            return []
        tiers = [[a for a in can(WRITE, group, f"{plural}/status") if a.explicit]]
        if kind in self.objects.crds:
            writers = can(WRITE, group, plural)
            tiers += [[access for access in writers if access.explicit], writers]
        running = ([a.workload for a in tier if pods.keeps_running(a.workload)] for tier in tiers)
        return next(filter(None, running), [])

    def readers(self, key: ResourceId) -> list[Resource]:
        authorized = self.permissions.authorized(key.type, READ)
        place = (key.type, authorized.scope(key.namespace, key.name))
        if place not in self._readers:
            self._readers[place] = [
                access.workload
                for access in authorized.at(key.namespace, key.name)
                if access.explicit and pods.keeps_running(access.workload)
            ]
        return self._readers[place]

    def creators(self, missing: ResourceId) -> list[Resource]:
        """The workloads that may create a Secret or ConfigMap, and are told its name."""
        authorized = self.permissions.authorized(missing.type, CREATE)
        return authorized.among(self._mentioning(authorized, missing.name), missing)

    def possible_creators(self, missing: ResourceId) -> list[Resource]:
        """As `creators`, and those that may have the name in their code."""
        authorized = self.permissions.authorized(missing.type, CREATE)
        place = (missing.type, authorized.scope(missing.namespace, missing.name))
        if place not in self._possible_creators:
            found = authorized.at(missing.namespace, missing.name)
            self._possible_creators[place] = [access.workload for access in found]
        return self._possible_creators[place]

    def fillers(self, empty: Resource) -> list[Resource]:
        """Who may write a rendered Secret or ConfigMap, and shows an interest in it."""
        authorized = self.permissions.authorized(empty.type)
        referrers = self.objects.referrers.get(empty.id, ())
        mounting = [referrer for referrer, ref in referrers if ref.verb == "mounts"]
        return authorized.among(mounting + self._mentioning(authorized, empty.id.name), empty.id)

    def _find_injectors(self, target: Resource) -> list[Resource]:
        """Who writes the `caBundle` of a webhook configuration, CRD or APIService."""
        key, paths = target.id, webhooks.clients(target)
        if not paths or not self.permissions.has_writer(key):
            return []
        authorized = self.permissions.authorized(key.type)
        if asks_for_injection(target):
            return [a.workload for a in authorized.at(key.namespace, key.name) if a.explicit]
        services = {webhooks.service_at(mapping(target.body, *path)) for path in paths}
        backends = [w for service in services if service for w in self.objects.backends(service)]
        if any(map(self._serves_given_certificate, backends)):
            return []
        names = [key.name, *(service.name for service in services if service)]
        mentioning = [workload for name in names for workload in self._mentioning(authorized, name)]
        return authorized.among(backends + mentioning, key)

    def installers(self, kind: Kind) -> list[Resource]:
        """What may install, while it runs, a kind whose CRD is not rendered."""
        if kind[0] in kinds.BUILTIN_GROUPS or kind in self.objects.crds:
            return []
        return self._installers(kind)

    def _find_installers(self, kind: Kind) -> list[Resource]:
        group, plural = kind[0], kinds.plural(kind)
        subscriptions = self.objects.of_kind((_OLM, "Subscription"))  # In order of id.
        if group in _SHARED_GROUPS:
            project = group.partition(".")[0]
            return [one for one in subscriptions if project in string(one.spec, "name")]
        users = self.permissions.who_can(WRITE | CREATE, group, plural)
        found = {access.workload for access in users} & self._crd_creators
        # A Job that installs CRDs is taken to install those of the application's own groups.
        any_access = self.permissions.who_can(READ | WRITE | CREATE, group, plural)
        is_own = any(access.explicit for access in any_access)
        for job in self.crd_jobs:
            if is_own or f"{plural}.{group}" in self._mentioned_by(job):
                found.add(job)
        return sorted(found, key=lambda one: one.id) or subscriptions

    @cached_property
    def _crd_creators(self) -> set[Resource]:
        found = self.permissions.who_can(CREATE, kinds.CRD[0], kinds.plural(kinds.CRD))
        return {access.workload for access in found}

    @cached_property
    def crd_jobs(self) -> list[Resource]:
        return list(filter(pods.runs_once, self._crd_creators))

    def _serves_given_certificate(self, backend: Resource) -> bool:
        mounted = [ref.target for ref in references(backend) if ref.verb == "mounts"]
        return any(
            key.endswith((".crt", ".pem", ".key")) and value
            for target in mounted
            if target.type == kinds.SECRET and target in self.objects
            for key, value in secrets.entries(self.objects[target]).items()
        )


def asks_for_injection(target: Resource) -> bool:
    return any(key in target.annotations for key in _INJECTION_ANNOTATIONS)


def is_blank(resource: Resource) -> bool:
    """A Secret or ConfigMap without a single value."""
    return not any(secrets.entries(resource).values())
