"""The edges that run through a Service: webhooks, APIServices, conversion, and a Job's calls."""

from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterator
from functools import cache, cached_property, partial
from itertools import chain

from planner.analysis.controllers import asks_for_injection
from planner.analysis.graph.edge_groups import FEW, EdgeGroups, terms
from planner.analysis.states import States
from planner.analysis.workloads.calls import called_services
from planner.analysis.workloads.migrations import Preparations
from planner.argocd import annotations
from planner.argocd.annotations import Position
from planner.argocd.diff import deltas
from planner.argocd.schedule import order_in_wave
from planner.common.groups import grouped
from planner.common.text import code
from planner.kube import crds, kinds, pods, webhooks
from planner.kube.references import CA_SOURCES, Effect, references
from planner.kube.resource import Resource, ResourceId
from planner.kube.webhooks import Request, Webhook, WebhookIndex
from planner.model.dependency import Dependency, Order
from planner.yamlio.fields import mapping

_Connect = Callable[[Webhook], Iterator[Dependency]]


def _sends_to(service: ResourceId, backend: Resource) -> Iterator[Dependency]:
    yield Dependency(service, backend.id, Order.NONE, f"sends to {backend.id.shown}")


class ServiceDependencies:
    def __init__(self, states: States, groups: EdgeGroups, direct: list[Dependency]) -> None:
        self._states, self._groups = states, groups
        self._schedule, self._controllers = states.schedule, states.controllers
        self._desired, self._before = states.desired, states.before
        self._direct: dict[ResourceId, list[ResourceId]] = {}
        through_hubs = [e for hub in groups.hubs() for e in hub.links()]
        for dependency in direct + through_hubs:
            if dependency.binds:
                self._direct.setdefault(dependency.dependent, []).append(dependency.needed)
        self._backing = cache(self._find_backing)
        self._preparations = Preparations(self._desired, self._schedule)
        self._still_answers = cache(self._has_old_backend)

    def __iter__(self) -> Iterator[Dependency]:
        for service in self._desired.of_kind(kinds.SERVICE):
            key, backends = service.id, self._desired.backends(service.id)
            yield from self._groups.edges(key, backends, partial(_sends_to, key), _sends_to)
        for workload in filter(pods.starts_pods, self._desired.workloads):
            yield from self._calls(workload)
        for target in self._desired.of_kind(*kinds.SERVER_CALLERS):
            yield from self._called_by_server(target)
        if self._webhooks:
            yield from self._admissions()

    def _find_backing(self, service: ResourceId) -> set[ResourceId]:
        """A Service, its back ends and all that they need. None of these can wait for it."""
        found, queue = {service}, [backend.id for backend in self._desired.backends(service)]
        while queue:
            if (key := queue.pop()) not in found:
                found.add(key)
                queue += self._direct.get(key, [])
        return found

    def _through(self, dependency: Dependency) -> Iterator[Dependency]:
        """A need for a Service is one for the object, and one for each workload behind it."""
        yield self._for_service(dependency)
        for backend in self._desired.backends(dependency.needed):
            yield from self._for_backend(dependency, backend)

    def _for_service(self, dependency: Dependency) -> Dependency:
        met = dependency.met or dependency.needed in self._before
        return dependency._replace(order=Order.NO_LATER, met=met)

    def _for_backend(self, dependency: Dependency, backend: Resource) -> Iterator[Dependency]:
        start = self._schedule.first(dependency.dependent)
        met = dependency.met or self._still_answers(dependency.needed, start)
        reason = f"{dependency.reason}, behind which runs {backend.id.shown}"
        yield dependency._replace(needed=backend.id, reason=reason, met=met)

    def _has_old_backend(self, service: ResourceId, at: Position) -> bool:
        selector, prunes = mapping(self._desired[service].spec, "selector"), self._schedule.prunes
        return any(
            old.id not in prunes or prunes[old.id] > at
            for old in self._before.selected(service.namespace, selector)
        )

    def _calls(self, workload: Resource) -> Iterator[Dependency]:
        """A long-running workload retries, so its calls only keep an existing order."""
        key, once = workload.id, pods.runs_once(workload)
        services = [s for s in called_services(workload, self._desired) if s in self._desired]
        prepared = self._preparations.of(workload) if once and services else frozenset()
        for service in services:
            backends = self._desired.backends(service)
            if key in self._backing(service) or (prepared and not prepared.isdisjoint(backends)):
                continue
            order, reason = Order.BEFORE if once else Order.NO_LATER, f"calls {service.shown}"
            need = Dependency(key, service, order, reason, Effect.DEGRADES, soft=not once)
            yield self._for_service(need)
            connect = partial(self._for_backend, need)
            yield from self._groups.edges(key, backends, connect, terms(need))

    def _trust(self, dependency: Dependency, target: Resource) -> Iterator[Dependency]:
        """The needs for whatever puts the CA into `target`."""
        sources = [ref.target for ref in references(target) if ref.path[-1] in CA_SOURCES]
        for source in sources:
            reason = f"{dependency.reason}, with the CA of {source.shown}"
            met = dependency.met or source in self._before
            yield dependency._replace(needed=source, reason=reason, met=met)
        injectors = self._controllers.injectors(target)
        for injector in injectors:
            yield dependency._replace(
                needed=injector.id,
                reason=f"{dependency.reason}, with a CA that {injector.id.shown} injects",
                met=dependency.met or target.id in self._before or injector.id in self._before,
                certain=dependency.certain and len(injectors) == 1,
            )

    def _called_by_server(self, target: Resource) -> Iterator[Dependency]:
        clients = webhooks.clients(target)
        services = {webhooks.service_at(mapping(target.body, *path)) for path in clients}
        rendered = sorted(service for service in services if service and service in self._desired)
        if target.type == kinds.API_SERVICE:
            dependency = Dependency(target.id, target.id, Order.NO_LATER, "is reached over TLS")
            yield from self._trust(dependency, target)
            if (service := webhooks.service_at(target.spec)) and service in self._desired:
                reason = f"is served by {service.shown}"
                yield from self._through(dependency._replace(needed=service, reason=reason))
        elif target.type == kinds.CRD:
            for service in rendered:
                yield from self._converted(target, service)
        if clients and target.type != kinds.CRD and not asks_for_injection(target):
            # Of several that may do it, one that comes late enough is taken to be the one.
            injectors, first = self._controllers.injectors(target), self._schedule.first
            in_time = [one for one in injectors if first(one.id) >= first(target.id)]
            for injector in in_time or injectors:
                reason, met = f"injects its CA into {target.id.shown}", target.id in self._before
                yield Dependency(
                    injector.id, target.id, Order.NO_LATER, reason, met=met, certain=False
                )

    def _converted(self, crd: Resource, service: ResourceId) -> Iterator[Dependency]:
        for resource in self._desired.of_kind(crds.defined_kind(crd.body)):
            is_stored = resource.version == crds.storage_version(crd)
            if not is_stored and resource.id not in self._backing(service):
                reason = f"is converted to its stored version by {service.shown}"
                dependency = Dependency(resource.id, service, Order.BEFORE, reason, Effect.REFUSED)
                yield from self._through(dependency)
                yield from self._trust(dependency, crd)

    @cached_property
    def _webhooks(self) -> dict[Webhook, ResourceId]:
        """Those that fail closed, each with the rendered Service that answers."""
        return {
            webhook: webhook.service
            for webhook in webhooks.webhooks(self._states.after)
            if webhook.fails_closed and webhook.service and webhook.service in self._desired
        }

    def _admissions(self) -> list[Dependency]:
        objects = self._states.after
        index = WebhookIndex(list(self._webhooks), objects)
        backs = grouped(
            (
                (key, hook)
                for hook, service in self._webhooks.items()
                for key in self._backing(service)
            ),
            lambda pair: pair[0],
        )
        running = set(filter(self._runs_on, self._webhooks))
        apart: dict[int, tuple[list[Webhook], list[Webhook]]] = {}

        def edges(
            key: ResourceId, watching: list[Webhook], connect: _Connect, *traits: Hashable
        ) -> list[tuple[Webhook, list[Dependency]]]:
            """What backs a webhook is treated unlike any other object."""
            if key not in backs:
                return self._groups.edges_by_other(key, watching, connect, traits)
            if len(watching) <= FEW or key not in self._before:
                return [(webhook, list(connect(webhook))) for webhook in watching]
            if id(watching) not in apart:
                by_state = grouped(watching, running.__contains__)
                apart[id(watching)] = by_state.get(True, []), by_state.get(False, [])
            settled, rest = apart[id(watching)]
            own = [hook for _, hook in backs[key] if hook in running and hook in settled]
            return [
                *self._groups.edges_by_other(key, settled, connect, traits, is_mutual=True),
                *((webhook, list(connect(webhook))) for webhook in (*own, *rest)),
            ]

        configurations = {webhook.configuration.id for webhook in self._webhooks}
        turns = sorted(order_in_wave(key) for key in configurations if key not in self._before)
        found: dict[Webhook, list[Dependency]] = {webhook: [] for webhook in self._webhooks}
        for resource in self._desired:
            key, parts = resource.id, []
            if pods.starts_pods(resource) and not annotations.is_hook(resource):
                request = webhooks.pod_request(key.namespace, pods.pod_labels(resource))
                connect = partial(self._pods_admitted, key, request)
                parts += edges(key, index.watching(request), connect)
            request = webhooks.request_for(resource, "CREATE", objects)
            if key.group != kinds.ADMISSION and (watching := index.watching(request)):
                operation = self._operation(resource)
                turn = bisect_left(turns, order_in_wave(key))
                connect = partial(self._admitted, key, request, operation)
                parts += edges(key, watching, connect, operation, turn)
            for webhook, some in parts:
                found[webhook] += some
        return list(chain.from_iterable(found.values()))

    def _runs_on(self, webhook: Webhook) -> bool:
        """It answers today, and keeps its Service and its back ends."""
        service, before = self._webhooks[webhook], self._before
        was, now = ([one.id for one in side.backends(service)] for side in (before, self._desired))
        is_kept = bool(was) and was == now and not deltas(before[service], self._desired[service])
        return is_kept and webhook.configuration.id in before

    def _operation(self, resource: Resource) -> str:
        """What this sync sends for it. No change, no request."""
        present = self._before.get(resource.id)
        if present is None or annotations.is_hook(resource):
            return "CREATE"
        return "UPDATE" if deltas(present, resource) else ""

    def _pods_admitted(
        self, key: ResourceId, request: Request, webhook: Webhook
    ) -> Iterator[Dependency]:
        service = self._webhooks[webhook]
        if key in self._backing(service) or webhook.sees(request, self._states.after) is False:
            return
        reason = f"has pods that {_must_be_admitted(webhook, service)}"
        yield from self._through(Dependency(key, service, Order.NO_LATER, reason, soft=True))

    def _admitted(
        self, key: ResourceId, request: Request, operation: str, webhook: Webhook
    ) -> Iterator[Dependency]:
        configuration, service = webhook.configuration.id, self._webhooks[webhook]
        active = configuration in self._before or self._schedule.applied_before(configuration, key)
        if key in self._backing(service) or (not active and key.group in kinds.BUILTIN_GROUPS):
            if configuration in self._desired:
                is_ahead = order_in_wave(key) < order_in_wave(configuration)
                order = Order.NO_LATER if is_ahead else Order.BEFORE
                why = f"would refuse {key.shown} until its back end runs"
                yield Dependency(configuration, key, order, why, Effect.NOTHING, met=True)
            return
        seen: bool | None = False
        if operation:
            seen = webhook.sees(request._replace(operation=operation), self._states.after)
        reason, met = _must_be_admitted(webhook, service), not active or seen is False
        dependency = Dependency(key, service, Order.BEFORE, reason, Effect.REFUSED, met, bool(seen))
        yield from self._through(dependency)
        if webhook.api_service and webhook.api_service in self._desired:
            met = met or webhook.api_service in self._before
            yield dependency._replace(needed=webhook.api_service, met=met)
        if configuration in self._desired:
            yield from self._trust(dependency, webhook.configuration)


def _must_be_admitted(webhook: Webhook, service: ResourceId) -> str:
    return f"must be admitted by webhook {code(webhook.name)} at {service.shown}"
