"""Which findings count, and the verdict that follows from them."""

from collections.abc import Iterable
from enum import Enum, auto
from typing import Literal

from planner.model.findings import Finding, Severity

Verdict = Literal["blocked", "review", "safe"]


class Gate(Enum):
    #: Of one plan: every warning and blocker.
    PLAN = auto()
    #: A standing warning does not count, unless each sync does its damage.
    PULL_REQUEST = auto()
    #: Of what runs already, where nothing is new. A warning on an empty cluster does not count.
    CHECKOUT = auto()

    def is_standing(self, finding: Finding) -> bool:
        return not finding.new and self is not Gate.CHECKOUT

    def is_minor(self, finding: Finding) -> bool:
        """A note, or a warning that is not about this change. Reports fold these away."""
        if finding.severity == "note":
            return True
        # A team's policy makes a blocker of what a change brings, and not of what stands.
        if finding.severity == finding.hazard.severity == "blocker":
            return False
        return finding.only_at_install or (
            self.is_standing(finding) and not finding.hazard.recurring
        )

    def counts(self, finding: Finding) -> bool:
        return finding.severity != "note" if self is Gate.PLAN else not self.is_minor(finding)

    def verdict(self, findings: Iterable[Finding]) -> Verdict:
        found = {finding.severity for finding in findings if self.counts(finding)}
        return "blocked" if "blocker" in found else "review" if found else "safe"

    def fails(self, findings: Iterable[Finding], threshold: Severity) -> bool:
        return self.verdict(findings) in ("blocked", "review" if threshold == "warning" else "")
