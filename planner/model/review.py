"""The result for a whole pull request, or for a whole checkout."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

from planner.model.findings import Finding, Severity
from planner.model.not_checked import NotChecked, Reason
from planner.model.plan import Plan
from planner.model.verdict import Gate

Status = Literal["changed", "added", "removed", "renamed", "present"]
#: The worst first.
VERDICTS = ("not planned", "blocked", "review", "safe")
T = TypeVar("T")


class Shard(NamedTuple):
    """One of several jobs that share the Applications. The first also reports on the rest."""

    number: int
    total: int

    def __str__(self) -> str:
        return f"{self.number}/{self.total}"

    @property
    def is_first(self) -> bool:
        return self.number == 1

    def of(self, items: Sequence[T]) -> Sequence[T]:
        return items[self.number - 1 :: self.total]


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
    def gate(self) -> Gate:
        return Gate.CHECKOUT if self.status == "present" else Gate.PULL_REQUEST

    @property
    def verdict(self) -> str:
        return self.gate.verdict(self.plan.findings) if self.plan else "not planned"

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
    shard: Shard | None = None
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

    def fails(self, threshold: Severity) -> bool:
        if self.is_blind or (self.unread_files and threshold == "warning"):
            return True
        return any(e.gate.fails(e.plan.findings, threshold) for e in self.entries if e.plan)
