"""The rule on references that the upgrade leaves pointing at nothing."""

from collections.abc import Iterator
from typing import NamedTuple

from planner.argocd import annotations
from planner.argocd.pruning import Fate
from planner.graph.calls import called_services
from planner.graph.controllers import is_blank
from planner.kube import kinds, pods, secrets
from planner.kube.fields import FieldPath, get, mapping, mappings, put, select, string
from planner.kube.inventory import Inventory
from planner.kube.kinds import Kind
from planner.kube.references import Effect, Reference, references, takes_its_secret_along
from planner.kube.resource import Resource, ResourceId
from planner.kube.selectors import selects
from planner.kube.server import verdict
from planner.kube.server.merge import Mode
from planner.model import actions
from planner.model.actions import Action
from planner.model.steps import Step
from planner.rules.divergence import keeps_old_account
from planner.rules.rule import Evidence, Hazard, after, before, rule
from planner.text import code, listing

# Made again by Kubernetes if they are deleted.
_ALWAYS_THERE = {("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt")}
_CHILDREN: tuple[Kind, ...] = (kinds.POD, ("apps", "ReplicaSet"), kinds.JOB)


class _Loose(NamedTuple):
    certain: bool
    #: Completes "It …".
    told: str
    ref: Reference | None = None


@rule("dangling-reference")
def dangling_reference(evidence: Evidence) -> Iterator[Hazard]:
    """An object is left pointing at one that will not exist.

    The holder may be rendered or live. The target may be an object that the upgrade prunes, a
    Secret whose maker it prunes, a key, a port, the pods behind a selector, or a Service's DNS
    name. A reference to something that neither version renders is the user's own, and not a
    finding; nor is one marked `optional`.

    Fix: point the holder at the successor. For a live holder the plan has the command.
    """
    upgrade = evidence.upgrade
    services_go = any(key.type == kinds.SERVICE for key in evidence.pruned)
    for holder in upgrade.after:
        if holder.id not in upgrade.desired and not _stands_alone(holder, evidence):
            continue
        refs = references(holder) + _inherited_account(holder, evidence)
        found = [
            loose for ref in refs if not ref.optional and (loose := _check(holder, ref, evidence))
        ]
        found += _selectors(holder, evidence) + _probes(holder, evidence)
        if services_go and pods.is_workload(holder):
            gone = [key for key in called_services(holder, upgrade.after) if key in evidence.pruned]
            found += [
                _Loose(
                    False,
                    f"calls {key.shown}, which this upgrade removes.{_successor(key, evidence)}",
                )
                for key in gone
            ]
        if found:
            yield _hazard(holder, found, evidence)


def _stands_alone(live: Resource, evidence: Evidence) -> bool:
    """Not a left-over of the old version, nor the child of a workload that is judged itself."""
    child = live.type in _CHILDREN and bool(live.owners)
    return not child and live.id not in evidence.upgrade.old


def _inherited_account(holder: Resource, evidence: Evidence) -> list[Reference]:
    old = evidence.upgrade.old.get(holder.id)
    if not old or not keeps_old_account(old, holder, evidence):
        return []
    return [ref._replace(verb="still runs as") for ref in references(old) if ref.verb == "runs as"]


def _successor(key: ResourceId, evidence: Evidence) -> str:
    successor = evidence.successor(key)
    return f" The successor is {code(successor.name)}." if successor else ""


def _check(holder: Resource, ref: Reference, evidence: Evidence) -> _Loose | None:
    upgrade, target = evidence.upgrade, ref.target
    if target in upgrade.desired:
        return _part_missing(holder, ref, evidence)
    if (
        (target.kind, target.name) in _ALWAYS_THERE
        or target in upgrade.desired.makers
        or upgrade.heir(target)
    ):
        return None
    named, maker = f"{ref.verb} {target.shown}", upgrade.old.makers.get(target)
    if fate := evidence.pruned.get(target):
        made = target.type in (
            kinds.SECRET,
            kinds.CONFIG_MAP,
        ) and evidence.replay.controllers.creators(target)
        if made or (ref.verb == "grants rights to" and not _loses_rights(holder, target, evidence)):
            return None
        when = "this upgrade removes" if fate is Fate.PRUNED else "the next prune removes"
        return _Loose(
            ref.certain and fate is Fate.PRUNED,
            f"{named}, which {when}.{_successor(target, evidence)}",
            ref,
        )
    if (maker and (fate := evidence.pruned.get(maker.id))) or (
        maker and maker.id in upgrade.desired
    ):
        deleted = takes_its_secret_along(maker)
        outcome = "goes with it" if deleted else "is no longer renewed"
        certain = deleted and fate is Fate.PRUNED and ref.certain
        return _Loose(
            certain, f"{named}, which {maker.id.shown} made. That stops, and the Secret {outcome}."
        )
    if (
        target in upgrade.new
        and target not in upgrade.after
        and not annotations.is_skipped(upgrade.new[target])
    ):
        return _Loose(ref.certain, f"{named}, which is a hook that Argo CD never runs in a sync.")
    return None


