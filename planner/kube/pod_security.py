"""Pod Security admission: a Namespace's level, and what each level refuses in a pod."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from planner.common.text import code, listing
from planner.kube.containers import Container, of_pod
from planner.yamlio.fields import Body, get, mapping, mappings, select, string, strings

ENFORCE = "pod-security.kubernetes.io/enforce"
#: What a container runtime gives to root, less NET_RAW.
BASELINE_CAPABILITIES = frozenset(
    """
    AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE SETFCAP SETGID SETPCAP
    SETUID SYS_CHROOT
    """.split()
)
#: Each allowed sysctl and SELinux type, by the minor version from which it is allowed.
_SYSCTLS = {
    0: "kernel.shm_rmid_forced net.ipv4.ip_local_port_range net.ipv4.tcp_syncookies "
    "net.ipv4.ping_group_range net.ipv4.ip_unprivileged_port_start",
    27: "net.ipv4.ip_local_reserved_ports",
    29: "net.ipv4.tcp_keepalive_time net.ipv4.tcp_fin_timeout net.ipv4.tcp_keepalive_intvl "
    "net.ipv4.tcp_keepalive_probes",
    32: "net.ipv4.tcp_rmem net.ipv4.tcp_wmem",
    37: "net.ipv4.tcp_slow_start_after_idle net.ipv4.tcp_notsent_lowat",
}
_SELINUX_TYPES = {0: "container_t container_init_t container_kvm_t", 31: "container_engine_t"}
_RESTRICTED_VOLUMES = """
    name configMap csi downwardAPI emptyDir ephemeral image persistentVolumeClaim projected secret
    """.split()
_PROFILES = ("RuntimeDefault", "Localhost")
_APP_ARMOR = "container.apparmor.security.beta.kubernetes.io/"
_HANDLERS = ("livenessProbe", "readinessProbe", "startupProbe", "lifecycle.*")


class Level(NamedTuple):
    name: str
    #: The minor version of Kubernetes whose rules hold.
    minor: int


class Violation(NamedTuple):
    #: Empty for the pod as a whole.
    container: str
    #: Completes a sentence that starts with the pod or the container.
    what: str
    #: A setting is absent, so a mutating webhook could supply it.
    is_omission: bool = False


def level_of(labels: Body, kube_minor: int) -> Level:
    """A level that is misspelt counts as `restricted`, as it does for the API server."""
    name = labels.get(ENFORCE, "privileged")
    pinned = re.fullmatch(r"v1\.([0-9]{1,3})", string(labels, f"{ENFORCE}-version"))
    return Level(
        name if name in ("privileged", "baseline") else "restricted",
        min(int(pinned[1]), kube_minor) if pinned else kube_minor,
    )


def violations(template: Body, level: Level) -> list[Violation]:
    if level.name == "privileged":
        return []
    spec = mapping(template, "spec")
    found = [Violation("", what) for what in _baseline_pod(template, level.minor)]
    for container in of_pod(spec):
        found += (Violation(container.name, what) for what in _baseline(container, level))
        if level.name == "restricted":
            found += _restricted(container, level.minor)
    if level.name == "restricted":
        found += (Violation("", what) for what in _restricted_pod(spec, level.minor))
    return list(dict.fromkeys(found))


def _allowed(table: dict[int, str], minor: int) -> set[str]:
    return {name for since, names in table.items() if minor >= since for name in names.split()}


def _has_own_users(spec: Body, minor: int) -> bool:
    return minor >= 35 and spec.get("hostUsers") is False


def _baseline_pod(template: Body, minor: int) -> Iterator[str]:
    spec = mapping(template, "spec")
    yield from (f"sets `{key}`" for key in ("hostNetwork", "hostPID", "hostIPC") if spec.get(key))
    for volume in mappings(spec, "volumes"):
        if volume.get("hostPath") is not None:
            yield f"has the `hostPath` volume {code(string(volume, 'name'))}"
    for sysctl in mappings(spec, "securityContext", "sysctls"):
        if string(sysctl, "name") not in _allowed(_SYSCTLS, minor):
            yield f"sets the sysctl {code(string(sysctl, 'name'))}"
    for key, value in mapping(template, "metadata", "annotations").items():
        is_allowed = re.fullmatch("(?s)|runtime/default|localhost/.*", string(value))
        if key.startswith(_APP_ARMOR) and not is_allowed:
            yield "turns AppArmor off"
    yield from _baseline_context(mapping(spec, "securityContext"), minor)


def _baseline_context(context: Body, minor: int) -> Iterator[str]:
    """The settings that a pod and a container both have."""
    for key, name in (("seccompProfile", "seccomp"), ("appArmorProfile", "AppArmor")):
        if context.get(key) is not None and string(context, key, "type") not in _PROFILES:
            yield f"turns {name} off"
    options = mapping(context, "seLinuxOptions")
    is_own_type = string(options, "type") not in {"", *_allowed(_SELINUX_TYPES, minor)}
    if is_own_type or options.get("user") or options.get("role"):
        yield "sets an SELinux type, user or role"
    if get(context, "windowsOptions", "hostProcess"):
        yield "is a Windows host process"


def _baseline(container: Container, level: Level) -> Iterator[str]:
    context = mapping(container.body, "securityContext")
    yield from _baseline_context(context, level.minor)
    if container.is_privileged:
        yield "is privileged"
    is_strict = level.name == "restricted" and level.minor >= 22
    allowed = {"NET_BIND_SERVICE"} if is_strict else BASELINE_CAPABILITIES
    added = [name for name in strings(context, "capabilities", "add") if name not in allowed]
    if added and not (is_strict and _is_windows(container.pod, level.minor)):
        yield f"adds the capability {listing(map(code, added))}"
    if any(port.get("hostPort") for port in mappings(container.body, "ports")):
        yield "has a `hostPort`"
    is_relaxed = level.name == "baseline" and _has_own_users(container.pod, level.minor)
    if context.get("procMount") not in (None, "Default") and not is_relaxed:
        yield "sets `procMount`"
    hosts = (host for at in _HANDLERS for _, host in select(container.body, f"{at}.*.host"))
    if level.minor >= 34 and any(hosts):
        yield "sends a probe or a hook to another host"


def _is_windows(spec: Body, minor: int) -> bool:
    return minor >= 25 and get(spec, "os", "name") == "windows"


def _restricted_pod(spec: Body, minor: int) -> Iterator[str]:
    for volume in mappings(spec, "volumes"):
        for source, value in volume.items():
            if value is not None and source not in (*_RESTRICTED_VOLUMES, "hostPath"):
                yield f"has the {code(source)} volume {code(string(volume, 'name'))}"
    yield from _as_root(spec, spec, minor)


def _as_root(pod_or_container: Body, spec: Body, minor: int) -> Iterator[str]:
    context = mapping(pod_or_container, "securityContext")
    if not _has_own_users(spec, minor):
        if context.get("runAsNonRoot") is False:
            yield "sets `runAsNonRoot: false`"
        if minor >= 23 and context.get("runAsUser") == 0:
            yield "sets `runAsUser: 0`"


def _restricted(container: Container, minor: int) -> Iterator[Violation]:
    name, context = container.name, mapping(container.body, "securityContext")
    yield from (Violation(name, what) for what in _as_root(container.body, container.pod, minor))
    if container.security("runAsNonRoot") is None and not _has_own_users(container.pod, minor):
        yield Violation(name, "lacks `runAsNonRoot: true`", True)
    if _is_windows(container.pod, minor):
        return
    if minor >= 8 and (escalates := context.get("allowPrivilegeEscalation")) is not False:
        yield Violation(name, "lacks `allowPrivilegeEscalation: false`", escalates is None)
    if minor >= 19 and container.security("seccompProfile") is None:
        yield Violation(name, "lacks a `seccompProfile`", True)
    if minor >= 22 and "ALL" not in strings(context, "capabilities", "drop"):
        yield Violation(name, "does not drop `ALL` capabilities", True)
