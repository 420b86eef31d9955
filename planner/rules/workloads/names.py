"""Rules on names that change while others use them."""

from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.analysis.controllers import is_blank
from planner.analysis.diff.similarity import has_generated_name
from planner.argocd import annotations
from planner.common.text import code, listing
from planner.kube import accounts, kinds, pods, secrets
from planner.kube.resource import Resource, ResourceId
from planner.model import actions
from planner.model.findings import Hazard, port_origin
from planner.model.guide import RenameFact
from planner.model.steps import Step, after, before
from planner.rules.registry import rule
from planner.yamlio.fields import Body, mappings, string

_CLASSES = """
    IngressClass StorageClass PriorityClass RuntimeClass GatewayClass ClusterIssuer
    ClusterSecretStore
    """.split()
_ACCOUNT_RENAMED = "will replace an account whose old name others may still use"
_UPDATE_TRUSTS = (
    "Update whatever names the old account: cloud identities, Vault roles, bindings, workloads."
)


def _renamed(analysis: Analysis) -> Iterator[tuple[Resource, ResourceId]]:
    """Renames of things that stay in the cluster between syncs."""
    for old, new, _ in analysis.renames.values():
        if old in analysis.removed and (old.namespace, old.name) != (new.namespace, new.name):
            yield analysis.old[old], new


def _told(key: ResourceId, analysis: Analysis) -> str:
    """A sentence on its rename."""
    old, new, signs = analysis.renames[key]
    moves = old.namespace != new.namespace
    was, now = (f"{one.namespace}/{one.name}" if moves else one.name for one in (old, new))
    return f"{code(was)} → {code(now)} ({signs})."


@rule("serviceaccount-renamed", rank=200)
def serviceaccount_renamed(analysis: Analysis) -> Iterator[Hazard]:
    """A ServiceAccount gets a new name.

    The name is held outside the chart: by cloud identities (AWS, GCP, Azure), Vault roles, other
    teams' bindings, and workloads that an operator made. Copying an annotation does not carry a
    cloud's trust over. The successor may be a live object, or be known from a guide.

    Fix: let the new name into everything that trusts the old one, before the sync.
    """
    reported = set()
    for old, new in _renamed(analysis):
        if old.type != kinds.SERVICE_ACCOUNT:
            continue
        reported.add(old.id.name)
        renamed = _told(old.id, analysis)
        trusts = [
            f"{what} {code(old.annotation(key))}"
            for key, what in accounts.IDENTITIES.items()
            if old.annotation(key)
        ]
        if trusts:
            subject = code(f"system:serviceaccount:{new.namespace}:{new.name}")
            yield Hazard(
                "warning",
                new,
                "will not have the cloud identity of the old name",
                f"{renamed} The old name is in {listing(trusts)}.",
                "Trust the new name too, before the sync.",
                (before(f"Add {subject} to {listing(trusts)}", new),),
                origins=(old.id,),
            )
        elif not annotations.is_hook(old):
            yield Hazard(
                "warning", new, _ACCOUNT_RENAMED, renamed, _UPDATE_TRUSTS, origins=(old.id,)
            )
    for fact in (fact for fact in analysis.facts if isinstance(fact, RenameFact)):
        if fact.kind == kinds.SERVICE_ACCOUNT and fact.old not in reported:
            yield from _from_guide(fact, analysis)


def _from_guide(fact: RenameFact, analysis: Analysis) -> Iterator[Hazard]:
    instances = [r.id for r in analysis.after.of_kind(fact.instance)] if fact.instance else []
    if not instances and fact.instance in analysis.cluster.complete:
        return
    places = [(key.namespace, key.name) for key in instances]
    for namespace, instance in places or [(analysis.namespace, "<instance>")]:
        new = ResourceId(*fact.kind, namespace, fact.new.replace("{instance}", instance))
        referrers = [
            ResourceId("apps", kind, namespace, name.replace("{instance}", instance))
            for kind, name in fact.referrers
        ]
        seen = (analysis.after.get(key) for key in referrers)
        if referrers and all(w and pods.named_account(w) != fact.old for w in seen):
            continue
        steps: tuple[Step, ...] = ()
        if referrers:
            look = actions.ShowServiceAccounts(namespace)
            title = (
                f"If {listing(code(key.name) for key in referrers)} still runs as "
                f"{code(fact.old)}, set its account to {code(new.name)}"
            )
            steps = (before(title, new, look),)
        evidence = f"{code(fact.old)} → {code(new.name)}. {fact.why} Source: {code(fact.source)}."
        gone = (new._replace(name=fact.old),)
        yield Hazard(
            "warning", new, _ACCOUNT_RENAMED, evidence, _UPDATE_TRUSTS, steps, origins=gone
        )