def _loses_rights(binding: Resource, account: ResourceId, evidence: Evidence) -> bool:
    """A stale subject harms only if the account's successor is not bound in its place."""
    successor = evidence.successor(account)
    bound = [ref.target for ref in references(binding)]
    return successor is not None and successor not in bound


def _part_missing(holder: Resource, ref: Reference, evidence: Evidence) -> _Loose | None:
    upgrade = evidence.upgrade
    target, old = upgrade.desired[ref.target], upgrade.old.get(ref.target)
    earlier = upgrade.before.get(holder.id)
    # What the old version asked for and never rendered, something else must supply.
    asked = [r for r in references(earlier) if r.target == ref.target] if earlier else []
    if target.type in (kinds.SECRET, kinds.CONFIG_MAP) and ref.keys:
        had = secrets.entries(old) if old else {}
        missing = [
            key
            for key in ref.keys
            if key not in secrets.entries(target)
            and (key in had or not any(key in r.keys for r in asked))
        ]
        if not missing or (is_blank(target) and not had) or ref.target in upgrade.desired.makers:
            return None
        if not had.keys() & missing and evidence.replay.controllers.permissions.writers(ref.target):
            return None
        lingers = old and all(key in mapping(old.body, "stringData") for key in missing)
        live = upgrade.live.get(ref.target)
        if live and all(key in secrets.entries(live) and key not in had for key in missing):
            return None
        return _Loose(
            not lingers,
            f"{ref.verb} key {listing(map(code, missing))} of {ref.target.shown}, "
            "which the new version lacks.",
        )
    if (
        target.type == kinds.SERVICE
        and ref.port is not None
        and target.spec.get("type") != "ExternalName"
    ):
        standing = old and not _has_port(old, ref.port) and any(r.port == ref.port for r in asked)
        if not _has_port(target, ref.port) and not standing:
            return _Loose(
                True,
                f"{ref.verb} port {code(ref.port)} of {ref.target.shown}, "
                "which the new version lacks.",
            )
    return None


def _has_port(service: Resource, wanted: str | int) -> bool:
    return any(
        wanted in (port.get("port"), port.get("name")) for port in mappings(service.spec, "ports")
    )


def _selectors(holder: Resource, evidence: Evidence) -> list[_Loose]:
    """What resolved before the upgrade, and will not after it."""
    upgrade = evidence.upgrade
    earlier = upgrade.before.get(holder.id)
    if earlier is None or holder.id.kind not in ("Service", "ServiceMonitor"):
        return []
    resolve = _service_ends if holder.type == kinds.SERVICE else _monitor_ends
    was, now = resolve(earlier, upgrade.before), resolve(holder, upgrade.after)
    broken = [
        end
        for end, works in now.items()
        if not works and was.get(end, any(was.values()) and all(was.values()))
    ]
    # Pods that an operator makes are not rendered, so a selector without a match may yet find some.
    operated = any(
        kind[0] not in kinds.BUILTIN_GROUPS and kind in upgrade.after.crds
        for kind in upgrade.desired.by_kind
    )
    certain = holder.type == kinds.SERVICE and not operated
    return [_Loose(certain, f"selects {end}, and will find none.") for end in broken[:1]]


