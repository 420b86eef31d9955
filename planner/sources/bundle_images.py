"""The manifests in an operator's bundle image."""

import shutil
from functools import partial
from pathlib import Path

from planner.common import progress
from planner.common.errors import PlannerError
from planner.kube.images import Image
from planner.sources import chart_archives
from planner.sources.registries import Repository
from planner.system.workspace import Workspace
from planner.yamlio.fields import Body, mappings, string

_WHITEOUT = ".wh."


def manifests_of(image: str, workspace: Workspace) -> Path:
    """A tag is looked up each time. What it names is cached by digest."""
    if not (parsed := Image.parse(image)).is_valid:
        raise PlannerError(f"{image[:200]!r} is not the name of an image")
    repository = Repository(f"oci://{parsed.address}", workspace)
    digest = parsed.digest or _manifest(repository, parsed.tag or "latest", image)[0]
    fill = partial(_pull, repository, digest, image, workspace)
    return workspace.cached(("bundle image", digest), fill)


def _manifest(repository: Repository, wanted: str, image: str) -> tuple[str, Body]:
    if (found := repository.manifest(wanted)) is None:
        raise PlannerError(f"{image}: the registry has no such image")
    return found


def _pull(
    repository: Repository, digest: str, image: str, workspace: Workspace, into: Path
) -> None:
    progress.say(f"Pulling {image}")
    manifest = _manifest(repository, digest, image)[1]
    # A bundle is the same for every platform. An index may also list attestations.
    for one in mappings(manifest, "manifests"):
        if string(one, "platform", "os") != "unknown":
            manifest = _manifest(repository, string(one, "digest"), image)[1]
            break
    for layer in mappings(manifest, "layers"):
        archive = workspace.folder() / "layer.tar"
        archive.write_bytes(repository.blob(string(layer, "digest")))
        try:
            unpacked = chart_archives.extracted(archive, workspace, "an archive")
        except PlannerError as error:
            raise PlannerError(f"{image}: a layer: {str(error).partition(': ')[2]}") from None
        for file in sorted(filter(Path.is_file, unpacked.glob("manifests/*"))):
            if file.name.startswith(_WHITEOUT):
                (into / file.name.removeprefix(_WHITEOUT)).unlink(missing_ok=True)
            else:
                shutil.copyfile(file, into / file.name)
    if not any(into.iterdir()):
        raise PlannerError(f"{image}: the image has no /manifests, so it is not a bundle")
