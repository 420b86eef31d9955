"""The rule on probes that ask the same program for something new."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from planner.analysis.analysis import Analysis
from planner.analysis.diff.workload_updates import WorkloadUpdate
from planner.analysis.workloads.calls import texts_given
from planner.common.text import code, listing
from planner.kube import kinds, secrets
from planner.kube.containers import Container, containers_of
from planner.kube.inventory import Inventory
from planner.kube.references import references
from planner.kube.resource import Resource
from planner.model.findings import Hazard
from planner.rules.registry import rule
from planner.yamlio.fields import mapping, string

_PROBES = ("startupProbe", "readinessProbe", "livenessProbe")
_SET_UP_BY = ("image", "command", "args", "env", "envFrom", "volumeMounts")


class _Target(NamedTuple):
    scheme: str
    port: str
    path: str

    def __str__(self) -> str:
        return f"{self.scheme}://:{self.port}{self.path}"


@rule("probe-changed", rank=228, forward_only=True)
def probe_changed(analysis: Analysis) -> Iterator[Hazard]:
    """A probe gets a scheme, port or path that the program has shown no sign of serving.

    The image and all that it is given stay as they are, so it will serve just what it does today.
    No probe asks for the new address today, and no setting names it. If it does not answer, the
    pods never become ready, or are restarted for good.

    Fix: try the address on a running pod. Set the program up for it, or keep the old probe.
    """
    for pair in analysis.changed_pods:
        for old, new in pair.containers:
            was, now = _targets(old), _targets(new)
            moved = {kind: now[kind] for kind in now if was.get(kind, now[kind]) != now[kind]}
            if not moved or _set_up(pair.old, analysis.old) != _set_up(pair.new, analysis.desired):
                continue
            if unseen := [
                kind for kind in moved if not _is_served(moved[kind], old, pair, analysis)
            ]:
                yield Hazard(
                    "warning",
                    pair.new.id,
                    "may fail its probes",
                    f"{listing(map(code, unseen))} of {code(new.name)} goes from "
                    f"{code(was[unseen[0]])} to {code(now[unseen[0]])}, while its image and its "
                    "settings stay as they are.",
                    "Try the new address on a running pod, or keep the old probe.",
                    subjects=(new.name,),
                )


def _targets(container: Container) -> dict[str, _Target]:
    numbers = {name: str(port.number) for port, name in container.ports.items()}
    found = {}
    for kind in _PROBES:
        for way, scheme in (("httpGet", "http"), ("tcpSocket", "tcp"), ("grpc", "grpc")):
            if action := mapping(container.body, kind, way):
                port = numbers.get(str(action.get("port")), str(action.get("port")))
                path = f"/{string(action, 'path').partition('?')[0].strip('/')}"
                scheme = string(action, "scheme").lower() or scheme
                found[kind] = _Target(scheme, port, path if way == "httpGet" else "")
    # A name that the container lacks is a `dangling-reference`.
    return {kind: target for kind, target in found.items() if target.port.isdecimal()}


def _set_up(workload: Resource, objects: Inventory) -> list[object]:
    """Of the whole pod, since a sidecar may be what answers."""
    given = (objects.get(r.target) for r in references(workload) if r.target.type in kinds.DATA)
    return [
        *([one.body.get(key) for key in _SET_UP_BY] for one in containers_of(workload)),
        *(secrets.entries(source) for source in given if source and source.type != kinds.SECRET),
        sorted(str(r.target) for r in references(workload) if r.target.type == kinds.SECRET),
    ]


def _is_served(target: _Target, old: Container, pair: WorkloadUpdate, analysis: Analysis) -> bool:
    known = [own for one in containers_of(pair.old) for own in _targets(one).values()]
    texts = " ".join(texts_given(old, pair.old, analysis.old))
    declared = {str(port.number): name for port, name in old.ports.items()}
    on_port = [own for own in known if own.port == target.port]
    is_open = on_port or target.port in declared or re.search(rf"\b{target.port}\b", texts)
    if target.scheme == "tcp" or not is_open:
        return bool(is_open)
    schemes = {own.scheme for own in on_port} - {"tcp"}
    is_secure = "https" in declared.get(target.port, "")
    speaks = target.scheme in schemes if schemes else target.scheme != "https" or is_secure
    has_path = target.path in {"", "/", *(own.path for own in known)} or target.path in texts
    return speaks and has_path
