"""The cluster of a rehearsal: installing what was there before, and single applies and deletes."""

import shutil
import time
from collections.abc import Iterable

from planner.analysis.states import States
from planner.argocd import annotations, ignore
from planner.argocd.annotations import TRACKING_ID
from planner.argocd.field_owners import MANAGER
from planner.argocd.objects import as_manifest
from planner.argocd.policy import SyncPolicy
from planner.argocd.schedule import order_in_wave
from planner.common import progress
from planner.common.text import code, shorten
from planner.kube import crds, kinds, pods
from planner.kube.inventory import Inventory
from planner.kube.redaction import SecretRegister
from planner.kube.references import references
from planner.kube.resource import Resource, ResourceId
from planner.model.operators import CSV
from planner.rehearsal import stand_ins
from planner.rehearsal.api import Api, id_of, version_of
from planner.rehearsal.applier import SERVER_SIDE, Applier, Refusals, Request, sendable
from planner.rehearsal.kubelet import Kubelet
from planner.rehearsal.servers import wait_for
from planner.yamlio.fields import Body, FieldPath, get, has, mappings, put, string, without

_ADMITTED_WITH = ("ServiceAccount", "PriorityClass", "RuntimeClass")
_QUIET_SECONDS = 1.5
_SETTLE_SECONDS = 30
_DELETE_SECONDS = 40
# The controllers here make these again, from their owners.
_DERIVED = (kinds.POD, ("apps", "ReplicaSet"), kinds.JOB)


