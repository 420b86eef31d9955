"""Who is known to connect to which port of which workload, in one state of the cluster."""

import re
from collections import defaultdict
from collections.abc import Iterator
from enum import Enum
from functools import cached_property
from typing import NamedTuple

from planner.analysis.workloads.calls import calls
from planner.kube import kinds, pods, selections, services
from planner.kube.containers import Port, ports_of
from planner.kube.entrances import is_outside
from planner.kube.inventory import Inventory
from planner.kube.network_policies import Peer, Policies
from planner.kube.resource import Resource, ResourceId
from planner.yamlio.fields import Body, mappings, select


class Visitor(Enum):
    """A client that is not among the workloads at hand."""

    OUTSIDE = "clients outside the cluster"
    API_SERVER = "the API server"
    INGRESS = "the ingress controller"
    PROMETHEUS = "Prometheus"


class Use(NamedTuple):
    """A reason to keep a port open."""

    port: Port
    #: The Service or monitor that leads there.
    through: ResourceId
    #: None if only the Service is known, and none of its clients.
    client: Resource | Visitor | None


class Traffic:
    def __init__(self, objects: Inventory) -> None:
        self.objects, self.policies = objects, Policies(objects)
        self._named: dict[str, list[Resource]] = {}

    def named_by(self, peer: Peer) -> list[Resource]:
        """The workloads at hand that a peer within its own namespace takes in."""
        if not peer.is_local:
            return []
        key = repr(peer)
        if key not in self._named:
            found = self.objects.matching(peer.namespace, peer.pod_selector)
            self._named[key] = [one for one in found if not pods.is_made_by_workload(one)]
        return self._named[key]

    def uses_of(self, server: Resource) -> list[Use]:
        return self._uses.get(server.id, [])

    def uses_by(self, client: Resource) -> list[tuple[Resource, Use]]:
        """With the workload that it reaches."""
        return self._by_client.get(client.id, [])

    @cached_property
    def _by_client(self) -> dict[ResourceId, list[tuple[Resource, Use]]]:
        found = defaultdict(list)
        for server, uses in self._uses.items():
            for use in uses:
                if isinstance(use.client, Resource):
                    found[use.client.id].append((self.objects[server], use))
        return found

    @cached_property
    def _uses(self) -> dict[ResourceId, list[Use]]:
        found: dict[ResourceId, dict[Use, None]] = defaultdict(dict)
        for service, entry, client in (*self._offered(), *self._called(), *self._scraped()):
            for backend in self.objects.backends(service.id):
                if (port := services.target(entry, backend)) and client is not backend:
                    found[backend.id][Use(port, service.id, client)] = None
        for monitor in self.objects.of_kind(selections.POD_MONITOR):
            names = [name for _, name in select(monitor.spec, "podMetricsEndpoints[].port")]
            for backend in selections.selected(monitor, self.objects):
                for port, name in ports_of(backend).items():
                    if name in names:
                        found[backend.id][Use(port, monitor.id, Visitor.PROMETHEUS)] = None
        return {key: list(uses) for key, uses in found.items()}

    def _offered(self) -> Iterator[tuple[Resource, Body, Visitor | None]]:
        for service in self.objects.of_kind(kinds.SERVICE):
            entries = mappings(service.spec, "ports")
            is_exposed = is_outside(service)
            yield from ((service, e, Visitor.OUTSIDE if is_exposed else None) for e in entries)
            for referrer, ref in self.objects.referrers.get(service.id, ()):
                is_server = referrer.type in kinds.SERVER_CALLERS
                entry = services.entry_for(service, ref.port or 443)
                if entry and (is_server or ref.verb == "routes to"):
                    yield service, entry, Visitor.API_SERVER if is_server else Visitor.INGRESS

    def _called(self) -> Iterator[tuple[Resource, Body, Resource]]:
        """An address without a port is taken to mean the Service's first."""
        for workload in self.objects.workloads:
            if workload.owners:
                continue
            for call in calls(workload, self.objects):
                if service := self.objects.get(call.service):
                    address = rf"{re.escape(service.id.name)}[-\w.$(){{}}]*:([0-9]{{2,5}})\b"
                    numbers = re.findall(address, call.value)
                    entries = [services.entry_for(service, int(number)) for number in numbers]
                    for entry in filter(None, entries or mappings(service.spec, "ports")[:1]):
                        yield service, entry, workload

    def _scraped(self) -> Iterator[tuple[Resource, Body, Visitor]]:
        for monitor in self.objects.of_kind(selections.SERVICE_MONITOR):
            for service in selections.selected(monitor, self.objects):
                for _, name in select(monitor.spec, "endpoints[].port"):
                    if entry := services.entry_for(service, name):
                        yield service, entry, Visitor.PROMETHEUS
