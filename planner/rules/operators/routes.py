"""Rules on whether OLM gets to the new version, and stops there."""

from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.common.text import code, listing
from planner.kube.resource import ResourceId
from planner.model.findings import Hazard
from planner.model.operators import CSV, EXTENSION, SUBSCRIPTION, Obstacle, Operator, Subscription
from planner.olm.subscriptions import subscription_of
from planner.rules.registry import rule
from planner.rules.remedies.subscriptions import change_channel, stop_at
from planner.yamlio.fields import string

#: Where each kind names its image.
_CATALOGS = {
    (SUBSCRIPTION[0], "CatalogSource"): ("image",),
    (EXTENSION[0], "ClusterCatalog"): ("source", "image", "ref"),
}


def _subject(operator: Operator, analysis: Analysis) -> ResourceId:
    bundle = analysis.upgrade.new.bundle
    csv = ResourceId(*CSV, analysis.namespace, bundle.entry.name if bundle else "")
    return operator.subscription.id if operator.subscription else csv


def _on_revert(analysis: Analysis, _: list[Hazard]) -> Iterator[Hazard]:
    old, new, operator = analysis.upgrade.old, analysis.upgrade.new, analysis.upgrade.operator
    if analysis.by_olm and old.version != new.version:
        own = operator and operator.subscription
        key = own.id if own else ResourceId(*CSV, new.namespace, new.name)
        consequence = f"will not go back to {code(old.version)}"
        fix = "Save its objects first. To go back, uninstall it, and install the old version."
        yield Hazard("blocker", key, consequence, "OLM does not downgrade.", fix)


@rule("olm-route", rank=5, about_route=True, on_revert=_on_revert)
def olm_route(analysis: Analysis) -> Iterator[Hazard]:
    """OLM will not take the operator to the new version.

    It follows `replaces`, `skips` and `skipRange` within one channel, or in all of them if the
    Subscription names none. It takes the bundle nearest to the head each time, never one with the
    property `olm.deprecated`, and never downgrades. OLM v1 takes the highest version that follows
    and is in its range. A warning means that there is a route once the Subscription is edited, or
    that the installed bundle is no longer in the catalog.

    Fix: change the channel or the range as the steps say, or choose a version on the route.
    """
    if (operator := analysis.upgrade.operator) is None:
        return
    route, own, key = operator.route, operator.subscription, _subject(operator, analysis)
    consequence = f"will not reach {code(analysis.upgrade.new.version)}"
    if route.obstacle is Obstacle.OTHER_CHANNEL:
        first = route.hops[0].new_channel
        steps = (change_channel(own, first),) if first else ()
        fix = "Change the channel where the steps say."
        yield Hazard("warning", key, f"{consequence} in its channel", route.message, fix, steps)
    elif route.obstacle is Obstacle.OUT_OF_RANGE and own:
        steps = (stop_at(own, route.hops[-1].version),)
        yield Hazard("warning", key, consequence, route.message, "Change its `version`.", steps)
    elif route.obstacle:
        fix = "Choose a version on the route, or use a catalog that has the bundles in between."
        if route.obstacle is Obstacle.DOWNGRADE:
            fix = "Uninstall the operator and install the older one, if its CRDs allow that."
        yield Hazard("blocker", key, consequence, route.message, fix)
    if operator.unknown_start:
        yield Hazard(
            "warning",
            key,
            "may break what its installed version has, which was not compared",
            f"The catalog no longer has {code(operator.unknown_start)}.",
            "Plan with a catalog that has it, such as an older one rendered into the same folder.",
            subjects=("installed",),
        )


@rule("olm-goes-further", rank=6, about_route=True)
def olm_goes_further(analysis: Analysis) -> Iterator[Hazard]:
    """With automatic approval, OLM will not stop at the version that was planned.

    It goes on to the head of the channel. A ClusterExtension has no approval, and goes as far as
    its `version` allows.

    Fix: plan with `--to latest`, or hold it back as the step says.
    """
    operator, wanted = analysis.upgrade.operator, str(analysis.upgrade.new.version)
    own = operator and operator.subscription
    if operator and own and operator.route.beyond and not own.is_manual:
        cause = "Its `version` allows more" if own.is_v1 else "Approval is automatic"
        yield Hazard(
            "warning",
            own.id,
            f"will not stop at {code(wanted)}",
            f"{cause}, so OLM goes on to {code(operator.route.beyond)}, which was not planned.",
            "Plan with `--to latest`, or hold it back.",
            (stop_at(own, wanted),),
        )


@rule("subscription-changed", rank=7, forward_only=True)
def subscription_changed(analysis: Analysis) -> Iterator[Hazard]:
    """A Subscription or a ClusterExtension changes, and the operator's upgrade was not planned.

    One changed line can make OLM install several versions in a row. What those bring is in the
    operator's catalog, and not in these manifests.

    Fix: plan it with `--subscription` and the catalog as `--source`. For pull requests, map the
    catalog in `planner.yaml`.
    """
    for new in analysis.desired.of_kind(SUBSCRIPTION, EXTENSION):
        old = analysis.old.get(new.id)
        was, now = (subscription_of(r.body, new.id.namespace) if r else None for r in (old, new))
        if was and now and (changes := list(_differences(was, now))):
            yield Hazard(
                "warning",
                new.id,
                f"may upgrade {code(now.package)}, which was not checked",
                f"It changes {listing(changes)}. What the new bundles bring is not known.",
                "Run `planner plan --subscription FILE --source CATALOG --to latest`, or map "
                f"{code(now.catalog or 'its catalog')} under `catalogs` in planner.yaml.",
            )


@rule("catalog-changed", rank=7, forward_only=True)
def catalog_changed(analysis: Analysis) -> Iterator[Hazard]:
    """A CatalogSource or a ClusterCatalog gets another image.

    OLM then upgrades each operator that is subscribed to it with automatic approval, in any
    namespace, to the head of its channel. Those upgrades are in the image, and were not planned.

    Fix: print the new catalog with `opm render IMAGE`, and plan each Subscription with it.
    """
    for new in analysis.desired.of_kind(*_CATALOGS):
        path, old = _CATALOGS[new.type], analysis.old.get(new.id)
        if old and (was := string(old.spec, *path)) != (now := string(new.spec, *path)):
            yield Hazard(
                "warning",
                new.id,
                "may upgrade every operator that follows it, which was not checked",
                f"Its image changes from {code(was)} to {code(now)}.",
                "Save `opm render IMAGE` in a file, and run "
                "`planner plan --subscription FILE --source CATALOG --to latest` for each.",
            )


def _differences(was: Subscription, now: Subscription) -> Iterator[str]:
    """Those that bear on the version. `startingCSV` does only where someone approves by it."""
    fields = {
        "channel": (", ".join(was.channels), ", ".join(now.channels)),
        "package": (was.package, now.package),
        "catalog": (was.catalog, now.catalog),
        "version": (was.version_range, now.version_range),
        "`startingCSV`": (was.starting, now.starting if now.is_manual else was.starting),
        "approval": ("Manual", "Automatic" if was.is_manual and not now.is_manual else "Manual"),
    }
    for what, sides in fields.items():
        if sides[0] != sides[1]:
            old, new = (code(side) if side else "the default" for side in sides)
            yield f"its {what} from {old} to {new}"
