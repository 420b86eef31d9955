"""Renders a chart with other values: as whole objects, or as fields within a budget of renders."""

import json
import threading
from dataclasses import replace
from functools import cached_property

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
from planner.values.rendered_fields import Field, FieldReader, Fields
from planner.values.without_checks import without_checks
from planner.yamlio.fields import Body, FieldPath, overlay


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


def halves(keys: list[FieldPath]) -> list[list[FieldPath]]:
    """For finding those that a chart refuses."""
    return [keys[: len(keys) // 2], keys[len(keys) // 2 :]]


class OutOfTrials(Exception):
    pass


class Budget:
    """Shared by both releases of one chart."""

    def __init__(self) -> None:
        self._left, self._lock = limits.VALUE_TRIALS, threading.Lock()
        self.reader = FieldReader()
        self.renders: list[Fields] = []

    def extend(self, renders: int) -> None:
        self._left += renders

    def spend(self) -> None:
        with self._lock:
            if self._left == 0:
                raise OutOfTrials
            self._left -= 1


class ValueTrials:
    def __init__(self, run: HelmRun, budget: Budget, workspace: Workspace) -> None:
        self.run, self._budget, self._workspace = run, budget, workspace
        self.values = template.all_values(run, workspace)
        self._results: dict[tuple[str, bool, int], Fields | None] = {}

    def render(self, values: Body, checked: bool = True, attempt: int = 0) -> Fields | None:
        """None if the chart cannot render them. Unless `checked`, its own checks are left out."""
        text = json.dumps(values, sort_keys=True)
        if passed := self._results.get((text, True, attempt)):
            return passed
        key = (text, checked, attempt)
        if key not in self._results:
            self._results[key] = self._render(values, checked, attempt)
        return self._results[key]

    def _render(self, values: Body, checked: bool, attempt: int) -> Fields | None:
        run = self.run
        if values != self.values or not checked:
            self._budget.spend()
            chart = run.chart if checked else without_checks(run.chart, self._workspace)
            run = replace(run.with_only(values), chart=chart)
        try:
            found = self._budget.reader.read(template.output(run, self._workspace, attempt))
        except ChartError:
            return None
        self._budget.renders += filter(None, [found])
        return None if checked and found and found.has_bad_names else found

    @cached_property
    def as_given(self) -> Fields | None:
        return self.render(self.values)

    def randomness(self, first: Fields, values: Body, checked: bool = True) -> "Randomness":
        """`first` is the render of the values. A field that another render has is not random."""
        others = [other.all for other in self._budget.renders if other is not first]
        if not first.all.difference(*others):
            return Randomness(first, None)
        return Randomness(first, self.render(values, checked, attempt=1))


class Randomness:
    """What differs between two renders of the same values."""

    def __init__(self, first: Fields, second: Fields | None) -> None:
        differing = first.all ^ second.all if second else frozenset()
        self._places = {(field.owner, field.path) for field in differing}
        self._kinds = {f.owner.kind for f in differing if f.path == ("metadata", "name")}

    def steady(self, fields: frozenset[Field]) -> set[Field]:
        return {
            field
            for field in fields
            if (field.owner, field.path) not in self._places and field.owner.kind not in self._kinds
        }


def renders_alike(run: HelmRun, values: Body, wanted: Body, workspace: Workspace) -> bool:
    """Whether the chart makes the same of both, but for what is random."""
    if values == wanted:
        return True
    trials = ValueTrials(run, Budget(), workspace)
    checked = trials.render(wanted) is not None
    got, intended = trials.render(values, checked), trials.render(wanted, checked)
    if got is None or intended is None:
        return False
    random = Randomness(intended, trials.render(wanted, checked, attempt=1))
    return not random.steady(got.all ^ intended.all)
