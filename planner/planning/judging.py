"""Runs the rules on an upgrade."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from planner.diff.renames import Rename
from planner.kube.resource import ResourceId
from planner.model.plan import Severity
from planner.model.upgrade import Upgrade
from planner.rules import RULES
from planner.rules.rule import Evidence, Hazard, Rule
from planner.sources.config import Acceptance

Key = tuple[str, ResourceId]


class Judged(NamedTuple):
    rule: Rule
    hazard: Hazard
    #: The reason for which planner.yaml accepts it.
    accepted: str | None

    @property
    def key(self) -> Key:
        return self.rule.id, self.hazard.resource

    @property
    def severity(self) -> Severity:
        return "note" if self.accepted else self.hazard.severity


@dataclass(frozen=True)
class Judgement:
    evidence: Evidence
    found: list[Judged]

    @property
    def alarms(self) -> list[Judged]:
        return [judged for judged in self.found if judged.severity != "note"]


def judge(
    upgrade: Upgrade,
    renames: Mapping[ResourceId, Rename],
    accept: Iterable[Acceptance] = (),
    rules: Iterable[Rule] = RULES,
) -> Judgement:
    evidence, found = Evidence(upgrade, renames), []
    for rule in rules:
        for hazard in rule.check(evidence):
            reasons = (
                entry.reason for entry in accept if entry.covers(rule.id, str(hazard.resource))
            )
            found.append(Judged(rule, hazard, next(reasons, None)))
    return Judgement(evidence, found)


def standing(judgement: Judgement, before: Upgrade | None = None) -> set[Key]:
    """What syncing the old version again would find too; `before` has its own sync policy."""
    fired = [
        rule for rule in RULES if rule.standing and any(j.rule is rule for j in judgement.found)
    ]
    upgrade = before or judgement.evidence.upgrade
    keys = {j.key for j in judgement.found if j.hazard.new is False}
    if fired and upgrade.old:
        keys |= {
            j.key
            for j in judge(
                replace(upgrade, new=upgrade.old, again=None, departure=None), {}, (), fired
            ).found
        }
    return keys
