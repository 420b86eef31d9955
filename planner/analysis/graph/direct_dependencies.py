"""The edges that an object's own fields give: references, accounts, kinds and controllers."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from planner.analysis.controllers import is_blank
from planner.analysis.graph.edge_groups import EdgeGroups, terms
from planner.analysis.states import States
from planner.argocd import annotations
from planner.argocd.annotations import Position
from planner.argocd.health import has_health
from planner.common.text import code
from planner.kube import kinds, pods, secrets
from planner.kube.rbac import role_of
from planner.kube.references import Effect, Reference, references
from planner.kube.resource import Resource, ResourceId
from planner.model.dependency import Dependency, Order
from planner.yamlio.fields import get, mappings, string, strings

_JOB_WORD = re.compile(r"(?<![-\w/.])jobs?\b")


class _Writers(NamedTuple):
    """Of a Secret or ConfigMap, for a referrer at one position."""

    every: frozenset[Resource]
    #: Of several that may do it, one that comes early enough is taken to be the one.
    likely: list[Resource]


class DirectDependencies:
    def __init__(self, states: States, groups: EdgeGroups) -> None:
        self._states, self._groups = states, groups
        self._schedule, self._controllers = states.schedule, states.controllers
        self._desired, self._before = states.desired, states.before
        self._writers_of = cache(self._find_writers)
        #: For each account, its earliest binding's position, and whether any is there already.
        self._bound: dict[ResourceId, tuple[Position, bool]] = {}

    def __iter__(self) -> Iterator[Dependency]:
        for resource in self._desired:
            for reference in references(resource):
                yield from self._referenced(resource, reference)
            if pods.is_workload(resource):
                yield from self._rights(resource)
                yield from self._awaited_jobs(resource)
            elif resource.type == kinds.CLAIM:
                yield from self._first_consumer(resource)
            elif resource.id.group not in kinds.BUILTIN_GROUPS:
                yield from self._custom(resource)

    def _referenced(self, referrer: Resource, ref: Reference) -> Iterator[Dependency]:
        target, reason = ref.target, f"{ref.verb} {ref.target.shown}"
        idle = pods.is_workload(referrer) and not pods.starts_pods(referrer)
        order = Order.NONE if ref.effect is Effect.NOTHING or idle else Order.NO_LATER
        dependency = Dependency(
            referrer.id, target, order, reason, ref.effect, False, ref.certain, ref.optional
        )
        rendered = self._desired.get(target)
        if rendered:
            strict = ref.effect is Effect.DEGRADES and _must_be_ready(referrer, rendered)
            met = self._exists(ref) or target.name == "default"
            yield dependency._replace(order=Order.BEFORE if strict else order, met=met)
        if target.type not in kinds.DATA or (rendered and not is_blank(rendered)):
            return
        if ref.effect is Effect.DEGRADES:
            dependency = dependency._replace(order=Order.BEFORE)
        # What the old version read without rendering must have been there for it to run.
        was_read = target in self._states.old.required
        met = was_read or target in self._before or target in self._before.makers
        dependency = dependency._replace(met=met)
        if maker := self._desired.makers.get(target):
            reason += f", which {maker.id.shown} makes"
            yield dependency._replace(needed=maker.id, reason=reason)
            return
        writers = self._writers_of(target, self._schedule.first(referrer.id))
        if writers.every:
            yield from self._written(referrer, dependency, target, writers)
        elif not rendered:
            yield from self._perhaps_created(dependency._replace(order=order, soft=True))

    def _find_writers(self, target: ResourceId, start: Position) -> _Writers:
        if rendered := self._desired.get(target):
            every = self._controllers.fillers(rendered)
        else:
            every = self._controllers.creators(target)
        in_time = [w for w in every if pods.starts_pods(w) and self._schedule.first(w.id) < start]
        return _Writers(frozenset(every), in_time or every)

    def _written(
        self, referrer: Resource, need: Dependency, target: ResourceId, writers: _Writers
    ) -> Iterator[Dependency]:
        is_rendered = target in self._desired
        verb = "fills" if is_rendered else "creates"
        need = need._replace(
            met=need.met or referrer in writers.every,
            certain=need.certain and not is_rendered and len(writers.every) == 1,
        )

        def connect(writer: Resource) -> Iterator[Dependency]:
            yield need._replace(
                needed=writer.id,
                reason=f"{need.reason}, which {writer.id.shown} {verb}",
                soft=need.soft or not pods.starts_pods(writer),
            )

        return self._groups.edges(referrer.id, writers.likely, connect, (need.reason, terms(need)))

    def _perhaps_created(self, need: Dependency) -> Iterator[Dependency]:
        def connect(writer: Resource) -> Iterator[Dependency]:
            guess = f"{need.reason}, which {writer.id.shown} may create"
            yield need._replace(needed=writer.id, reason=guess)

        writers = self._controllers.possible_creators(need.needed)
        return self._groups.edges(need.dependent, writers, connect, terms(need))

    def _exists(self, ref: Reference) -> bool:
        """In the cluster already, with the keys that are wanted of it."""
        present = self._before.get(ref.target)
        if present is None or ref.target.type not in kinds.DATA:
            return present is not None
        added = secrets.entries(self._desired[ref.target]).keys() - secrets.entries(present).keys()
        return added.isdisjoint(ref.keys)

    def _rights(self, workload: Resource) -> Iterator[Dependency]:
        """Which binding it really uses cannot be seen, so only having none in time counts."""
        account = pods.account(workload)
        bindings = self._controllers.permissions.bindings.get(account, [])
        if not bindings or not pods.starts_pods(workload):
            return
        first = self._schedule.first
        if account not in self._bound:
            earliest = min(first(binding.id) for binding in bindings)
            self._bound[account] = earliest, any(b.id in self._before for b in bindings)
        earliest, met = self._bound[account]
        start = first(workload.id)

        def connect(binding: Resource) -> Iterator[Dependency]:
            soft = account.name == "default" or earliest <= start < first(binding.id)
            for part in filter(None, (binding.id, role_of(binding))):
                reason = f"gets its rights from {part.shown}"
                yield Dependency(
                    workload.id, part, Order.NO_LATER, reason, Effect.WAITS, met, False, soft
                )

        yield from self._groups.edges(workload.id, bindings, connect, ())

    def _awaited_jobs(self, workload: Resource) -> Iterator[Dependency]:
        """An init container that speaks of a job, and names one, waits for it to finish."""
        for container in mappings(pods.pod_spec(workload), "initContainers"):
            line = " ".join(strings(container, "command") + strings(container, "args"))
            if not pods.starts_pods(workload) or not _JOB_WORD.search(line):
                continue
            for name in sorted(pods.names_in(line)):
                job = ResourceId(*kinds.JOB, workload.id.namespace, name)
                old = self._states.old.get(job)
                met = bool(
                    old
                    and "HookSucceeded" not in annotations.delete_policies(old)
                    and "ttlSecondsAfterFinished" not in old.spec
                )
                reason = f"has an init container that waits for {job.shown}"
                yield Dependency(workload.id, job, Order.NO_LATER, reason, Effect.WAITS, met, False)

    def _first_consumer(self, claim: Resource) -> Iterator[Dependency]:
        """A class that is not at hand may bind late, as most clouds' default classes do."""
        name = get(claim.spec, "storageClassName")
        if name == "" or claim.spec.get("volumeName"):
            return
        known = self._states.after.storage_class(string(name))
        if known and string(known.body, "volumeBindingMode") != "WaitForFirstConsumer":
            return
        referrers = self._desired.referrers.get(claim.id, ())
        if users := [user.id for user, _ in referrers if pods.starts_pods(user)]:
            first = min(users, key=lambda user: (self._schedule.first(user), user))
            if known:
                reason = f"is bound by class {code(known.id.name)} only once {first.shown} uses it"
            else:
                reason = f"may be bound only once {first.shown} uses it, as its class decides"
            met, certain = claim.id in self._before, bool(known)
            yield Dependency(claim.id, first, Order.NO_LATER, reason, Effect.WAITS, met, certain)

    def _custom(self, resource: Resource) -> Iterator[Dependency]:
        key = resource.id
        if crd := self._desired.crds.get(resource.type):
            yield Dependency(key, crd.id, Order.NONE, f"is defined by {crd.id.shown}")
            yield from self._read_at_start(key)
        else:
            yield from self._installed_kind(resource)
        yield from self._reconciled(key)

    def _read_at_start(self, key: ResourceId) -> Iterator[Dependency]:
        def connect(reader: Resource) -> Iterator[Dependency]:
            reason = f"may read {key.shown} to start"
            yield Dependency(reader.id, key, Order.NO_LATER, reason, soft=True)

        return self._groups.edges(key, self._controllers.readers(key), connect, ())

    def _reconciled(self, key: ResourceId) -> Iterator[Dependency]:
        order = Order.NO_LATER if has_health(key.type, self._states.policy) else Order.NONE
        reconcilers, exists = self._controllers.reconcilers(key.type), key in self._before

        def connect(controller: Resource) -> Iterator[Dependency]:
            reason = f"is reconciled by {controller.id.shown}"
            met, certain = exists or controller.id in self._before, len(reconcilers) == 1
            yield Dependency(key, controller.id, order, reason, met=met, certain=certain)

        return self._groups.edges(key, reconcilers, connect, exists)

    def _installed_kind(self, resource: Resource) -> Iterator[Dependency]:
        served = resource.type in self._before.by_kind or resource.type in self._before.crds
        group, version = resource.id.group, resource.version
        aggregated = ResourceId(*kinds.API_SERVICE, "", f"{version}.{group}")
        listed = aggregated in self._desired

        def connect(installer: Resource) -> Iterator[Dependency]:
            key = installer.id
            has_run = key in self._states.old and annotations.is_hook(installer)
            met = served or key in self._before or has_run
            reason = f"is of a kind that {key.shown} installs as it runs"
            yield Dependency(
                resource.id, key, Order.BEFORE, reason, Effect.UNKNOWN_KIND, met, listed
            )

        if listed:
            return connect(self._desired[aggregated])
        installers = self._controllers.installers(resource.type)
        return self._groups.edges(resource.id, installers, connect, ())


def _must_be_ready(referrer: Resource, target: Resource) -> bool:
    """An issuer or a store must be Ready for its users; an autoscaler's target need only exist."""
    custom = target.id.group not in kinds.BUILTIN_GROUPS
    return custom and target.id.group == referrer.id.group
