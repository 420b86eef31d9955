"""`planner tools`: gets the Helm of the user's Argo CD, and Kustomize, where PATH lacks them."""

import hashlib
import io
import json
import os
import platform
import shutil
import tarfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from planner.common.errors import PlannerError
from planner.load import config
from planner.render.helm import program
from planner.sources.downloads import download
from planner.sources.git import public
from planner.system.workspace import Workspace
from planner.workflows.options import Flags, options_for

#: Their makers' releases, with the checksums that Argo CD's own build checks them by.
RELEASES = json.loads(Path(__file__).with_suffix(".json").read_text())
_MACHINES = {"x86_64": "amd64", "aarch64": "arm64"}


def install(flags: Flags, folder: Path) -> Iterator[str]:
    """Says what it does."""
    settings = config.Config()
    with suppress(PlannerError):  # `pr` names the fault, in a report.
        settings = config.find(Path.cwd())
    major = program.major_in(options_for(flags, file=settings).environment.argocd)
    present = {
        f"helm {major}": shutil.which("helm") and program.major() == major,
        "kustomize": shutil.which("kustomize"),
    }
    with Workspace() as workspace:
        for name, is_there in present.items():
            if not is_there:
                _unpack(_archive(name, workspace), folder / name.split()[0])
            yield f"{name} is on PATH." if is_there else f"Put {name} into {folder}."


def _archive(name: str, workspace: Workspace) -> bytes:
    system, machine = platform.system().lower(), platform.machine()
    machine = _MACHINES.get(machine, machine)
    if not (wanted := RELEASES[name]["sha256"].get(f"{system}-{machine}")):
        raise PlannerError(f"no {name} is known for {system} on {machine}. Put one on PATH")
    url = RELEASES[name]["url"].format(system=system, machine=machine)
    if mirror := os.environ.get("PLANNER_TOOLS_URL"):
        url = f"{mirror.rstrip('/')}/{url.rpartition('/')[2]}"

    def checked(data: bytes) -> bytes:
        if hashlib.sha256(data).hexdigest() != wanted:
            raise PlannerError(f"{public(url)}: does not have the checksum {wanted}")
        return data

    def fill(folder: Path) -> None:
        (folder / "archive").write_bytes(checked(download(url, workspace)))

    return checked((workspace.cached(("tool", wanted), fill) / "archive").read_bytes())


def _unpack(archive: bytes, target: Path) -> None:
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        content = tar.extractfile(next(one for one in tar if Path(one.name).name == target.name))
        assert content is not None
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content.read())
    target.chmod(0o755)
