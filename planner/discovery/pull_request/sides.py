"""A pull request's Applications at the base and at the head, and what could not be made out."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from planner.common import trace
from planner.common.text import code
from planner.discovery.applications import find_fleet
from planner.discovery.blind_spots import blind_spots, exempt_homes, is_exempt, lost_children
from planner.discovery.pull_request import affected
from planner.discovery.pull_request.branch import Branch
from planner.discovery.pull_request.set_policies import hold_back
from planner.discovery.pull_request.settings import Settings
from planner.discovery.pull_request.unread_files import other_branches, other_urls, unread_files
from planner.load import config
from planner.load.context import RenderContext
from planner.model.not_checked import NotChecked, Reason
from planner.model.review import Entry
from planner.sources.repositories import root_of

_MOST_CAUSES = 3


class PullRequest:
    def __init__(self, branch: Branch, settings: Settings, context: RenderContext) -> None:
        self.branch = branch = branch.under(context.repositories.argocd)
        self.settings = settings
        #: At the head.
        self.context = replace(context, repositories=branch.head, clusters=settings.clusters[1])
        before = replace(context, repositories=branch.base, clusters=settings.clusters[0])
        with trace.timed("find Applications"):
            self.base, self.head = base, head = find_fleet(before), find_fleet(self.context)
        affected.refuse_new_mistakes(base, head, branch)
        self._held_back = list(hold_back(base, head, branch.head.argocd))
        self.affected = affected.affected(base, head, branch)
        names = (Counter(m.application.name for m in fleet.members) for fleet in (base, head))
        self.namesakes = {name for side in names for name in side if side[name] > 1}

    def public(self, message: object) -> str:
        """Without the scratch folders, which differ from run to run."""
        base, head = (f"{root_of(side)}/" for side in (self.branch.base, self.branch.head))
        return str(message).replace(base, "").replace(head, "")

    @property
    def blind_spots(self) -> list[NotChecked]:
        return list(blind_spots([self.base, self.head], self.settings.exempt))

    def passed_over(self) -> list[NotChecked]:
        """What the branch changes, and what will not take effect."""
        return [*self.settings.notes, *self._held_back, *other_urls(self.head, self.branch)]

    def failures(self, planned: list[Entry]) -> tuple[list[Entry], list[NotChecked]]:
        """What could not be read is an entry if the branch may have changed it, else a note."""
        exempt = exempt_homes(self.head, self.settings.exempt)
        found = [
            f for f in affected.unreadable(self.base, self.head, self.branch) if f[0] not in exempt
        ]
        if self.settings.error:
            found.append((config.FILE_NAME, self.settings.error, True))
        entries, causes = list[Entry](), []
        for home, error, concerns_branch in found:
            cause = self.public(error)
            if any(entry.error and entry.error in cause for entry in (*planned, *entries)):
                continue
            if concerns_branch:
                entries.append(Entry(home, home, "changed", error=cause))
            else:
                causes.append(code(cause))
        if len(causes) > _MOST_CAUSES:
            causes[_MOST_CAUSES:] = [f"{len(causes) - _MOST_CAUSES} more; see `planner check`"]
        return entries, [NotChecked(Reason.UNREADABLE, f"Not looked at: {c}") for c in causes]

    def unread_files(self) -> tuple[str, ...]:
        return tuple(unread_files(self.base, self.head, self.branch, self.settings.exempt))

    def gaps(self, has_unread_files: bool) -> Iterator[NotChecked]:
        """The Applications that were not found, or not planned."""
        yield from other_branches(self.head, self.branch)
        if not all(is_exempt(name, self.settings.exempt) for name in self.branch.changed):
            yield from self.blind_spots
        if self.affected or has_unread_files:
            yield from lost_children(self.head, self.settings.exempt)
        yield from affected.taken_as_new(self.base, self.affected)
