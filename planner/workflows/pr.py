"""Plans each affected Application, from the merge base to the head."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from planner.common import trace
from planner.common.errors import PlannerError
from planner.common.groups import grouped
from planner.common.text import code
from planner.discovery.applications import find_fleet
from planner.discovery.blind_spots import blind_spots, exempt_homes, is_exempt, lost_children
from planner.discovery.children import with_unfound_children
from planner.discovery.dependents import with_dependents
from planner.discovery.members import Fleet
from planner.discovery.ownership import owners_of
from planner.discovery.pull_request.affected import (
    Pair,
    affected,
    refuse_new_mistakes,
    taken_as_new,
    unreadable,
)
from planner.discovery.pull_request.branch import Branch
from planner.discovery.pull_request.set_policies import hold_back
from planner.discovery.pull_request.settings import Settings, not_yet_counting, read_settings
from planner.discovery.pull_request.targets import target_for
from planner.discovery.pull_request.unread_files import other_branches, other_urls, unread_files
from planner.kube import kinds
from planner.load import config
from planner.load.context import RenderContext, context_for, on_its_cluster
from planner.load.options import Options
from planner.load.upgrade import LoadedUpgrade, load
from planner.model.findings import Finding, accepted_for
from planner.model.not_checked import NotChecked, Reason
from planner.model.plan import Plan
from planner.model.release import Upgrade
from planner.model.review import Entry, Review
from planner.planning.assembly import plan_upgrade, unused
from planner.planning.neighbours import looks_outward
from planner.sources.repositories import Repositories, root_of
from planner.system.workspace import side_by_side
from planner.workflows.pr_operators import with_operators
from planner.yamlio.fields import Body

_MOST_CAUSES = 3


def review(branch: Branch, given: Options, shard: tuple[int, int] | None) -> Review:
    return _Reviewer(branch, given, read_settings(branch, given)).run(shard)


class _Reviewer:
    def __init__(self, branch: Branch, given: Options, settings: Settings) -> None:
        self._common = context_for(settings.options, branch.head)
        branch = branch.under(self._common.repositories.argocd)
        self._branch, self._given, self._settings = branch, given, settings
        with trace.timed("find Applications"):
            self._base = self._fleet(branch.base, settings.clusters[0])
            self._head = self._fleet(branch.head, settings.clusters[1])

    def run(self, shard: tuple[int, int] | None) -> Review:
        base, head, (number, total) = self._base, self._head, shard or (1, 1)
        refuse_new_mistakes(base, head, self._branch)
        held_back = list(hold_back(base, head, self._branch.head.argocd))
        pairs = affected(base, head, self._branch)
        names = [Counter(m.application.name for m in fleet.members) for fleet in (base, head)]
        entries = [
            replace(
                entry,
                has_namesake=any(side[entry.application] > 1 for side in names),
                newly_accepted=self._newly_accepted(entry),
            )
            for entry in self._entries(pairs, range(number - 1, len(pairs), total))
        ]
        found = [f for entry in entries if entry.plan for f in entry.plan.findings]
        notes = list(not_yet_counting(self._settings.new_acceptances, found))
        unread: list[str] = []
        if number == 1:
            notes += [*self._settings.notes, *held_back, *other_urls(head, self._branch)]
            if not shard and not any(entry.error for entry in entries):
                notes += unused(self._settings.new_acceptances, found)
            self._add_failures(entries, notes)
            notes += other_branches(head, self._branch)
            exempt = self._settings.exempt
            if not all(is_exempt(name, exempt) for name in self._branch.changed):
                notes += blind_spots([base, head], exempt)
            unread = unread_files(base, head, self._branch, exempt)
            notes += lost_children(head, exempt) if pairs or unread else ()
            notes += taken_as_new(base, pairs)
        label = "{}/{}".format(*shard) if shard else None
        return Review(tuple(entries), tuple(notes), label, tuple(unread))

    def _add_failures(self, entries: list[Entry], notes: list[NotChecked]) -> None:
        """What could not be read is an entry if the branch may have changed it, else a note."""
        exempt = exempt_homes(self._head, self._settings.exempt)
        found = unreadable(self._base, self._head, self._branch)
        failures = [failure for failure in found if failure[0] not in exempt]
        if self._settings.error:
            failures.append((config.FILE_NAME, self._settings.error, True))
        causes = []
        for home, error, concerns_branch in failures:
            cause = self._public(error)
            if any(entry.error and entry.error in cause for entry in entries):
                continue
            if concerns_branch:
                entries.append(Entry(home, home, "changed", error=cause))
            else:
                causes.append(code(cause))
        if len(causes) > _MOST_CAUSES:
            causes[_MOST_CAUSES:] = [f"{len(causes) - _MOST_CAUSES} more; see `planner check`"]
        notes += (NotChecked(Reason.UNREADABLE, f"Not looked at: {cause}") for cause in causes)

    def _fleet(self, side: Repositories, clusters: list[Body] | None) -> Fleet:
        return find_fleet(replace(self._common, repositories=side), clusters)

    def _entries(self, pairs: list[Pair], own: Sequence[int]) -> list[Entry]:
        """Another shard's Applications are rendered too only where they could bear on these."""

        def load_all(numbers: Sequence[int]) -> dict[int, LoadedUpgrade | PlannerError]:
            results = side_by_side(self._load, (pairs[n] for n in numbers))
            return dict(zip(numbers, results, strict=True))

        def upgrades() -> dict[int, Upgrade]:
            return {
                n: one.upgrade for n, one in sorted(found.items()) if isinstance(one, LoadedUpgrade)
            }

        clusters, found = [pair.member.application.cluster for pair in pairs], load_all(own)
        outward = {clusters[n] for n, upgrade in upgrades().items() if looks_outward(upgrade)}
        found |= load_all(
            [n for n in range(len(pairs)) if n not in found and clusters[n] in outward]
        )
        known = upgrades()
        together = grouped(known, clusters.__getitem__)

        def beside(n: int) -> list[Upgrade]:
            others = (m for m in together.get(clusters[n], ()) if m != n)
            share = partial(self._head.share_a_cluster, pairs[n].member)
            return [known[m] for m in others if share(pairs[m].member)]

        return [entry for n in own for entry in self._with_operators(pairs[n], found[n], beside(n))]

    def _with_operators(
        self, pair: Pair, loaded: LoadedUpgrade | PlannerError, beside: list[Upgrade]
    ) -> list[Entry]:
        entry = Entry(pair.member.application.name, pair.member.home, pair.status)
        if isinstance(loaded, PlannerError):
            return [replace(entry, error=self._public(str(loaded)))]
        loaded, operators = with_operators(loaded, entry)
        operators = [replace(e, error=e.error and self._public(e.error)) for e in operators]
        return [*filter(None, [self._entry(entry, pair, loaded, beside)]), *operators]

    def _load(self, pair: Pair) -> LoadedUpgrade | PlannerError:
        try:
            with trace.timed("fetch"):
                context, file = self._context_of(pair), self._head.file_of(pair.member)
                target = target_for(pair, self._branch, context, self._given, file)
            loaded = load(target)
        except PlannerError as error:
            return PlannerError(f"at the base: {error}") if self._head_is_fine(pair) else error
        return loaded

    def _context_of(self, pair: Pair) -> RenderContext:
        """At the head."""
        own = replace(self._common, application=pair.member.application)
        own = replace(own, repositories=self._branch.head)
        return own if self._given.kube_version else on_its_cluster(own, self._settings.clusters[1])

    def _head_is_fine(self, pair: Pair) -> bool:
        if not pair.old:
            return False
        return not pair.new or isinstance(self._load(Pair(None, pair.new)), LoadedUpgrade)

    def _entry(
        self, entry: Entry, pair: Pair, loaded: LoadedUpgrade, beside: list[Upgrade]
    ) -> Entry | None:
        running = (pair.old or pair.member).application
        find_owners = partial(owners_of, running, self._base.members, loaded.context)
        try:
            is_whole = not any(blind_spots([self._base, self._head], self._settings.exempt))
            loaded = with_dependents(
                loaded, pair.member, self._head, self._context_of(pair), is_whole
            )
            loaded = with_unfound_children(loaded, self._head)
            plan = plan_upgrade(loaded, find_owners, beside, only_new=True).plan
        except PlannerError as error:
            return replace(entry, error=self._public(str(error)))
        if pair.status == "changed" and _only_applications(plan):
            return None
        # An acceptance is for the whole repository, so one plan cannot tell that it is unused.
        notes = tuple(n for n in plan.not_checked if n.reason is not Reason.UNUSED_ACCEPTANCE)
        failure = self._public(loaded.failure) or None
        return replace(entry, plan=replace(plan, not_checked=notes), error=failure)

    def _newly_accepted(self, entry: Entry) -> tuple[Finding, ...]:
        merged = [own for own in self._settings.options.accept if own.is_merged]
        found = entry.plan.findings if entry.plan else ()
        return tuple(f for f in found if f.accepted and not accepted_for(f, merged))

    def _public(self, message: str) -> str:
        """Without the scratch folders, which differ from run to run."""
        for side in (self._branch.base, self._branch.head):
            message = message.replace(f"{root_of(side)}/", "")
        return message


def _only_applications(plan: Plan) -> bool:
    """An app of apps whose children have their own entries, and say all that there is to say."""
    changed = {change.resource.type for change in plan.changes}
    return (
        bool(changed)
        and changed <= {kinds.APPLICATION, kinds.APPLICATION_SET}
        and not plan.findings
        and all(note.reason is not Reason.OTHER_REPOSITORY for note in plan.not_checked)
    )
