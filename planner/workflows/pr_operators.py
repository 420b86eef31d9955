"""A changed Subscription, planned as its operator's upgrade."""

from collections.abc import Iterator
from dataclasses import replace

from planner.common.errors import PlannerError
from planner.load.upgrade import LoadedUpgrade
from planner.model.findings import FindingKey
from planner.model.not_checked import Reason
from planner.model.operators import Subscription
from planner.model.review import Entry
from planner.rules.operators.routes import subscription_changed
from planner.workflows.operators import asked_for, plan_operator, subscribed, subscriptions_among


def with_operators(loaded: LoadedUpgrade, parent: Entry) -> tuple[LoadedUpgrade, list[Entry]]:
    """An entry for each whose catalog is mapped. The Application need not warn of those."""
    upgrade, entries, known = loaded.upgrade, [], set(loaded.upgrade.known)
    for was, now in _changed(loaded):
        entry = replace(parent, application=f"{parent.application}/{now.package}", status="changed")
        try:
            old, new = subscribed(was, loaded.target.old.context), subscribed(now, loaded.context)
            if old is None or new is None:
                continue
            plan = plan_operator(old, new, asked_for(old, new), upgrade.new.objects, loaded.context)
            notes = tuple(n for n in plan.not_checked if n.reason is not Reason.UNUSED_ACCEPTANCE)
            entries.append(replace(entry, plan=replace(plan, not_checked=notes)))
        except PlannerError as error:
            entries.append(replace(entry, error=str(error)))
        known.add((FindingKey(subscription_changed.id, now.id, ""), "warning"))
    return replace(loaded, upgrade=replace(upgrade, known=frozenset(known))), entries


def _changed(loaded: LoadedUpgrade) -> Iterator[tuple[Subscription, Subscription]]:
    before = {own.id: own for own in subscriptions_among(loaded.upgrade.old.objects)}
    for now in subscriptions_among(loaded.upgrade.new.objects):
        if (was := before.get(now.id)) and was != now and was.package == now.package:
            yield was, now
