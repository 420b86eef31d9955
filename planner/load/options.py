"""What the user asks for, in four parts. `workflows/options.py` makes them."""

import re
from pathlib import Path
from typing import NamedTuple

from planner.argocd.installation import DEFAULT_VERSION, Version
from planner.argocd.plugins import Plugin
from planner.common.errors import PlannerError
from planner.common.records import record
from planner.load.config import DeclaredRoot
from planner.system import files

LATEST = "latest"


class KubeVersion(NamedTuple):
    minor: int
    patch: int = 0


def kube_version_of(version: str, what: str) -> KubeVersion:
    if found := re.fullmatch(r"v?1\.([0-9]{1,3})(?:\.([0-9]{1,3}))?([.+-].*)?", version):
        return KubeVersion(int(found[1]), int(found[2] or 0))
    raise PlannerError(f"{what} {version}: expected a version such as 1.34")


@record
class UpgradeRequest:
    """Which two versions, and of what. Each field is the flag of that name."""

    to: str = ""
    from_: str | None = None
    base: str | None = None
    source: str | None = None
    chart: str | None = None
    path: str | None = None
    application: str | None = None
    app: str | None = None
    to_again: str | None = None
    children: bool = False
    subscription: str | None = None
    package: str | None = None
    channel: str | None = None
    #: No flag: `to` was read from an Application, so it is no path on this machine.
    is_revision: bool = False

    def is_path(self, side: str) -> bool:
        """Whether A or B is a path or URL, and not a version of the source."""
        if self.is_revision and side == self.to:
            return False
        if side == "-" or side.startswith(("http://", "https://", "./", "../", "/")):
            return True
        if self.source and "/" not in side and not side.endswith(files.MANIFEST_SUFFIXES):
            return False
        return side.endswith((*files.MANIFEST_SUFFIXES, ".gz", ".tgz", "/")) or Path(side).exists()

    @property
    def has_versions(self) -> bool:
        return any(side and not self.is_path(side) for side in (self.from_, self.to))


@record
class HelmOverrides:
    """Above whatever the source says."""

    release: str | None = None
    values: tuple[str, ...] = ()
    set: tuple[str, ...] = ()


@record
class Environment:
    """The cluster, and the Argo CD that syncs to it."""

    namespace: str | None = None
    #: That of `--kube-version`, and the version in planner.yaml.
    kube: KubeVersion | None = None
    usual_kube_version: str | None = None
    api_versions: tuple[str, ...] = ()
    live: str | None = None
    context: str | None = None
    clusters: str | None = None
    #: With neither, programs are looked up unless both sides are local paths.
    online: bool = False
    offline: bool = False
    stated_argocd: Version | None = None
    kustomize_build_options: str | None = None
    argocd_settings: tuple[tuple[str, str], ...] = ()
    plugins: tuple[Plugin, ...] = ()
    generators: tuple[tuple[str, str], ...] = ()

    @property
    def argocd(self) -> Version:
        return self.stated_argocd or DEFAULT_VERSION


@record
class RepositoryConfig:
    """What a team tells us of its repository."""

    roots: tuple[DeclaredRoot, ...] = ()
    ignore: tuple[str, ...] = ()
    #: Its other URLs, such as those of mirrors.
    repo_urls: tuple[str, ...] = ()
    catalogs: tuple[tuple[str, str], ...] = ()
    guides: tuple[str, ...] = ()
    no_guides: bool = False
