"""What the API server will answer to each apply of the sync, as Argo CD sends it."""

from collections.abc import Iterator
from functools import reduce

from planner.analysis.states import States
from planner.argocd import annotations
from planner.argocd.field_owners import ownerships
from planner.argocd.prune import Removal
from planner.kube import kinds, pods
from planner.kube.quantity import quantity
from planner.kube.resource import Resource, ResourceId
from planner.kube.server import custom, size, verdict
from planner.kube.server.merge import Mode, Ownership
from planner.kube.server.refusal import Refusal
from planner.yamlio.fields import Body, dotted, get, has, put, string, without

#: It makes the rest anew, under names of its own.
_UPDATED_BY_OLM = (kinds.CRD, kinds.DEPLOYMENT)
#: After a failed comparison Argo CD caches "no difference", and sees only new and extra objects.
_CACHED = "Argo CD syncs from a cached diff, as it can when objects are added or removed"
#: In seconds since 1970.
_A_TIME = 1_800_000_000
_STORAGE = ("spec", "resources", "requests", "storage")


class Admission:
    def __init__(self, states: States) -> None:
        self._states = states
        self._refusals: dict[ResourceId, list[Refusal]] = {}

    def refusals(self, resource: Resource) -> list[Refusal]:
        return [refusal for refusal in self._all(resource) if not refusal.in_pods]

    def refusals_of_pods(self, workload: Resource) -> list[Refusal]:
        return [refusal for refusal in self._all(workload) if refusal.in_pods]

    def _all(self, resource: Resource) -> list[Refusal]:
        if resource.id not in self._refusals:
            self._refusals[resource.id] = _refusals(resource, self._states)
        return self._refusals[resource.id]

    def is_forced_through(self, resource: Resource) -> bool:
        """Client-side apply with Force deletes and creates an object whose update is refused."""
        policy, present = self._states.policy, self._states.before.get(resource.id)
        if any(refusal.in_comparison for refusal in self.refusals(resource)):
            return False
        return policy.forces(resource, present) and policy.mode(resource, present) is Mode.CLIENT

    def passes_on_a_retry(self, resource: Resource) -> bool:
        """The failed sync deletes the hook whose update was refused, so the next try creates it."""
        is_deleted = annotations.is_hook(resource) and "HookFailed" in annotations.delete_policies(
            resource
        )
        return is_deleted and self._states.policy.retries

    def ownerships(self, resource: Resource) -> list[Ownership]:
        states = self._states
        return _ownerships(
            resource, states.policy.mode(resource, states.before.get(resource.id)), states
        )

    def keeps_old_account(self, old: Resource, new: Resource) -> bool:
        """The server copied the name to the legacy `serviceAccount`, and restores it from there."""
        spec = pods.pod_spec(old)
        if string(spec, "serviceAccountName") in ("", "default") or "serviceAccount" in spec:
            return False
        if pods.named_account(new) or annotations.is_hook(new):
            return False
        if new.id.group not in kinds.BUILTIN_GROUPS:
            return False
        return self._states.policy.mode(new, old) is not Mode.REPLACE and not self.refusals(new)


def is_made_anew(resource: Resource, states: States) -> bool:
    """What the cluster has under its name is gone before it is applied."""
    key, is_unnamed = resource.id, not string(resource.body, "metadata", "name")
    if annotations.is_hook(resource) and (
        is_unnamed or "BeforeHookCreation" in annotations.delete_policies(resource)
    ):
        return True
    is_pruned = states.becoming_hooks.get(key) is Removal.PRUNED
    if is_pruned and states.schedule.prunes[key] <= states.schedule.first(key):
        return True
    return states.policy.always_recreates(resource, states.before.get(key)) or (
        states.by_olm and resource.type not in _UPDATED_BY_OLM
    )


def _ownerships(resource: Resource, mode: Mode, states: States) -> list[Ownership]:
    old, live = states.old.get(resource.id), states.live.get(resource.id)
    was = states.upgrade.old.policy.mode(old) if old and not states.by_olm else mode
    return ownerships(old, live, was, mode, states.policy)


def _refusals(resource: Resource, states: States) -> list[Refusal]:
    present, of_the_sync = states.before.get(resource.id), _of_the_sync(resource, states)
    if not present or not (found := _of_the_comparison(resource, present, states)):
        return of_the_sync
    is_forced = (
        states.policy.forces(resource, present)
        and states.policy.mode(resource, present) is Mode.CLIENT
    )
    if (is_forced or not of_the_sync) and states.adds_or_removes:
        found = [refusal._replace(unless=refusal.unless or _CACHED) for refusal in found]
    return [refusal._replace(in_comparison=True) for refusal in found]


