"""The rule on dangerous rights that an upgrade grants."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from planner.analysis.analysis import Analysis
from planner.analysis.workloads.obstacles import container_or_pod
from planner.common.text import code, listing
from planner.kube import kinds, pods
from planner.kube.containers import containers_of
from planner.kube.rbac import READ, Grant, Permissions, accounts_of, role_of
from planner.kube.resource import Resource, ResourceId
from planner.model.findings import Hazard
from planner.rules.registry import rule
from planner.yamlio.fields import mappings, select, string

_EVERYTHING = "do anything in the cluster"
#: What each allows across the cluster: its group, resources and verbs.
_DANGERS: dict[str, tuple[str, tuple[str, ...], frozenset[str]]] = {
    "read every Secret": ("", ("secrets",), READ),
    "write any Secret": ("", ("secrets",), frozenset({"update", "patch"})),
    "grant rights that it lacks": (
        kinds.RBAC,
        ("clusterroles", "roles"),
        frozenset({"escalate", "bind"}),
    ),
    "impersonate others": ("", ("users", "groups", "serviceaccounts"), frozenset({"impersonate"})),
    "make a token for any account": ("", ("serviceaccounts/token",), frozenset({"create"})),
    "run commands in any pod": ("", ("pods/exec", "nodes/proxy"), frozenset({"create"})),
}
_HOST_CAPABILITIES = {"ALL", "SYS_ADMIN", "SYS_MODULE"}
_RUNTIME_SOCKETS = ("docker.sock", "containerd.sock", "crio.sock")


@rule("permission-gained", rank=310, forward_only=True)
def permission_gained(analysis: Analysis) -> Iterator[Hazard]:
    """The upgrade grants something dangerous.

    That is a wildcard over Kubernetes' own API groups; across the cluster, the Secrets, `escalate`,
    `bind`, `impersonate`, tokens or `exec`; or a pod that is privileged, shares the node's
    processes or network, or mounts its root folder or its container runtime. A wildcard over an
    operator's own group is not, and nor is a new account or workload that gets only what the old
    version had elsewhere; for an account that exists, that is a note. A first install is not
    judged.

    Fix: see that the new version needs it. Many charts have a value that keeps it to one namespace.
    """
    if analysis.old:
        yield from _of_roles(analysis)
        yield from _of_pods(analysis)


def _dangers(grant: Grant) -> Iterator[str]:
    if grant.names:
        return
    groups = [g for g in grant.groups if g == "*" or g in kinds.BUILTIN_GROUPS]
    place = f" in namespace {code(grant.namespace)}" if grant.namespace else ""
    if "*" in grant.resources and groups:
        if "*" in grant.verbs and "*" in groups and not place:
            yield _EVERYTHING
        if grant.verbs - READ:
            for group in groups:
                named = "any API group" if group == "*" else f"group {code(group or 'core')}"
                yield f"change any object of {named}{place}"
    if place:
        return
    for what, (group, resources, verbs) in _DANGERS.items():
        if any(grant.allows(group, r, verb, "", "") for r in resources for verb in verbs):
            yield what


def _held(permissions: Permissions) -> dict[ResourceId, dict[str, Resource]]:
    """For each subject, what it may do and the binding that lets it."""
    found: dict[ResourceId, dict[str, Resource]] = defaultdict(dict)
    for binding in permissions.objects.of_kind(*kinds.BINDINGS):
        dangers = [what for grant in permissions.grants_of(binding) for what in _dangers(grant)]
        if not dangers:
            continue
        others = [
            ResourceId(kinds.RBAC, string(subject, "kind"), "", string(subject, "name"))
            for subject in mappings(binding.body, "subjects")
            if subject.get("kind") in ("User", "Group")
        ]
        for subject in (*accounts_of(binding), *others):
            found[subject] = dict.fromkeys(dangers, binding) | found[subject]
    return found


def _of_roles(analysis: Analysis) -> Iterator[Hazard]:
    if not (has := _held(Permissions(analysis.after))):
        return
    had = _held(Permissions(analysis.in_use))
    earlier = {pods.account(p.new): pods.account(p.old) for p in analysis.workload_updates.values()}
    ours = {what for held in had.values() for what, by in held.items() if by.id in analysis.old}
    gains: dict[ResourceId, dict[ResourceId, list[str]]] = defaultdict(dict)
    for subject, held in has.items():
        was = analysis.old_object(subject)
        known = list(filter(None, [was.id if was else None, earlier.get(subject)]))
        is_new = not known and subject.type == kinds.SERVICE_ACCOUNT
        old = ours if is_new else {what for key in (subject, *known) for what in had.get(key, ())}
        if _EVERYTHING in old:
            continue
        for what, binding in held.items():
            role = role_of(binding)
            blamed = role if role and role in analysis.desired else binding.id
            if what not in old and blamed in analysis.desired:
                gains[blamed].setdefault(subject, []).append(what)
    yield from (_gain(key, gained, ours) for key, gained in gains.items())


def _gain(role: ResourceId, gained: dict[ResourceId, list[str]], ours: set[str]) -> Hazard:
    """`ours` are the rights that the old version has under any account."""
    evidence = [
        f"{subject.shown} can now {listing([_EVERYTHING] if _EVERYTHING in what else what)}."
        for subject, what in gained.items()
    ]
    is_more = _EVERYTHING not in ours and any(set(what) - ours for what in gained.values())
    found = _hazard(role, "will grant dangerous rights", evidence, [s.name for s in gained])
    is_outsider = any(subject.type != kinds.SERVICE_ACCOUNT for subject in gained)
    return found if is_more or is_outsider else replace(found, severity="note")


def _powers(workload: Resource) -> Iterator[tuple[str, str]]:
    """Each with the container that has it, if it is not the pod's."""
    spec = pods.pod_spec(workload)
    yield from ((f"sets `{key}`", "") for key in ("hostPID", "hostNetwork") if spec.get(key))
    for _, path in select(spec, "volumes[].hostPath.path"):
        if path == "/" or str(path).endswith(_RUNTIME_SOCKETS):
            yield f"mounts the node's {code(path)}", ""
    for container in containers_of(workload):
        if container.is_privileged:
            yield "is privileged", container.name
        for name in sorted(container.capabilities("add") & _HOST_CAPABILITIES):
            yield f"adds the capability {code(name)}", container.name


def _of_pods(analysis: Analysis) -> Iterator[Hazard]:
    anywhere: set[str] | None = None
    for workload in analysis.fresh_workloads:
        if not (powers := list(_powers(workload))):
            continue
        if pair := analysis.workload_updates.get(workload.id):
            had = {what for what, _ in _powers(pair.old)}
        else:
            if anywhere is None:
                anywhere = {what for w in analysis.old.workloads for what, _ in _powers(w)}
            had = anywhere
        new = [] if "is privileged" in had else [one for one in powers if one[0] not in had]
        if new:
            evidence = [f"{container_or_pod(who)} {what}." for what, who in new]
            names = [who for _, who in new]
            yield _hazard(workload.id, "will get power over the node", evidence, names)


def _hazard(key: ResourceId, consequence: str, evidence: list[str], names: list[str]) -> Hazard:
    fix = "See that the new version needs this, or turn off the feature that does."
    return Hazard("warning", key, consequence, " ".join(evidence[:4]), fix, subjects=tuple(names))
