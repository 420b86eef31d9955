"""What the cluster shows once the sync has been replayed."""

from collections.abc import Iterator
from typing import NamedTuple

from planner.analysis.states import States
from planner.argocd import annotations, ignore
from planner.argocd.diff import deltas
from planner.argocd.objects import as_manifest
from planner.common.text import code, listing, verbatim
from planner.kube import kinds, pods, secrets
from planner.kube.resource import Resource, ResourceId
from planner.model.findings import Outcome
from planner.rehearsal import stand_ins
from planner.rehearsal.sandbox import Sandbox
from planner.yamlio.fields import Body, FieldPath, Json, dotted, get, mapping, mappings, string

_HOLDS_DATA = (kinds.NAMESPACE, kinds.CLAIM, kinds.CRD)


class Seen(NamedTuple):
    resource: ResourceId
    outcome: Outcome
    message: str
    #: It was refused because its kind is not served.
    kind_unknown: bool = False


def deleted(gone: list[ResourceId], after: dict[ResourceId, str], states: States) -> Iterator[Seen]:
    defined = {crd.id: kind for kind, crd in states.before.crds.items()}
    for key in (key for key in gone if key.type in _HOLDS_DATA):
        along = [
            k
            for k in gone
            if (key.type == kinds.NAMESPACE and k.namespace == key.name)
            or k.type == defined.get(key)
        ]
        how = "was deleted and made again" if key in after else "was deleted"
        others = f", with {listing((k.shown for k in along), 8)}" if along else ""
        yield Seen(key, Outcome.DELETED, f"It {how}{others}.")


def why_no_pods(workload: Resource, sandbox: Sandbox) -> str:
    """Asks the server to admit one pod of it, since its old pods may still be running."""
    template = pods.template(workload)
    spec = mapping(template, "spec")
    templates = mappings(workload.spec, "volumeClaimTemplates")
    claims = [string(claim, "metadata", "name") for claim in templates]
    volumes = [v for v in mappings(spec, "volumes") if v.get("name") not in claims]
    spec = {**spec, "volumes": [*volumes, *({"name": name, "emptyDir": {}} for name in claims)]}
    labels = get(template, "metadata", "labels")
    pod = {"metadata": {"name": "probe", "labels": labels}, "spec": spec}
    path = sandbox.api.path(ResourceId(*kinds.POD, workload.id.namespace, ""))
    answer = sandbox.api.call("POST", f"{path}?dryRun=All", pod)
    if answer.status_code == 403:
        said = string(answer.json(), "message").replace('pods "probe" is forbidden: ', "")
        return sandbox.register.message(said)
    if lacking := sandbox.kubelet.lacks(workload, {}):
        return f"Its pods cannot start without {lacking.shown}, which does not exist."
    return ""


def no_pods(sandbox: Sandbox, states: States) -> dict[ResourceId, str]:
    found = {}
    for workload in (*states.before.workloads, *states.desired.workloads):
        key = workload.id
        is_hook = key in states.desired and annotations.is_hook(states.desired[key])
        if is_hook or key.type == kinds.POD or not (body := sandbox.api.get(key)):
            continue
        if why := why_no_pods(Resource(key, body), sandbox):
            found[key] = why
    return found


def diverged(
    sandbox: Sandbox,
    states: States,
    applied: list[Resource],
    had: dict[ResourceId, Body],
    ignored: dict[ResourceId, list[FieldPath]],
) -> Iterator[Seen]:
    for wanted in applied:
        if stand_ins.calls_out(wanted) or states.by_olm:
            continue
        if (body := sandbox.api.get(wanted.id, wanted.version)) is None:
            continue
        live, old = Resource(wanted.id, as_manifest(body)), states.old.get(wanted.id)
        faults = list(_emptied(wanted, live, had.get(wanted.id), old))
        for path in _unlike(wanted, live, old):
            as_wanted = get(body, *path) == get(wanted.body, *path)
            if not as_wanted and not ignore.covers(ignored.get(wanted.id, []), path):
                faults.append(f"{verbatim(dotted(path, wanted.body))} is not as the manifest says.")
        if faults:
            yield Seen(wanted.id, Outcome.DIVERGED, " ".join(list(dict.fromkeys(faults))[:3]))


def _emptied(
    wanted: Resource, live: Resource, before: Body | None, old: Resource | None
) -> Iterator[str]:
    """What a controller had written, and no manifest had."""
    if before is None:
        return
    if wanted.type in kinds.DATA:
        accounted_for = {key for side in (old, wanted, live) if side for key in _filled_keys(side)}
        had = _filled_keys(Resource(wanted.id, before))
        if lost := [key for key in had if key not in accounted_for]:
            yield f"The sync emptied {listing(map(code, lost))}, which no manifest had set."
    for index, webhook in enumerate(mappings(before, "webhooks")):
        path = ("webhooks", index, "clientConfig", "caBundle")
        injected = get(before, *path) not in (None, get(old.body, *path) if old else None)
        is_same_webhook = get(live.body, *path[:2], "name") == webhook.get("name")
        if injected and is_same_webhook and get(live.body, *path) != get(before, *path):
            yield "The sync overwrote an injected `caBundle`."


def _filled_keys(resource: Resource) -> list[str]:
    return [key for key, value in secrets.entries(resource).items() if value]


def _unlike(wanted: Resource, live: Resource, old: Resource | None) -> Iterator[FieldPath]:
    """A field that the manifest sets and the object lacks, or drops and the object keeps."""
    changes = deltas(old, wanted) if old else ()
    for key in old.annotations.keys() - wanted.annotations.keys() if old else ():
        if key in live.annotations and key in (annotations.SYNC_OPTIONS, *annotations.HOOK_KEYS):
            yield "metadata", "annotations", key
    dropped = {delta.path: delta.old for delta in changes if delta.new is None}
    for path, stored, rendered in deltas(live, wanted):
        is_kept = rendered is None and stored is not None and dropped.get(path) == stored
        is_set = _has_content(rendered) and _has_content(get(wanted.body, *path))
        is_lacking = is_set and path[0] != "metadata" and not _is_filled_in(rendered, stored)
        if is_lacking or (is_kept and not _is_assigned(path, stored)):
            yield path


def _is_assigned(path: FieldPath, stored: Json) -> bool:
    """The cluster gives it a value where the manifest has none."""
    return path[-1] in ("nodePort", "volumeName") or (path[-1] == "clusterIP" and stored != "None")


def _has_content(value: Json) -> bool:
    return value not in (None, "", {}, [], 0)


def _is_filled_in(rendered: Json, stored: Json) -> bool:
    """The server only added to it."""
    if isinstance(rendered, dict):
        keys = (key for key, item in rendered.items() if _has_content(item))
        return all(_is_filled_in(rendered[key], get(stored, key)) for key in keys)
    if isinstance(rendered, list):
        return isinstance(stored, list) and all(
            any(_is_filled_in(item, other) for other in stored) for item in rendered
        )
    return bool(rendered == stored)
