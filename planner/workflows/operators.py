"""The operators that an Application subscribes to, as far as planner.yaml has their catalogs."""

from dataclasses import replace

from planner.common.text import code
from planner.kube.inventory import Inventory
from planner.load.context import RenderContext
from planner.load.operators import Subscribed, as_installed, mapped_catalog, operator_target
from planner.load.upgrade import load
from planner.model.not_checked import NotChecked, Reason
from planner.model.operators import EXTENSION, OPERATOR_GROUP, SUBSCRIPTION, Entry, Subscription
from planner.model.plan import Plan
from planner.olm.subscriptions import subscription_of
from planner.planning.assembly import plan_upgrade


def subscriptions_among(objects: Inventory) -> list[Subscription]:
    found = objects.of_kind(SUBSCRIPTION, EXTENSION)
    return [own for one in found if (own := subscription_of(one.body, one.id.namespace))]


def subscribed(subscription: Subscription, context: RenderContext) -> Subscribed | None:
    """None if its catalog is not mapped."""
    catalog = mapped_catalog(subscription, context)
    return Subscribed.to(catalog, as_installed(subscription, context)) if catalog else None


def running(side: Subscribed) -> Entry:
    """Unless the cluster says: the head or, where someone approves each hop, `startingCSV`."""
    own = side.subscription
    known = own and (own.installed or (own.is_manual and own.starting))
    return side.installed(known) if known else side.head


def asked_for(old: Subscribed, new: Subscribed) -> Entry:
    """OLM ignores `startingCSV` after the install, but people approve by a new one."""
    was, now = old.subscription, new.subscription
    if was and now and now.is_manual:
        if now.starting not in ("", was.starting):
            return new.package.find(now.starting)
        if (old.channel, was.catalog) == (new.channel, now.catalog):
            return running(old)
    return new.head


def plan_operator(
    old: Subscribed, new: Subscribed, target: Entry, objects: Inventory, context: RenderContext
) -> Plan:
    """`objects` are those of its Application."""
    start, beside = running(old), [group.body for group in objects.of_kind(OPERATOR_GROUP)]
    wanted = operator_target(old, new, start, target, context, beside)
    if not (old.subscription and old.subscription.installed):
        message = f"Assumed that {code(start.version)} is installed; `--live` can say otherwise."
        notes = (*wanted.not_checked, NotChecked(Reason.OPERATOR, message))
        wanted = replace(wanted, not_checked=notes)
    return plan_upgrade(load(wanted), list).plan
