"""What the API server will answer to each apply of the sync, as Argo CD sends it."""

from collections.abc import Iterator

from planner.analysis.states import States
from planner.argocd import annotations
from planner.kube import kinds, pods
from planner.kube.quantity import quantity
from planner.kube.resource import Resource, ResourceId
from planner.kube.server import custom, size, verdict
from planner.kube.server.merge import Mode
from planner.kube.server.refusal import Refusal
from planner.yamlio.fields import Body, dotted, get, has, put, string, without

#: It makes the rest anew, under names of its own.
_UPDATED_BY_OLM = (kinds.CRD, kinds.DEPLOYMENT)
_STORAGE = ("spec", "resources", "requests", "storage")


class Admission:
    def __init__(self, states: States) -> None:
        self._states = states
        self._refusals: dict[ResourceId, list[Refusal]] = {}

    def refusals(self, resource: Resource) -> list[Refusal]:
        if resource.id not in self._refusals:
            self._refusals[resource.id] = _refusals(resource, self._states)
        return self._refusals[resource.id]

    def is_forced_through(self, resource: Resource) -> bool:
        """Client-side apply with Force deletes and creates an object whose update is refused."""
        policy, present = self._states.policy, self._states.before.get(resource.id)
        return policy.forces(resource, present) and policy.mode(resource, present) is Mode.CLIENT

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


def _is_made_anew(resource: Resource, present: Resource | None, states: States) -> bool:
    is_unnamed = not string(resource.body, "metadata", "name")
    if annotations.is_hook(resource) and (
        is_unnamed or "BeforeHookCreation" in annotations.delete_policies(resource)
    ):
        return True
    return states.policy.always_recreates(resource, present) or (
        states.by_olm and resource.type not in _UPDATED_BY_OLM
    )


def _refusals(resource: Resource, states: States) -> list[Refusal]:
    if resource.id in states.skipped:
        return []
    policy, present = states.policy, states.before.get(resource.id)
    mode = policy.mode(resource, present)
    old, live, new = None, None, resource
    if _is_made_anew(resource, present, states):
        present = None
    elif present:
        old, live = states.old.get(resource.id), states.live.get(resource.id)
        new = _as_applied(resource, states)
    found = list(verdict.refusals(new, old, live, mode, states.cluster.kube_minor))
    if crd := states.after.crds.get(resource.type):
        found += custom.violations(new, crd, present, states.cluster.kube_minor)
        for path in custom.unknown_fields(new, crd) if mode is Mode.SERVER else ():
            found.append(Refusal(dotted(path, new.body), "is not in the CRD's schema"))
    if resource.type == kinds.CLAIM and present:
        found = [refusal for refusal in found if _unsettled(refusal, resource, states)]
        found += _growth(present, new, states)
    if resource.type in kinds.BINDINGS and policy.reconciles_rbac(mode):
        found = [refusal for refusal in found if not refusal.immutable]
    if policy.forces(resource, present) and mode is Mode.SERVER and policy.argocd >= (3, 2):
        found.append(Refusal("Force=true", "cannot be used with server-side apply"))
    if (used := size.annotation_bytes(resource.annotations)) > size.ANNOTATION_BYTES:
        reason = f"is {used:,} bytes, and may be at most {size.ANNOTATION_BYTES:,}"
        found.append(Refusal("metadata.annotations", reason))
    return found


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
