"""New pods that find no node while the old ones run: a held volume, anti-affinity, a host port."""

from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.analysis.workloads.obstacles import Obstacle
from planner.common.text import code
from planner.kube import kinds, nodes, pods, updates, volumes
from planner.kube.inventory import Inventory
from planner.kube.resource import Resource, ResourceId
from planner.kube.selectors import selects
from planner.yamlio.fields import Body, get, mappings, string, strings

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_ONE_POD, _ONE_NODE = "ReadWriteOncePod", "ReadWriteOnce"
#: Volumes that are on one node already, or that need no attaching.
_UNATTACHED = ("hostPath", "local", "nfs", "cephfs")
_LOCAL_PROVISIONERS = ("no-provisioner", "local", "hostpath", "topolvm", "nfs")
_STOP_FIRST = "Set `maxUnavailable: 1` and `maxSurge: 0`, so that an old pod goes first."


def node_obstacles(analysis: Analysis) -> Iterator[tuple[Resource, Obstacle]]:
    fresh = set(analysis.fresh_workloads)
    for new in analysis.desired.workloads:
        old = analysis.old_object(new.id)
        grows = old is not None and analysis.pod_count(new) > analysis.pod_count(old)
        # One whose update is refused has to be deleted first, and its old pods with it.
        if (
            (new in fresh or grows)
            and pods.starts_pods(new)
            and not analysis.admission.refusals(new)
        ):
            for find in (_held, _crowded, _homeless):
                yield from ((new, obstacle) for obstacle in find(new, old, analysis))


def _overlaps(new: Resource, old: Resource | None, analysis: Analysis) -> bool:
    """No old pod goes before a new one is ready."""
    if old is None or old.id != new.id or not pods.starts_pods(old):
        return False
    return pods.keeps_running(new) and not updates.pace(new, analysis.pod_count(new)).unavailable


def _own_terms(kind: str, new: Resource, others: Body) -> list[Body]:
    """The hard terms of its `podAffinity` or `podAntiAffinity` that these labels meet."""
    return [
        term
        for term in mappings(pods.pod_spec(new), "affinity", kind, _REQUIRED)
        if term.get("labelSelector") is not None
        and selects(term["labelSelector"], others)
        and new.id.namespace in (strings(term, "namespaces") or [new.id.namespace])
        # The new pods then look only at those of their own version.
        and not term.get("matchLabelKeys")
    ]


def _held(new: Resource, old: Resource | None, analysis: Analysis) -> Iterator[Obstacle]:
    for store in (s for s in volumes.stores(new).values() if s.source == volumes.CLAIM):
        claim = analysis.before.get(store.claim(new))
        modes = strings(claim.spec, "accessModes") if claim else []
        user = claim and _mounted_by(claim.id, new, old, analysis)
        if not claim or not user or not modes or not {*modes} <= {_ONE_POD, _ONE_NODE}:
            continue
        if user is old:
            who, fix = "its old pod", "Use the `Recreate` strategy, and one replica."
            is_new = not _overlaps(old, old, analysis) or analysis.pod_count(new) > 1
        else:
            who, fix = user.id.shown, "Give it a `podAffinity` to the pods that hold the claim."
            is_new = not (old and store in volumes.stores(old).values())
        evidence = f"Its new pod needs {claim.id.shown}, which is `{modes[0]}` and held by {who}."
        if _ONE_POD in modes:
            yield Obstacle(store.name, evidence, fix, True, is_new)
        elif _may_part(new, user, claim, analysis):
            evidence += " It starts only if it lands on the same node."
            if not analysis.nodes:
                evidence += " One node, or a local volume, would settle it; `--context` reads both."
            yield Obstacle(store.name, evidence, fix, False, is_new)


def _mounted_by(
    claim: ResourceId, new: Resource, old: Resource | None, analysis: Analysis
) -> Resource | None:
    """What has the claim mounted while the new pod starts."""
    users = (user for user, _ in analysis.before.referrers.get(claim, ()))
    running = [u for u in users if pods.keeps_running(u) and pods.starts_pods(u) and not u.owners]
    if old in running:
        # Several old pods that share it show that the storage allows that.
        is_alone = len(running) == 1 and old and analysis.pod_count(old) == 1
        is_crowd = analysis.pod_count(new) > 1 or _overlaps(new, old, analysis)
        return old if is_alone and is_crowd and new.id.kind != "DaemonSet" else None
    staying = {user.id for user, _ in analysis.after.referrers.get(claim, ())} - {new.id}
    return next((user for user in running if user.id in staying), None)


