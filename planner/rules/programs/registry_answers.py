"""Rules on what the registry says of an image."""

import posixpath
from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.analysis.diff.workload_updates import WorkloadUpdate
from planner.common.groups import grouped
from planner.common.text import code, listing
from planner.kube import kinds, pods, services, volumes
from planner.kube.containers import Container, Port, containers_of, is_under
from planner.kube.resource import Resource
from planner.model.findings import Hazard
from planner.model.programs import FoundImage, ImageConfig
from planner.rules.hazards import failure
from planner.rules.registry import rule
from planner.yamlio.fields import get, mappings, select

#: Of the platforms that an image can lose, those that clusters commonly have.
_USUAL = ("amd64", "arm64")


def _on_revert(analysis: Analysis, _: list[Hazard]) -> Iterator[Hazard]:
    known = analysis.upgrade.looked_up.images
    for update in analysis.program_updates:
        if update.old in known and known[update.old] is None:
            evidence = f"Its registry no longer has {code(update.old.shown())}."
            fix = "Before the upgrade, copy the image from a node into a registry of yours."
            yield Hazard(
                "blocker", update.resource.id, "will fail to pull its image", evidence, fix
            )


@rule("image-missing", rank=42, on_revert=_on_revert, quotes_upstream=True, forward_only=True)
def image_missing(analysis: Analysis) -> Iterator[Hazard]:
    """The registry does not have an image, or not for a platform that the old image had.

    It needs look-ups. A refused or failed request proves nothing, and is a `lookup-failed`. A lost
    platform is a blocker if a live Node that the pods may run on has it, or if they ask for it.
    Otherwise it is a warning for amd64 and arm64. An old image that is gone makes a revert unsafe.

    Fix: correct the tag, push the image, or take it from where it has moved to.
    """
    known = analysis.upgrade.looked_up.images
    named = [(w, c.image, c.name) for w in analysis.fresh_workloads for c in containers_of(w)]
    named += ((u.resource, u.new, u.subject) for u in analysis.program_updates if not u.containers)
    gone = (one for one in named if one[1] in known and known[one[1]] is None)
    for (resource, image), alike in grouped(gone, lambda one: one[:2]).items():
        whole = f"{image.shown()}@{image.digest}" if image.digest else image.shown()
        yield Hazard(
            "blocker",
            resource.id,
            "will fail to pull an image",
            f"Its registry says that it has no {code(whole)}.",
            "Correct the name, push the image, or take it from where it has moved to.",
            subjects=tuple(name for *_, name in alike),
        )
    for update in analysis.program_updates:
        if (was := known.get(update.old)) and (now := known.get(update.new)) and now.platforms:
            yield from _lost_platforms(was, now, update.resource, update.subject, analysis)


def _lost_platforms(
    was: FoundImage, now: FoundImage, workload: Resource, subject: str, analysis: Analysis
) -> Iterator[Hazard]:
    lost = sorted(set(was.platforms) - set(now.platforms))
    needed = analysis.nodes.platforms(pods.pod_spec(workload))
    certain = [platform for platform in lost if platform in needed]
    likely = [platform for platform in lost if not needed and platform.endswith(_USUAL)]
    if names := certain or likely:
        what = f"fail to start on {listing(map(code, names))} nodes"
        evidence = (
            f"The new image of {code(subject)} is only for {listing(map(code, now.platforms))}."
        )
        fix = "Use an image for that platform, or keep the pods off such nodes."
        yield failure(bool(certain), workload.id, what, evidence, fix, subjects=(subject,))


@rule("image-changed", rank=229, quotes_upstream=True, forward_only=True)
def image_changed(analysis: Analysis) -> Iterator[Hazard]:
    """The pod relies on a user, port, entry point or volume that changes inside an image.

    It needs look-ups, which read the configs of the two images and never a layer. A root user, or
    one with no number, under `runAsNonRoot` is a blocker, since the kubelet refuses it. These are
    warnings: another user over a volume, a port that goes while a probe or a Service uses it,
    another entry point for the same arguments, and a data folder that moves off its volume.

    Fix: set `runAsUser` or `fsGroup`, or follow the image with the port, command or mount.
    """
    known = analysis.upgrade.looked_up.images
    for pair in analysis.changed_pods if known else ():
        for old, new in pair.containers:
            if old.image == new.image or not (was := known.get(old.image)):
                continue
            if not (now := known.get(new.image)):
                continue
            configs, names = (was.config, now.config), (new.name,)
            if _is_refused(now.config, new) and not _is_refused(was.config, old):
                evidence = (
                    f"{code(new.name)} has `runAsNonRoot`, and its new image runs as "
                    f"{code(now.config.user or 'root')}."
                )
                yield failure(
                    True, pair.new.id, "not start", evidence, "Set `runAsUser`.", subjects=names
                )
            elif said := [
                *_other_user(*configs, pair, old, new, analysis),
                *_lost_ports(*configs, pair.new, new, analysis),
                *_other_start(*configs, old, new),
                *_moved_data(*configs, pair.new, new),
            ]:
                what, fix = "not work with its new image", "Follow the image in the pod's settings."
                evidence = f"The image of {code(new.name)} {' It also '.join(said)}"
                yield failure(False, pair.new.id, what, evidence, fix, subjects=names)


