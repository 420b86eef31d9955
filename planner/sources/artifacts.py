"""An OCI artifact as a source, which Argo CD has had since 3.1: a chart, or any packed folder."""

from functools import partial
from pathlib import Path

from planner.common import progress, versions
from planner.common.errors import PlannerError
from planner.common.records import record
from planner.sources import chart_archives
from planner.sources.registries import Repository
from planner.sources.source import Fetched, Tree
from planner.system import files
from planner.system.workspace import Workspace
from planner.yamlio.fields import mappings, string

_CONTENT = (
    "application/vnd.cncf.helm.chart.content.v1.tar+gzip",
    "application/vnd.oci.image.layer.v1.tar",
    "application/vnd.oci.image.layer.v1.tar+gzip",
)


@record
class Artifact:
    #: The whole name, with `oci://`.
    url: str
    path: str
    workspace: Workspace

    def versions(self) -> list[str]:
        tags = self.workspace.once(("tags", self.url), Repository(self.url, self.workspace).tags)
        return [tag.replace("+", "_") for tag in tags]

    def fetch(self, version: str, work_tree: bool = False) -> Fetched:
        name = version or "latest"
        if "+" in name and not versions.is_range(name):
            raise PlannerError(
                f"{self.url}: a tag cannot hold `+`, and with `oci://` Argo CD asks for "
                f"`targetRevision` as it is. Write {name.replace('+', '_')}"
            )
        if versions.is_range(name):
            name = versions.choose(name, self.versions(), self.url)
        entry = self.workspace.cached(("artifact", self.url, name), partial(self._pull, name))
        root = self.workspace.once(("unpacked", entry), partial(self._unpacked, entry))
        folder = files.inside(root, root, self.path or ".", "the source's path")
        if not folder.is_dir():
            raise PlannerError(f"{self.url} has no folder {self.path} at {name}")
        tree = Tree(root, commit=(entry / "digest").read_text())
        return Fetched(tree, folder, f"{self.url.rpartition('/')[2]} {name}", name)

    def _pull(self, name: str, entry: Path) -> bool:
        """Only what is named by a digest or a version is kept. A chart's layer is a `.tgz`."""
        progress.say(f"Pulling {self.url} {name}")
        repository = Repository(self.url, self.workspace)
        if (found := repository.manifest(name)) is None:
            raise PlannerError(
                f"{self.url} has no tag {name}. With `oci://`, `repoURL` is the artifact's whole "
                "name, and `chart` is not used"
            )
        layers = [one for one in mappings(found[1], "layers") if one.get("mediaType") in _CONTENT]
        if len(layers) != 1:
            raise PlannerError(
                f"{self.url} {name}: Argo CD wants one layer of content, not {len(layers)}"
            )
        file = "chart.tgz" if layers[0]["mediaType"] == _CONTENT[0] else "files.tar"
        (entry / file).write_bytes(repository.blob(string(layers[0], "digest")))
        (entry / "digest").write_text(found[0])
        self._unpacked(entry)
        return name.startswith("sha256:") or versions.is_exact(name)

    def _unpacked(self, entry: Path) -> Path:
        try:
            if (entry / "chart.tgz").exists():
                return chart_archives.unpack(entry / "chart.tgz", self.workspace)
            return chart_archives.extracted(
                entry / "files.tar", self.workspace, "an archive", with_links=True
            )
        except PlannerError as error:
            raise PlannerError(f"{self.url}: {str(error).partition(': ')[2]}") from None
