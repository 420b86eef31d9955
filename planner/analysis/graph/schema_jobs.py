"""The edges from servers to a new Job that migrates their database."""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from planner.analysis.graph.edge_groups import EdgeGroups
from planner.analysis.states import States
from planner.analysis.workloads.calls import called_services
from planner.analysis.workloads.migrations import migrators, waits_for_migration
from planner.kube import pods
from planner.kube.containers import containers_of, main_container
from planner.kube.images import Image
from planner.kube.inventory import Inventory
from planner.kube.references import Effect
from planner.kube.resource import Resource
from planner.model.dependency import Dependency, Order


def schema_dependencies(states: States, groups: EdgeGroups) -> Iterator[Dependency]:
    """If the author put the Job in a later wave, or the old version had one, that is their way."""
    jobs = _migrating_jobs(states.desired)
    if not jobs or not states.old:
        return
    known = {name for job in _migrating_jobs(states.old) for name in _names(job)}
    servers = _Servers(states, groups)
    for job in jobs:
        if known.isdisjoint(_names(job)):
            yield from servers.needs_for(job)


def _migrating_jobs(objects: Inventory) -> list[Resource]:
    return [w for w in objects.workloads if pods.runs_once(w) and migrators(w, objects)]


def _names(job: Resource) -> set[str]:
    return {job.id.name, *pods.image_names(job)}


class _Servers:
    """The workloads that get new pods, and neither migrate nor wait for a migration."""

    def __init__(self, states: States, groups: EdgeGroups) -> None:
        self._states, self._groups = states, groups
        self._ranks: dict[Resource, int] = {}
        self._by_release: dict[Hashable, list[Resource]] = defaultdict(list)
        #: By each word of their init containers' command lines, which may be a Job's name.
        self._naming: dict[str, set[Resource]] = defaultdict(set)
        self._found: dict[frozenset[Hashable], list[Resource]] = {}
        for server in filter(self._is_exposed, states.desired.workloads):
            self._ranks[server] = len(self._ranks)
            if main := main_container(server):
                for release in _releases(server.id.namespace, main.image):
                    self._by_release[release].append(server)
            for container in containers_of(server):
                if container.is_init:
                    for name in pods.names_in(container.command_line):
                        self._naming[name].add(server)

    def _is_exposed(self, server: Resource) -> bool:
        if not pods.keeps_running(server) or not pods.starts_pods(server):
            return False
        old = self._states.old.get(server.id)
        if old and pods.template(old) == pods.template(server):
            return False
        waits = any(map(waits_for_migration, containers_of(server)))
        return not waits and not migrators(server, self._states.desired)

    def needs_for(self, job: Resource) -> Iterator[Dependency]:
        objects, first = self._states.desired, self._states.schedule.first
        databases = [w for key in called_services(job, objects) for w in objects.backends(key)]
        spared = frozenset([*databases, *self._naming.get(job.id.name, ())])
        reason = f"needs the schema that the new {job.id.shown} migrates"

        def connect(server: Resource) -> Iterator[Dependency]:
            if server not in spared and first(job.id) <= first(server.id):
                yield Dependency(
                    server.id, job.id, Order.BEFORE, reason, Effect.OLD_SCHEMA, certain=False
                )

        return self._groups.edges(job.id, self._of_its_release(job), connect, spared)

    def _of_its_release(self, job: Resource) -> list[Resource]:
        releases = frozenset(
            release
            for container in migrators(job, self._states.desired)
            for release in _releases(job.id.namespace, container.image)
            if release in self._by_release
        )
        if releases not in self._found:
            found = {server for release in releases for server in self._by_release[release]}
            self._found[releases] = sorted(found, key=self._ranks.__getitem__)
        return self._found[releases]


def _releases(namespace: str, image: Image) -> list[Hashable]:
    """Images belong together if they have one name, or one home and tag."""
    found: list[Hashable] = [(namespace, image.name)]
    if image.tag:
        found.append((namespace, image.home, image.tag))
    return found
