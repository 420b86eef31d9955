"""One rendered side as a Release: its objects, its versions, its policy and its name."""

from dataclasses import replace
from pathlib import Path

from planner.argocd import objects
from planner.argocd.application import Application, revision_of
from planner.argocd.installation import PARAMETERS, SETTINGS
from planner.argocd.objects import Scopes
from planner.argocd.policy import SyncPolicy, policy_of, with_settings
from planner.argocd.projects import MissingProject, project_named
from planner.common import versions
from planner.kube import kinds
from planner.kube.inventory import Inventory
from planner.kube.kinds import Kind
from planner.load import guides
from planner.load.config import FILE_NAME
from planner.load.context import RenderContext
from planner.load.jq_expressions import evaluated
from planner.load.sides import in_order
from planner.load.target import Side
from planner.model.guide import Component, Fact
from planner.model.operators import Bundle
from planner.model.release import ANY_COMMIT, Release
from planner.olm import bundles
from planner.render.helm import charts
from planner.render.rendered import RenderedSource
from planner.render.source import pinnable_charts
from planner.sources import chart_archives
from planner.system.workspace import Workspace
from planner.yamlio.fields import Body, get, mapping, mappings, string
from planner.yamlio.reader import Document


def objects_of(documents: list[Document], namespace: str, scopes: Scopes) -> Inventory:
    return objects.rendered(bundles.unpacked(documents, namespace) or documents, namespace, scopes)


def release_of(
    side: Side, parts: list[RenderedSource], scopes: Scopes, source: str | None
) -> Release:
    """As far as it is known without the cluster. `source` is what `--source` names."""
    context, namespace = side.context, side.context.namespace
    documents = in_order(parts, context.application)
    if context.subscription:
        documents = bundles.with_config(documents, context.subscription.config)
    found, bundle = objects_of(documents, namespace, scopes), bundles.bundle_of(documents)
    components = _components(parts, bundle, found, context.workspace)
    facts: tuple[Fact, ...] = ()
    if not context.config.no_guides:
        own = context.workspace.once("guides", lambda: guides.own_guides(context.config.guides))
        # A guide tells charts of one name apart by their repository.
        sources = context.application.sources if context.application else []
        urls = " ".join([source or "", *(string(one, "repoURL") for one in sources)])
        facts = tuple(guides.facts(own, components, found, urls, namespace))
    application = context.application.body if context.application else None
    policy = policy_of(application, context.environment.argocd)
    stated = dict(context.environment.argocd_settings)
    is_packaged = bundle is not None or any(part.helm for part in parts)
    return Release(
        found,
        namespace,
        name=_name(context, components, is_packaged) or _name_in(source or "", found, namespace),
        version=(bundle and bundle.entry.version) or side.version,
        policy=with_settings(policy, stated, FILE_NAME) if stated else policy,
        bundle=bundle,
        application=side.application,
        cluster=context.server,
        sync_revision=_sync_revision(side),
        lacks_namespace=bool(application)
        and not (context.stated_namespace or get(application, "spec", "destination", "namespace")),
        components=components,
        facts=facts,
        render_faults={key: why for part in parts for key, why in part.faults},
        scripts_not_run=tuple(name for part in parts for name in part.scripts_not_run),
    )


def in_cluster(release: Release, context: RenderContext, live: Inventory, is_new: bool) -> Release:
    """With Argo CD's settings and project, and without the kinds that the settings exclude."""
    policy, found = release.policy, release.objects
    settings = [
        one for one in live.of_kind(kinds.CONFIG_MAP) if one.id.name in (SETTINGS, PARAMETERS)
    ]
    if settings:
        stated = {} if SETTINGS in [one.id.name for one in settings] else dict(policy.settings)
        data = stated | {k: v for one in settings for k, v in mapping(one.body, "data").items()}
        policy = with_settings(policy, data, settings[0].origin)
    if application := context.application:
        policy = _with_project(policy, application, context, live)
        release = replace(
            release,
            has_failed=_has_failed(application, policy, context, live),
            missing_project=_missing_project(application.project, policy.home, context),
        )
    if excluded := {kind for kind in found.by_kind if not release.by_olm and policy.excludes(kind)}:
        found = Inventory(r for r in found.copies() if r.type not in excluded)
    if release.by_olm:
        policy = bundles.sync_policy(policy)
    return replace(release, objects=found, policy=evaluated(policy, found, strict=is_new))


