"""Which workloads a Job prepares, as a schema migration prepares the servers that use it."""

import re

from planner.analysis.calls import Call, calls, settings
from planner.analysis.likeness import images
from planner.argocd.schedule import Schedule
from planner.kube import pods
from planner.kube.inventory import Inventory
from planner.kube.resource import Resource

_MIGRATION = re.compile(
    r"migrat|schema|upgrade|alembic|flyway|liquibase|db[-:_ ]?(init|sync|setup)"
)
_DATABASE_VARIABLE = re.compile(r"(^|_)(DB|DSN)(_|$)|^PG|DATABASE|POSTGRES|SQL|MONGO", re.I)
_WEB_ADDRESS = re.compile(r"(https?|wss?|grpcs?)://")


def prepared_by(job: Resource, objects: Inventory, schedule: Schedule) -> list[Resource]:
    """The workloads that the author put after it, and that it is made for.

    Such a Job runs their image, or is given their own address along with the rest of their
    settings. It does not call that address. It does call its database.
    """
    start, named = schedule.first(job.id), list(calls(job, objects))
    databases = {w for c in named if _is_database(c) for w in objects.backends(c.service)}
    found = [
        backend
        for call in named
        for backend in objects.backends(call.service)
        if (call.variable, call.value) in settings(backend, objects)
    ]
    commands = " ".join(value for variable, value in pods.settings(job) if not variable)
    if _MIGRATION.search(f"{job.id.name} {commands}".lower()):
        own = images(job)
        found += [w for w in objects.workloads if own & images(w) and pods.keeps_running(w)]
    return [
        workload
        for workload in dict.fromkeys(found)
        if workload not in databases and schedule.first(workload.id) > start
    ]


def _is_database(call: Call) -> bool:
    """An address on the command line is there to be called, whatever answers it."""
    if not call.variable or _DATABASE_VARIABLE.search(call.variable):
        return True
    return "://" in call.value and not _WEB_ADDRESS.match(call.value)
