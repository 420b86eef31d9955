"""Rules on objects that get in each other's way."""

from collections.abc import Iterator
from dataclasses import replace

from planner.analysis.analysis import Analysis
from planner.argocd import annotations
from planner.argocd.diff import deltas
from planner.argocd.prune import Removal
from planner.common.groups import grouped
from planner.common.text import code, listing
from planner.kube import kinds, pods, webhooks
from planner.kube.resource import Resource
from planner.kube.webhooks import Webhook
from planner.model import actions
from planner.model.findings import Hazard, Outcome
from planner.model.steps import Step, before, paused
from planner.rules.hazards import failure
from planner.rules.registry import rule
from planner.yamlio.fields import dotted, get, mapping, mappings, select, string


@rule("webhook-deadlock", rank=130, standing=True)
def webhook_deadlock(analysis: Analysis) -> Iterator[Hazard]:
    """A fail-closed webhook blocks the pods of its own back end, or outlives that back end.

    Once the last pod behind such a webhook is gone, no new one can be admitted. No order of waves
    lasts, since any later loss of the pods does the same. A configuration that stays while its
    Service or workload is pruned refuses every request that it matches, in every namespace.

    Fix: leave the back end's namespace or pods out with a selector, or use `failurePolicy: Ignore`.
    Delete a left-over configuration before the sync.
    """
    closed = [webhook for webhook in webhooks.webhooks(analysis.after) if webhook.fails_closed]
    for own in grouped(closed, lambda webhook: webhook.configuration.id).values():
        found = [
            (hazard, webhook.name)
            for webhook in own
            for check in (_outlives, _blocks_itself)
            if (hazard := check(webhook, analysis))
        ]
        if found:
            worst = min((hazard for hazard, _ in found), key=lambda hazard: hazard.severity)
            yield replace(worst, subjects=tuple(name for _, name in found))


def _outlives(webhook: Webhook, analysis: Analysis) -> Hazard | None:
    service, key = webhook.service, webhook.configuration.id
    if service is None or service not in analysis.before or analysis.after.backends(service):
        return None
    parts = [service, *(backend.id for backend in analysis.before.backends(service))]
    gone = [part for part in parts if part in analysis.pruned]
    if not gone:
        return None
    if key in analysis.desired:
        fix, steps = "Stop rendering it, or point it at the new back end.", tuple[Step, ...]()
    else:
        fix, delete = "Delete it before the sync.", actions.Delete(key, may_be_gone=True)
        steps = (before("Delete each webhook configuration whose back end goes", key, delete),)
    return Hazard(
        "blocker" if analysis.pruned[gone[0]] is Removal.PRUNED else "warning",
        key,
        "will outlive the back end, and refuse every request that matches",
        f"Webhook {code(webhook.name)} fails closed, and this upgrade removes {gone[0].shown}.",
        fix,
        steps,
    )


def _blocks_itself(webhook: Webhook, analysis: Analysis) -> Hazard | None:
    key = webhook.configuration.id
    for backend in analysis.after.backends(webhook.service) if webhook.service else ():
        request = webhooks.pod_request(backend.id.namespace, pods.pod_labels(backend))
        seen = webhook.sees(request, analysis.after)
        if seen is False or (key not in analysis.desired and backend.id not in analysis.desired):
            continue
        # A rolling update keeps an old pod answering, so only a start from nothing is sure to hang.
        recreates = get(backend.spec, "strategy", "type") == "Recreate"
        return failure(
            bool(seen) and (recreates or backend.id not in analysis.before),
            key,
            "refuse the pods of the back end that must answer",
            f"Webhook {code(webhook.name)} fails closed and "
            f"{'matches' if seen else 'may match'} the pods of "
            f"{backend.id.shown}. With none of them running, none can start.",
            "Leave its own namespace or pods out with a selector, or use `failurePolicy: Ignore`.",
        )
    return None


@rule("name-conflict", rank=140, steps_decide=True, may_show=(Outcome.REFUSED,))
def name_conflict(analysis: Analysis) -> Iterator[Hazard]:
    """A new object collides with one that is not yet pruned.

    They want the same node port, cluster IP, host port, Ingress host and path, or place as the
    default PriorityClass. Argo CD prunes before it applies within a wave, so this happens with
    `PruneLast=true`, with pruning off, across waves, or against a live neighbour.

    Fix: delete the old object just before the sync, or let the new one take another value.
    """
    owners = {
        claim: old
        for old in analysis.before
        for claim in _claims(old)
        if not old.owners or not pods.is_workload(old)
    }
    for new in analysis.desired if owners else ():
        earlier = analysis.before.get(new.id)
        fresh = _claims(new) - (_claims(earlier) if earlier else set())
        taken = {claim: owners[claim] for claim in sorted(fresh) if claim in owners}
        for old, claims in grouped(taken, taken.__getitem__).items():
            if _collide(old, new, claims, analysis):
                yield _collision(old, new, claims, analysis)
                break


