"""The containers whose program meets data that another major version of it wrote."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from planner.analysis.analysis import Analysis
from planner.analysis.diff.workload_updates import WorkloadUpdate
from planner.analysis.programs.table import OldFiles, Program, program_in
from planner.analysis.programs.updates import is_same_program
from planner.analysis.workloads.migrations import migrators
from planner.common.groups import grouped
from planner.kube import pods, volumes
from planner.kube.containers import Container, containers_of, main_container
from planner.kube.resource import Resource
from planner.kube.volumes import Store
from planner.model.programs import Version

#: A container that runs one of these borrows the image for its tools.
_TOOL = re.compile(r"dump|backup|restore|isready|psql|-cli\b|ctl\b|admin\b|chown|chmod|mongosh")
_DUMPS = re.compile(r"\b(pg_|mysql|mariadb-|mongo)dump|pg_basebackup")


class ImageChange(NamedTuple):
    pair: WorkloadUpdate
    old: Container
    new: Container
    program: Program
    #: Empty where the tag does not tell.
    was: Version
    now: Version
    #: The volumes that the old version wrote and the new one reads.
    stores: list[Store]
    #: What migrates the program's database.
    migrator: Resource | None

    @property
    def is_major(self) -> bool:
        return not self.is_swap and self.program.differ(self.was, self.now)

    @property
    def is_swap(self) -> bool:
        """One database takes over the files of another."""
        return program_in(self.old.image.name) != self.program

    @property
    def endangers_data(self) -> bool:
        return self.is_major or self.is_unpinned or self.is_swap

    @property
    def is_unpinned(self) -> bool:
        """A tag that named a version gives way to one that does not, such as `latest`."""
        is_listed = self.program.old_files not in (OldFiles.KEPT, OldFiles.UNKNOWN)
        floats = not self.new.image.digest or bool(self.new.image.tag)
        return is_listed and bool(self.was) and not self.now and floats


def over_data(analysis: Analysis) -> Iterator[ImageChange]:
    """Each container that gets another image of its program, and has data from the old one."""
    changed = [
        (pair, old, new)
        for pair in analysis.changed_pods
        for old, new in pair.containers
        if old.image != new.image
    ]
    if not changed:
        return
    migrating = _Migrating(analysis)
    for pair, old, new in changed:
        stores, migrator = pair.shared_stores(old, new), migrating.of(pair, new)
        if not stores and not migrator:
            continue
        program = program_in(new.image.name)
        earlier = program_in(old.image.name)
        is_known = bool(program.name and earlier.name)
        is_same = is_same_program(old.image, new.image)
        stores = [store for store in stores if _keeps_data(pair.new, new, program, store)]
        if (is_same and (stores or migrator)) or (is_known and stores):
            was, now = earlier.version(old.image), program.version(new.image)
            yield ImageChange(pair, old, new, program, was, now, stores, migrator)


def _keeps_data(workload: Resource, container: Container, program: Program, store: Store) -> bool:
    """Helpers mount the volume too, and a DaemonSet's `hostPath` is mostly the node's own files."""
    is_main = container is main_container(workload) and pods.keeps_running(workload)
    if program.name:
        is_server = is_main and not _DUMPS.search(container.command_line)
        return is_server or not _TOOL.search(container.command_line)
    if store.source == volumes.HOST_PATH or container.is_init or _TOOL.search(container.name):
        return False
    users = [other for other in containers_mounting(store, workload) if not other.is_init]
    is_tool = _TOOL.search(f"{workload.id.name} {container.command_line}")
    return is_main or (users == [container] and not is_tool)


def containers_mounting(store: Store, workload: Resource) -> list[Container]:
    names = {name for name, found in volumes.stores(workload).items() if found == store}
    return [c for c in containers_of(workload) if any(m.volume in names for m in c.mounts)]


class _Migrating:
    """Finds what migrates a container's database: it has the same image, or the same release."""

    def __init__(self, analysis: Analysis) -> None:
        self._objects = objects = analysis.desired
        found = [(w, c) for w in objects.workloads for c in migrators(w, objects)]
        self._by_image = grouped(found, lambda one: one[1].image.name)
        self._by_release = grouped(found, lambda one: (one[1].image.home, one[1].image.tag))
        self._served = {
            container.image.name
            for workload in (filter(pods.keeps_running, objects.workloads) if found else ())
            for container in containers_of(workload)
            if not container.is_init
        }

    def of(self, pair: WorkloadUpdate, container: Container) -> Resource | None:
        workload, image = pair.new, container.image
        if not self._by_image or container.is_init:
            return None
        same = self._by_image.get(image.name, [])
        if not pods.keeps_running(workload):
            # A Job whose image no server runs has a tool, and the tool's version says nothing.
            is_it = any(other is container for _, other in same) and image.name in self._served
            return workload if is_it and not program_in(image.name).name else None
        if container is main_container(workload):
            if migrators(workload, self._objects):
                return workload
            same = same or self._by_release.get((image.home, image.tag), [])
        # A database's own image is borrowed for its client.
        is_client = same and program_in(image.name).name and _TOOL.search(same[0][1].command_line)
        return same[0][0] if same and not is_client else None
