"""Renders a chart with other values, and tells which objects that changes."""

from planner.argocd import objects
from planner.argocd.comparison import Noise, differences
from planner.argocd.objects import Scopes
from planner.common.errors import PlannerError
from planner.kube import manifests
from planner.kube.inventory import Inventory
from planner.kube.resource import ResourceId
from planner.render.helm import template
from planner.render.helm.template import HelmRun
from planner.system.workspace import Workspace


class Trials:
    def __init__(self, run: HelmRun, namespace: str, scopes: Scopes, workspace: Workspace) -> None:
        self.run, self._namespace, self._scopes, self._workspace = run, namespace, scopes, workspace

    def render(self, run: HelmRun, attempt: int = 0) -> Inventory | None:
        """None if the chart refuses these values. Any other failure is an error."""
        try:
            return self._render(run, attempt)
        except template.ChartError:
            # The values are to blame only if the user's own render when handed over in that way.
            self._render(self.run.with_values(self.run.values))
            return None

    def _render(self, run: HelmRun, attempt: int = 0) -> Inventory:
        text = template.output(run, self._workspace, attempt)
        try:
            documents = list(manifests.in_file(text, "a trial"))
            return objects.rendered(documents, self._namespace, self._scopes)
        except PlannerError as error:
            raise template.ChartError(error.__str__) from None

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
