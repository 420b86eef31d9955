"""The operators that an Application subscribes to, as far as planner.yaml has their catalogs."""

from collections.abc import Iterator
from dataclasses import replace

from planner.common.errors import PlannerError
from planner.common.text import code
from planner.kube.inventory import Inventory
from planner.kube.resource import ResourceId
from planner.load.context import RenderContext
from planner.load.operators import Subscribed, as_installed, mapped_catalog, operator_target
from planner.load.upgrade import LoadedUpgrade, load
from planner.model import review
from planner.model.not_checked import NotChecked, Reason
from planner.model.operators import EXTENSION, OPERATOR_GROUP, SUBSCRIPTION, Entry, Subscription
from planner.model.plan import Plan, PlanPolicy
from planner.olm.subscriptions import subscription_of
from planner.workflows.planning import plan_loaded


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


def _asked_for(old: Subscribed, new: Subscribed) -> Entry:
    """OLM ignores `startingCSV` after the install, but people approve by a new one."""
    was, now = old.subscription, new.subscription
    if was and now and now.is_manual:
        if now.starting not in ("", was.starting):
            return new.package.find(now.starting)
        if (old.channel, was.catalog) == (new.channel, now.catalog):
            return running(old)
    return new.head


def plan_operator(
    old: Subscribed,
    new: Subscribed,
    target: Entry,
    objects: Inventory,
    context: RenderContext,
    policy: PlanPolicy,
) -> Plan:
    """`objects` are those of its Application."""
    start, beside = running(old), [group.body for group in objects.of_kind(OPERATOR_GROUP)]
    wanted = operator_target(old, new, start, target, context, beside)
    if not (old.subscription and old.subscription.installed):
        message = f"Assumed that {code(start.version)} is installed; `--live` can say otherwise."
        notes = (*wanted.not_checked, NotChecked(Reason.OPERATOR, message))
        wanted = replace(wanted, not_checked=notes)
    return plan_loaded(load(wanted), policy).plan


def of_changed_subscriptions(
    loaded: LoadedUpgrade, parent: review.Entry, policy: PlanPolicy
) -> Iterator[tuple[ResourceId, review.Entry]]:
    """Each as its operator's upgrade, if its catalog is mapped."""
    objects, context = loaded.upgrade.new.objects, loaded.context
    before = {own.id: own for own in subscriptions_among(loaded.upgrade.old.objects)}
    for now in subscriptions_among(objects):
        if not (was := before.get(now.id)) or was == now or was.package != now.package:
            continue
        entry = replace(parent, application=f"{parent.application}/{now.package}", status="changed")
        try:
            old, new = subscribed(was, loaded.target.old.context), subscribed(now, context)
            if old and new:
                plan = plan_operator(old, new, _asked_for(old, new), objects, context, policy)
                yield now.id, replace(entry, plan=plan)
        except PlannerError as error:
            yield now.id, replace(entry, error=str(error))