@rule("breaking-rename", rank=210)
def breaking_rename(analysis: Analysis) -> Iterator[Hazard]:
    """A name that outsiders hold changes: a Service or its port, a Secret or its key, a class.

    A Service's name is its DNS name, and a new load balancer has a new address. Names made from a
    hash, Secrets that are rendered empty, and Services that only the API server calls are held by
    nobody outside, and are not findings.

    Fix: update the clients, or keep the old name with the chart's override value.
    """
    backends = {
        backend.id
        for service in analysis.old.of_kind(kinds.SERVICE)
        if _only_server_calls(service, analysis)
        for backend in analysis.old.backends(service.id)
    }
    for old, new in _renamed(analysis):
        if has_generated_name(old) or annotations.is_hook(old):
            continue
        steps: tuple[Step, ...] = ()
        is_filled_secret = old.type == kinds.SECRET and not is_blank(old)
        if old.type == kinds.SERVICE and old.spec.get("type") == "LoadBalancer":
            consequence = "will get a new load balancer address and DNS name"
            steps = (after("Point DNS at each new load balancer", new, actions.Show(new)),)
        elif old.type == kinds.SERVICE and not _only_server_calls(old, analysis):
            consequence = "will have a new DNS name, and clients of the old one will fail"
        elif old.id.kind in _CLASSES or (
            is_filled_secret and not _serves_tls(old, backends, analysis)
        ):
            consequence = "will have a new name, which others may not know"
        else:
            continue
        fix = "Update whatever uses the old name, or keep it with the chart's override value."
        renamed = _told(old.id, analysis)
        yield Hazard("warning", new, consequence, renamed, fix, steps, origins=(old.id,))
    for now in analysis.desired.of_kind(kinds.SERVICE, kinds.SECRET):
        was = analysis.old.get(now.id)
        if was is None or annotations.is_hook(now):
            continue
        if now.type == kinds.SECRET:
            yield from _keys(was, now)
        else:
            yield from _service_changes(was, now, analysis)


def _service_changes(old: Resource, new: Resource, analysis: Analysis) -> Iterator[Hazard]:
    changes = list(_ports(old, new))
    if changes and not _only_server_calls(old, analysis):
        yield Hazard(
            "warning",
            new.id,
            "will change ports that clients or monitors may hold",
            " ".join(changes),
            "Update whatever uses the old port.",
            headline=f"{new.id.shown} changes what clients use. {changes[0].rstrip('.')}",
            origins=(new.id, *map(port_origin, _numbers(old) - _numbers(new))),
        )
    if old.spec.get("type") == "LoadBalancer" and new.spec.get("type") != "LoadBalancer":
        yield Hazard(
            "warning",
            new.id,
            "will lose the load balancer and its address",
            f"Its type changes to {code(new.spec.get('type') or 'ClusterIP')}.",
            "Keep the type, or move the clients first.",
            subjects=("spec.type",),
        )


def _only_server_calls(service: Resource, analysis: Analysis) -> bool:
    callers = {referrer.type for referrer, _ in analysis.old.referrers.get(service.id, ())}
    single = len(mappings(service.spec, "ports")) == 1
    return single and bool(callers) and callers.issubset(kinds.SERVER_CALLERS)


def _serves_tls(secret: Resource, backends: set[ResourceId], analysis: Analysis) -> bool:
    """The certificate of a webhook's back end, which nobody else reads."""
    referrers = analysis.old.referrers.get(secret.id, ())
    return "tls.key" in secrets.entries(secret) and any(h.id in backends for h, _ in referrers)


def _keys(old: Resource, new: Resource) -> Iterator[Hazard]:
    had, has = secrets.entries(old).keys(), secrets.entries(new).keys()
    if (gone := sorted(had - has)) and (come := sorted(has - had)):
        yield Hazard(
            "warning",
            new.id,
            "will rename keys that others may read",
            f"It loses {listing(map(code, gone))}, and gains {listing(map(code, come))}.",
            "Update whatever reads the old keys.",
        )


def _numbers(service: Resource) -> set[str]:
    return {str(port.get("port")) for port in mappings(service.spec, "ports")}


def _ports(old: Resource, new: Resource) -> Iterator[str]:
    def number(port: Body) -> tuple[object, str]:
        return port.get("port"), string(port, "protocol") or "TCP"

    ports = mappings(new.spec, "ports")
    for port in mappings(old.spec, "ports"):
        name = string(port, "name")
        same_number = [other for other in ports if number(other) == number(port)]
        same_name = [other for other in ports if string(other, "name") == name]
        moved = same_name or (ports if len(ports) == len(mappings(old.spec, "ports")) == 1 else [])
        if not same_number and moved:
            yield f"Port {code(port.get('port'))} becomes {code(moved[0].get('port'))}."
        elif not same_number:
            yield f"Port {code(port.get('port'))}{f' ({code(name)})' if name else ''} is removed."
        elif name and not same_name:
            yield f"Port {code(name)} is now called {code(string(same_number[0], 'name'))}."
