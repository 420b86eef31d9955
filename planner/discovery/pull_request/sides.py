"""A pull request's Applications at the base and at the head, and what could not be made out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from planner.argocd.projects import Project, project_named
from planner.common import trace
from planner.discovery.applications import find_fleet, first_fleet
from planner.discovery.changed import Changed
from planner.discovery.gaps import gaps_of, may_hide
from planner.discovery.members import DiscoveredApplication
from planner.discovery.names import Names
from planner.discovery.projects import is_defined, projects_for
from planner.discovery.pull_request import affected
from planner.discovery.pull_request.affected import Pair
from planner.discovery.pull_request.branch import Branch
from planner.discovery.pull_request.set_policies import hold_back
from planner.discovery.pull_request.settings import Settings
from planner.discovery.pull_request.unread_files import (
    deployable,
    other_branches,
    other_urls,
    unread_files,
)
from planner.load import config
from planner.load.context import RenderContext
from planner.model.gaps import Gap, GapReason
from planner.model.not_checked import NotChecked
from planner.model.review import Entry
from planner.sources.repositories import root_of
from planner.yamlio.places import Location


class PullRequest:
    def __init__(
        self, branch: Branch, settings: Settings, context: RenderContext, only: Sequence[str]
    ) -> None:
        """`only` are the patterns of `--app`."""
        self.settings, self._only = settings, only
        base_files = branch.under(context.repositories).base
        before = replace(context, repositories=base_files, clusters=settings.clusters[0])
        with trace.timed("find Applications"):
            before, base = first_fleet(before)
            self.branch = branch = branch.under(before.repositories)
            #: At the head.
            self.context = replace(context, repositories=branch.head, clusters=settings.clusters[1])
            head = find_fleet(self.context, base.roots.keys())
        self.base, self.head = base, head
        affected.refuse_new_mistakes(base, head, branch)
        self._held_back = list(hold_back(base, head, branch.head.argocd))
        self.names, self._old_names = (
            Names(head, settings.clusters[1]),
            Names(base, settings.clusters[0]),
        )
        self.names.require(only, self._old_names)
        self._before = before
        self.affected = affected.affected(base, head, branch, self._project_is_narrowed)

    def context_of(self, member: DiscoveredApplication) -> RenderContext:
        return self.context.of(member.application, is_only_cluster=self.head.has_one_cluster)

    def _projects(self, pair: Pair) -> list[Project | None]:
        """At the base and at the head."""
        name, sides = (
            pair.member.application.project,
            ((self.base, self._before), (self.head, self.context)),
        )
        return [project_named(name, projects_for(pair.member.origin, *side), []) for side in sides]

    def loses_its_project(self, pair: Pair) -> bool:
        """Argo CD makes the project `default` again by itself."""
        was, name = self._projects(pair)[0], pair.member.application.project
        is_gone = (
            was is not None and name != "default" and not is_defined(name, self.head, self.context)
        )
        return is_gone and not self.head.failures

    def _project_is_narrowed(self, pair: Pair) -> bool:
        was, now = self._projects(pair)
        return now.may_allow_less_than(was) if now else self.loses_its_project(pair)

    def is_wanted(self, pair: Pair) -> bool:
        return not self._only or self._names_of(pair).matches(pair.member, self._only)

    def entry_of(self, pair: Pair) -> Entry:
        member, environment = pair.member, self._names_of(pair).environment(pair.member)
        return Entry(member.application.name, member.home, pair.status, environment=environment)

    def _names_of(self, pair: Pair) -> Names:
        return self.names if pair.new else self._old_names

    def public(self, message: object) -> str:
        """Without the scratch folders, which differ from run to run."""
        base, head = (f"{root_of(side)}/" for side in (self.branch.base, self.branch.head))
        return str(message).replace(base, "").replace(head, "")

    def passed_over(self) -> Iterator[NotChecked]:
        """What the branch changes, and what was not planned or will not take effect."""
        yield from (*self.settings.notes, *self._held_back)
        if not self._only:
            yield from other_urls(self.head, self.branch)
            yield from other_branches(self.head, self.branch)
        yield from affected.taken_as_new(self.base, self.affected)

    @cached_property
    def unread_files(self) -> tuple[str, ...]:
        if self._only:
            return ()
        own = [pair.new.application for pair in self.affected if pair.new]
        return tuple(unread_files(self.base, self.head, self.branch, self.settings.exempt, own))

    def uncommitted(self) -> tuple[str, ...]:
        return tuple(deployable(replace(self.branch, changed=self.branch.uncommitted), ()))

    @cached_property
    def gaps(self) -> list[Gap]:
        """Those of the head. One counts if the change reaches into it, or the base lacks it."""
        exempt, branch = self.settings.exempt, self.branch
        if not (found := gaps_of(self.head, branch.head, exempt)):
            return []
        known = {(gap.reason, gap.name) for gap in gaps_of(self.base, branch.base, exempt)}
        own, deployed = (
            Changed(frozenset(n), branch.head) for n in (branch.changed, deployable(branch, exempt))
        )

        def counts(gap: Gap) -> bool:
            is_reached = any(map(own.touches, gap.own_files)) or any(
                map(deployed.touches, gap.hidden_files)
            )
            if gap.wildcards and not is_reached:
                unread = Changed(frozenset(self.unread_files), branch.head)
                is_reached = any(map(unread.touches, gap.wildcards))
            return is_reached or (gap.reason, gap.name) not in known

        # A pull request that removes the last Application has an entry for that.
        kept = (
            g for g in found if g.reason is not GapReason.NO_APPLICATIONS or not self.base.members
        )
        return [replace(gap, counts=counts(gap)) for gap in kept if may_hide(gap, self._only)]

    def not_planned(self, planned: list[Entry]) -> Iterator[Entry]:
        """An entry for each file, ApplicationSet or parent that counts and has no entry yet."""
        causes = {gap.name: gap.cause for gap in self.gaps if gap.counts and gap.cause}
        homes = {f"ApplicationSet/{m.application.set_name}": m.home for m in self.head.unexpanded}
        if self.settings.error:
            causes[config.FILE_NAME] = self.settings.error
        for name, cause in causes.items():
            if not any(entry.error and entry.error in self.public(cause) for entry in planned):
                home = homes.get(name, name)
                place = Location(home, 1) if home in self.branch.changed else None
                yield Entry(home, home, "changed", error=self.public(cause), location=place)
