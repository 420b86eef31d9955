"""Renders a chart with other values, and tells which objects that changes."""

from collections.abc import Iterator
from dataclasses import replace

from planner.diff.fields import deltas
from planner.errors import PlannerError
from planner.kube.fields import Body, FieldPath, Json
from planner.kube.inventory import Inventory
from planner.kube.resource import ResourceId
from planner.kube.yaml_reader import as_yaml
from planner.sources import files, helm, objects
from planner.sources.helm import HelmRun, ValuesFile
from planner.sources.objects import Scopes
from planner.sources.workspace import Workspace

Noise = set[tuple[ResourceId, FieldPath]]


def settings_of(values: Json, at: FieldPath = ()) -> Iterator[FieldPath]:
    """The path of each value; a list is one value."""
    if isinstance(values, dict) and values:
        for key, item in values.items():
            yield from settings_of(item, (*at, key))
    elif at:
        yield at


def keys_of(values: Json) -> set[FieldPath]:
    """The path of each value, and of each map above one."""
    return {leaf[:size] for leaf in settings_of(values) for size in range(1, len(leaf) + 1)}


def with_values(run: HelmRun, values: Body) -> HelmRun:
    return replace(run, layers=(ValuesFile("values", as_yaml(values)),))


def differences(one: Inventory, other: Inventory) -> Noise:
    """An object that only one side has counts with an empty path."""
    found: Noise = {(r.id, ()) for a, b in ((one, other), (other, one)) for r in a if r.id not in b}
    return found | {(r.id, d.path) for r in one if r.id in other for d in deltas(r, other[r.id])}


class Trials:
    def __init__(self, run: HelmRun, namespace: str, scopes: Scopes, workspace: Workspace) -> None:
        self.run, self._namespace, self._scopes, self._workspace = run, namespace, scopes, workspace

    def render(self, run: HelmRun, attempt: int = 0) -> Inventory | None:
        """None if the chart refuses these values. Any other failure is an error."""
        try:
            return self._render(run, attempt)
        except helm.ChartError:
            # The values are to blame only if the user's own render when handed over in that way.
            self._render(with_values(self.run, self.run.values))
            return None

    def _render(self, run: HelmRun, attempt: int = 0) -> Inventory:
        text = helm.template(run, self._workspace, attempt)
        try:
            documents = list(files.manifests(text, "a trial"))
            return objects.rendered(documents, self._namespace, self._scopes)
        except PlannerError as error:
            raise helm.ChartError(str(error)) from None

    def baseline(self) -> tuple[Inventory, Noise]:
        """The render as it is, and what differs from one render to the next in any case."""

        def twice() -> tuple[Inventory, Noise]:
            first, second = (self._render(self.run, n) for n in range(2))
            return first, differences(first, second)

        return self._workspace.once(("baseline", self.run, self._namespace), twice)

    def changed_by(self, run: HelmRun) -> list[ResourceId] | None:
        """None if the chart refuses these values, which shows that it reads them."""
        base, noise = self.baseline()
        if (tried := self.render(run)) is None:
            return None
        random_names = {key[:3] for key, path in noise if not path}
        found = differences(base, tried) - noise
        changed = {key for key, path in found if path or key[:3] not in random_names}
        changed |= {
            r.id
            for r in base
            if r.id in tried
            and r.annotations != tried[r.id].annotations
            and not any(k == r.id for k, _ in noise)
        }
        return sorted(changed, key=lambda key: (key not in base, key))
