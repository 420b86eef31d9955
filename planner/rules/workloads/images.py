"""Rules on the images that workloads name."""

from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.common.groups import grouped
from planner.common.text import code
from planner.kube import pods
from planner.kube.images import Image
from planner.model.findings import Hazard
from planner.rules.registry import rule

#: None of these serves another registry's images under that registry's name, as a mirror does.
_PUBLIC = frozenset(
    "docker.io gcr.io ghcr.io mcr.microsoft.com public.ecr.aws quay.io registry.k8s.io".split()
)


@rule("image-misnamed", rank=230)
def image_misnamed(analysis: Analysis) -> Iterator[Hazard]:
    """The new chart puts a public registry in front of an image that already names its registry.

    This happens when a chart splits `image.repository` into a registry and a repository, and your
    values still hold both in one. A private registry in front is taken for a mirror.

    Fix: move the registry's host to the chart's new value.
    """
    had = {image.repository for w in analysis.old.workloads for image in pods.images(w).values()}
    for workload in analysis.desired.workloads:
        images = pods.images(workload)
        for image, containers in grouped(images, images.__getitem__).items():
            inner = Image.parse(image.repository.removeprefix(f"{image.registry}/"))
            if image.registry in _PUBLIC and inner.registry and inner.repository in had:
                yield Hazard(
                    "warning",
                    workload.id,
                    "will probably fail to pull an image",
                    f"{code(image.shown())} names two registries.",
                    f"Give {code(inner.registry)} as the chart's registry, "
                    "and the rest as its repository.",
                    subjects=tuple(containers),
                )
