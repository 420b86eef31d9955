"""One rendered side as a Release: its objects, its versions, its policy and its name."""

from dataclasses import replace
from pathlib import Path

from planner.argocd import objects
from planner.argocd.objects import Scopes
from planner.argocd.policy import policy_of, with_settings
from planner.common import versions
from planner.kube import kinds
from planner.kube.inventory import Inventory
from planner.load import guides
from planner.load.config import FILE_NAME
from planner.load.context import RenderContext
from planner.load.jq_expressions import evaluated
from planner.load.sides import in_order
from planner.load.target import Side
from planner.model.guide import Component, Fact
from planner.model.operators import Bundle
from planner.model.release import Release
from planner.olm import bundles
from planner.render.helm import charts
from planner.render.rendered import RenderedSource
from planner.render.source import pinnable_charts
from planner.sources import chart_archives
from planner.system.workspace import Workspace
from planner.yamlio.fields import mapping, string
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
        components=components,
        facts=facts,
        render_faults={key: why for part in parts for key, why in part.faults},
        scripts_not_run=tuple(name for part in parts for name in part.scripts_not_run),
    )


def in_cluster(release: Release, live: Inventory, is_new: bool) -> Release:
    """With the settings of `argocd-cm`, and without the kinds that those exclude."""
    policy, found = release.policy, release.objects
    for settings in live.of_kind(kinds.CONFIG_MAP):
        if settings.id.name == "argocd-cm":
            policy = with_settings(policy, mapping(settings.body, "data"), settings.origin)
    if excluded := {kind for kind in found.by_kind if not release.by_olm and policy.excludes(kind)}:
        found = Inventory(r for r in found.copies() if r.type not in excluded)
    if release.by_olm:
        policy = bundles.sync_policy(policy)
    return replace(release, objects=found, policy=evaluated(policy, found, strict=is_new))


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
