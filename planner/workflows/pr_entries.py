"""Plans the Applications that a pull request affects, each beside the others on its cluster."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from planner.common import trace
from planner.common.errors import PlannerError
from planner.common.groups import grouped
from planner.discovery.children import with_unfound_children
from planner.discovery.dependents import with_dependents
from planner.discovery.ownership import owners_of
from planner.discovery.pull_request.affected import Pair
from planner.discovery.pull_request.sides import PullRequest
from planner.discovery.pull_request.targets import target_for
from planner.kube import kinds
from planner.load.upgrade import LoadedUpgrade, load
from planner.model.arguments import Arguments
from planner.model.findings import Baseline, FindingKey, accepted_for
from planner.model.not_checked import Reason
from planner.model.plan import Plan, PlanPolicy
from planner.model.release import Upgrade
from planner.model.review import Entry, Shard
from planner.planning.neighbours import looks_outward
from planner.rules.operators.routes import subscription_changed
from planner.system.workspace import side_by_side
from planner.workflows import operators
from planner.workflows.planning import plan_loaded

_Loaded = LoadedUpgrade | PlannerError


def plan_affected(
    pull: PullRequest, policy: PlanPolicy, flags: Arguments | None, shard: Shard | None
) -> list[Entry]:
    """Another shard's Applications are rendered too only where they could bear on these."""
    planner, pairs = _Planner(pull, policy, flags), pull.affected
    clusters = [pair.member.application.cluster for pair in pairs]
    found: dict[int, _Loaded] = {}

    def load_all(numbers: Sequence[int]) -> dict[int, Upgrade]:
        found.update(
            zip(numbers, side_by_side(planner.load, (pairs[n] for n in numbers)), strict=True)
        )
        return {
            n: one.upgrade for n, one in sorted(found.items()) if isinstance(one, LoadedUpgrade)
        }

    own = (shard or Shard(1, 1)).of(range(len(pairs)))
    outward = {clusters[n] for n, upgrade in load_all(own).items() if looks_outward(upgrade)}
    upgrades = load_all([n for n in range(len(pairs)) if n not in found and clusters[n] in outward])
    together, entries = grouped(upgrades, clusters.__getitem__), list[Entry]()
    for n in own:
        shares = partial(pull.head.share_a_cluster, pairs[n].member)
        others = (m for m in together.get(clusters[n], ()) if m != n and shares(pairs[m].member))
        entries += planner.entries(pairs[n], found[n], [upgrades[m] for m in others])
    return list(map(planner.completed, entries))


@dataclass(frozen=True)
class _Planner:
    pull: PullRequest
    policy: PlanPolicy
    flags: Arguments | None

    def load(self, pair: Pair) -> _Loaded:
        context, file = (
            self.pull.context.of(pair.member.application),
            self.pull.head.file_of(pair.member),
        )
        try:
            with trace.timed("fetch"):
                target = target_for(pair, self.pull.branch, context, self.flags, file)
            return load(target)
        except PlannerError as error:
            if pair.old and (
                not pair.new or isinstance(self.load(Pair(None, pair.new)), LoadedUpgrade)
            ):
                return PlannerError(f"at the base: {error}")
            return error

    def entries(self, pair: Pair, loaded: _Loaded, beside: list[Upgrade]) -> Iterator[Entry]:
        """Its own, and one for each changed Subscription whose catalog is mapped."""
        entry = Entry(pair.member.application.name, pair.member.home, pair.status)
        if isinstance(loaded, PlannerError):
            yield replace(entry, error=str(loaded))
            return
        planned = dict(operators.of_changed_subscriptions(loaded, entry, self.policy))
        keys = (FindingKey(subscription_changed.id, key, "") for key in planned)
        covered = Baseline(frozenset((key, "warning") for key in keys))
        try:
            plan = self._plan(
                pair, replace(loaded, upgrade=loaded.upgrade.without(covered)), beside
            )
            if pair.status != "changed" or not _only_applications(plan):
                yield replace(entry, plan=plan, error=loaded.failure)
        except PlannerError as error:
            yield replace(entry, error=str(error))
        yield from planned.values()

    def _plan(self, pair: Pair, loaded: LoadedUpgrade, beside: list[Upgrade]) -> Plan:
        pull, context = self.pull, self.pull.context.of(pair.member.application)
        running = (pair.old or pair.member).application
        owners = partial(owners_of, running, pull.base.members, loaded.context)
        loaded = with_dependents(loaded, pair.member, pull.head, context, not pull.blind_spots)
        return plan_loaded(
            with_unfound_children(loaded, pull.head), self.policy, owners, beside
        ).plan

    def completed(self, entry: Entry) -> Entry:
        merged = [own for own in self.policy.accept if own.is_merged]
        found = entry.plan.findings if entry.plan else ()
        return replace(
            entry,
            error=self.pull.public(entry.error) if entry.error else None,
            has_namesake=entry.application in self.pull.namesakes,
            newly_accepted=tuple(f for f in found if f.accepted and not accepted_for(f, merged)),
        )


def _only_applications(plan: Plan) -> bool:
    """An app of apps whose children have their own entries, and say all that there is to say."""
    changed = {change.resource.type for change in plan.changes}
    return (
        bool(changed)
        and changed <= {kinds.APPLICATION, kinds.APPLICATION_SET}
        and not plan.findings
        and all(note.reason is not Reason.OTHER_REPOSITORY for note in plan.not_checked)
    )
