"""A chart's folder, and its archive."""

import tarfile
import zlib
from pathlib import Path

from planner.common import limits
from planner.common.errors import PlannerError
from planner.system import files
from planner.system.workspace import Workspace
from planner.yamlio import reader
from planner.yamlio.fields import Body, mapping


def is_chart(folder: Path) -> bool:
    return (folder / "Chart.yaml").is_file()


def metadata(folder: Path, file: str = "Chart.yaml") -> Body:
    if not (folder / file).is_file():
        return {}
    name = f"{folder.name}/{file}"
    text = reader.quote_versions(files.read_text(folder / file, name), "version")
    return mapping(reader.single(text, name))


def unpack(archive: Path, workspace: Workspace) -> Path:
    for chart in filter(is_chart, extracted(archive, workspace, "a chart archive").iterdir()):
        return chart
    raise PlannerError(f"{files.shown(archive)}: not a chart archive: it has no Chart.yaml")


def extracted(archive: Path, workspace: Workspace, what: str) -> Path:
    """The plain files of a tar archive, compressed or not."""

    def extract() -> Path:
        folder, name, total = workspace.folder(), files.shown(archive), 0
        a_member = f"{archive.name}: the member"
        try:
            with tarfile.open(archive) as packed:
                for member in packed:
                    if (total := total + member.size + 512) > limits.INPUT_BYTES:
                        raise PlannerError(f"{name}: unpacks to more than the limit")
                    if member.isfile() and (content := packed.extractfile(member)):
                        path = files.inside(folder, folder, member.name, a_member)
                        path.parent.mkdir(parents=True, exist_ok=True)
                        path.write_bytes(content.read())
        except (OSError, EOFError, tarfile.TarError, zlib.error) as error:
            cause = str(error).splitlines()[0]
            raise PlannerError(f"{name}: not {what}: {cause}") from None
        return folder

    return workspace.once(("unpack", archive), extract)
