"""The bundles that OLM installs on the way, each as a Release."""

from dataclasses import replace

from planner.argocd import objects
from planner.common import versions
from planner.common.errors import PlannerError
from planner.common.text import code
from planner.load.between import ReleasesBetween
from planner.load.operators import seen_in_cluster
from planner.load.releases import in_cluster, release_of
from planner.load.target import Side
from planner.load.upgrade import LoadedUpgrade
from planner.model.not_checked import NotChecked, Reason
from planner.model.operators import Entry, Hop, Operator, Route
from planner.model.release import Release
from planner.olm import resolver
from planner.olm.subscriptions import watched_by
from planner.render import renderers
from planner.sources.catalogs import version_in
from planner.system.workspace import side_by_side


def with_operator(loaded: LoadedUpgrade, between: ReleasesBetween) -> LoadedUpgrade:
    """Bundles that come with no catalog give their own route."""
    upgrade, operator, notes = loaded.upgrade, loaded.target.operator, loaded.not_checked
    if upgrade.new.bundle is None:
        return loaded
    if operator is None:
        start = upgrade.old.bundle.entry if upgrade.old.bundle else None
        route, more = _by_replaces(start, upgrade.new.bundle.entry, between)
        watched = watched_by(seen_in_cluster(loaded.context), upgrade.new.namespace)
        operator, notes = Operator(route, watched=watched), (*notes, *more)
    return replace(loaded, upgrade=replace(upgrade, operator=operator), not_checked=notes)


def _by_replaces(
    start: Entry | None, target: Entry, between: ReleasesBetween
) -> tuple[Route, list[NotChecked]]:
    """The target is taken for the head of the channel."""
    if start is None:
        return Route((Hop(target.name, target.version),)), []
    chain = [target]
    while (wanted := chain[-1].replaces) and versions.is_newer(version_in(wanted), start.version):
        earlier = between.bundle(version_in(wanted))
        if resolver.follows(chain[-1], start) or (earlier and earlier.entry in chain):
            break
        if earlier is None:
            message = f"The `replaces` chain could not be followed below {code(wanted)}."
            fix = "Give the catalog, or a folder of all the bundles, as `--source`."
            known = resolver.route_in(chain, Entry(wanted, version_in(wanted)), target)
            return known, [NotChecked(Reason.RELEASES_IN_BETWEEN, message, fix)]
        chain.append(earlier.entry)
    return resolver.route_in(chain, start, target), []


def releases_on_the_way(loaded: LoadedUpgrade) -> list[Release]:
    """All but the last."""
    operator, source, context = loaded.upgrade.operator, loaded.target.versioned, loaded.context
    if operator is None or source is None:
        return []

    def release(hop: Hop) -> Release:
        try:
            sources = source.locate(hop.name if loaded.target.operator else hop.version)
            to = context.destination(sources)
            parts = [renderers.render(at, to, context.repositories) for at in sources]
        except PlannerError as error:
            raise PlannerError(f"{hop.name}, which is on the route: {error}") from None
        scopes = objects.scopes(renderers.documents(parts)) | dict(loaded.scopes)
        found = release_of(
            Side(context, hop.version, sources), parts, scopes, loaded.target.request.source
        )
        return in_cluster(found, context, loaded.upgrade.cluster.live, is_new=True)

    return side_by_side(release, operator.route.hops[:-1])
