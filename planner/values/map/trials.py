"""Renders a chart with other values: as whole objects, or as fields within a budget of renders."""

import json
import re
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

from planner.argocd import objects
from planner.argocd.comparison import Noise, differences
from planner.argocd.objects import Scopes
from planner.common import limits
from planner.common.errors import PlannerError
from planner.kube import manifests
from planner.kube.inventory import Inventory
from planner.kube.resource import ResourceId
from planner.render.helm import template
from planner.render.helm.template import ChartError, HelmRun
from planner.system.workspace import Workspace
from planner.values.chart.without_checks import without_checks, without_templates
from planner.values.map.marks import without_broken_marks
from planner.values.map.rendered_fields import Field, FieldReader, Fields, Owner
from planner.yamlio.fields import Body, overlay

#: Of the values, which changes with any of them.
_DIGEST = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")
Item = TypeVar("Item")


class Trials:
    def __init__(self, run: HelmRun, namespace: str, scopes: Scopes, workspace: Workspace) -> None:
        self.run, self._namespace, self._scopes, self.workspace = run, namespace, scopes, workspace

    def with_more(self, values: Body) -> Inventory | None:
        return self.render(self.run.with_values(overlay(self.run.values, values)))

    def render(self, run: HelmRun) -> Inventory | None:
        """None if the chart refuses these values. Any other failure is an error."""
        try:
            return self._render(run)
        except ChartError:
            # The values are to blame only if the user's own render when handed over in that way.
            self._render(self.run.with_values(self.run.values))
            return None

    def _render(self, run: HelmRun, attempt: int = 0) -> Inventory:
        text = template.output(run, self.workspace, attempt)
        try:
            documents = list(manifests.in_file(text, "a trial"))
            return objects.rendered(documents, self._namespace, self._scopes)
        except PlannerError as error:
            raise ChartError(error.__str__) from None

    def baseline(self) -> tuple[Inventory, Noise]:
        """The render as it is, and what differs from one render to the next in any case."""

        def twice() -> tuple[Inventory, Noise]:
            first, second = (self._render(self.run, n) for n in range(2))
            return first, differences(first, second)

        return self.workspace.once(("baseline", self.run, self._namespace), twice)

    def changed_by(self, run: HelmRun) -> list[ResourceId] | None:
        """None if the chart refuses these values, which shows that it reads them."""
        base, noise = self.baseline()
        if (tried := self.render(run)) is None:
            return None
        random_names = {key[:3] for key, path in noise if not path}
        found = differences(base, tried) - noise
        changed = {key for key, path in found if path or key[:3] not in random_names}
        noisy = {key for key, _ in noise}
        steady = (r for r in base if r.id in tried and r.id not in noisy)
        changed |= {r.id for r in steady if r.annotations != tried[r.id].annotations}
        return sorted(changed, key=lambda key: (key not in base, key))


def halves(keys: list[Item]) -> list[list[Item]]:
    """For finding those that a chart refuses."""
    return [keys[: len(keys) // 2], keys[len(keys) // 2 :]]


class OutOfTrials(Exception):
    pass


class Budget:
    """Shared by both releases of one chart."""

    def __init__(self) -> None:
        self._left, self._lock = limits.VALUE_TRIALS, threading.Lock()
        self.reader = FieldReader()

    def extend(self, renders: int) -> None:
        self._left += renders

    def spend(self) -> None:
        with self._lock:
            if self._left == 0:
                raise OutOfTrials
            self._left -= 1


class ValueTrials:
    def __init__(self, run: HelmRun, budget: Budget, workspace: Workspace) -> None:
        self.run, self._budget, self.workspace = run, budget, workspace
        self.values = template.all_values(run, workspace)
        self._randomness: Randomness | None = None
        self._results: dict[tuple[str, bool, int], Fields | str] = {}

    def render(self, values: Body, checked: bool = True, attempt: int = 0) -> Fields | None:
        """None if the chart cannot render them. Unless `checked`, its own checks are left out."""
        found = self.outcome(values, checked, attempt)
        return found if isinstance(found, Fields) else None

    def outcome(self, values: Body, checked: bool, attempt: int = 0) -> Fields | str:
        """The render, or Helm's error. That may quote a secret, and is never shown."""
        text = json.dumps(values, sort_keys=True)
        if isinstance(passed := self._results.get((text, True, attempt)), Fields):
            return passed
        key = (text, checked, attempt)
        if key not in self._results:
            self._results[key] = self._render(values, checked, attempt)
        return self._results[key]

    def _render(self, values: Body, checked: bool, attempt: int) -> Fields | str:
        run = self.run
        if values != self.values or not checked:
            self._budget.spend()
            chart = run.chart if checked else without_checks(run.chart, self.workspace)
            run = replace(run.with_only(values), chart=chart)
        try:
            found = self._budget.reader.read(template.output(run, self.workspace, attempt))
        except ChartError as error:
            return error.unredacted
        return found if found and not (checked and found.has_bad_names) else "cannot unmarshal"

    def marked(self, values: Body, left_out: frozenset[str]) -> Fields | str:
        """As `outcome`, but without the lines at which a mark has broken the YAML.

        `left_out` are templates.
        """
        self._budget.spend()
        copy = without_checks(self.run.chart, self.workspace)
        chart, flags = (
            without_templates(copy, left_out, self.workspace),
            (*self.run.flags, "--debug"),
        )
        try:
            text = template.output(
                replace(self.run.with_only(values), chart=chart, flags=flags), self.workspace
            )
        except ChartError as error:
            if "YAML parse error" not in error.unredacted or not (text := error.printed):
                return error.unredacted
        return self._budget.reader.read(text, mend=without_broken_marks) or ""

    @cached_property
    def as_given(self) -> Fields | None:
        return self.render(self.values)

    def randomness(self, values: Body) -> "Randomness":
        """That of the first values that it is asked for, since it costs a render."""
        checked = values == self.values and self.as_given is not None
        if self._randomness is None:
            self._randomness = Randomness(lambda attempt: self.render(values, checked, attempt))
        return self._randomness


class Randomness:
    """What differs between two renders of the same values."""

    def __init__(self, render: Callable[[int], Fields | None]) -> None:
        self._render = render

    @cached_property
    def _differing(self) -> tuple[set[tuple[Owner, tuple[str, ...]]], set[str]]:
        first, second = self._render(0), self._render(1)
        found = first.all ^ second.all if first and second else frozenset()
        return {(f.owner, f.path) for f in found}, {f.owner.kind for f in found if not f.path}

    def steady(self, fields: frozenset[Field]) -> frozenset[Field]:
        places, kinds = self._differing if fields else ((), ())
        steady = (f for f in fields if f[:2] not in places and f.owner.kind not in kinds)
        return frozenset(field for field in steady if not _DIGEST.fullmatch(field.text))


def renders_alike(run: HelmRun, values: Body, wanted: Body, workspace: Workspace) -> bool:
    """Whether the chart makes the same of both, but for what is random."""
    if values == wanted:
        return True
    trials = ValueTrials(run, Budget(), workspace)
    checked = trials.render(wanted) is not None
    got, intended = trials.render(values, checked), trials.render(wanted, checked)
    if got is None or intended is None:
        return False
    random = Randomness(lambda attempt: trials.render(wanted, checked, attempt))
    return not random.steady(got.all ^ intended.all)
