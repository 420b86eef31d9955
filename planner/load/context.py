"""The destination and the cluster: what both versions are rendered and judged for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from planner.argocd import objects
from planner.argocd.application import LOCAL_NAME, LOCAL_SERVER, Application
from planner.argocd.destination import Destination
from planner.argocd.installation import installation_of
from planner.common.errors import PlannerError
from planner.kube import crds, kinds
from planner.load.cluster import LiveCluster
from planner.load.options import Options
from planner.model.operators import Subscription
from planner.model.release import DEFAULT_KUBE_MINOR
from planner.render import renderers
from planner.render.source import ResolvedSource
from planner.sources import chart_archives
from planner.sources.folders import home_of
from planner.sources.repositories import Repositories
from planner.system import files
from planner.system.workspace import Workspace
from planner.yamlio.fields import Body, mapping, string
from planner.yamlio.reader import Document


@dataclass(frozen=True)
class RenderContext:
    """What holds for every version of one Application."""

    options: Options
    repositories: Repositories
    application: Application | None
    live: list[Document]
    cluster: LiveCluster | None = None
    subscription: Subscription | None = None

    @property
    def urls(self) -> str:
        """Those of the repositories, by which a guide tells charts of one name apart."""
        sources = self.application.sources if self.application else []
        return " ".join([self.options.source or "", *(string(s, "repoURL") for s in sources)])

    @property
    def workspace(self) -> Workspace:
        return self.repositories.workspace

    @property
    def namespace(self) -> str:
        return (
            self.options.namespace or (self.application and self.application.namespace) or "default"
        )

    @property
    def kube_minor(self) -> int:
        return self.options.kube_minor or (
            self.cluster.kube_minor if self.cluster else DEFAULT_KUBE_MINOR
        )

    def destination(self, located: Sequence[ResolvedSource]) -> Destination:
        """Without an Application, the release is named after the chart."""
        apis = [api for given in self.options.api_versions for api in given.split(",")]
        if self.cluster:
            apis += self.workspace.once("api versions", self.cluster.api_versions)
        for crd in objects.live([d for d in self.live if d.value["kind"] == kinds.CRD[1]], "", {}):
            group, kind = crds.defined_kind(crd.body)
            apis += [
                api for v in crds.served(crd) for api in (f"{group}/{v}", f"{group}/{v}/{kind}")
            ]
        name = self.application.name if self.application else self._chart_name(located)
        project = self.application.project if self.application else "default"
        argocd = self.repositories.argocd
        return Destination(
            name or "release", self.namespace, self.kube_minor, (*apis,), project, argocd
        )

    def _chart_name(self, located: Sequence[ResolvedSource]) -> str:
        for path in (at.path for at in located):
            folder = chart_archives.unpack(path, self.workspace) if path.suffix == ".tgz" else path
            return string(chart_archives.metadata(folder), "name")
        return ""


def context_for(options: Options, repositories: Repositories) -> RenderContext:
    """Without an Application yet, since Argo CD's settings bear on what an ApplicationSet makes."""
    live = plain_documents(options.live, repositories) if options.live else []
    cluster = LiveCluster(options.context) if options.context else None
    settings = [*(cluster.argocd_settings() if cluster else ()), *(d.value for d in live)]
    version = options.argocd if options.argocd_version else None
    argocd = installation_of(version, options.kustomize_build_options, settings)
    argocd = replace(argocd, plugins=options.plugins)
    return RenderContext(options, replace(repositories, argocd=argocd), None, live, cluster)


def on_its_cluster(context: RenderContext, clusters: list[Body] | None) -> RenderContext:
    """With the Kubernetes version that the file of clusters gives for the destination."""
    destination = (
        mapping(context.application.body, "spec", "destination") if context.application else {}
    )
    wanted = {string(destination, "name"), string(destination, "server")}
    wanted |= {LOCAL_NAME, LOCAL_SERVER} if wanted & {LOCAL_NAME, LOCAL_SERVER} else set()
    for cluster in clusters or ():
        if wanted & {cluster["name"], cluster["server"]} and (own := cluster.get("kube-version")):
            return replace(context, options=replace(context.options, kube_version=own))
    return context


def plain_documents(written: str, repositories: Repositories) -> list[Document]:
    """The objects of a plain file or folder."""
    path = Path(written)
    if written == "-":
        return renderers.from_stream(files.read_stdin()).documents
    if not path.exists():
        raise PlannerError(f"{written}: no such file or folder")
    at = ResolvedSource({"directory": {"recurse": True}}, home_of(path), path, written)
    return renderers.render(at, Destination("", "", 0), repositories).documents
