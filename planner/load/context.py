"""The destination and the cluster: what both versions are rendered and judged for."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from planner.argocd import objects
from planner.argocd.application import LOCAL_NAME, LOCAL_SERVER, Application
from planner.argocd.destination import Destination
from planner.argocd.installation import installation_of
from planner.argocd.projects import Address
from planner.common.errors import PlannerError
from planner.common.records import record
from planner.kube import crds, kinds
from planner.load.applications import read_clusters
from planner.load.cluster import LiveCluster, live_cluster
from planner.load.options import Environment, KubeVersion, RepositoryConfig, kube_version_of
from planner.model.operators import Subscription
from planner.model.release import DEFAULT_KUBE_MINOR
from planner.render import renderers
from planner.render.source import ResolvedSource
from planner.sources import chart_archives
from planner.sources.folders import home_of
from planner.sources.repositories import Repositories
from planner.system import files
from planner.system.workspace import Workspace
from planner.yamlio.fields import Body, string
from planner.yamlio.reader import Document


@record
class RenderContext:
    """What holds for every version of one Application."""

    environment: Environment
    config: RepositoryConfig
    repositories: Repositories
    live: list[Document]
    #: The kubectl context of the destination, and that of the cluster that Argo CD runs in.
    kube_context: str | None
    argocd_context: str | None
    #: Those of the file of clusters, and the version that it lists for the destination.
    clusters: list[Body] | None
    listed_kube: KubeVersion | None = None
    application: Application | None = None
    subscription: Subscription | None = None
    #: Of those that its charts ask for, the ones that other Applications install.
    installed_apis: tuple[str, ...] = ()
    #: The AppProjects of the repository.
    projects: tuple[Body, ...] = ()

    def of(self, application: Application, is_only_cluster: bool = True) -> "RenderContext":
        """For that Application, on its own cluster. `--context` may be meant for another."""
        listed = _listed(application.cluster, self.clusters)
        version, flag = string(listed, "kube-version"), self.environment.context
        is_meant = is_only_cluster or application.cluster == LOCAL_NAME
        return replace(
            self,
            application=application,
            listed_kube=kube_version_of(version, "`kube-version`") if version else None,
            kube_context=(flag if is_meant else None) or string(listed, "context") or None,
        )

    @property
    def cluster(self) -> LiveCluster | None:
        return live_cluster(self.kube_context, self.workspace)

    @property
    def argocd_cluster(self) -> LiveCluster | None:
        return live_cluster(self.argocd_context, self.workspace)

    @property
    def address(self) -> Address:
        """Of the destination, as far as the file of clusters tells."""
        listed = _listed(self.application.cluster if self.application else "", self.clusters)
        return Address(string(listed, "name"), string(listed, "server"))

    @property
    def workspace(self) -> Workspace:
        return self.repositories.workspace

    @property
    def server(self) -> str:
        """Of the destination, or else its name."""
        named = self.application.cluster if self.application else ""
        server = next((c["server"] for c in self.clusters or () if c["name"] == named), named)
        return LOCAL_NAME if server == LOCAL_SERVER else str(server)

    @property
    def stated_namespace(self) -> str | None:
        return self.subscription.namespace if self.subscription else self.environment.namespace

    @property
    def namespace(self) -> str:
        return (
            self.stated_namespace or (self.application and self.application.namespace) or "default"
        )

    @property
    def known_kube(self) -> KubeVersion | None:
        """The flag wins, then the cluster itself, then the file of clusters, then planner.yaml."""
        usual = self.environment.usual_kube_version
        return (
            self.environment.kube
            or (self.cluster and self.cluster.version)
            or self.listed_kube
            or (kube_version_of(usual, "--kube-version") if usual else None)
        )

    @property
    def kube_minor(self) -> int:
        return self.known_kube.minor if self.known_kube else DEFAULT_KUBE_MINOR

    def destination(self, located: Sequence[ResolvedSource]) -> Destination:
        """Without an Application, the release is named after the chart."""
        apis = [api for given in self.environment.api_versions for api in given.split(",")]
        if self.cluster:
            apis += self.workspace.once(("APIs", self.kube_context), self.cluster.api_versions)
        for crd in objects.live([d for d in self.live if d.value["kind"] == kinds.CRD[1]], "", {}):
            apis += crds.api_versions(crd)
        apis += self.installed_apis
        name = self.application.name if self.application else self._chart_name(located)
        project = self.application.project if self.application else "default"
        argocd = self.repositories.argocd
        patch = self.known_kube.patch if self.known_kube else 0
        return Destination(
            name or "release",
            self.namespace,
            self.kube_minor,
            (*apis,),
            project,
            argocd,
            kube_patch=patch,
        )

    def _chart_name(self, located: Sequence[ResolvedSource]) -> str:
        for path in (at.path for at in located):
            folder = chart_archives.unpack(path, self.workspace) if path.suffix == ".tgz" else path
            return string(chart_archives.metadata(folder), "name")
        return ""


def _listed(cluster: str, clusters: list[Body] | None) -> Body:
    """The entry of the file of clusters that has this name or address."""
    wanted = {LOCAL_NAME, LOCAL_SERVER} if cluster == LOCAL_NAME else {cluster}
    return next((one for one in clusters or () if wanted & {one["name"], one["server"]}), {})


def context_for(
    environment: Environment,
    config: RepositoryConfig,
    repositories: Repositories,
    clusters: list[Body] | None = None,
) -> RenderContext:
    """Without an Application yet, since Argo CD's settings bear on what an ApplicationSet makes."""
    live = plain_documents(environment.live, repositories) if environment.live else []
    clusters = read_clusters(Path(environment.clusters)) if environment.clusters else clusters
    own = string(_listed(LOCAL_NAME, clusters), "context") or environment.context
    cluster = live_cluster(own, repositories.workspace)
    settings = [*(cluster.argocd_settings() if cluster else ()), *(d.value for d in live)]
    argocd = installation_of(
        environment.stated_argocd,
        environment.kustomize_build_options,
        settings,
        environment.argocd_settings,
    )
    argocd = replace(argocd, plugins=environment.plugins, generators=environment.generators)
    if (checkout := repositories.checkout) and config.repo_urls:
        checkout = replace(checkout, aliases=(*checkout.aliases, *config.repo_urls))
    repositories = replace(repositories, argocd=argocd, checkout=checkout)
    return RenderContext(
        environment, config, repositories, live, environment.context or own, own, clusters
    )


def plain_documents(written: str, repositories: Repositories) -> list[Document]:
    """The objects of a plain file or folder."""
    path = Path(written)
    if written == "-":
        return renderers.from_stream(files.read_stdin()).documents
    if not path.exists():
        raise PlannerError(f"{written}: no such file or folder")
    at = ResolvedSource({"directory": {"recurse": True}}, home_of(path), path, written)
    return renderers.render(at, Destination("", "", 0), repositories).documents