def _probes(holder: Resource, evidence: Evidence) -> list[_Loose]:
    """The API server accepts a probe of a port name that its container lacks."""

    def unresolved(workload: Resource | None) -> set[str]:
        return {
            port
            for container in (pods.containers(pods.pod_spec(workload)) if workload else ())
            for probe in ("readinessProbe", "startupProbe")
            for _, port in select(container, f"{probe}.*.port")
            if isinstance(port, str)
            and not port.isdecimal()
            and all(port != p.get("name") for p in mappings(container, "ports"))
        }

    found = unresolved(holder)
    fresh = found - unresolved(evidence.upgrade.before.get(holder.id)) if found else found
    return [
        _Loose(True, f"probes a port named {code(port)}, which its container lacks.")
        for port in sorted(fresh)
    ]


def _service_ends(service: Resource, objects: Inventory) -> dict[str, bool]:
    selector = mapping(service.spec, "selector")
    if not selector:
        return {}
    backends = objects.selected(service.id.namespace, selector)
    names = [
        port.get("name")
        for backend in backends
        for container in pods.containers(pods.pod_spec(backend))
        for port in mappings(container, "ports")
    ]
    wanted = [string(port, "targetPort") for port in mappings(service.spec, "ports")]
    ends = {f"pods with a port named {code(name)}": name in names for name in wanted if name}
    return {"pods by their labels": bool(backends), **ends}


def _monitor_ends(monitor: Resource, objects: Inventory) -> dict[str, bool]:
    scope = mapping(monitor.spec, "namespaceSelector")
    namespaces = get(scope, "matchNames") or [monitor.id.namespace]
    services = [
        service
        for service in objects.of_kind(kinds.SERVICE)
        if (scope.get("any") or service.id.namespace in str(namespaces))
        and selects(monitor.spec.get("selector"), service.labels)
    ]
    wanted = [string(endpoint, "port") for endpoint in mappings(monitor.spec, "endpoints")]
    found = [any(_has_port(service, name) for service in services) for name in wanted if name]
    return {"Services by their labels and port names": bool(services) and (any(found) or not found)}


def _hazard(holder: Resource, found: list[_Loose], evidence: Evidence) -> Hazard:
    certain = any(loose.certain for loose in found)
    stops = (
        pods.is_workload(holder)
        and all(loose.ref is None or loose.ref.effect is Effect.WAITS for loose in found)
        and not all(loose.told.startswith("calls") for loose in found)
    )
    outcome = "not be able to start pods" if stops else "point at something that is gone"
    rendered = holder.id in evidence.upgrade.desired
    steps = (
        [] if rendered else [_repoint(holder, loose.ref, evidence) for loose in found if loose.ref]
    )
    return Hazard(
        "blocker" if certain else "warning",
        holder.id,
        f"{'will' if certain else 'may'} {outcome}",
        " ".join(list(dict.fromkeys(f"It {loose.told}" for loose in found))[:3]),
        "Point it at what replaces the target, or keep the target."
        if rendered or not any(steps)
        else "Repoint it.",
        tuple(filter(None, steps)),
    )


def _repoint(holder: Resource, ref: Reference, evidence: Evidence) -> Step | None:
    """Before the sync if the successor is there already; otherwise only after it."""
    successor = evidence.successor(ref.target)
    if successor is None or successor.namespace != ref.target.namespace:
        return None
    path, old = _name_field(holder, ref)
    new = old.removesuffix(ref.target.name) + successor.name
    changed = Resource(holder.id, put(holder.body, path, new))
    refusals = verdict.refusals(changed, holder, None, Mode.CLIENT, evidence.upgrade.kube_minor)
    if any(refusal.immutable for refusal in refusals):
        return None
    action: Action
    if ref.verb == "runs as" and holder.id.group in kinds.BUILTIN_GROUPS:
        action = actions.SetServiceAccount(holder.id, successor.name)
    elif any(isinstance(step, int) for step in path):
        action = actions.ReplaceField(holder.id, path, old, new)
    else:
        action = actions.MergePatch(holder.id, put({}, path, new))
    title = f"Point what uses {code(ref.target.name)} at {code(successor.name)}"
    when = before if successor in evidence.upgrade.before else after
    return when(title, holder.id, action)


def _name_field(holder: Resource, ref: Reference) -> tuple[FieldPath, str]:
    """The field that holds the target's name, and its text, which may start with a namespace."""
    value = get(holder.body, *ref.path)
    for key, name in mapping(value).items():
        if name == ref.target.name and key.lower().endswith("name"):
            return (*ref.path, key), name
    return ref.path, string(value) or ref.target.name