def _user(config: ImageConfig) -> str:
    name = config.user.partition(":")[0]
    return "0" if name in ("", "root") else name


def _is_refused(config: ImageConfig, container: Container) -> bool:
    is_checked = container.user is None and container.is_non_root
    return is_checked and (_user(config) == "0" or not _user(config).isdecimal())


def _other_user(
    was: ImageConfig,
    now: ImageConfig,
    pair: WorkloadUpdate,
    old: Container,
    new: Container,
    analysis: Analysis,
) -> Iterator[str]:
    before = _user(was) if old.user is None else str(old.user)
    if new.user is not None or _user(now) in (before, "0"):
        return
    has_group = get(new.pod, "securityContext", "fsGroup") is not None
    for store in pair.shared_stores(old, new):
        if not (has_group and volumes.takes_fs_group(pair.stores[store], pair.new, analysis.after)):
            wrote = "root" if before == "0" else code(before)
            yield f"now runs as {code(_user(now))}, and {wrote} wrote the files on {store.shown}."
            return


def _lost_ports(
    was: ImageConfig, now: ImageConfig, workload: Resource, new: Container, analysis: Analysis
) -> Iterator[str]:
    """A port that its settings name is not the image's to choose."""
    named = {name: port for port, name in new.ports.items()}
    probed = (
        port
        for key in new.body
        if key.endswith("Probe")
        for _, port in select(new.body, f"{key}.*.port")
    )
    used = {
        named.get(port) or (Port(int(port)) if str(port).isdecimal() else None) for port in probed
    }
    for service in analysis.after.of_kind(kinds.SERVICE):
        if workload in analysis.after.backends(service.id):
            used |= {services.target(entry, workload) for entry in mappings(service.spec, "ports")}
    settings = " ".join([new.command_line, *new.variables.values()])
    for port in sorted(filter(None, used)):
        own, fresh = f"{port.number}/{port.protocol.lower()}", set(now.ports) - set(was.ports)
        if own in was.ports and own not in now.ports and fresh and str(port.number) not in settings:
            others = listing(map(code, sorted(fresh)))
            yield f"exposes {others} in place of port {port}, which a probe or a Service uses."


def _other_start(
    was: ImageConfig, now: ImageConfig, old: Container, new: Container
) -> Iterator[str]:
    before, after = ("".join(config.entry_point[:1]) for config in (was, now))
    if before == after or old.words != new.words or not new.words:
        return
    if new.body.get("command"):
        is_moved = posixpath.basename(before) == posixpath.basename(after) and after.startswith("/")
        if new.words[0] == before and before.startswith("/") and is_moved:
            yield f"has its program at {code(after)}, and the `command` is {code(before)}."
    elif not before or not after:
        change = f"gains the entry point {code(after)}" if after else "loses its entry point"
        yield f"{change}, so the same `args` mean something else."


def _moved_data(
    was: ImageConfig, now: ImageConfig, workload: Resource, new: Container
) -> Iterator[str]:
    kept = [mount.path for mount in new.mounts if mount.volume in volumes.stores(workload)]
    fresh = [
        v
        for v in now.volumes
        if v not in was.volumes and not any(is_under(v, m.path) for m in new.mounts)
    ]
    for path in kept if fresh else ():
        if path in was.volumes and path not in now.volumes:
            yield f"keeps its data in {code(fresh[0])}, and the volume is at {code(path)}."


@rule("lookup-failed", rank=340, quotes_upstream=True, forward_only=True, is_caveat=True)
def lookup_failed(analysis: Analysis) -> Iterator[Hazard]:
    """An image, or a program's release notes, could not be looked up.

    The verdict was reached without them, which its line says. It is a note, since it tells of the
    network or a login, and not of the change. `severity` in planner.yaml can make it count.

    Fix: let the runner reach that registry or repository, with a login if it needs one. For a
    repository that is not known, give the image the label `org.opencontainers.image.source`.
    """
    by_cause = grouped(analysis.upgrade.looked_up.failures, lambda one: (one.what, one.cause))
    for (what, cause), alike in by_cause.items():
        names = list(dict.fromkeys(one.image.shown() for one in alike))
        yield Hazard(
            "note",
            analysis.application,
            "may have hazards that only a look-up shows",
            f"{what} of {listing(map(code, names), 3)}: {code(cause)}",
            "Read the program's notes yourself, or see that the runner can reach and read it.",
            subjects=tuple(names),
            headline="Some images or release notes could not be looked up",
        )
