"""The rule on containers that are locked down."""

import re
from collections.abc import Iterator
from enum import Enum, auto

from planner.analysis.analysis import Analysis
from planner.common.text import code, listing
from planner.kube.containers import Container, is_under
from planner.kube.pod_security import BASELINE_CAPABILITIES
from planner.model.findings import Hazard
from planner.rules.registry import rule
from planner.yamlio.fields import Json, get, strings

_OF_ROOT = BASELINE_CAPABILITIES | {"NET_RAW"}
_INSTALLS = re.compile(r"\b(?:apk add|apt(?:-get)? install|(?:yum|dnf) install|update-ca-\w+)")
_NEEDS_ROOT = re.compile(r"\b(?:chown|iptables|sysctl -w|useradd|adduser|gosu|su-exec)\b")
_WRITES = re.compile(
    r"(?:>>? *|\b(?:mkdir|touch|tee)(?: +-\w+)* +|\bcp +[^;&|\n]{0,200} )(/[\w./-]+)"
)
_FIRST_FREE_PORT = 1024
_LOW_PORTS = "net.ipv4.ip_unprivileged_port_start"


class _Loss(Enum):
    WRITABLE_ROOT = auto()
    ROOT = auto()
    CAPABILITY = auto()


@rule("security-context-changed", rank=195, forward_only=True)
def security_context_changed(analysis: Analysis) -> Iterator[Hazard]:
    """A container loses a writable root file system, root itself, or a capability.

    It is a warning where the container was not made for that: your values give its image, its
    command or the container itself; its command installs packages or writes outside its volumes;
    or it keeps a port below 1024. Without a chart's values, an image that stays the same is taken
    as not made for it, unless the container gets new volumes to write to. Anything else is a
    note.

    Fix: try the image under the new settings, mount an `emptyDir` where it writes, or keep the old
    `securityContext`.
    """
    for pair in analysis.changed_pods:
        doubted, noted = {}, {}
        for old, new in pair.containers:
            if not (losses := dict(_losses(old, new))):
                continue
            message = f"Container {code(new.name)} {listing(losses.values())}"
            if why := _not_made_for_it(old, new, set(losses), analysis):
                doubted[new.name] = f"{message}, and {why}."
            else:
                noted[new.name] = f"{message}."
        if found := doubted or noted:
            yield Hazard(
                "warning" if doubted else "note",
                pair.new.id,
                f"{'may fail' if doubted else 'will run'} under a stricter `securityContext`",
                " ".join(list(found.values())[:3]),
                "Try it under these settings first, or keep the old ones."
                if doubted
                else "Nothing, if the image is made for that and you add no plugins or scripts.",
                subjects=tuple(found),
            )


def _is_read_only(container: Container) -> bool:
    return get(container.body, "securityContext", "readOnlyRootFilesystem") is True


def _capabilities(container: Container, as_root: bool) -> set[str]:
    dropped = container.capabilities("drop")
    given = _OF_ROOT - dropped if as_root and "ALL" not in dropped else set()
    return {*given, *container.capabilities("add")}


def _contexts(container: Container) -> tuple[Json, Json]:
    return container.pod.get("securityContext"), container.body.get("securityContext")


def _losses(old: Container, new: Container) -> Iterator[tuple[_Loss, str]]:
    if _contexts(old) == _contexts(new):
        return
    if _is_read_only(new) and not _is_read_only(old):
        yield _Loss.WRITABLE_ROOT, "gets a read-only root file system"
    if new.is_non_root and not old.is_non_root:
        yield _Loss.ROOT, "must run as a user other than root"
    if new.is_privileged or "ALL" in new.capabilities("add"):
        return
    as_root = not old.is_non_root and not new.is_non_root
    lost = _capabilities(old, as_root) - _capabilities(new, as_root)
    if old.is_privileged:
        yield _Loss.CAPABILITY, "is no longer privileged"
    elif lost:
        first = sorted(lost, key=lambda name: (name not in old.capabilities("add"), name))
        yield _Loss.CAPABILITY, f"loses {listing(map(code, first), 2)}"


def _not_made_for_it(old: Container, new: Container, losses: set[_Loss], analysis: Analysis) -> str:
    if shown := _shown_by_its_command(old, new, losses):
        return shown
    own, was, image = analysis.upgrade.new.own_words, old.image, new.image
    is_same = (was.name, was.tag, was.digest) == (image.name, image.tag, image.digest)
    if own is None:
        had = {mount.path for mount in old.mounts}
        is_prepared = any(not m.read_only and m.path not in had for m in new.mounts)
        is_open = losses - {_Loss.WRITABLE_ROOT} or not is_prepared
        return "its image stays as it is" if is_same and is_open else ""
    if not own.isdisjoint(filter(None, (image.tag, image.digest, image.shown()))):
        return "your values choose its image"
    if any(word in own for word in new.words if " " in word or "/" in word):
        return "your values give its command"
    return ""


def _shown_by_its_command(old: Container, new: Container, losses: set[_Loss]) -> str:
    hook = strings(new.body, "lifecycle", "postStart", "exec", "command")
    script = " ".join([*new.words, *hook])
    is_stripped = _Loss.ROOT in losses or (_Loss.CAPABILITY in losses and new.capabilities("drop"))
    if (found := _INSTALLS.search(script)) and losses != {_Loss.CAPABILITY}:
        return f"its command runs {code(found[0])}"
    if is_stripped and (found := _NEEDS_ROOT.search(script)) and not new.capabilities("add"):
        return f"its command runs {code(found[0])}"
    if _Loss.WRITABLE_ROOT in losses:
        open_paths = ["/dev", "/proc", "/sys", *(mount.path for mount in new.mounts)]
        for path in _WRITES.findall(script):
            if not any(is_under(path, folder) for folder in open_paths):
                return f"its command writes to {code(path)}"
    low = [port for port in new.ports if port.number < _FIRST_FREE_PORT and port in old.ports]
    may_bind = "NET_BIND_SERVICE" in _capabilities(new, not new.is_non_root)
    is_freed = _LOW_PORTS in str(get(new.pod, "securityContext", "sysctls"))
    if low and losses != {_Loss.WRITABLE_ROOT} and not may_bind and not is_freed:
        return f"it still listens on port {low[0]}, which some runtimes keep for root"
    return ""