class Sandbox:
    def __init__(self, api: Api, states: States, register: SecretRegister) -> None:
        self.api, self._states, self.register = api, states, register
        self._applier, self.kubelet = Applier(api, register), Kubelet(api, states)
        self.stand_ins: list[str] = []
        self.notes: list[str] = []

    def _make_namespaces(self, sides: list[Inventory]) -> None:
        """But for those that the upgrade itself makes."""
        states = self._states
        wanted = states.desired.of_kind(kinds.NAMESPACE)
        own = {r.id.name for r in wanted if r.id not in states.before}
        is_there = states.namespace in states.before.by_namespace or states.old
        if "CreateNamespace=true" in states.policy.options and not is_there:
            own.add(states.namespace)
        used = {states.namespace, *(r.id.namespace for side in sides for r in side)}
        for name in sorted(used - {""} - own):
            self.api.ensure_namespace(name)

    def prepare(self) -> None:
        """What is there without the Application: namespaces, other CRDs, accounts and classes."""
        states = self._states
        sides = [states.old, states.new, states.live]
        self._add_users_own(sides)
        self._make_namespaces(sides)
        self._add_stand_ins(stand_ins.for_undefined(sides))
        first = [r for r in self._foreign() if r.type not in states.old.crds]
        self._install([], first, states.policy)

    def add_old(self, policy: SyncPolicy) -> None:
        """As Argo CD left it."""
        progress.say("Installing the old version")
        old = (r for r in self._states.old if annotations.outlives_sync(r))
        self._install([_unowned(r) for r in old if self.api.get(r.id) is None], [], policy)
        if self._states.old:
            self.label_namespace(policy)

    def add_live(self) -> None:
        """Over the old version."""
        states = self._states
        self._install([], [r for r in self._foreign() if r.type in states.old.crds], states.policy)
        for live in states.live:
            self._overlay(live)
        self.settle()

    def _foreign(self) -> list[Resource]:
        states = self._states
        return [_unowned(r) for r in states.live if r.id not in states.old and not _is_derived(r)]

    def _install(
        self, rendered: list[Resource], foreign: list[Resource], policy: SyncPolicy
    ) -> None:
        for is_crd in (True, False):
            own = [r for r in rendered if (r.type == kinds.CRD) == is_crd]
            refused = self.apply(sorted(own, key=lambda r: order_in_wave(r.id)), policy)
            # It runs today, so it got in somehow: too large, say, it was applied server-side.
            again = [r for r in own if r.id in refused]
            again += (r for r in foreign if (r.type == kinds.CRD) == is_crd)
            refused = self._store(again)
            if is_crd:
                self._add_stand_ins([stand_ins.for_refused(r) for r in again if r.id in refused])
        self.notes += (
            f"{key.shown} could not be installed beforehand: {code(shorten(message, 200))}"
            for key, message in list(refused.items())[:10]
        )

    def _add_users_own(self, sides: list[Inventory]) -> None:
        """An account or class that pods name and no manifest has is the user's own."""
        workloads = [workload for side in sides for workload in side.workloads]
        named = {ref.target for workload in workloads for ref in references(workload)}
        named |= {pods.account(workload) for workload in workloads}
        named = {key for key in named if key.name != "default"}
        for key in sorted(named):
            is_own = key.kind in _ADMITTED_WITH and not any(key in side for side in sides)
            if is_own and key.type in self.api.served:
                namespace = ResourceId(*kinds.NAMESPACE, "", key.namespace)
                if key.namespace and namespace not in self._states.desired:
                    self.api.ensure_namespace(key.namespace)
                self.api.create(key, {"metadata": {"name": key.name}, "handler": "own", "value": 0})

    def label_namespace(self, policy: SyncPolicy) -> None:
        """As `CreateNamespace=true` does, unless the Application renders its Namespace."""
        key = ResourceId(*kinds.NAMESPACE, "", self._states.namespace)
        if "CreateNamespace=true" in policy.options and key not in self._states.desired:
            self.api.ensure_namespace(key.name)
        if policy.namespace_labels and key not in self._states.desired:
            self.api.patch(key, {"metadata": {"labels": policy.namespace_labels}})

    def _store(self, resources: list[Resource]) -> Refusals:
        stored = [r for r in resources if r.type != kinds.API_SERVICE]
        requests = [Request(r.id, stand_ins.defused(r), SERVER_SIDE) for r in stored]
        refused = self._applier.send(requests)
        self._await_kinds([r for r in stored if r.id not in refused])
        return refused

    def _add_stand_ins(self, made: list[Resource]) -> None:
        refused = self._store(made)
        self.stand_ins += [crd.id.name for crd in made if crd.id not in refused]

    def play(self, key: ResourceId, body: Body) -> None:
        """Stores an object of Argo CD's or OLM's own, with a CRD for it if there is none."""
        if key.type not in self.api.served:
            plural, versions = kinds.plural(key.type), [version_of(body)]
            crd = stand_ins.stand_in(key.type, plural, bool(key.namespace), versions)
            short_names = ["csv"] if key.type == CSV else []
            short = put(crd.body, ("spec", "names", "shortNames"), short_names)
            self._store([Resource(crd.id, short)])
            # kubectl looks for a short name in its cache alone.
            shutil.rmtree(self.api.plane.environment["KUBECACHEDIR"], ignore_errors=True)
        if key.namespace:
            self.api.ensure_namespace(key.namespace)
        self.api.create(key, {**body, "kind": key.kind, "metadata": {"name": key.name}})

    def volumes(self) -> dict[ResourceId, str]:
        """The volume that each claim is bound to."""
        claims = self.api.all(kinds.CLAIM)
        return {id_of(kinds.CLAIM, c): string(c, "spec", "volumeName") for c in claims}

    def _overlay(self, live: Resource) -> None:
        """What controllers wrote goes on under another manager, and owners get their new uids."""
        if self.api.get(live.id) is None or _is_derived(live):
            return
        if live.id in self._states.old:
            body = without(as_manifest(_unowned(live).body), ("apiVersion",))
            assigned = ("clusterIP", "clusterIPs", "volumeName", "conversion")
            for name in assigned:
                body = without(body, ("spec", name))
            self.api.patch(live.id, without(body, ("metadata", "namespace")))
        if managers := get(live.body, "metadata", "managedFields"):
            own = mappings(self.api.get(live.id), "metadata", "managedFields")
            has_argocd = any(get(one, "manager") == MANAGER for one in managers)
            argocds = [] if has_argocd else [one for one in own if one.get("manager") == MANAGER]
            self.api.patch(live.id, {"metadata": {"managedFields": [*argocds, *managers]}})
        if versions := get(live.body, "status", "storedVersions"):
            self.api.patch(live.id, {"status": {"storedVersions": versions}}, "/status")
        owners = []
        for entry in mappings(live.body, "metadata", "ownerReferences"):
            kind = (string(entry, "apiVersion").rpartition("/")[0], string(entry, "kind"))
            if found := self.api.get(ResourceId(*kind, live.id.namespace, string(entry, "name"))):
                owners.append({**entry, "uid": get(found, "metadata", "uid")})
        if owners:
            self.api.patch(live.id, {"metadata": {"ownerReferences": owners}})

    def apply(self, resources: list[Resource], policy: SyncPolicy) -> Refusals:
        """In the order given, as far as it can matter: Namespaces and CRDs before the rest."""
        refused: Refusals = {}
        for first in (True, False):
            batch = [r for r in resources if (r.type in (kinds.NAMESPACE, kinds.CRD)) == first]
            requests = [self._request(resource, policy) for resource in batch]
            refused |= self._applier.send(requests)
            accepted = [r for r in batch if r.id not in refused]
            self._store([r for r in accepted if stand_ins.calls_out(r)])
            self._await_kinds(accepted)
        return refused

    def _request(self, resource: Resource, policy: SyncPolicy) -> Request:
        live, body = self.api.get(resource.id, resource.version), sendable(resource)
        by_olm = self._states.by_olm
        if live and policy.respects_ignores and not annotations.is_hook(resource):
            ignored = ignore.ignored_paths(resource, policy, self._states.live.get(resource.id))
            body = _respecting(body, live, ignored)
        if resource.type != kinds.CRD and not by_olm:
            mark = annotations.tracking_id(policy.tracked_name, resource.id, self._states.namespace)
            body = put(body, ("metadata", "annotations", TRACKING_ID), mark)
        mode = policy.mode(resource)
        if resource.type in kinds.BINDINGS and (by_olm or policy.reconciles_rbac(mode)):
            self._applier.reconcile_binding(resource, live)
        words = SERVER_SIDE if by_olm else self._applier.words_for(resource, live, policy)
        if stand_ins.calls_out(resource):
            words = (*words, "--dry-run=server")
        return Request(resource.id, body, words)

    def _await_kinds(self, resources: list[Resource]) -> None:
        defining = [r for r in resources if r.type == kinds.CRD]

        def served() -> bool:
            self.api.discover({crds.defined_kind(crd.body)[0] for crd in defining})
            wanted = ((crds.defined_kind(c.body), v) for c in defining for v in crds.served(c))
            return all(self.api.serves(kind, version) for kind, version in wanted)

        if defining:
            wait_for(served, 10)
            time.sleep(0.3)  # A changed schema reaches the handlers a moment later.

    def delete(self, keys: list[ResourceId]) -> None:
        """Waits until they are gone, or held by something that no controller here releases."""
        for key in keys:
            self.api.delete(key)
        slow = [key for key in keys if key.type != kinds.CLAIM]

        def are_gone() -> bool:
            self.kubelet.tick()
            return all(self.api.get(key) is None for key in slow)

        if keys:
            wait_for(are_gone, _DELETE_SECONDS)

    def settle(self, at_least: float = 0) -> None:
        """Runs until nothing more happens."""
        time.sleep(at_least)
        start = last = time.monotonic()
        while True:
            busy, rolling = self.kubelet.tick(), self.kubelet.is_rolling_out()
            now = time.monotonic()
            last = now if busy else last
            is_stuck = now - last > _QUIET_SECONDS or now - start > _SETTLE_SECONDS
            if is_stuck or not (busy or rolling):
                return
            time.sleep(0.1)

    def census(self, of: Iterable[Inventory]) -> dict[ResourceId, str]:
        """The uid of each known object and each claim that is there, and is not being deleted."""
        wanted = {resource.id for side in of for resource in side}
        return {
            key: string(body, "metadata", "uid")
            for kind in sorted({kinds.CLAIM, *(key.type for key in wanted)})
            for body in self.api.all(kind)
            if ((key := id_of(kind, body)) in wanted or kind == kinds.CLAIM)
            and not get(body, "metadata", "deletionTimestamp")
        }


def _is_derived(resource: Resource) -> bool:
    return resource.type in _DERIVED and bool(resource.owners)


def _unowned(resource: Resource) -> Resource:
    """Without owners, whose uids are foreign, and finalizers, which nothing here removes."""
    body = as_manifest(resource.body)
    for field in ("ownerReferences", "finalizers", "deletionTimestamp"):
        body = without(body, ("metadata", field))
    return Resource(resource.id, body, resource.origin)


def _respecting(body: Body, live: Body, paths: list[FieldPath]) -> Body:
    for path in paths:
        if not has(live, path):
            body = without(body, path)
        elif len(path) == 1 or get(body, *path[:-1]) is not None:
            body = put(body, path, get(live, *path))
    return body
