"""Plans the Applications that a pull request affects, each beside the others on its cluster."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from planner.common import progress, trace
from planner.common.errors import PlannerError
from planner.common.groups import grouped
from planner.common.records import record
from planner.common.text import listing
from planner.discovery.children import with_unfound_children
from planner.discovery.dependents import with_dependents
from planner.discovery.ownership import owners_of
from planner.discovery.pull_request.affected import Pair, reaches, spec_differs
from planner.discovery.pull_request.lines import changed_line
from planner.discovery.pull_request.sides import PullRequest
from planner.discovery.pull_request.targets import target_for, without_the_base
from planner.discovery.validators import with_validators
from planner.kube import kinds
from planner.load.target import UpgradeTarget
from planner.load.upgrade import LoadedUpgrade, load
from planner.model.arguments import Arguments
from planner.model.findings import Baseline, FindingKey, accepted_for
from planner.model.gaps import Gap, GapReason
from planner.model.not_checked import Reason
from planner.model.plan import Plan, PlanPolicy
from planner.model.release import Upgrade
from planner.model.review import Entry, Shard
from planner.planning.neighbours import Reach, looks_outward
from planner.rules.operators.routes import subscription_changed
from planner.system.workspace import side_by_side
from planner.workflows import operators
from planner.workflows.planning import plan_loaded

_Loaded = LoadedUpgrade | PlannerError


def plan_affected(
    pull: PullRequest, policy: PlanPolicy, flags: Arguments | None, shard: Shard | None
) -> tuple[list[Entry], list[Gap]]:
    """Also those that were broken already, and that the change does not reach.

    Another shard's Applications are rendered too only where they could bear on these.
    """
    planner, pairs = _Planner(pull, policy, flags), pull.affected
    clusters = [pair.member.application.cluster for pair in pairs]
    found: dict[int, _Loaded] = {}

    def load_one(number: int) -> None:
        progress.say(f"Rendered {len(found)} of {len(pairs)} Applications")
        found[number] = planner.load(pairs[number])

    def load_all(numbers: Sequence[int]) -> dict[int, Upgrade]:
        side_by_side(load_one, numbers)
        return {
            n: one.upgrade for n, one in sorted(found.items()) if isinstance(one, LoadedUpgrade)
        }

    own = (shard or Shard(1, 1)).of([n for n, pair in enumerate(pairs) if pull.is_wanted(pair)])
    outward = {clusters[n] for n, upgrade in load_all(own).items() if looks_outward(upgrade)}
    upgrades = load_all([n for n in range(len(pairs)) if n not in found and clusters[n] in outward])
    together, entries, broken = grouped(upgrades, clusters.__getitem__), list[Entry](), list[Gap]()
    reach = {cluster: Reach({n: upgrades[n] for n in own}) for cluster, own in together.items()}
    for n in progress.counted(own, "Application"):
        shares = partial(pull.head.share_a_cluster, pairs[n].member)
        near = reach[clusters[n]].of(n) if n in upgrades else ()
        others = (m for m in near if shares(pairs[m].member))
        for entry in map(
            partial(planner.completed, pairs[n]),
            planner.entries(pairs[n], found[n], [upgrades[m] for m in others]),
        ):
            if gap := _broken_already(entry, pairs[n], pull):
                broken.append(gap)
            else:
                entries.append(entry)
    return entries, broken


def _broken_already(entry: Entry, pair: Pair, pull: PullRequest) -> Gap | None:
    """If it would fail the pull request, though that changes nothing for it."""
    if (
        entry.verdict == "safe"
        or pair.status != "changed"
        or entry.application != pair.member.application.name
    ):
        return None
    if entry.plan is None:
        cause, is_reached = str(entry.error), reaches(pair, pull.branch)
    else:
        found = list(filter(entry.gate.counts, entry.plan.findings))
        cause = f"it has {listing(sorted({finding.rule for finding in found}))} at the base too"
        changes = spec_differs(pair) or (entry.plan.changes and reaches(pair, pull.branch))
        is_reached = bool(changes) or any(finding.new for finding in found)
    if is_reached:
        return None
    return Gap(
        GapReason.BROKEN_APPLICATION, entry.label, cause, applications=(entry.label,), counts=False
    )


@record
class _Planner:
    pull: PullRequest
    policy: PlanPolicy
    flags: Arguments | None

    def load(self, pair: Pair) -> _Loaded:
        loaded = self._loaded(lambda: target_for(pair, self.pull, self.flags))
        if isinstance(loaded, PlannerError) and pair.old:
            # The error may be the base's alone. If not, the head's is the one to mend.
            return self._loaded(partial(without_the_base, pair, self.pull, self.flags, loaded))
        return loaded

    def _loaded(self, find: Callable[[], UpgradeTarget]) -> _Loaded:
        try:
            with trace.timed("fetch"):
                target = find()
            return load(target)
        except PlannerError as error:
            return error

    def entries(self, pair: Pair, loaded: _Loaded, beside: list[Upgrade]) -> Iterator[Entry]:
        """Its own, and one for each changed Subscription whose catalog is mapped."""
        entry = self.pull.entry_of(pair)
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
            if pair.status != "changed" or not _has_nothing_to_say(plan, pair):
                yield replace(entry, plan=plan, error=loaded.failure)
        except PlannerError as error:
            yield replace(entry, error=str(error))
        yield from planned.values()

    def _plan(self, pair: Pair, loaded: LoadedUpgrade, beside: list[Upgrade]) -> Plan:
        pull, context = self.pull, self.pull.context_of(pair.member)
        running = (pair.old or pair.member).application
        owners = partial(owners_of, running, pull.base.members, loaded.context)
        loaded = with_validators(loaded, pair.member, pull.head, context, beside)
        loaded = with_dependents(loaded, pair.member, pull.head, context, not pull.gaps)
        return plan_loaded(
            with_unfound_children(loaded, pull.head), self.policy, owners, beside
        ).plan

    def completed(self, pair: Pair, entry: Entry) -> Entry:
        pull, version = self.pull, entry.plan.to if entry.plan else ""
        fleet = pull.head if pair.new else pull.base
        merged = [own for own in self.policy.accept if own.is_merged]
        found = entry.plan.findings if entry.plan else ()
        return replace(
            entry,
            error=pull.public(entry.error) if entry.error else None,
            location=changed_line(pair.member, fleet, pull.branch, version),
            newly_accepted=tuple(f for f in found if f.accepted and not accepted_for(f, merged)),
        )


def _has_nothing_to_say(plan: Plan, pair: Pair) -> bool:
    is_spared = pair.only_by_project and not any(finding.new for finding in plan.findings)
    return is_spared or _only_applications(plan)


def _only_applications(plan: Plan) -> bool:
    """An app of apps whose children have their own entries, and say all that there is to say."""
    changed = {change.resource.type for change in plan.changes}
    return (
        bool(changed)
        and changed <= {kinds.APPLICATION, kinds.APPLICATION_SET}
        and not plan.findings
        and all(note.reason is not Reason.OTHER_REPOSITORY for note in plan.not_checked)
    )
