"""The rule on how containers reach the files that are already on a volume."""

import posixpath
import re
from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.analysis.diff.workload_updates import WorkloadUpdate
from planner.analysis.programs.table import program_in
from planner.analysis.workloads.calls import texts_given
from planner.analysis.workloads.data_versions import containers_mounting
from planner.common.text import code
from planner.kube import pods, volumes
from planner.kube.containers import Container, Mount, is_under
from planner.kube.inventory import Inventory
from planner.kube.resource import Resource
from planner.kube.volumes import Store
from planner.model.findings import Hazard
from planner.model.steps import Step
from planner.rules.registry import rule
from planner.rules.remedies.backups import back_up_volumes
from planner.yamlio.fields import integer, mapping, sequence

_CHOWNS = re.compile(r"\bchown\b")
_MOVES = re.compile(r"\b(mv|rsync|ln)\s")
_DATA_VARIABLE = re.compile(r"(?i)DATA_?(DIR|PATH|FOLDER|ROOT)?$|STORAGE_?(DIR|PATH)$")


@rule("volume-access-changed", rank=185)
def volume_access_changed(analysis: Analysis) -> Iterator[Hazard]:
    """A container meets the files on its volume as another user, or in another place.

    The user, the group, `fsGroup`, the mount path, the `subPath` or a variable that names the data
    folder changes. The program then cannot write its files, or starts on an empty folder.

    A change of user is mended by an init container that runs `chown`, or by `fsGroup`. But
    `fsGroup` sets only the group, so it is not enough for a program that must own its files, as
    when the old version ran `chown`; nor does it reach NFS, `hostPath` or ReadWriteMany volumes. A
    new mount path is no finding if the container's settings follow it.

    Fix: back up. Keep the old setting, or have an init container change the owner or move the
    files.
    """
    for pair in analysis.changed_pods:
        if not pair.stores:
            continue
        owners, places = {}, {}
        for old, new in pair.containers:
            for store in pair.shared_stores(old, new):
                if message := _other_owner(pair, old, new, store, analysis):
                    owners[new.name] = f"Container {code(new.name)} {message}"
            if message := next(_other_places(pair, old, new, analysis), ""):
                places[new.name] = f"Container {code(new.name)} {message}"
        backup = back_up_volumes(pair.old, pair.stores)
        if owners:
            fix = "Keep the old user and group, or add an init container that runs `chown -R`."
            yield _hazard(
                pair, "may not be allowed to use the files on the volume", owners, fix, backup
            )
        if places:
            fix = "Keep the old path, or move the files before the new pods start."
            yield _hazard(pair, "may not find the files on the volume", places, fix, backup)


def _hazard(pair: WorkloadUpdate, what: str, found: dict[str, str], fix: str, step: Step) -> Hazard:
    evidence = " ".join(list(found.values())[-2:])
    return Hazard("warning", pair.new.id, what, evidence, fix, (step,), tuple(found))


def _prepares(workload: Resource, store: Store, what: re.Pattern[str], objects: Inventory) -> bool:
    """Whether an init container, or a container that starts as root, does that to the volume."""
    return any(
        any(map(what.search, texts_given(container, workload, objects)))
        for container in containers_mounting(store, workload)
        if container.is_init or container.user == 0
    )


def _other_owner(
    pair: WorkloadUpdate, old: Container, new: Container, store: Store, analysis: Analysis
) -> str:
    had, has = (mapping(container.pod, "securityContext") for container in (old, new))
    was_group, group = integer(had, "fsGroup"), integer(has, "fsGroup")
    is_same = (old.user, old.group, was_group) == (new.user, new.group, group)
    if is_same or not new.is_non_root or (new.is_init and old.user is None):
        return ""
    kept = pair.stores[store]
    if _prepares(pair.new, kept, _CHOWNS, analysis.after):
        return ""
    regroups = group is not None and volumes.takes_fs_group(kept, pair.new, analysis.after)
    if new.user is not None and new.user != old.user:
        # With OnRootMismatch the kubelet looks only at the top folder, which has that group.
        is_skipped = group == was_group and has.get("fsGroupChangePolicy") == "OnRootMismatch"
        checks_owner = program_in(new.image.name).checks_owner
        must_own = checks_owner or _prepares(pair.old, store, _CHOWNS, analysis.before)
        is_applied = regroups and not is_skipped
        why = _why_not_by_group(group, is_applied, must_own and old.user is not None)
        was = "the image's user" if old.user is None else f"user {old.user}"
        return why and f"runs as user {new.user}, and {was} wrote the files on {store.shown}. {why}"
    return "" if regroups else _lost_access(old, new, store)