def _may_part(new: Resource, user: Resource, claim: Resource, analysis: Analysis) -> bool:
    """Whether the two pods can be on two nodes, between which the volume would have to move."""
    spec, known = pods.pod_spec(new), analysis.nodes
    together = _own_terms("podAffinity", new, pods.pod_labels(user))
    if nodes.is_pinned(spec) or any(t.get("topologyKey") == nodes.HOSTNAME for t in together):
        return False
    if known and len(known.eligible(spec)) == 1:
        return False
    return _is_attached(analysis.live.get(claim.id) or claim, analysis.after)


def _is_attached(claim: Resource, objects: Inventory) -> bool:
    bound = objects.get(ResourceId(*kinds.VOLUME, "", string(claim.spec, "volumeName")))
    if bound and (
        nodes.HOSTNAME in str(bound.spec.get("nodeAffinity")) or bound.spec.keys() & {*_UNATTACHED}
    ):
        return False
    name = string(claim.spec, "storageClassName")
    known = objects.storage_class(name)
    provisioner = string(known.body, "provisioner").lower() if known else ""
    if any(word in provisioner for word in _LOCAL_PROVISIONERS):
        return False
    return get(volumes.driver(name, objects), "spec", "attachRequired") is not False


def _apart_by(new: Resource, other: Resource) -> dict[str, str]:
    """The node labels in which its pods must differ from the other's, each with the reason."""
    found = {
        string(term, "topologyKey"): "a required `podAntiAffinity`"
        for first, second in ((new, other), (other, new))
        for term in _own_terms("podAntiAffinity", first, pods.pod_labels(second))
    }
    if shared := sorted(pods.host_ports(new) & pods.host_ports(other)):
        found[nodes.HOSTNAME] = f"the host port {shared[0][0]}"
    return found


def _crowded(new: Resource, old: Resource | None, analysis: Analysis) -> Iterator[Obstacle]:
    extra = _apart_by(new, old) if old and _overlaps(new, old, analysis) else {}
    standing = _apart_by(old, old) if old and _overlaps(old, old, analysis) else {}
    if new.id.kind == "DaemonSet":
        if why := extra.get(nodes.HOSTNAME):
            evidence = (
                f"With `maxSurge` the new pod starts beside the old one, and {why} forbids that."
            )
            is_new = nodes.HOSTNAME not in standing
            yield Obstacle(nodes.HOSTNAME, evidence, _STOP_FIRST, True, is_new)
        return
    if not pods.keeps_running(new):
        return
    running, wanted = analysis.pod_count(old) if old else 0, analysis.pod_count(new)
    for key, why in (_apart_by(new, new) | extra).items():
        needed = max(wanted, min(running, wanted) + 1 if key in extra else 0)
        if key in extra:
            is_new = wanted > running or key not in standing
        else:
            is_new = wanted > running or old is None or key not in _apart_by(old, old)
        places = analysis.nodes.domains(pods.pod_spec(new), key)
        yield from _too_few(key, why, (needed, wanted, places), key in extra, is_new)


def _too_few(
    key: str, why: str, numbers: tuple[int, int, int | None], overlaps: bool, is_new: bool
) -> Iterator[Obstacle]:
    """`numbers` are the places that the rollout needs, that the pods need, and that there are."""
    needed, wanted, places = numbers
    unit = "node" if key == nodes.HOSTNAME else f"value of the node label {code(key)}"
    need = f"Because of {why}, each pod needs a {unit} of its own, and the rollout needs {needed}."
    fix = _STOP_FIRST if needed > wanted else "Add nodes, or run fewer replicas."
    if places is None and overlaps and (is_new or needed > 2):
        evidence = f"{need} `--context` reads the nodes."
        yield Obstacle(key, evidence, fix, is_new=is_new, is_unlikely=needed <= 2)
    elif places is not None and places < needed and (is_new or overlaps):
        yield Obstacle(key, f"{need} It can use {places}.", fix, is_new=is_new)


def _homeless(new: Resource, old: Resource | None, analysis: Analysis) -> Iterator[Obstacle]:
    """If the old pods fit on none of these nodes either, they run on others."""
    known = analysis.nodes

    def has_home(workload: Resource) -> bool:
        spec = pods.pod_spec(workload)
        return any(nodes.is_large_enough(node, spec) for node in known.eligible(spec))

    if not known or not analysis.old or has_home(new) or (old and not has_home(old)):
        return
    if known.eligible(pods.pod_spec(new)):
        evidence = "Its pods request more CPU or memory than any node that they may use has."
        yield Obstacle("resources", evidence, "Request less, or add larger nodes.")
    elif old or new.id.kind != "DaemonSet":
        evidence = "No node meets its `nodeSelector`, `nodeAffinity` and `tolerations`."
        yield Obstacle("nodeSelector", evidence, "Label the nodes, or keep the old settings.")
