"""The result for a whole pull request."""

from dataclasses import dataclass

from planner.model.plan import Finding, Plan, Severity, reaches


@dataclass(frozen=True)
class Entry:
    application: str
    #: Its file, or the Application that renders it.
    home: str
    #: `changed`, `added`, `removed` or `renamed`.
    status: str
    #: None if it could not be planned.
    plan: Plan | None = None
    error: str | None = None
    #: The findings that only this pull request's planner.yaml accepts.
    newly_accepted: tuple[Finding, ...] = ()
    #: Another Application of the repository has the same name.
    has_namesake: bool = False

    @property
    def label(self) -> str:
        return f"{self.application} ({self.home})" if self.has_namesake else self.application


@dataclass(frozen=True)
class Review:
    entries: tuple[Entry, ...]
    not_checked: tuple[str, ...]
    #: `K/N`
    shard: str | None = None

    @property
    def incomplete(self) -> bool:
        return any(entry.plan is None for entry in self.entries)

    def fails(self, threshold: Severity) -> bool:
        found = (f for entry in self.entries if entry.plan for f in entry.plan.findings)
        return any(finding.counts and reaches(finding.severity, threshold) for finding in found)
