"""The result for a whole pull request, or for a whole checkout."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import Literal, NamedTuple, TypeVar

from planner.common.records import record
from planner.model.findings import Finding, Severity
from planner.model.gaps import Gap
from planner.model.mended import Mended
from planner.model.not_checked import NotChecked
from planner.model.plan import Plan
from planner.model.verdict import Gate
from planner.yamlio.places import Location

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


@record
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
    #: What tells it from the other Applications of its name. Empty if there are none.
    environment: str = ""
    #: The line that the pull request changes for it, or else the one that defines it.
    location: Location | None = None

    @property
    def gate(self) -> Gate:
        return Gate.CHECKOUT if self.status == "present" else Gate.PULL_REQUEST

    @property
    def verdict(self) -> str:
        return self.gate.verdict(self.plan.findings) if self.plan else "not planned"

    @property
    def is_one_line(self) -> bool:
        if self.plan is None or self.plan.patches:
            return False
        return all(f.traits.is_caveat and f.severity == "note" for f in self.plan.findings)

    @property
    def label(self) -> str:
        return f"{self.application}@{self.environment}" if self.environment else self.application


class Placement(NamedTuple):
    """One of the places where a chart runs."""

    #: As `Entry.label`.
    application: str
    #: At the base, and after the merge. None on the side that lacks it.
    old: str | None
    new: str | None
    #: If it runs the new version already, the day of the commit that set it.
    since: str = ""


class Rollout(NamedTuple):
    """A chart that a pull request bumps, and that runs in several places."""

    chart: str
    places: tuple[Placement, ...]


@record
class Review:
    entries: tuple[Entry, ...]
    not_checked: tuple[NotChecked, ...]
    shard: Shard | None = None
    #: Changed manifests, charts and values files that no known Application reads.
    unread_files: tuple[str, ...] = ()
    is_of_checkout: bool = False
    gaps: tuple[Gap, ...] = ()
    rollouts: tuple[Rollout, ...] = ()
    #: The files whose edits were planned though they are not committed.
    uncommitted: tuple[str, ...] = ()
    #: By file, the lines that the pull request changes where a finding points.
    changed_lines: Mapping[str, Sequence[int]] = field(default_factory=dict)
    mended: Mended | None = None

    @property
    def is_blind(self) -> bool:
        """There may be Applications that were not found."""
        return any(gap.counts for gap in self.gaps)

    @property
    def verdict(self) -> str:
        worst = min((entry.verdict for entry in self.entries), key=VERDICTS.index, default="safe")
        if worst != "safe":
            return worst
        return "not planned" if self.is_blind else "review" if self._has_unread else "safe"

    @property
    def _has_unread(self) -> bool:
        return bool(self.unread_files) or any(note.fix for note in self.not_checked)

    def fails(self, threshold: Severity) -> bool:
        if self.is_blind or (self._has_unread and threshold == "warning"):
            return True
        return any(e.gate.fails(e.plan.findings, threshold) for e in self.entries if e.plan)