def _why_not_by_group(group: int | None, is_applied: bool, must_own: bool) -> str:
    if group is None:
        return "There is no `fsGroup`."
    if not is_applied:
        return "`fsGroup` will not be applied to them."
    return "`fsGroup` changes their group, and not their owner." if must_own else ""


def _lost_access(old: Container, new: Container, store: Store) -> str:
    if old.user == 0:
        return f"no longer runs as root, which wrote the files on {store.shown}."
    had, has = (mapping(container.pod, "securityContext") for container in (old, new))
    supplemental = map(integer, sequence(has, "supplementalGroups"))
    groups = {new.group, integer(has, "fsGroup"), *supplemental}
    for lost in (integer(had, "fsGroup"), None if new.group is None else old.group):
        if lost is not None and lost not in groups:
            return f"leaves group {lost}, to which the files on {store.shown} belong."
    return ""


def _other_places(
    pair: WorkloadUpdate, old: Container, new: Container, analysis: Analysis
) -> Iterator[str]:
    had, has = volumes.stores(pair.old), volumes.stores(pair.new)
    for mount in old.mounts:
        store = had.get(mount.volume)
        if store is None or store not in pair.stores or store.source == volumes.HOST_PATH:
            continue
        kept = pair.stores[store]
        mounts = [other for other in new.mounts if has.get(other.volume) == kept]
        paths = [_path_of(mount.folder, m) for m in mounts if is_under(mount.folder, m.folder)]
        if mount.path in paths:
            message = _other_data_folder(old, new, mount)
        elif paths:
            old_texts = texts_given(old, pair.old, analysis.before)
            new_texts = texts_given(new, pair.new, analysis.after)
            followed = any(_follows(old_texts, new_texts, mount.path, path) for path in paths)
            moved = f"has the files of {store.shown} at {code(paths[0])}, and had them at"
            message = "" if followed else f"{moved} {code(mount.path)}."
            message += _data_variable(old, new) if message else ""
        else:
            message = _hidden(pair, new, mount, mounts, store)
        if message and not _prepares(pair.new, kept, _MOVES, analysis.after):
            yield message


def _path_of(folder: str, mount: Mount) -> str:
    """Where a folder of the volume shows through this mount."""
    return posixpath.normpath(f"{mount.path}/{posixpath.relpath(folder, mount.folder)}")


def _follows(old: list[str], new: list[str], was: str, now: str) -> bool:
    """Whether the settings name the same folders below the new path as below the old."""

    def below(texts: list[str], path: str) -> set[str]:
        pattern = rf"(?<![\w.-]){re.escape(path)}((?:/[\w.-]+)*)(?![\w.-])"
        return {rest for text in texts for rest in re.findall(pattern, text)}

    had, has = below(old, was), below(new, now)
    return bool(has) and (not had or not had.isdisjoint(has))


def _data_variable(old: Container, new: Container) -> str:
    for name, now in new.variables.items():
        if _DATA_VARIABLE.search(name) and (was := old.variables.get(name)) and was != now:
            return f" {code(name)} goes from {code(was)} to {code(now)}."
    return ""


def _other_data_folder(old: Container, new: Container, mount: Mount) -> str:
    for name, value in new.variables.items():
        was, now = posixpath.normpath(old.variables.get(name, "")), posixpath.normpath(value)
        is_moved = was != now and is_under(was, mount.path) and value.startswith("/")
        if is_moved and _DATA_VARIABLE.search(name):
            return f"has {code(name)} at {code(now)}, and its files are in {code(was)}."
    return ""


def _hidden(
    pair: WorkloadUpdate, new: Container, mount: Mount, mounts: list[Mount], store: Store
) -> str:
    """The folder that it had is not mounted any more."""
    inside = [other for other in mounts if is_under(other.folder, mount.folder)]
    in_place = [other for other in mounts if is_under(mount.path, other.path)]
    if in_place:
        other = max(in_place, key=lambda one: len(one.path))
        shows = posixpath.normpath(f"{other.folder}/{posixpath.relpath(mount.path, other.path)}")
        return (
            f"will see the folder {code(shows)} of {store.shown} at {code(mount.path)}, "
            f"and its files are in {code(mount.folder)}."
        )
    is_used = containers_mounting(pair.stores[store], pair.new)
    if new.is_init or inside or not pods.keeps_running(pair.new) or is_used:
        return ""
    return f"no longer mounts {store.shown}."
