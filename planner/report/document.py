"""What every format says of a plan, before any of them marks it up."""

import json
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import yaml

from planner.argocd.policy import ApplicationEdits
from planner.common.groups import grouped
from planner.common.text import code, count, listing, shorten
from planner.kube.resource import ResourceId
from planner.model.actions import WaitForRollout
from planner.model.dependency import Dependency, Order
from planner.model.findings import SEVERITIES, Finding
from planner.model.plan import Patch, Plan
from planner.model.steps import Step
from planner.model.values import key_name
from planner.model.verdict import Gate
from planner.report import summary
from planner.report.commands import all_rollouts, command

_MOST_VALUES = 60


@dataclass(frozen=True)
class Cause:
    """The findings that are told once, with their objects listed."""

    findings: list[Finding]
    is_standing: bool

    @property
    def first(self) -> Finding:
        return self.findings[0]

    @cached_property
    def _kind(self) -> str:
        """The kind of its objects, if they all have one."""
        found = {finding.resource.kind for finding in self.findings}
        return found.pop() if len(found) == 1 else ""

    @property
    def is_in_table(self) -> bool:
        """The table of values says the rest, so it is one line."""
        return bool(self.first.hazard.in_table) and not self.first.accepted

    @property
    def headline(self) -> str:
        if self.is_in_table:
            return f"{count(len(self.findings), 'Helm value')} {self.first.hazard.in_table}"
        ids = list(dict.fromkeys(finding.resource for finding in self.findings))
        many = f"{len(ids)} {code(self._kind)} objects" if self._kind else f"{len(ids)} objects"
        return f"{ids[0].shown if len(ids) == 1 else many} {self.first.hazard.consequence}"

    def details(self, most: int) -> list[str]:
        """The evidence, with the objects that it is about."""
        several = len({finding.resource for finding in self.findings}) > 1
        lines = []
        for evidence, alike in grouped(self.findings, lambda f: f.hazard.evidence).items():
            names = (code(f.resource.label.removeprefix(f"{self._kind} ")) for f in alike)
            lines.append(f"{listing(names, most)}: {evidence}" if several else evidence)
        if len(lines) > most + 1:
            lines[most:] = [f"And {len(lines) - most} more."]
        return lines

    @property
    def remedy(self) -> str:
        first = self.first
        if first.accepted:
            return f"Accepted: {code(first.accepted)}"
        if first.patched:
            return f"{fix_of(first)} The patches do this."
        numbers = sorted({number for finding in self.findings for number in finding.steps})
        if not numbers:
            return fix_of(first)
        word = "steps" if len(numbers) > 1 else "step"
        return f"{fix_of(first)} See {word} {listing(map(str, numbers))}."

    @property
    def tags(self) -> list[str]:
        tags = ["not new"] if self.is_standing else []
        if self.first.set_severity not in (None, self.first.hazard.severity):
            tags.append("by planner.yaml")
        if self.first.only_at_install:
            tags.append("on an empty cluster")
        return [*tags, f"from {code(self.first.since)}"] if self.first.since else tags


class NumberedStep(NamedTuple):
    number: int
    step: Step
    commands: tuple[str, ...]


class PatchGroup(NamedTuple):
    """The objects that get the same annotations."""

    lines: tuple[str, ...]
    resources: list[ResourceId]
    reasons: list[str]


class Edge(NamedTuple):
    resource: ResourceId
    needs: ResourceId
    order: Order
    reason: str


