"""One container of a workload, with what it inherits from its pod."""

import posixpath
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from planner.kube import pods
from planner.kube.images import Image
from planner.kube.quantity import quantity
from planner.kube.resource import Resource, per_resource
from planner.yamlio.fields import Body, Json, get, integer, mappings, string, strings

_DEFAULT_CONTAINER = "kubectl.kubernetes.io/default-container"


class Mount(NamedTuple):
    volume: str
    path: str
    #: The folder of the volume that shows at `path`, from `/`.
    folder: str
    read_only: bool


class Port(NamedTuple):
    number: int
    protocol: str = "TCP"

    def __str__(self) -> str:
        return str(self.number) if self.protocol == "TCP" else f"{self.number}/{self.protocol}"


@dataclass(frozen=True, eq=False)
class Container:
    body: Body
    pod: Body
    #: It runs to its end before the others start. A sidecar among `initContainers` does not.
    is_init: bool

    @property
    def name(self) -> str:
        return string(self.body, "name")

    @cached_property
    def image(self) -> Image:
        return Image.parse(string(self.body, "image"))

    def security(self, *path: str) -> Json:
        """For a setting that the pod can give to all of its containers."""
        own = get(self.body, "securityContext", *path)
        return get(self.pod, "securityContext", *path) if own is None else own

    @property
    def user(self) -> int | None:
        """None if the image decides."""
        return integer(self.security("runAsUser"))

    @property
    def group(self) -> int | None:
        return integer(self.security("runAsGroup"))

    @property
    def is_non_root(self) -> bool:
        return self.security("runAsNonRoot") is True if self.user is None else self.user != 0

    @property
    def is_privileged(self) -> bool:
        return get(self.body, "securityContext", "privileged") is True

    def capabilities(self, change: str) -> set[str]:
        """`change` is `add` or `drop`."""
        names = strings(self.body, "securityContext", "capabilities", change)
        return {name.upper().removeprefix("CAP_") for name in names}

    @cached_property
    def words(self) -> list[str]:
        return strings(self.body, "command") + strings(self.body, "args")

    @property
    def command_line(self) -> str:
        return " ".join(self.words)

    @property
    def variables(self) -> dict[str, str]:
        """One that comes from a reference has an empty value."""
        return {string(v, "name"): string(v, "value") for v in mappings(self.body, "env")}

    @cached_property
    def mounts(self) -> list[Mount]:
        return [
            Mount(
                string(mount, "name"),
                _absolute(string(mount, "mountPath")),
                _absolute(string(mount, "subPath") or string(mount, "subPathExpr")),
                mount.get("readOnly") is True,
            )
            for mount in mappings(self.body, "volumeMounts")
        ]

    @cached_property
    def ports(self) -> dict[Port, str]:
        """With the name of each."""
        return {
            Port(number, string(port, "protocol") or "TCP"): string(port, "name")
            for port in mappings(self.body, "ports")
            if (number := integer(port, "containerPort"))
        }

    def amount(self, side: str, resource: str) -> Decimal | None:
        """`side` is `requests` or `limits`. A request that is left out equals the limit."""
        own = quantity(get(self.body, "resources", side, resource))
        return self.amount("limits", resource) if own is None and side == "requests" else own


def _absolute(path: str) -> str:
    return posixpath.normpath("/" + path.lstrip("/"))


def is_under(path: str, folder: str) -> bool:
    return f"{path}/".startswith(folder.rstrip("/") + "/")


def of_pod(spec: Body) -> list[Container]:
    first, main = mappings(spec, "initContainers"), mappings(spec, "containers")
    found = [Container(body, spec, body.get("restartPolicy") != "Always") for body in first]
    return found + [Container(body, spec, False) for body in main]


@per_resource
def containers_of(workload: Resource) -> list[Container]:
    return of_pod(pods.pod_spec(workload))


@per_resource
def main_container(workload: Resource) -> Container | None:
    """The one that the others assist: by annotation, by the workload's name, or the first."""
    listed = containers_of(workload)[len(mappings(pods.pod_spec(workload), "initContainers")) :]
    chosen = string(pods.template(workload), "metadata", "annotations", _DEFAULT_CONTAINER)
    words = set(workload.id.name.split("-"))

    def rank(container: Container) -> tuple[bool, bool]:
        return container.name != chosen, not set(container.image.name.split("-")) <= words

    return min(listed, key=rank, default=None)


@per_resource
def ports_of(workload: Resource) -> dict[Port, str]:
    """The ports that its pods declare, with their names."""
    running = (c for c in containers_of(workload) if not c.is_init)
    return {port: name for container in running for port, name in container.ports.items()}