def _of_argocd(kind: Kind, home: str, context: RenderContext, live: Inventory) -> list[Body]:
    own = context.argocd_cluster
    return [*(own.objects_in(home, kind) if own else ()), *(one.body for one in live.of_kind(kind))]


def _with_project(
    policy: SyncPolicy, application: Application, context: RenderContext, live: Inventory
) -> SyncPolicy:
    """The repository's project wins over the cluster's, since Argo CD is going to apply it."""
    known = [*_of_argocd(kinds.APP_PROJECT, policy.home, context, live), *context.projects]
    return replace(
        policy,
        cluster_name=policy.cluster_name or context.address.name,
        server=policy.server or context.address.server,
        repositories=tuple(string(source, "repoURL") for source in application.sources),
        project=project_named(application.project, known, list(policy.global_projects)),
    )


def _missing_project(name: str, home: str, context: RenderContext) -> MissingProject | None:
    own = context.argocd_cluster
    served = own.objects_in(home, kinds.APP_PROJECT) if own else []
    given = (document.value for document in context.live if document.value["kind"] == "AppProject")
    names = tuple(string(body, "metadata", "name") for body in (*served, *given, *context.projects))
    is_missing = names and name not in ("default", *names)
    return MissingProject(name, names, bool(served)) if is_missing else None


def _has_failed(
    application: Application, policy: SyncPolicy, context: RenderContext, live: Inventory
) -> bool:
    """Its last sync has failed, and was of these very sources, each at a version that is fixed."""
    if not all(versions.is_exact(revision_of(source)) for source in application.sources):
        return False
    found = _of_argocd(kinds.APPLICATION, policy.home, context, live)
    own = next((one for one in found if get(one, "metadata", "name") == application.name), {})
    state = mapping(own, "status", "operationState")
    tried = mappings(state, "syncResult", "sources") or [mapping(state, "syncResult", "source")]
    return state.get("phase") in ("Failed", "Error") and tried == application.sources


def _sync_revision(side: Side) -> str:
    sources = side.context.application.sources if side.context.application else []
    if len(sources) > 1:
        return ""
    return str(side.version) if sources and sources[0].get("chart") else ANY_COMMIT


def _components(
    parts: list[RenderedSource], bundle: Bundle | None, found: Inventory, workspace: Workspace
) -> dict[Component, str]:
    """The main one first. A Git tag that is a version wins over the placeholder in Chart.yaml."""
    named = {Component("packages", bundle.package): bundle.entry.version} if bundle else {}
    for part in parts:
        if part.helm and (at := part.located):
            chart = chart_archives.metadata(part.helm.chart)
            is_umbrella = at.pins or (at.tree.trusted and pinnable_charts(at))
            is_tagged = versions.is_exact(at.revision) and not is_umbrella
            version = at.revision if is_tagged else str(chart.get("version"))
            # An umbrella chart is often named after the chart that it wraps.
            inner = map(chart_archives.metadata, charts.subcharts(part.helm.chart, workspace))
            wrapped = (
                str(one.get("version")) for one in inner if one.get("name") == chart.get("name")
            )
            named[Component("charts", string(chart, "name"))] = next(wrapped, version)
    labelled = guides.labelled_charts(found)
    return named | {key: version for key, version in labelled.items() if key not in named}


def _name(context: RenderContext, components: dict[Component, str], is_packaged: bool) -> str:
    if context.application and context.application.name:
        return context.application.name
    is_clear = components and (is_packaged or len(components) == 1)
    return next(iter(components)).name if is_clear else ""


def _name_in(source: str, found: Inventory, namespace: str) -> str:
    if source and "{" not in source and "@" not in source:
        return Path(source).name
    keys = ("app.kubernetes.io/instance", "app.kubernetes.io/part-of")
    labels = (string(resource.labels, key) for key in keys for resource in found)
    return next(filter(None, labels), namespace)
