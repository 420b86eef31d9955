"""Rules on the images that workloads name."""

from collections.abc import Iterator

from planner.kube import pods
from planner.kube.fields import string
from planner.rules.rule import Evidence, Hazard, rule
from planner.text import code

#: None of these serves another registry's images under that registry's name, as a mirror does.
_PUBLIC = frozenset(
    "docker.io gcr.io ghcr.io mcr.microsoft.com public.ecr.aws quay.io registry.k8s.io".split()
)


@rule("image-misnamed")
def image_misnamed(evidence: Evidence) -> Iterator[Hazard]:
    """The new chart puts a public registry in front of an image that already names its registry.

    This happens when a chart splits `image.repository` into a registry and a repository, and your
    values still hold both in one. A private registry in front is taken for a mirror.

    Fix: move the registry's host to the chart's new value.
    """
    upgrade = evidence.upgrade
    had = {
        _repository(string(container, "image"))
        for workload in upgrade.old.of_kind(*pods.WORKLOAD_KINDS)
        for container in pods.containers(pods.pod_spec(workload))
    }
    for workload in upgrade.desired.of_kind(*pods.WORKLOAD_KINDS):
        images = (string(c, "image") for c in pods.containers(pods.pod_spec(workload)))
        for image in dict.fromkeys(images):
            registry, _, rest = _repository(image).partition("/")
            host, slash, _ = rest.partition("/")
            if registry in _PUBLIC and rest in had and slash and ("." in host or ":" in host):
                yield Hazard(
                    "warning",
                    workload.id,
                    "will probably fail to pull an image",
                    f"{code(image)} names two registries.",
                    f"Give {code(host)} as the chart's registry, and the rest as its repository.",
                )


def _repository(image: str) -> str:
    """Without the tag and the digest."""
    home, slash, name = image.partition("@")[0].rpartition("/")
    return home + slash + name.partition(":")[0]