def _collide(old: Resource, new: Resource, claims: list[str], analysis: Analysis) -> bool:
    schedule = analysis.schedule
    if old.id in analysis.desired:
        frees = _claims(analysis.desired[old.id]).isdisjoint(claims)
        goes_first = frees and (schedule.applied_before(old.id, new.id) or pods.is_workload(old))
    else:
        is_pruned = analysis.removed.get(old.id) is Removal.PRUNED
        goes_first = is_pruned and not schedule.pruned_after(old.id, schedule.first(new.id))
    return not goes_first and (not pods.is_workload(new) or _share_nodes(old, new, analysis))


def _collision(old: Resource, new: Resource, claims: list[str], analysis: Analysis) -> Hazard:
    certain = (
        new.id.kind in ("Service", "PriorityClass") or old.id.kind == new.id.kind == "DaemonSet"
    )
    fix, steps = "Give one of the two another value.", tuple[Step, ...]()
    if old.id in analysis.removed and not annotations.is_hook(old):
        title = "delete each old object that is in the way; it is down until the sync"
        fix = "Delete the old object just before the sync."
        steps = (paused(title, old.id, actions.Delete(old.id, may_be_gone=True)),)
    what = "collide with an object that is still there"
    evidence = f"{old.id.shown} holds {listing(claims)}, and is not removed first."
    return failure(certain, new.id, what, evidence, fix, steps=steps, involves=(old.id,))


def _share_nodes(old: Resource, new: Resource, analysis: Analysis) -> bool:
    if analysis.successor(old.id) == new.id:
        return True
    one, other = (pods.pod_spec(side) for side in (old, new))
    same_nodes = mapping(one, "nodeSelector") == mapping(other, "nodeSelector")
    same_place = same_nodes and one.get("affinity") == other.get("affinity")
    return same_place and "DaemonSet" in (old.id.kind, new.id.kind)


def _claims(resource: Resource) -> set[str]:
    """What only one object at a time can have, as a message names it."""
    spec = resource.spec
    if resource.type == kinds.SERVICE:
        found = {f"node port {code(port)}" for _, port in select(spec, "ports[].nodePort") if port}
        address = string(spec, "clusterIP")
        return found | ({f"cluster IP {code(address)}"} if address not in ("", "None") else set())
    is_ingress = resource.id.kind == "Ingress"
    if is_ingress and resource.annotation("nginx.ingress.kubernetes.io/canary") != "true":
        legacy_class = resource.annotation("kubernetes.io/ingress.class")
        served_by = string(spec, "ingressClassName") or legacy_class
        return {
            code(string(entry, "host") + (string(path, "path") or "/"))
            + f" in class {code(served_by or 'default')}"
            for entry in mappings(spec, "rules")
            for path in mappings(entry, "http", "paths")
        }
    if resource.type == kinds.PRIORITY_CLASS and resource.body.get("globalDefault") is True:
        return {"the place of the default PriorityClass"}
    if pods.keeps_running(resource):
        ports = pods.host_ports(resource)
        return {"host port " + code(f"{number}/{protocol}") for number, protocol in ports}
    return set()


@rule("duplicate-resource", rank=310, standing=True)
def duplicate_resource(analysis: Analysis) -> Iterator[Hazard]:
    """One object is rendered twice.

    Argo CD keeps the last copy whole, merges nothing, and shows `RepeatedResourceWarning`. Two
    copies may collide only once the destination namespace is filled in.

    Fix: turn one copy off, often a subchart's CRDs.
    """
    for key, copies in analysis.new.repeated.items():
        if not string(copies[-1].body, "metadata", "name") or not annotations.phases(copies[-1]):
            continue
        differing = [dotted(d.path) for copy in copies[:-1] for d in deltas(copy, copies[-1])]
        places = listing(dict.fromkeys(code(copy.origin) for copy in copies))
        verdict = f"differ in {listing(map(code, differing), 3)}" if differing else "are equal"
        evidence = f"It is at {places}. The copies {verdict}."
        consequence = "will be applied from the last of several copies"
        yield Hazard("warning", key, consequence, evidence, "Render it once.")
