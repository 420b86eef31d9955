"""The operator upgrade that the options of `plan` ask for."""

from dataclasses import replace
from pathlib import Path

from planner.common.errors import PlannerError
from planner.common.text import listing
from planner.load.context import RenderContext, plain_documents
from planner.load.operators import (
    Subscribed,
    as_installed,
    mapped_catalog,
    operator_target,
    seen_in_cluster,
)
from planner.load.options import LATEST, UpgradeRequest
from planner.load.target import UpgradeTarget
from planner.model.operators import Subscription
from planner.olm.subscriptions import subscriptions_in
from planner.sources.catalogs import Catalog, catalog_at
from planner.yamlio.fields import Body


def target_for(request: UpgradeRequest, context: RenderContext) -> UpgradeTarget:
    file, from_ = request.subscription, request.from_
    if from_ and not file and request.is_path(from_):
        file, from_ = from_, None
    beside = [d.value for d in plain_documents(file, context.repositories)] if file else []
    given = subscriptions_in(beside, context.namespace)
    if file and not given:
        raise PlannerError(f"{file}: holds no Subscription or ClusterExtension")
    subscription = _chosen(given, request.package, context) if given else None
    catalog = _catalog(subscription, request.source, context)
    name = subscription.package if subscription else request.package or _named(catalog, request)
    subscription = subscription or _in_cluster(catalog, name, context)
    if subscription:
        if request.channel and subscription.is_v1:
            subscription = replace(subscription, channels=(request.channel,))
        side = Subscribed.to(catalog, as_installed(subscription, context))
    else:
        package = catalog.package(name or _only_package(catalog))
        side = Subscribed(catalog, package, None, package.default_channel)
    side = replace(side, channel=request.channel or side.channel)
    return _between(side, replace(request, from_=from_), context, beside)


def _between(
    side: Subscribed, request: UpgradeRequest, context: RenderContext, beside: list[Body]
) -> UpgradeTarget:
    own, to = side.subscription, request.to
    written = request.from_ or (own and (own.installed or own.starting))
    if own and not written:
        raise PlannerError(
            f"{own.id.kind} {own.id.name} does not say which version is installed. "
            "Give --from, --live or --context"
        )
    if to == LATEST:
        unpinned = replace(own, version_range="") if own else None
        target = replace(side, subscription=unpinned).head
    else:
        target = side.package.find(to)
    start = side.installed(written) if written else None
    if not own and not request.channel:
        # With nothing to go by, any channel that leads there will do.
        others = (replace(side, channel=name) for name in (side.channel, *side.package.channels))
        side = next((one for one in others if not one.route(start, target).obstacle), side)
    return operator_target(side, side, start, target, context, beside)


def _catalog(
    subscription: Subscription | None, source: str | None, context: RenderContext
) -> Catalog:
    if source:
        return catalog_at(Path(source), context.workspace)
    if subscription and (found := mapped_catalog(subscription, context)):
        return found
    name = subscription.catalog if subscription and context.repositories.checkout else ""
    raise PlannerError(
        "give the catalog as --source"
        + (f", or map {name} under `catalogs` in planner.yaml" if name else "")
    )


def _chosen(found: list[Subscription], package: str | None, context: RenderContext) -> Subscription:
    namespace = context.environment.namespace
    fitting = [
        one
        for one in found
        if package in (None, one.package) and namespace in (None, one.namespace)
    ]
    if len(fitting) != 1:
        names = listing((f"{one.package} in {one.namespace}" for one in found), 20)
        raise PlannerError(
            f"choose one Subscription with --package or --namespace. There are: {names}"
        )
    return fitting[0]


def _in_cluster(catalog: Catalog, name: str, context: RenderContext) -> Subscription | None:
    seen = subscriptions_in(seen_in_cluster(context), context.namespace)
    found = [one for one in seen if one.package in ([name] if name else catalog.packages)]
    return _chosen(found, None, context) if found else None


def _named(catalog: Catalog, request: UpgradeRequest) -> str:
    """The package that has a bundle with the name of `--from` or `--to`."""
    written = [side for side in (request.from_, request.to) if side]
    return next((name for name, own in catalog.packages.items() if any(map(own.has, written))), "")


def _only_package(catalog: Catalog) -> str:
    if len(catalog.packages) != 1:
        known = listing(sorted(catalog.packages), 12) or "none"
        raise PlannerError(f"{catalog.label}: choose one package with --package. It has: {known}")
    return next(iter(catalog.packages))
