"""An operator's upgrade in a catalog: which bundles, by which route, with what around it."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from planner.common import versions
from planner.common.errors import PlannerError
from planner.common.records import record
from planner.common.text import code
from planner.load.context import RenderContext
from planner.load.target import Side, UpgradeTarget, VersionedSource
from planner.model.not_checked import NotChecked, Reason
from planner.model.operators import (
    EXTENSION,
    OPERATOR_GROUP,
    SUBSCRIPTION,
    Entry,
    Hop,
    Need,
    Operator,
    Route,
    Subscription,
)
from planner.olm import resolver, skip_ranges
from planner.olm.subscriptions import subscriptions_in, watched_by
from planner.sources.catalogs import Catalog, Package, catalog_at, version_in
from planner.yamlio.fields import Body, string


@record
class Subscribed:
    """A package of a catalog, as one side follows it."""

    catalog: Catalog
    package: Package
    subscription: Subscription | None
    #: For OLM v0: the Subscription's, or the one that was asked for. Empty for all.
    channel: str

    @classmethod
    def to(cls, catalog: Catalog, subscription: Subscription) -> "Subscribed":
        package = catalog.package(subscription.package)
        return cls(catalog, package, subscription, next(iter(subscription.channels), ""))

    @property
    def head(self) -> Entry:
        channel = self.channel or self.package.default_channel
        entries = self.package.channel(channel)
        if not self.subscription or not self.subscription.is_v1:
            chain = resolver.in_order(entries, channel)
            return next((entry for entry in chain if not entry.is_withdrawn), chain[0])
        if found := resolver.candidates_v1(self.package.channels, self.subscription):
            return found[0]
        raise versions.no_such(
            self.subscription.version_range, self.package.versions(), self.package.name
        )

    def installed(self, written: str) -> Entry:
        """A catalog may have dropped the bundle that is installed."""
        try:
            return self.package.find(written)
        except PlannerError:
            if not versions.is_exact(version := version_in(written)):
                raise
            is_name = written.removeprefix("v") != version
            return Entry(written if is_name else f"{self.package.name}.v{version}", version)

    def route(self, start: Entry | None, target: Entry) -> Route:
        if start is None:
            return Route((Hop(target.name, target.version),))
        if self.subscription and self.subscription.is_v1:
            return resolver.route_v1(self.package.channels, self.subscription, start, target)
        if not self.channel:
            default = self.package.default_channel
            return resolver.route_in_any(self.package.channels, default, start, target)
        self.package.channel(self.channel)
        return resolver.route(self.package.channels, self.channel, start, target)


def seen_in_cluster(context: RenderContext) -> list[Body]:
    """The objects of `--live`, and OLM's own of `--context`."""
    found = [document.value for document in context.live]
    if cluster := context.cluster:
        wanted = (SUBSCRIPTION, EXTENSION, OPERATOR_GROUP)
        found += context.workspace.once("operators", lambda: cluster.objects_in("", *wanted))
    return found


def as_installed(subscription: Subscription, context: RenderContext) -> Subscription:
    """A manifest has no status, but the cluster's copy may be seen."""
    seen = subscriptions_in(seen_in_cluster(context), subscription.namespace)
    live = (found.installed for found in seen if found.id == subscription.id)
    return replace(subscription, installed=subscription.installed or next(live, ""))


def operator_target(
    old: Subscribed,
    new: Subscribed,
    start: Entry | None,
    target: Entry,
    context: RenderContext,
    beside: list[Body],
) -> UpgradeTarget:
    """`beside` are the objects that came with the Subscription."""
    subscription, route = new.subscription, new.route(start, target)
    source, before = _source(new, context), _source(old, context)
    is_known = start is not None and old.package.has(start.name)
    first = Side(before.context, None, [])
    if start and is_known:
        first = Side(before.context, start.version, before.locate(start.name))
    around = [*beside, *seen_in_cluster(context)]
    needs = {hop.name: tuple(_needs(new, hop.name)) for hop in route.hops}
    if start and is_known:
        needs.setdefault(start.name, tuple(_needs(old, start.name)))
    operator = Operator(
        route,
        subscription,
        watched_by(around, source.context.namespace),
        needs,
        {s.package: version_in(s.installed) for s in subscriptions_in(around, "") if s.installed},
        start.name if start and not is_known else "",
    )
    notes = []
    if route.beyond and not subscription:
        message = (
            f"With automatic approval OLM will not stop at {code(target.version)}, but go on to "
            f"{code(route.beyond)}. Give `--subscription` to say which it is."
        )
        notes.append(NotChecked(Reason.OPERATOR, message))
    if any(new.package.properties(hop.name, "olm.constraint") for hop in route.hops):
        fix = "See that the cluster's other operators meet it."
        notes.append(NotChecked(Reason.OPERATOR, "An `olm.constraint` was not evaluated.", fix))
    last = Side(source.context, target.version, source.locate(target.name))
    return UpgradeTarget(first, last, source, not_checked=tuple(notes), operator=operator)


def _source(side: Subscribed, context: RenderContext) -> VersionedSource:
    context = replace(context, application=None, subscription=side.subscription)
    return VersionedSource(side.package, {}, None, context, has_revisions=False)


def _needs(side: Subscribed, bundle: str) -> Iterator[Need]:
    for wanted in side.package.properties(bundle, "olm.gvk.required"):
        api = (string(wanted, "group"), string(wanted, "version"), string(wanted, "kind"))
        yield Need(api, provider=side.catalog.provider_of(api))
    for wanted in side.package.properties(bundle, "olm.package.required"):
        name, within = string(wanted, "packageName"), string(wanted, "versionRange")
        listed = side.catalog.packages[name].versions() if name in side.catalog.packages else []
        is_there = any(skip_ranges.includes(within, version) for version in listed)
        yield Need(None, name, within, name if is_there else "")


def mapped_catalog(subscription: Subscription, context: RenderContext) -> Catalog | None:
    """By planner.yaml. One that is not committed, as CI may render it, is read where it lies."""
    side, named = context.repositories, dict(context.config.catalogs)
    homes = [tree.root for tree in (side.side, side.checkout) if tree] or [Path.cwd()]
    for name in [subscription.catalog] if subscription.catalog else named:
        if name in named:
            if side.side:
                side.side.take(side.side.root / named[name])
            path = next((p for home in homes if (p := home / named[name]).exists()), None)
            if path is None:
                raise PlannerError(f"planner.yaml: the catalog {named[name]} does not exist")
            catalog = catalog_at(path, context.workspace)
            if subscription.catalog or subscription.package in catalog.packages:
                return catalog
    return None
