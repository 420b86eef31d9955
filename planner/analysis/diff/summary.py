"""Works out the summary of an upgrade."""

from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.analysis.diff.workload_updates import WorkloadUpdate
from planner.common.passwords import HIDDEN
from planner.common.text import code, listing, verbatim
from planner.kube import kinds, pods
from planner.kube.entrances import hosts, is_outside, is_route
from planner.kube.rbac import role_of
from planner.kube.resource import Resource
from planner.model.plan import Change
from planner.model.programs import ProgramChange
from planner.model.summary import Start, Summary
from planner.yamlio.fields import get, mappings, select, string, strings


def summary(analysis: Analysis, changes: list[Change], start: Start | None) -> Summary:
    pairs = [
        (analysis.old.get(change.previous or change.resource), new)
        for change in changes
        if (new := analysis.desired.get(change.resource))
    ]
    dropped = [key for key in analysis.pruned if key.type == kinds.NETWORK_POLICY]
    return Summary(
        tuple(dict.fromkeys(_images(analysis))),
        tuple(key for key, pair in analysis.workload_updates.items() if _restarts(pair)),
        tuple(message for old, new in pairs for message in _rights(old, new)),
        (
            *(message for old, new in pairs for message in _exposure(old, new)),
            *(f"{key.shown} goes" for key in dropped if key not in analysis.renames),
        ),
        start,
    )


def _restarts(pair: WorkloadUpdate) -> bool:
    on_delete = get(pair.new.spec, "updateStrategy", "type") == "OnDelete"
    waits = on_delete and pair.old.id == pair.new.id
    return pair.replaces_pods and pods.keeps_running(pair.new) and not waits


def _images(analysis: Analysis) -> Iterator[ProgramChange]:
    for update in analysis.program_updates:
        announced = analysis.upgrade.looked_up.announced.get((update.old, update.new))
        source = announced.repository if announced else ""
        # The name of an image that a custom resource has may be a Secret's value too.
        if update.containers or HIDDEN not in code(update.old.shown()) + code(update.new.shown()):
            yield ProgramChange(update.old, update.new, update.step, source)


def _grants(role: Resource | None) -> set[tuple[str, str, str]]:
    return {
        (group, resource, verb)
        for rule in (mappings(role.body, "rules") if role else ())
        for group in strings(rule, "apiGroups")
        for resource in strings(rule, "resources")
        for verb in strings(rule, "verbs")
    }


def _subjects(binding: Resource | None) -> set[str]:
    listed = mappings(binding.body, "subjects") if binding else ()
    return {string(subject, "name") for subject in listed}


def _powers(workload: Resource | None) -> set[str]:
    spec = pods.pod_spec(workload) if workload else {}
    found = {key for key in ("hostNetwork", "hostPID", "hostIPC") if spec.get(key) is True}
    found |= {"hostPath" for volume in mappings(spec, "volumes") if "hostPath" in volume}
    for container in pods.containers(spec):
        found |= set(strings(container, "securityContext", "capabilities", "add"))
        if get(container, "securityContext", "privileged"):
            found.add("privileged")
    return found


def _rights(old: Resource | None, new: Resource) -> Iterator[str]:
    name = verbatim(f"{new.id.kind} {new.id.name}")
    if new.type in kinds.BINDINGS and (role := role_of(new)):
        is_renamed = old is not None and old.id != new.id
        had = _subjects(old) if old and role_of(old) == role else set()
        if not is_renamed and (fresh := sorted(_subjects(new) - had)):
            yield f"{listing(map(code, fresh), 2)} gets {verbatim(f'{role.kind} {role.name}')}"
    elif new.id.group == kinds.RBAC:
        had_grants = _grants(old)
        gained = {
            resource
            for group, resource, verb in _grants(new)
            if had_grants.isdisjoint(
                (g, r, v) for g in (group, "*") for r in (resource, "*") for v in (verb, "*")
            )
        }
        if gained:
            yield f"{name} on {listing(map(code, sorted(gained)), 3)}"
    elif pods.is_workload(new) and (powers := sorted(_powers(new) - _powers(old))):
        yield f"{name} gets {listing(map(code, powers))}"


def _exposure(old: Resource | None, new: Resource) -> Iterator[str]:
    name = verbatim(f"{new.id.kind} {new.id.name}")
    if is_outside(new):
        form = string(new.spec, "type")
        was_outside = old is not None and string(old.spec, "type") == form
        had = {str(port) for _, port in select(old.spec, "ports[].port")} if old else set()
        ports = [str(port) for _, port in select(new.spec, "ports[].port")]
        if fresh := [port for port in ports if not was_outside or port not in had]:
            yield f"{name} as a {form} on {listing(map(code, fresh))}"
    elif is_route(new):
        fresh = sorted(hosts(new) - (hosts(old) if old else set()))
        if fresh or old is None:
            yield f"{name} for {listing(map(code, fresh), 2)}" if fresh else name
