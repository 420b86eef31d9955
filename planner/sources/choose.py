"""Which kind of source a `repoURL` or `--source` names."""

import re

from planner.argocd.unsupported_fields import as_understood
from planner.common.errors import PlannerError
from planner.sources import git
from planner.sources.chart_repositories import chart_source
from planner.sources.folders import PLACEHOLDER, FolderOfVersions
from planner.sources.repositories import GitFolder, Repositories
from planner.sources.source import Source
from planner.yamlio.fields import Body, string


def open_source(source: Body, repositories: Repositories, is_lenient: bool = False) -> Source:
    """As Argo CD reads it. With `is_lenient`, a version need not be spelled as its tag is."""
    url, chart, path = (string(source, key) for key in ("repoURL", "chart", "path"))
    if not url:
        raise PlannerError("a source has no `repoURL`")
    if url.startswith("oci://"):
        if repositories.argocd.version < (3, 1):
            raise PlannerError(
                f"before Argo CD 3.1, `repoURL` may not start with `oci://`: {git.public(url)}"
            )
        from planner.sources.artifacts import Artifact

        return Artifact(url.rstrip("/"), path, repositories.workspace)
    if chart:
        return chart_source(url, chart, repositories.workspace)
    if path.startswith("/") and not is_lenient:
        raise PlannerError(f"the source's path {path!r} starts with `/`, which Argo CD refuses")
    prefix = string(as_understood(source, repositories.argocd), "tagPrefix")
    return GitFolder(repositories, url, path or ".", prefix, is_lenient)


def open_written(written: str, entry: Body, repositories: Repositories) -> Source:
    """`--source` may also be a folder of versions, or a URL with `{version}`."""
    chart, path = string(entry, "chart"), string(entry, "path")
    if written and not path and not re.match(r"\w+://|git@", written):
        return FolderOfVersions(written, chart)
    if PLACEHOLDER in written:
        from planner.sources.downloads import ReleaseFiles

        return ReleaseFiles(written, repositories.workspace)
    if written.startswith("oci://") and not path:
        return chart_source(written, chart, repositories.workspace)
    return open_source(entry, repositories, is_lenient=True)
