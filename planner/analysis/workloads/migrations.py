"""Which workloads a Job prepares, as a schema migration prepares the servers that use it."""

import re
from collections import defaultdict
from functools import cache

from planner.analysis.workloads.calls import Call, calls, has_role_binding, settings, texts_given
from planner.argocd.annotations import Position
from planner.argocd.schedule import Schedule
from planner.kube import pods
from planner.kube.containers import Container, containers_of
from planner.kube.inventory import Inventory
from planner.kube.resource import Resource, ResourceId

_MIGRATION = re.compile(
    r"migrat|schema|upgrade|alembic|flyway|liquibase|db[-:_ ]?(init|sync|setup)"
)
#: These can mean nothing but a database. Plain "migrate" can, as of stored objects or of settings.
_SCHEMA_TOOL = re.compile(
    r"alembic|flyway|liquibase|manage\.py migrate|artisan migrate|prisma migrate"
    r"|(db|database|schema|sql)[-:_ ]?(migrat|upgrade|sync|update)"
    r"|(migrat\w*|upgrade|update)[-:_ ]?(db|database|schema|sql)"
)
_WAITS = re.compile(r"(wait|check)[-\w ]{0,30}(migrat|schema)|migrat\w*[-_ ]*(check|status)")
_DATABASE_VARIABLE = re.compile(r"(^|_)(DB|DSN)(_|$)|^PG|DATABASE|POSTGRES|SQL|MONGO|JDBC", re.I)
_DATABASE_SECTION = re.compile(r"(?im)^\W{0,8}database\W{0,2}$")
_WEB_ADDRESS = re.compile(r"(https?|wss?|grpcs?)://")


class Preparations:
    """For a Job, the workloads that the author put after it, and that it is made for.

    Such a Job runs their image, or is given their own address along with the rest of their
    settings. It does not call that address. It does call its database.
    """

    def __init__(self, objects: Inventory, schedule: Schedule) -> None:
        self._objects, self._schedule = objects, schedule
        # Jobs that are alike in what counts here are many.
        self._find = cache(self._prepared)
        self._sharing = cache(self._backends_by_setting)

    def of(self, job: Resource) -> frozenset[Resource]:
        commands = " ".join(value for variable, value in pods.settings(job) if not variable)
        migrates = _MIGRATION.search(f"{job.id.name} {commands}".lower())
        images = pods.image_names(job) if migrates else frozenset()
        named = list(calls(job, self._objects))
        shared = frozenset(c for c in named if (c.variable, c.value) in self._sharing(c.service))
        databases = frozenset(call.service for call in named if _is_database(call))
        return self._find(self._schedule.first(job.id), images, shared, databases)

    def _backends_by_setting(self, service: ResourceId) -> dict[tuple[str, str], list[Resource]]:
        found = defaultdict(list)
        for backend in self._objects.backends(service):
            for setting in settings(backend, self._objects):
                found[setting].append(backend)
        return dict(found)

    def _prepared(
        self,
        start: Position,
        images: frozenset[str],
        shared: frozenset[Call],
        databases: frozenset[ResourceId],
    ) -> frozenset[Resource]:
        found: set[Resource] = set()
        for call in shared:
            found.update(self._sharing(call.service)[call.variable, call.value])
        for name in images:
            found.update(filter(pods.keeps_running, self._objects.by_image[name]))
        for service in databases:
            found.difference_update(self._objects.backends(service))
        return frozenset(w for w in found if self._schedule.first(w.id) > start)


def _is_database(call: Call) -> bool:
    """An address on the command line is there to be called, whatever answers it."""
    if not call.variable or _DATABASE_VARIABLE.search(call.variable):
        return True
    return "://" in call.value and not _WEB_ADDRESS.match(call.value)


def migrators(workload: Resource, objects: Inventory) -> list[Container]:
    """The containers of a Job, or the init containers of a server, that migrate a database."""
    once, found = pods.runs_once(workload), []
    for container in containers_of(workload):
        if container.is_init == once or waits_for_migration(container):
            continue
        named = (workload.id.name if once else "", container.name, container.image.name)
        said = " ".join([*named, container.command_line]).lower()
        if (
            _SCHEMA_TOOL.search(said)
            or (re.search("migrat|schema", said) and _has_database(workload, container, objects))
            or (once and "setup" in container.words and names_database(workload, objects))
        ):
            found.append(container)
    return found


def waits_for_migration(container: Container) -> bool:
    said = f"{container.name} {container.command_line[:200]}".lower()
    return container.is_init and bool(_WAITS.search(said))


def _has_database(workload: Resource, container: Container, objects: Inventory) -> bool:
    """Without a variable that names one, it is taken to unless it works on the API server."""
    if names_database(workload, objects):
        return True
    is_bound = has_role_binding(workload, objects)
    return not is_bound and "kubectl" not in f"{container.image.name} {container.command_line}"


def names_database(workload: Resource, objects: Inventory) -> bool:
    """In a variable's name, or as a section of a configuration file."""
    containers = containers_of(workload)
    names = [name for container in containers for name in container.variables]
    names += [name for name, _ in settings(workload, objects)]
    texts = (text for c in containers for text in texts_given(c, workload, objects))
    return any(map(_DATABASE_VARIABLE.search, names)) or any(map(_DATABASE_SECTION.search, texts))
