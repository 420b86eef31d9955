"""What a registry says of an image: its manifest and its config, and never a layer."""

import json
from functools import partial

from planner.common import limits
from planner.common.errors import PlannerError, Unreachable
from planner.kube.images import Image
from planner.model.programs import FoundImage, ImageConfig
from planner.sources.registries import Absent, Repository
from planner.upstream.asking import FOR_GOOD, Asking
from planner.yamlio.fields import Body, mapping, mappings, string, strings

_SOURCE_LABELS = ("org.opencontainers.image.source", "org.label-schema.vcs-url")


def inspect(image: Image, asking: Asking) -> FoundImage | Absent:
    """That it is absent is never cached, since it may be pushed any moment."""
    wanted = image.digest or image.tag or "latest"
    repository = Repository(f"oci://{image.address}", asking.workspace)

    def request() -> tuple[str, Body] | Absent:
        try:
            return repository.look_for(wanted)
        except Unreachable as error:
            host, cause = image.address.partition("/")[0], str(error).partition(f"{wanted}: ")[2]
            raise Unreachable(f"{host} cannot be reached: {cause}") from None

    def look() -> tuple[str, Body] | Absent:
        ask = partial(asking.ask, "registry", image.address, request)
        return asking.workspace.once(("manifest", image.address, wanted), ask)

    def manifest() -> tuple[str, Body] | None:
        found = look()
        return None if isinstance(found, Absent) else found

    listed = asking.remembered(("tag", image.address, wanted), limits.FRESH_SECONDS, manifest)
    if listed is None:
        found = look()
        return Absent(isinstance(found, Absent) and found.is_stated)
    digest, body = listed
    read = partial(asking.ask, "registry", image.address, partial(_read, repository, body))
    platforms, config = asking.remembered(("image", digest), FOR_GOOD, read)
    user, *lists, source = config
    ports, entry_point, volumes = map(tuple, lists)
    return FoundImage(tuple(platforms), ImageConfig(user, ports, entry_point, volumes, source))


def _platform(body: Body) -> str:
    return f"{string(body, 'os')}/{string(body, 'architecture')}"


def _read(repository: Repository, manifest: Body) -> FoundImage:
    """Of several platforms, the config is that of linux/amd64, or else of the first."""
    listed = {_platform(mapping(one, "platform")): one for one in mappings(manifest, "manifests")}
    listed.pop("unknown/unknown", None)  # An attestation.
    notes = mapping(manifest, "annotations")
    if listed:
        digest = string(listed.get("linux/amd64") or next(iter(listed.values())), "digest")
        if (inner := repository.manifest(digest)) is None:
            raise PlannerError("its index lists a manifest that the registry does not have")
        manifest = inner[1]
    try:
        whole = mapping(json.loads(repository.blob(string(manifest, "config", "digest"))))
    except (ValueError, RecursionError):
        raise PlannerError("its config is not JSON") from None
    own = mapping(whole, "config")
    labels = notes | mapping(manifest, "annotations") | mapping(own, "Labels")
    config = ImageConfig(
        string(own, "User"),
        tuple(port if "/" in port else f"{port}/tcp" for port in mapping(own, "ExposedPorts")),
        tuple(strings(own, "Entrypoint")),
        tuple(path.rstrip("/") for path in mapping(own, "Volumes")),
        next(filter(None, (string(labels, name) for name in _SOURCE_LABELS)), ""),
    )
    single = (_platform(whole),) if whole.get("architecture") else ()
    return FoundImage(tuple(sorted(listed)) or single, config)
