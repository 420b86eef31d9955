"""The part of `dangling-reference` that is about selectors and ports, which name no object."""

from typing import NamedTuple

from planner.analysis.analysis import Analysis
from planner.analysis.diff.lost_selections import losses
from planner.common.text import code
from planner.kube import kinds, pods, selections, services
from planner.kube.containers import ports_of
from planner.kube.inventory import Inventory
from planner.kube.references import Reference
from planner.kube.resource import Resource, ResourceId
from planner.yamlio.fields import mapping, mappings, select, string

_EDITS = frozenset(["patch", "update"])
_NOBODY_LISTENS = "send traffic to a port on which nothing listens"
_NAME_A_PORT = "In the probe, name a port that the container has."


class Fault(NamedTuple):
    certain: bool
    #: Completes "It …".
    message: str
    ref: Reference | None = None
    #: The pods start, and fail only when they call.
    is_call: bool = False
    #: The target was never rendered.
    is_prerequisite: bool = False
    fix: str = ""
    #: Follows "will" or "may", where the usual consequence would be wrong.
    consequence: str = ""


def unmatched_monitors(analysis: Analysis) -> set[ResourceId]:
    """Those whose Services all stay, and stop matching. `selector-lost` tells of them."""
    kind = selections.SERVICE_MONITOR
    found = losses(kind, selections.SELECTIONS[kind][0], analysis) if analysis.old else {}
    return {key for key, loss in found.items() if loss.is_total}


def empty_selectors(referrer: Resource, analysis: Analysis) -> list[Fault]:
    """What resolved before the upgrade, and will not after it."""
    earlier = analysis.before.get(referrer.id)
    if earlier is None or referrer.type not in (kinds.SERVICE, selections.SERVICE_MONITOR):
        return []
    resolve = _service_ends if referrer.type == kinds.SERVICE else _monitor_ends
    was, now = resolve(earlier, analysis.before), resolve(referrer, analysis.after)
    broken = [
        end
        for end, works in now.items()
        if not works and was.get(end, any(was.values()) and all(was.values()))
    ]
    if not broken or _may_label_themselves(referrer, analysis):
        return []
    # Pods that an operator makes are not rendered, so a selector without a match may yet find some.
    certain = (
        referrer.type == kinds.SERVICE
        and not analysis.has_operator
        and not _only_drops_ports(referrer, analysis)
    )
    fix = "Give it the labels and port names that the new version has, or keep the old ones there."
    message = f"selects {broken[0]}, and will find none."
    return [Fault(certain, message, fix=fix, consequence="select nothing")]


def _may_label_themselves(service: Resource, analysis: Analysis) -> bool:
    """Its pods stay, and something may patch them. `selector-lost` then tells of the labels."""
    if service.type != kinds.SERVICE or analysis.after.backends(service.id):
        return False
    stay = (analysis.new_object(old.id) for old in analysis.before.backends(service.id))
    writers = analysis.controllers.permissions.who_can(_EDITS, "", "pods", service.id.namespace)
    return bool(writers) and any(stay)


def _only_drops_ports(service: Resource, analysis: Analysis) -> bool:
    """Its pods stop declaring some ports, as when a feature goes off, and the others still work."""
    had, has = (
        {port for backend in side.backends(service.id) for port in ports_of(backend)}
        for side in (analysis.before, analysis.after)
    )
    entries, backends = mappings(service.spec, "ports"), analysis.after.backends(service.id)
    return bool(had - has) and any(services.target(e, b) in has for e in entries for b in backends)


def moved_ports(service: Resource, analysis: Analysis) -> list[Fault]:
    """A `targetPort` that is a number stays behind when the container's port moves."""
    earlier = analysis.old_object(service.id) if service.type == kinds.SERVICE else None
    backends = analysis.after.backends(service.id) if earlier else []
    pair = analysis.workload_updates.get(backends[0].id) if len(backends) == 1 else None
    if not earlier or not pair:
        return []
    had, has, found = ports_of(pair.old), ports_of(pair.new), []
    for entry in mappings(service.spec, "ports"):
        port, old = services.target(entry, pair.new), services.same_entry(entry, service, earlier)
        was = services.target(old, pair.old) if old else None
        if port and was and was in had and port not in has:
            come = [other for other in has if other not in had or other == was]
            moved = [other for other in come if has[other] == had[was]] or come
            if len(moved) == 1:
                message = (
                    f"sends to port {port} of {pair.new.id.shown}, which will listen on {moved[0]}."
                )
                fix = f"Set its `targetPort` to {moved[0].number}."
                found.append(Fault(False, message, fix=fix, consequence=_NOBODY_LISTENS))
    return found


def unknown_probe_ports(referrer: Resource, analysis: Analysis) -> list[Fault]:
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

    found = unresolved(referrer)
    fresh = found - unresolved(analysis.before.get(referrer.id)) if found else found
    return [
        Fault(
            True, f"probes a port named {code(port)}, which its container lacks.", fix=_NAME_A_PORT
        )
        for port in sorted(fresh)
    ]


def _service_ends(service: Resource, objects: Inventory) -> dict[str, bool]:
    selector = mapping(service.spec, "selector")
    if not selector:
        return {}
    backends = objects.selected(service.id.namespace, selector)

    def has_port(name: str) -> bool:
        containers = (c for backend in backends for c in pods.containers(pods.pod_spec(backend)))
        return any(port.get("name") == name for c in containers for port in mappings(c, "ports"))

    wanted = [string(port, "targetPort") for port in mappings(service.spec, "ports")]
    ends = {f"pods with a port named {code(name)}": has_port(name) for name in wanted if name}
    return {"pods by their labels": bool(backends), **ends}


def _monitor_ends(monitor: Resource, objects: Inventory) -> dict[str, bool]:
    chosen = selections.selected(monitor, objects)
    wanted = [string(endpoint, "port") for endpoint in mappings(monitor.spec, "endpoints")]
    found = [any(services.entry_for(one, name) for one in chosen) for name in wanted if name]
    return {"Services by their labels and port names": bool(chosen) and (any(found) or not found)}
