"""What every format says of a plan, before any of them marks it up."""

import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import yaml

from planner.argocd.policy import ApplicationEdits
from planner.common.groups import grouped
from planner.common.records import record
from planner.common.text import code, count, shorten
from planner.kube.resource import ResourceId
from planner.model.dependency import Dependency, Order
from planner.model.findings import Finding
from planner.model.plan import Patch, Plan
from planner.model.steps import Step
from planner.model.values import key_name
from planner.model.verdict import Gate
from planner.report import summary
from planner.report.causes import Cause, causes_of, tally
from planner.report.commands import command, in_one_line

_MOST_VALUES = 60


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


@record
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
    def route(self) -> str:
        """Stops whose release is not known are counted; the steps say what they are."""
        plan = self.plan
        stops = dict.fromkeys([*(step.stop for step in plan.steps if step.stop), *plan.hops])
        unknown = len(stops.keys() - set(plan.hops))
        more = f", and {count(unknown, 'more stop')} on the way" if unknown else ""
        return " → ".join(map(code, [plan.from_, *plan.hops])) + more if plan.hops else ""

    @property
    def tally(self) -> str:
        """In brackets, after the verdict."""
        found = self.counting if self.gate is Gate.PULL_REQUEST else self.causes()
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

    def causes(self, wanted: Callable[[Finding], object] = lambda _: True) -> list[Cause]:
        return causes_of(filter(wanted, self.plan.findings), self.gate)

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
        """For people. Commands that differ only in their object share one line."""
        minor = self.plan.kube_minor
        return [
            one._replace(commands=in_one_line(one.step.actions, minor) or one.commands)
            for one in self.steps
        ]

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
