"""The result for a whole pull request, or for a whole checkout."""

from dataclasses import dataclass
from typing import Literal

from planner.model.findings import Finding, Severity, reaches
from planner.model.not_checked import NotChecked, Reason
from planner.model.plan import Plan, verdict_of

Status = Literal["changed", "added", "removed", "renamed", "present"]
#: The worst first.
VERDICTS = ("not planned", "blocked", "review", "safe")


@dataclass(frozen=True)
class Entry:
    application: str
    #: Its file, or the Application that renders it.
    home: str
    status: Status
    #: None if it could not be planned.
    plan: Plan | None = None
    #: Beside a plan, it says that the new chart refuses the values.
    error: str | None = None
    #: The findings that only this pull request's planner.yaml accepts.
    newly_accepted: tuple[Finding, ...] = ()
    #: Another Application of the repository has the same name.
    has_namesake: bool = False

    @property
    def verdict(self) -> str:
        """As a reviewer meets it: a standing warning does not stop this pull request."""
        if self.plan is None:
            return "not planned"
        return verdict_of(finding.severity for finding in self.plan.findings if finding.counts)

    @property
    def is_one_line(self) -> bool:
        return self.plan is not None and not self.plan.findings and not self.plan.patches

    @property
    def label(self) -> str:
        return f"{self.application} ({self.home})" if self.has_namesake else self.application


@dataclass(frozen=True)
class Review:
    entries: tuple[Entry, ...]
    not_checked: tuple[NotChecked, ...]
    #: `K/N`
    shard: str | None = None
    #: Changed manifests, charts and values files that no known Application reads.
    unread_files: tuple[str, ...] = ()
    is_of_checkout: bool = False

    @property
    def is_blind(self) -> bool:
        """There may be Applications that were not found."""
        return any(note.reason is Reason.BLIND for note in self.not_checked)

    @property
    def verdict(self) -> str:
        worst = min((entry.verdict for entry in self.entries), key=VERDICTS.index, default="safe")
        if worst != "safe":
            return worst
        return "not planned" if self.is_blind else "review" if self.unread_files else "safe"

    @property
    def incomplete(self) -> bool:
        return any(entry.error for entry in self.entries)

    def fails(self, threshold: Severity) -> bool:
        if self.is_blind or (self.unread_files and threshold == "warning"):
            return True
        found = (f for entry in self.entries if entry.plan for f in entry.plan.findings)
        return any(finding.counts and reaches(finding.severity, threshold) for finding in found)
