"""A chart's folder, and its archive."""

import posixpath
import tarfile
import zlib
from functools import lru_cache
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
    if not (path := folder / file).is_file():
        return {}
    name = f"{folder.name}/{file}"
    return _metadata(files.read_text(path, name), name)


@lru_cache(maxsize=4096)
def _metadata(text: str, name: str) -> Body:
    return mapping(reader.single(reader.quote_versions(text, "version"), name))


def unpack(archive: Path, workspace: Workspace) -> Path:
    for chart in filter(is_chart, extracted(archive, workspace, "a chart archive").iterdir()):
        return chart
    raise PlannerError(f"{files.shown(archive)}: not a chart archive: it has no Chart.yaml")


def extracted(archive: Path, workspace: Workspace, what: str, with_links: bool = False) -> Path:
    """The files of a tar archive, compressed or not. No link may lead out of it."""

    def extract() -> Path:
        folder, name, total = workspace.folder(), files.shown(archive), 0
        a_member, links = f"{archive.name}: the member", []
        try:
            with tarfile.open(archive) as packed:
                for member in packed:
                    if (total := total + member.size + 512) > limits.INPUT_BYTES:
                        raise PlannerError(f"{name}: unpacks to more than the limit")
                    if member.isfile() and (content := packed.extractfile(member)):
                        path = files.inside(folder, folder, member.name, a_member)
                        path.parent.mkdir(parents=True, exist_ok=True)
                        path.write_bytes(content.read())
                    elif member.issym() and with_links:
                        links.append(member)
            _link(links, folder, archive.name)
        except (OSError, EOFError, tarfile.TarError, zlib.error) as error:
            cause = str(error).splitlines()[0]
            raise PlannerError(f"{name}: not {what}: {cause}") from None
        return folder

    return workspace.once(("unpack", archive), extract)


def _link(members: list[tarfile.TarInfo], folder: Path, archive: str) -> None:
    """They are made after the files, so that nothing is written through one."""
    made = []
    for member in members:
        above, name = posixpath.split(member.name)
        home = files.inside(folder, folder, above, f"{archive}: the member")
        home.mkdir(parents=True, exist_ok=True)
        (home / name).symlink_to(member.linkname)
        made.append(home / name)
    for link in made:
        files.inside(
            folder, folder, str(link.relative_to(folder.resolve())), f"{archive}: the link"
        )
