"""`planner outdated`: which charts and tags have newer versions, and how far each can safely go."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial

from planner.common import progress, versions
from planner.common.errors import PlannerError
from planner.discovery import work_tree
from planner.discovery.dependents import mentions
from planner.discovery.installed_apis import with_installed_apis
from planner.discovery.members import DiscoveredApplication
from planner.discovery.work_tree import WorkTree
from planner.kube.inventory import Inventory
from planner.load.context import RenderContext
from planner.load.operators import Subscribed
from planner.load.releases import objects_of
from planner.load.sides import documents_of
from planner.load.target import Side, UpgradeTarget, VersionedSource
from planner.load.upgrade import load
from planner.load.versioned import Versioned, versioned_in
from planner.model.operators import EXTENSION, SUBSCRIPTION
from planner.model.outdated import Outdated, Row
from planner.model.plan import Plan, PlanPolicy
from planner.model.verdict import Gate
from planner.system.workspace import Workspace, side_by_side
from planner.workflows import operators
from planner.workflows.options import Flags, Scope, options_for
from planner.workflows.planning import plan_loaded

NOT_PLANNED = "not planned"


def outdated(flags: Flags, scope: Scope, plans: bool) -> Outdated:
    """The verdicts are those that a pull request would get."""
    options = options_for(flags, Gate.PULL_REQUEST)
    with Workspace() as workspace:
        tree = work_tree.read(options.environment, options.repository, scope.urls, workspace)
        found = side_by_side(
            partial(_rows, tree, options.policy if plans else None),
            tree.members(scope.applications),
        )
        return Outdated(
            [row for rows in found for row in rows],
            tree.gaps(scope.applications),
            plans,
        )


def _rows(tree: WorkTree, policy: PlanPolicy | None, member: DiscoveredApplication) -> list[Row]:
    app, rows = member.application, []
    progress.say(f"Looking at {app.name}")
    try:
        context = tree.context.of(app, is_only_cluster=tree.fleet.has_one_cluster)
        context = with_installed_apis(context, member, tree.fleet) if policy else context
        for own in versioned_in(context):
            if not (own.is_image and context.environment.offline):
                rows.append(row_of(app.name, own, policy))
        rows += _of_operators(context, policy)
    except PlannerError as error:
        rows.append(Row(app.name, "", "", error=str(error)))
    environment = tree.names.environment(member)
    return [
        replace(row, error=row.error and tree.public(row.error), environment=environment)
        for row in rows
    ]


def row_of(application: str, own: Versioned, policy: PlanPolicy | None) -> Row:
    """Without a policy, nothing is planned."""
    row, source = Row(application, own.name, own.current, is_image=own.is_image), own.source
    try:
        listed = source.source.versions()
    except PlannerError as error:
        return replace(row, error=str(error))
    running = own.running(listed)
    if running is None or (latest := versions.latest(listed)) is None:
        return replace(row, error=str(versions.no_such(row.current or "*", listed, row.name)))
    if not versions.is_newer(latest, running):
        return replace(row, latest=running)
    row = replace(row, latest=latest, is_outdated=True)
    return (
        _planned(row, running, listed, partial(_plan, source, policy, running)) if policy else row
    )


def _of_operators(context: RenderContext, policy: PlanPolicy | None) -> Iterator[Row]:
    """Without its catalog, a Subscription has only a channel."""
    app = context.application
    assert app is not None
    if not mentions(app, context.repositories, SUBSCRIPTION[0], EXTENSION[0]):
        return
    found = objects_of(documents_of(app, context), context.namespace, {})
    for own in operators.subscriptions_among(found):
        row = Row(app.name, own.package, own.version_range or ", ".join(own.channels))
        try:
            side = operators.subscribed(own, context)
            yield _of_operator(row, side, found, context, policy) if side else row
        except PlannerError as error:
            yield replace(row, error=str(error))


def _of_operator(
    row: Row,
    side: Subscribed,
    objects: Inventory,
    context: RenderContext,
    policy: PlanPolicy | None,
) -> Row:
    running, listed = operators.running(side).version, side.package.versions()
    latest = versions.latest(listed) or running
    if not versions.is_newer(latest, running):
        return replace(row, current=running, latest=running)

    def plan(policy: PlanPolicy, version: str) -> Plan:
        made = operators.plan_operator(
            side, side, side.package.find(version), objects, context, policy
        )
        # Editing the Subscription is what the bump would be.
        kept = (f for f in made.findings if f.severity == "blocker" or not f.traits.about_route)
        return replace(made, findings=tuple(kept))

    row = replace(row, current=running, latest=latest, is_outdated=True)
    return _planned(row, running, listed, partial(plan, policy)) if policy else row


def _planned(row: Row, running: str, listed: list[str], plan: Callable[[str], Plan]) -> Row:
    latest, judged = str(row.latest), cache(partial(_judged, plan))
    newer = [*versions.between(running, latest, listed), latest]
    # One bad release may be mended by the next, so each is tried, from the newest down.
    safe_to = next((version for version in reversed(newer) if judged(version)[0] == "safe"), None)
    return replace(row, verdict=judged(latest)[0], safe_to=safe_to, error=judged(latest)[1])


def _plan(source: VersionedSource, policy: PlanPolicy, running: str, version: str) -> Plan:
    old, new = (Side(source.context, v, source.locate(v, True)) for v in (running, version))
    return plan_loaded(load(UpgradeTarget(old, new)), policy).plan


def _judged(make: Callable[[str], Plan], version: str) -> tuple[str, str | None]:
    """The verdict, and the error if there is no plan."""
    progress.say(f"Planning {version}")
    try:
        plan = make(version)
    except PlannerError as error:
        return NOT_PLANNED, str(error)
    return Gate.PULL_REQUEST.verdict(plan.findings), None