def _of_the_sync(resource: Resource, states: States) -> list[Refusal]:
    policy, present = states.policy, states.before.get(resource.id)
    if resource.id in states.skipped:
        return []
    mode = policy.mode(resource, present)
    present = None if present is None or is_made_anew(resource, states) else present
    new = _as_applied(resource, states) if present else _named(resource, states)
    found = _of_the_server(new, present, mode, _ownerships(resource, mode, states), states)
    if resource.type in kinds.BINDINGS and policy.reconciles_rbac(mode):
        found = [refusal for refusal in found if not refusal.immutable]
    if (
        policy.forces(resource, states.before.get(resource.id))
        and mode is Mode.SERVER
        and policy.refuses_force_on_the_server
    ):
        found.append(Refusal("Force=true", "cannot be used with server-side apply"))
    is_created_twice = resource.id.group == kinds.RBAC and mode is Mode.REPLACE and not present
    if is_created_twice and policy.reconciles_rbac(mode) and not policy.retries:
        found.append(
            Refusal("Replace=true", "fails on a new role or binding, and only a retry passes")
        )
    if not string(new.body, "metadata", "name") and mode is not Mode.REPLACE:
        found.append(
            Refusal("metadata.generateName", "works only on a hook; anything else needs a `name`")
        )
    if (used := size.annotation_bytes(resource.annotations)) > size.ANNOTATION_BYTES:
        reason = f"is {used:,} bytes, and may be at most {size.ANNOTATION_BYTES:,}"
        found.append(Refusal("metadata.annotations", reason))
    return found


def _of_the_comparison(resource: Resource, present: Resource, states: States) -> list[Refusal]:
    """A server-side diff is a dry run of a server-side apply, whatever the sync then does."""
    policy = states.policy
    if annotations.is_hook(resource) or states.by_olm:
        return []
    if policy.server_side_diff:
        owners = _ownerships(resource, Mode.SERVER, states)[:1]
        found = _of_the_server(resource, present, Mode.SERVER, owners, states)
        return [refusal for refusal in found if not refusal.in_pods]
    if not policy.compares_by_schema(resource):
        return []
    new, crd = _as_compared(resource, states), states.after.crds.get(resource.type)
    return (
        _unknown_fields(new, crd)
        if crd
        else list(verdict.of_the_form(new, states.cluster.kube_minor))
    )


def _of_the_server(
    new: Resource, present: Resource | None, mode: Mode, owners: list[Ownership], states: States
) -> list[Refusal]:
    minor = states.cluster.kube_minor
    old, live = (side.get(new.id) if present else None for side in (states.old, states.live))
    requests = (verdict.refusals(new, old, live, mode, minor, one) for one in owners)
    found = next(filter(None, requests), [])
    if crd := states.after.crds.get(new.type):
        found += custom.violations(new, crd, present, minor)
        found += _unknown_fields(new, crd) if mode is Mode.SERVER else ()
    if new.type == kinds.CLAIM and present:
        found = [refusal for refusal in found if _unsettled(refusal, new, states)]
        found += _growth(present, new, states)
    return found


def _unknown_fields(resource: Resource, crd: Resource) -> list[Refusal]:
    paths = custom.unknown_fields(resource, crd)
    return [Refusal(dotted(path, resource.body), "is not in the CRD's schema") for path in paths]


def _named(resource: Resource, states: States) -> Resource:
    """A hook with only a `generateName` gets the revision, the phase and the time added to that."""
    if string(resource.body, "metadata", "name") or not annotations.is_hook(resource):
        return resource
    revision, phase = states.upgrade.new.sync_revision[:7], annotations.phases(resource)[-1].name
    name = (
        string(resource.body, "metadata", "generateName") + f"{revision}-{phase}-{_A_TIME}".lower()
    )
    return Resource(resource.id, put(resource.body, ("metadata", "name"), name), resource.origin)


def _as_compared(resource: Resource, states: States) -> Resource:
    body = reduce(without, states.ignored(resource), resource.body)
    return (
        Resource(resource.id, body)
        if body is not resource.body and "metadata" in body
        else resource
    )


def _unsettled(refusal: Refusal, claim: Resource, states: States) -> bool:
    """Naming a class for the first time is no change if it is the cluster's default."""
    default = states.after.storage_class("")
    first = refusal.field == "spec.storageClassName" and refusal.unless
    return not (first and default and default.id.name == claim.spec.get("storageClassName"))


def _growth(old: Resource, new: Resource, states: States) -> Iterator[Refusal]:
    had, wants = (quantity(get(side.body, *_STORAGE)) for side in (old, new))
    if not had or not wants or wants <= had:
        return
    live = states.live.get(new.id)
    known = states.after.storage_class(string((live or new).spec, "storageClassName"))
    field, is_fixed = dotted(_STORAGE), known and known.body.get("allowVolumeExpansion") is not True
    if live and get(live.body, "status", "phase") == "Pending":
        yield Refusal(field, "cannot grow while the claim is not bound", True)
    elif new.spec.get("storageClassName") == "" or is_fixed:
        yield Refusal(field, "cannot grow, since its class does not allow expansion", True)


def _as_applied(new: Resource, states: States) -> Resource:
    """With the old values in the fields that are ignored and respected."""
    old = states.before.get(new.id)
    if not old or not states.policy.respects_ignores or not states.ignored(new):
        return new
    body: Body = new.body
    for path in states.ignored(new):
        if not has(old.body, path):
            body = without(body, path)
        elif get(body, *path[:-1]) is not None:
            body = put(body, path, get(old.body, *path))
    return Resource(new.id, body, new.origin) if isinstance(body.get("metadata"), dict) else new