@dataclass(frozen=True)
class Document:
    plan: Plan
    gate: Gate = Gate.PLAN

    @property
    def verdict(self) -> str:
        return self.gate.verdict(self.plan.findings)

    @property
    def versions(self) -> str:
        old, new = self.plan.from_, self.plan.to
        if old is None:
            return f"{code(new)}, first install"
        return code(new) if old == new else f"{code(old)} → {code(new)}"

    @property
    def tally(self) -> str:
        """In brackets, after the verdict."""
        is_short = self.gate is Gate.PULL_REQUEST
        found = [f for f in self.plan.findings if self.gate.counts(f) or not is_short]
        return f" ({tally(found)})" if found else ""

    @cached_property
    def overview(self) -> str:
        return summary.in_one_line(self.plan)

    @property
    def is_routine(self) -> bool:
        """There is nothing to do but merge."""
        plan = self.plan
        has_work = plan.patches or plan.application_patch or any(s.manual for s in plan.steps)
        return self.verdict == "safe" and not has_work

    @cached_property
    def counting(self) -> list[Cause]:
        return self.causes(lambda finding: not self.gate.is_minor(finding))

    @cached_property
    def quiet(self) -> list[Cause]:
        return self.causes(self.gate.is_minor)

    @cached_property
    def rollback(self) -> list[Cause]:
        found = self.plan.rollback.findings if self.plan.rollback else ()
        return Document(replace(self.plan, findings=found)).causes() if found else []

    @property
    def flagged(self) -> set[ResourceId]:
        return {f.resource for f in self.plan.findings if f.severity != "note"}

    def outline(self, f: Finding) -> Hashable:
        """All that is shown of a finding, but for its object, its evidence and its steps."""
        state = (self.gate.is_standing(f), f.patched, f.accepted, f.since, f.only_at_install)
        if f.hazard.in_table and not f.accepted:
            return f.severity, f.rule, f.hazard.in_table, state
        return f.severity, f.rule, f.hazard.consequence, fix_of(f), state

    def causes(self, wanted: Callable[[Finding], object] = lambda _: True) -> list[Cause]:
        groups = grouped(filter(wanted, self.plan.findings), self.outline)
        causes = (Cause(alike, self.gate.is_standing(alike[0])) for alike in groups.values())
        return sorted(causes, key=lambda c: (SEVERITIES.index(c.first.severity), c.is_standing))

    @cached_property
    def steps(self) -> list[NumberedStep]:
        minor = self.plan.kube_minor
        return [
            NumberedStep(
                number, step, tuple(filter(None, (command(a, minor) for a in step.actions)))
            )
            for number, step in enumerate(self.plan.steps, 1)
        ]

    @cached_property
    def shown_steps(self) -> list[NumberedStep]:
        """For people. The checks of rollouts share one line."""
        shown = []
        for one in self.steps:
            waits = [a.target for a in one.step.actions if isinstance(a, WaitForRollout)]
            only_waits = len(waits) > 1 and len(waits) == len(one.commands)
            shown.append(one._replace(commands=(all_rollouts(waits),)) if only_waits else one)
        return shown

    @property
    def patch_lines(self) -> list[str]:
        lines = []
        for group in self.patches:
            lines += [*(f"# {key.shown.strip('`')}" for key in group.resources), *group.lines, ""]
        if self.application_lines:
            lines += ["# The Application", *self.application_lines, ""]
        return lines[:-1]

    @property
    def patches(self) -> list[PatchGroup]:
        groups = grouped(self.plan.patches, lambda patch: tuple(_patch_lines(patch)))
        return [
            PatchGroup(
                lines, [p.resource for p in alike], list(dict.fromkeys(p.reason for p in alike))
            )
            for lines, alike in groups.items()
        ]

    @property
    def values_lines(self) -> list[str]:
        lines = [
            f"{sign} {key_name(key)}: {shorten(json.dumps(value, ensure_ascii=False), 160)}"
            for sign, key, value in self.plan.values_diff[:_MOST_VALUES]
        ]
        more = len(self.plan.values_diff) - len(lines)
        return [*lines, f"  and {more} more"] if more else lines

    @property
    def application_lines(self) -> list[str]:
        return _application_lines(self.plan.application_edits)

    @cached_property
    def edges(self) -> list[Edge]:
        return _edges(self.plan.dependencies)

    @cached_property
    def every_edge(self) -> list[Edge]:
        return _edges(self.plan.every_dependency)


def _edges(dependencies: Iterable[Dependency]) -> list[Edge]:
    """A guess gives no order."""
    found = (
        Edge(d.dependent, d.needed, d.order if d.binds else Order.NONE, f"It {d.reason}.")
        for d in dependencies
    )
    return list(dict.fromkeys(found))


def fix_of(finding: Finding) -> str:
    hazard = finding.hazard
    if hazard.has_patch and finding.severity != "note" and not finding.patched:
        excuse = "the planner found none that cures it without causing another finding"
        return f"{hazard.fix} No patch: {excuse}."
    return hazard.fix


def tally(findings: Iterable[Finding]) -> str:
    numbers = Counter(finding.severity for finding in findings)
    return ", ".join(count(numbers[s], s) for s in SEVERITIES if numbers[s])


def _patch_lines(patch: Patch) -> list[str]:
    return [
        f"{key}: {json.dumps(value)}" if value is not None else f"{key}: null  # remove"
        for key, value in patch.annotations.items()
    ]


def _application_lines(edits: ApplicationEdits) -> list[str]:
    """Entries to add to the user's lists; never a whole list, which could overwrite theirs."""
    spec: dict[str, Any] = {}
    if edits.add_options:
        spec["syncPolicy"] = {"syncOptions": list(edits.add_options)}
    if edits.add_ignores:
        spec["ignoreDifferences"] = [dict(entry) for entry in edits.add_ignores]
    lines = []
    if spec:
        text = yaml.safe_dump({"spec": spec}, sort_keys=False)
        lines = ["# add these entries", *text.splitlines()]
    return lines + [
        f"# remove from spec.syncPolicy.syncOptions: {option}" for option in edits.remove_options
    ]
